// FIR filters with few outputs on a GPU. x is (chips or 1, lead + vectors, inputs), taps are (chips
// or 1, delays, inputs, outputs) and y is (chips, vectors, outputs).
//
// A work group computes SPAN instants of one output. For each input it stages GROUP taps at a time
// in local memory, with the samples that they reach. An item keeps the sums of EACH neighbouring
// instants, so that one load serves RUN taps. An odd EACH keeps the items in different banks.

#define SPAN (GROUP * EACH)
#define RUN 8
#define UNROLLED(i, n) _Pragma("unroll") for (int i = 0; i < (n); i++)

kernel ITEMS(GROUP) void fir(Plan plan, Call call, global const real *x, global const real *matrix,
                             global real *y)
{
    local real window[SPAN + GROUP], taps[GROUP];
    const Plan *p = &plan;
    const int item = get_local_id(0), delays = p->rows / p->inputs;
    const uint runs = (call.vectors + SPAN - 1) / SPAN, run = (uint)get_group_id(0) / p->columns;
    const long chip = run / runs, first = (long)(run % runs) * SPAN;
    const int output = (uint)get_group_id(0) % p->columns;
    x = X_OF(call, chip);
    matrix = OF(call, matrix, chip) + output;

    real sums[EACH];
    UNROLLED(e, EACH) sums[e] = 0;
    // One loop over inputs and runs of delays, since some compilers mishandle nested barriers.
    const int steps = (delays + GROUP - 1) / GROUP;
    for (int step = 0; step < p->inputs * steps; step++) {
        const int input = step / steps, top = step % steps * GROUP;
        const int delay = top + item, count = min(GROUP, delays - top);
        taps[item] = delay < delays ? matrix[(delay * p->inputs + input) * p->columns] : 0;
        UNROLLED(e, EACH + 1) {
            const long sample = call.lead + first - top + (e - 1) * GROUP + item;
            const bool inside = sample >= 0 && sample < call.lead + call.vectors;
            window[e * GROUP + item] = inside ? x[sample * p->inputs + input] : 0;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        local const real *own = window + GROUP + item * EACH;
        int k = 0;
        for (; k + RUN <= count; k += RUN) {
            real samples[EACH + RUN - 1];
            UNROLLED(e, EACH + RUN - 1) samples[e] = own[e - k - (RUN - 1)];
            UNROLLED(i, RUN) UNROLLED(e, EACH)
                sums[e] = madd(samples[e - i + RUN - 1], taps[k + i], sums[e]);
        }
        UNROLLED(i, RUN - 1) if (k + i < count)
            UNROLLED(e, EACH) sums[e] = madd(own[e - k - i], taps[k + i], sums[e]);
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    UNROLLED(e, EACH) window[item * EACH + e] = sums[e];
    barrier(CLK_LOCAL_MEM_FENCE);
    y = Y_OF(call, chip) + output;
    UNROLLED(e, EACH) if (first + e * GROUP + item < call.vectors)
        y[(first + e * GROUP + item) * p->columns] = window[e * GROUP + item];
}
