// FIR filters with few outputs on a GPU. x is (chips or 1, lead + vectors, inputs), taps are (chips
// or 1, delays, inputs, outputs) and y is (chips, vectors, outputs).
//
// A work group computes SPAN instants of one output. For each input it stages GROUP taps at a time
// in local memory, with the samples that they reach. An item keeps EACH sums, GROUP instants apart.

#define SPAN (GROUP * EACH)

kernel ITEMS(GROUP) void fir(Plan plan, Call call, global const real *x, global const real *matrix,
                             global real *y)
{
    local real window[SPAN + GROUP], taps[GROUP];
    const Plan *p = &plan;
    const int item = get_local_id(0), delays = p->rows / p->inputs;
    const long runs = (call.vectors + SPAN - 1) / SPAN, run = get_group_id(0) / p->columns;
    const long chip = run / runs, first = run % runs * SPAN;
    const int output = get_group_id(0) % p->columns;
    x = X_OF(call, chip);
    matrix = OF(call, matrix, chip) + output;

    real sums[EACH];
    for (int e = 0; e < EACH; e++)
        sums[e] = 0;
    // One loop over inputs and runs of delays, since some compilers mishandle nested barriers.
    const int steps = (delays + GROUP - 1) / GROUP;
    for (int step = 0; step < p->inputs * steps; step++) {
        const int input = step / steps, top = step % steps * GROUP;
        const int delay = top + item;
        taps[item] = delay < delays ? matrix[(delay * p->inputs + input) * p->columns] : 0;
        for (int e = 0; e <= EACH; e++) {
            const long sample = call.lead + first - top + (e - 1) * GROUP + item;
            const bool inside = sample >= 0 && sample < call.lead + call.vectors;
            window[e * GROUP + item] = inside ? x[sample * p->inputs + input] : 0;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < min(GROUP, delays - top); k++)
#pragma unroll
            for (int e = 0; e < EACH; e++)
                sums[e] = madd(window[(e + 1) * GROUP + item - k], taps[k], sums[e]);
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    for (int e = 0; e < EACH; e++)
        if (first + e * GROUP + item < call.vectors)
            Y_OF(call, chip)[(first + e * GROUP + item) * p->columns + output] = sums[e];
}
