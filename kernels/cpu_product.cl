// y = x @ matrix on a CPU. x is (chips or 1, vectors, rows) and y is (chips, vectors, columns).
// Each work item has GROUPS workspaces of its own, and takes jobs `part` columns wide.

kernel ITEMS(1) void product(Plan plan, Call call, global const real *x, global const real *matrix,
                             global real *y, global realv *slots, global uint *tickets, int part)
{
    const Plan *p = &plan;
    slots += get_global_id(0) * GROUPS * p->slots;
    EACH_JOB(index, call.chips * runs(&call) * parts(p, part), tickets) {
        const Job job = job_of(p, &call, part, index);
        for (int g = 0; g < job.groups; g++)
            load(p, &call, X_OF(call, job.chip), job.vector + g * LANES, 0, p->rows,
                 slots + g * p->slots + p->drive);
        multiply(p, OF(call, matrix, job.chip), p->rows, job.begin, job.end, job.groups,
                 slots + p->drive, slots + p->total);
        for (int g = 0; g < job.groups; g++)
            scatter(slots + g * p->slots + p->total, 1, Y_OF(call, job.chip),
                    call.vectors, p->columns, job.vector + g * LANES, job.begin, job.end);
    }
    finish(tickets);
}
