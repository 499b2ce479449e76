// Settling through tiles. Each unit is a tile read of one column, so matrix, variance and power are
// (chips or 1, units, rows) and table is (chips or 1, units, size). One work item settles LANES
// states of one chip at a time, which it keeps after the read's own slots.

kernel ITEMS(SETTLERS) void settle(long chips, long batch, int units, long steps,
                                global const int *order, global const real *thresholds,
                                global const uchar *active, global const real *levels,
                                global real *state, Plan plan, Call call, int table_size,
                                global const real *matrix, global const real *variance,
                                global const real *power, global const real *table,
                                global uint *ledger, global realv *slots)
{
    const Plan *p = &plan;
    slots += get_global_id(0) * (p->slots + units);
    global real *held = (global real *)(slots + p->slots);
    global const real *sums = (global const real *)(slots + p->total);
    const long runs = (batch + LANES - 1) / LANES;
    for (long job = get_global_id(0); job < chips * runs; job += get_global_size(0)) {
        const long chip = job / runs, vector = job % runs * LANES, item = chip * batch + vector;
        const int live = min(batch - vector, (long)LANES);
        for (int unit = 0; unit < units; unit++)
            for (int lane = 0; lane < LANES; lane++)
                held[unit * LANES + lane] = lane < live ? state[(item + lane) * units + unit] : 0;
        for (long step = 0; step < steps; step++) {
            const long unit = order[step], at = unit * units;
            call.first_vector = step * batch;
            read_run(p, &call, chip, vector, 1, 0, 1, held, matrix + at, variance + at, power + at,
                     table + unit * table_size, ledger, slots);
            for (int lane = 0; lane < live; lane++)
                if (active[item + lane]) {
                    const real threshold = thresholds ? thresholds[(vector + lane) * steps + step] : 0;
                    global real *s = held + unit * LANES + lane;
                    *s = decide(sums[lane] - threshold, *s, levels, chip);
                }
        }
        for (int unit = 0; unit < units; unit++)
            for (int lane = 0; lane < live; lane++)
                state[(item + lane) * units + unit] = held[unit * LANES + lane];
    }
}
