// FIR filters on a CPU. x is (chips or 1, lead + vectors, inputs), taps are (chips or 1, delays,
// inputs, outputs) and y is (chips, vectors, outputs).
//
// A job is `span` groups of LANES instants on one chip. Its workspace holds a line for each input,
// with the history before it, and then a line for each output. Lanes are neighbouring instants, so
// a delay is an unaligned load. Those are slow, so each is used for several sums: for OUTPUTS
// outputs, or with one output for up to SHARED delays that lie LANES apart. A register tile is
// FIR_GROUPS or LONG_TILE groups long. The first divides the second, and that divides `span`.

#define OUTPUTS 4
#define SHARED 4

#define UNROLLED(i, n) _Pragma("unroll") for (int i = 0; i < (n); i++)

// Add the delays from `begin` to `end`, each with the `shared - 1` that follow it LANES apart.
// `shared` is a constant wherever this is called.
INLINE void add_delays(realv *sums, global const real *now, global const real *taps, long step,
                       int begin, int end, int shared)
{
#pragma unroll 1
    for (int k = begin; k < end; k++) {
        real tap[SHARED];
        UNROLLED(m, SHARED) tap[m] = m < shared ? taps[(k + m * LANES) * step] : 0;
        UNROLLED(h, LONG_TILE + SHARED - 1) {
            const int place = h - (SHARED - 1);
            if (place <= -shared)
                continue;
            const realv past = LOAD(now - k + place * LANES);
            UNROLLED(m, SHARED)
                if (m < shared && place + m >= 0 && place + m < LONG_TILE)
                    sums[place + m] = madd(past, tap[m], sums[place + m]);
        }
    }
}

INLINE void one_output(const Plan *p, global const real *now, int line, global const real *taps,
                       global real *out)
{
    const int delays = p->rows / p->inputs;
    const long step = p->inputs * p->columns;
    realv sums[LONG_TILE];
    UNROLLED(g, LONG_TILE) sums[g] = 0;
    for (int i = 0; i < p->inputs; i++, now += line, taps += p->columns) {
        int k = 0;
#define DELAYS(shared)                                        \
    for (; k + shared * LANES <= delays; k += shared * LANES) \
        add_delays(sums, now, taps, step, k, k + LANES, shared)
        DELAYS(SHARED);
        DELAYS(3);
        DELAYS(2);
        add_delays(sums, now, taps, step, k, delays, 1);
    }
    UNROLLED(g, LONG_TILE) STORE(sums[g], out + g * LANES);
}

INLINE void several_outputs(const Plan *p, global const real *now, int line,
                            global const real *taps, global realv *out, int span)
{
    realv sums[FIR_GROUPS][OUTPUTS];
    UNROLLED(g, FIR_GROUPS) UNROLLED(j, OUTPUTS) sums[g][j] = 0;
    for (int k = 0; k < p->rows / p->inputs; k++)
#pragma unroll 1
        for (int i = 0; i < p->inputs; i++, taps += p->columns)
            UNROLLED(g, FIR_GROUPS) {
                const realv past = LOAD(now + i * line - k + g * LANES);
                UNROLLED(j, OUTPUTS) sums[g][j] = madd(past, taps[j], sums[g][j]);
            }
    UNROLLED(g, FIR_GROUPS) UNROLLED(j, OUTPUTS) out[j * span + g] = sums[g][j];
}

kernel ITEMS(1) void fir(Plan plan, Call call, global const real *x, global const real *matrix,
                         global real *y, global realv *slots, global uint *tickets, int span)
{
    const Plan *p = &plan;
    const int history = (p->rows / p->inputs + LANES - 2) / LANES, line = history + span;
    const long runs = (call.vectors + span * LANES - 1) / (span * LANES);
    slots += get_global_id(0) * ((size_t)p->inputs * line + p->columns * span);
    global realv *out = slots + p->inputs * line;

    EACH_JOB(index, call.chips * runs, tickets) {
        const long chip = index / runs, first = index % runs * span * LANES;
        const int groups = min((call.vectors - first + LANES - 1) / LANES, (long)span);
        const int padded = (groups + LONG_TILE - 1) / LONG_TILE * LONG_TILE;
        global const real *taps = OF(call, matrix, chip);
        // Away from its ends, a lone input or output needs no line: x or y is one.
        const bool whole = first + padded * LANES <= call.vectors;
        const bool from_x = whole && p->inputs == 1 && call.lead + first >= history * LANES;
        const bool into_y = whole && p->columns == 1;
        global const real *now = from_x ? X_OF(call, chip) + call.lead + first
                                        : (global const real *)(slots + history);
        global real *result = into_y ? Y_OF(call, chip) + first : (global real *)out;
        for (int g = -history; !from_x && g < padded; g++)
            gather(X_OF(call, chip), call.lead + call.vectors, p->inputs,
                   call.lead + first + g * LANES, 0, p->inputs, slots + history + g, line);
        int j = 0;
        for (; j + OUTPUTS <= p->columns; j += OUTPUTS)
            for (int g = 0; g < groups; g += FIR_GROUPS)
                several_outputs(p, now + g * LANES, line * LANES, taps + j, out + j * span + g, span);
        for (; j < p->columns; j++)
            for (int g = 0; g < groups; g += LONG_TILE)
                one_output(p, now + g * LANES, line * LANES, taps + j,
                           result + (j * span + g) * LANES);
        for (int g = 0; !into_y && g < groups; g++)
            scatter(out + g, span, Y_OF(call, chip), call.vectors, p->columns,
                    first + g * LANES, 0, p->columns);
    }
    finish(tickets);
}
