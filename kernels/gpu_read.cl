// The stages of a tile read as GPU kernels. The host runs them in turn, with `multiply` between
// `drive` and `sense`, and nothing leaves the device until `exchange` has filled y.

#define SQUARE 16

// Rows `top` to `top + rows` of the delay line, from x into the slots. Or, with `unloads`, the
// results from the slots into y. A work group turns one square round in local memory.
kernel ITEMS(GROUP) void exchange(Plan plan, Call call, global const real *x, global real *y,
                                  global real *slots, int top, int rows, int unloads)
{
    local real square[SQUARE][SQUARE + 1];
    const Plan *p = &plan;
    const long down = (call.vectors + SQUARE - 1) / SQUARE, across = (rows + SQUARE - 1) / SQUARE;
    const long group = get_group_id(0), chip = group / (down * across);
    const long first = group / across % down * SQUARE;
    const int begin = group % across * SQUARE;
    slots += (chip * p->slots + (unloads ? p->total : p->x)) * call.vectors;

    for (int index = get_local_id(0); index < SQUARE * SQUARE; index += GROUP) {
        const int t = unloads ? index % SQUARE : index / SQUARE;
        const int r = unloads ? index / SQUARE : index % SQUARE;
        if (first + t >= call.vectors || begin + r >= rows)
            continue;
        const int row = top + begin + r;
        const long sample = call.lead + first + t - row / p->inputs;
        square[t][r] = unloads     ? slots[(begin + r) * call.vectors + first + t]
                     : sample >= 0 ? X_OF(call, chip)[sample * p->inputs + row % p->inputs]
                                   : 0;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int index = get_local_id(0); index < SQUARE * SQUARE; index += GROUP) {
        const int t = unloads ? index / SQUARE : index % SQUARE;
        const int r = unloads ? index % SQUARE : index / SQUARE;
        if (first + t >= call.vectors || begin + r >= rows)
            continue;
        if (unloads)
            Y_OF(call, chip)[(first + t) * p->columns + begin + r] = square[t][r];
        else
            slots[(begin + r) * call.vectors + first + t] = square[t][r];
    }
}

#define VECTOR_OF(chip, vector) \
    vectors_at(&call, chip, vector, slots + (chip) * plan.slots * call.vectors + (vector), \
               call.vectors, table, ledger)

// One work item converts the inputs of one vector.
kernel ITEMS(GROUP) void drive(Plan plan, Call call, Step s, global const real *table,
                               global uint *ledger, global real *slots)
{
    const long chip = get_global_id(0) / call.vectors, vector = get_global_id(0) % call.vectors;
    if (chip >= call.chips)
        return;
    const Vectors v = VECTOR_OF(chip, vector);
    ulong counts[COUNTS] = {0};
    if (s.attempt == 0 && s.pass == 0)
        scale_inputs(&plan, v, s.block, counts);
    drive_rows(&plan, v, s, counts);
    report(&call, chip, ledger, counts);
}

// One work item takes `width` columns of one vector: it `adds` their noise, `converts` them, or
// both. `again` is set if a tile needs another attempt.
kernel ITEMS(GROUP) void sense(Plan plan, Call call, Step s, global const real *table,
                               global uint *ledger, global real *slots, global uint *again,
                               int width, int adds, int converts)
{
    const long vector = get_global_id(0) % call.vectors, part = get_global_id(0) / call.vectors;
    const int parts = (plan.columns + width - 1) / width;
    const long chip = part / parts;
    const int begin = part % parts * width, end = min(begin + width, plan.columns);
    if (chip >= call.chips)
        return;
    const Vectors v = VECTOR_OF(chip, vector);
    ulong counts[COUNTS] = {0};
    if (adds)
        add_noise(&plan, v, s, begin, end);
    if (converts) {
        convert(&plan, v, s, begin, end, counts);
        const bool last = s.pass == plan.pass_count - 1;
        if (plan.retries && last && accept(&plan, v, s, begin, end, counts))
            atomic_or(again, 1);
    }
    report(&call, chip, ledger, counts);
}
