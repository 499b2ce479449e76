// The CPU product. A job is a run of up to GROUPS groups of LANES vectors, on one chip, through a
// part of the columns. A register tile holds GROUPS by COLUMNS sums: each weight is broadcast to
// all lanes, so matrices need no packing or padding. Every sum adds its terms in the order of the
// rows, so all tilings give the same bits.

typedef struct {
    long chip, vector;
    int groups, begin, end;
} Job;

INLINE long runs(const Call *call) { return (call->vectors - 1) / (GROUPS * LANES) + 1; }

INLINE int parts(const Plan *p, int part) { return (p->columns + part - 1) / part; }

INLINE Job job_of(const Plan *p, const Call *call, int part, long index)
{
    const long run = index / parts(p, part), vector = run % runs(call) * (GROUPS * LANES);
    const int begin = index % parts(p, part) * part;
    const Job job = {run / runs(call), vector,
                     (int)min((call->vectors - vector + LANES - 1) / LANES, (long)GROUPS), begin,
                     min(begin + part, p->columns)};
    return job;
}

// Rows `top` to `top + rows` of what the delay line holds, for the vectors from `vector` on.
INLINE void load(const Plan *p, const Call *call, global const real *x, long vector, int top,
                 int rows, global realv *out)
{
    long sample = call->lead + vector - top / p->inputs;
    for (int done = 0, input = top % p->inputs; done < rows; input = 0, sample--) {
        const int n = min(p->inputs - input, rows - done);
        gather(x, call->lead + call->vectors, p->inputs, sample, input, n, out + done, 1);
        done += n;
    }
}

// `groups` and `columns` are constants wherever this is called, so the sums stay in registers.
INLINE void register_tile(const Plan *p, global const real *weights, int rows, bool empty,
                          global const realv *drive, global realv *out, int groups, int columns)
{
    const size_t slots = p->slots, row_step = p->row_step, column_step = p->column_step;
    realv sums[GROUPS][COLUMNS];
#define EACH_SUM \
    _Pragma("unroll") for (int j = 0; j < COLUMNS; j++) \
    _Pragma("unroll") for (int g = 0; g < GROUPS; g++) if (g < groups && j < columns)
    EACH_SUM sums[g][j] = 0;
    if (!empty) {
        EACH_SUM sums[g][j] = out[g * slots + j];
    }
    // One step is always 1. Knowing which, the compiler has far fewer pointers to move on.
#define EACH_ROW(down, across)                            \
    _Pragma("unroll 1") for (size_t r = 0; r < rows; r++) \
        EACH_SUM sums[g][j] = madd(drive[g * slots + r], weights[r * down + j * across], sums[g][j])
    if (column_step == 1) {
        EACH_ROW(row_step, 1);
    } else {
        EACH_ROW(1, column_step);
    }
    EACH_SUM out[g * slots + j] = sums[g][j];
}

// Rows go DEPTH at a time, so that their drive stays in cache while all the columns pass. A short
// run waits on the weights instead, and few rows at a time read those in the order of memory.
INLINE void multiply(const Plan *p, global const real *matrix, int rows, int begin, int end,
                     int groups, global const realv *drive, global realv *out)
{
    const int depth = groups == GROUPS || p->row_step < 128 ? DEPTH : 16;
    for (int top = 0; top < rows; top += depth) {
#define TILES(g, groups, columns) \
    for (; j + columns <= end; j += columns) \
        register_tile(p, matrix + top * p->row_step + j * p->column_step, min(depth, rows - top), \
                      top == 0, drive + g * p->slots + top, out + g * p->slots + j, groups, columns)
        if (groups == GROUPS) {
            int j = begin;
            TILES(0, GROUPS, COLUMNS);
            TILES(0, GROUPS, 2);
            TILES(0, GROUPS, 1);
        } else {
            for (int g = 0; g < groups; g++) {
                int j = begin;
                TILES(g, 1, COLUMNS);
                TILES(g, 1, 1);
            }
        }
    }
}
