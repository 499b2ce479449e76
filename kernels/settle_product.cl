// Settling on exact weights. columns is (chips or 1, units, units), a unit's weights in each row,
// and bias is (chips or 1, units) or null. One work item settles one state.

kernel ITEMS(SETTLERS) void settle(long chips, long batch, int units, long steps,
                                global const int *order, global const real *thresholds,
                                global const uchar *active, global const real *levels,
                                global real *state, global const real *columns, long columns_step,
                                global const real *bias, long bias_step)
{
    const long item = get_global_id(0), chip = item / batch;
    if (chip >= chips || !active[item])
        return;
    global real *s = state + item * units;
    for (long step = 0; step < steps; step++) {
        const int unit = order[step];
        global const real *w = columns + chip * columns_step + (long)unit * units;
        realv sums = 0;
        int i = 0;
        for (; i + LANES <= units; i += LANES)
            sums = madd(LOAD(s + i), LOAD(w + i), sums);
        real each[LANES], sum = 0;
        STORE(sums, each);
        for (int lane = 0; lane < LANES; lane++)
            sum += each[lane];
        for (; i < units; i++)
            sum += s[i] * w[i];
        if (bias)
            sum += bias[chip * bias_step + unit];
        if (thresholds)
            sum -= thresholds[(item - chip * batch) * steps + step];
        s[unit] = decide(sum, s[unit], levels, chip);
    }
}
