// The fused tile read on a CPU. x is (chips or 1, lead + vectors, inputs) and y is (chips, vectors,
// columns). Each work item has GROUPS workspaces of its own, and takes jobs `part` columns wide.

kernel ITEMS(1) void read_tiles(Plan plan, Call call, global const real *x,
                                global const real *matrix, global const real *variance,
                                global const real *power, global const real *table,
                                global uint *ledger, global real *y, global realv *slots,
                                global uint *tickets, int part)
{
    const Plan *p = &plan;
    slots += get_global_id(0) * GROUPS * p->slots;
    EACH_JOB(index, call.chips * runs(&call) * parts(p, part), tickets) {
        const Job job = job_of(p, &call, part, index);
        read_run(p, &call, job.chip, job.vector, job.groups, job.begin, job.end, x, matrix,
                 variance, power, table, ledger, slots);
        for (int g = 0; g < job.groups; g++)
            scatter(slots + g * p->slots + p->total, 1, Y_OF(call, job.chip),
                    call.vectors, p->columns, job.vector + g * LANES, job.begin, job.end);
    }
    finish(tickets);
}
