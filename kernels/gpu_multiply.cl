// The GPU product: out[chip][m][n] = the sum over r of a[chip][m][r] * b[chip][n][r].
//
// A work group of SIDE by SIDE items computes a square of TILE by TILE sums, and stages DEPTH terms
// of both operands at a time in local memory. Each item keeps EACH by EACH sums, SIDE apart, so
// that neighbouring items touch neighbouring addresses. All chips go in one launch. Every sum adds
// its terms in the order of r, so all tilings give the same bits.

#define TILE (SIDE * EACH)
#define UNROLLED(i) _Pragma("unroll") for (int i = 0; i < EACH; i++)

// Where an operand lies. With fewer `inputs` than terms, it is a delay line over its lines.
typedef struct {
    long start, chip_step, lines, line_step, term_step, inputs, lead;
} Operand;

INLINE void stage(const Operand *o, global const real *values, long first, int top, int terms,
                  local real (*staged)[TILE + 1])
{
    for (int index = get_local_id(0); index < DEPTH * TILE; index += SIDE * SIDE) {
        // Neighbouring items go along whichever axis is contiguous.
        const int r = o->term_step == 1 ? index % DEPTH : index / TILE;
        const int i = o->term_step == 1 ? index / DEPTH : index % TILE;
        const int delay = o->inputs < terms ? (top + r) / (int)o->inputs : 0;
        const long line = o->lead + first + i - delay, term = top + r - delay * o->inputs;
        const bool inside = first + i < o->lines && top + r < terms && line >= 0;
        staged[r][i] = inside ? values[line * o->line_step + term * o->term_step] : 0;
    }
}

kernel ITEMS(SIDE * SIDE) void multiply(Operand left, Operand right, int terms, long out_start,
                                        long out_chip_step, global const real *a,
                                        global const real *b, global real *out)
{
    // The odd length of a row spreads a column over the banks.
    local real staged_a[DEPTH][TILE + 1], staged_b[DEPTH][TILE + 1];
    const long down = (left.lines + TILE - 1) / TILE, across = (right.lines + TILE - 1) / TILE;
    const long group = get_group_id(0), chip = group / (down * across);
    const long m = group / across % down * TILE, n = group % across * TILE;
    const int row = get_local_id(0) / SIDE, column = get_local_id(0) % SIDE;

    real sums[EACH][EACH];
    UNROLLED(i) UNROLLED(j) sums[i][j] = 0;
    for (int top = 0; top < terms; top += DEPTH) {
        stage(&left, a + left.start + chip * left.chip_step, m, top, terms, staged_a);
        stage(&right, b + right.start + chip * right.chip_step, n, top, terms, staged_b);
        barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll  // left as a loop, Intel's CPU compiler reorders the terms in some tilings
        for (int r = 0; r < DEPTH; r++)
            UNROLLED(i) UNROLLED(j)
                sums[i][j] = madd(staged_a[r][row + i * SIDE], staged_b[r][column + j * SIDE],
                                  sums[i][j]);
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    out += out_start + chip * out_chip_step;
    UNROLLED(i) UNROLLED(j)
        if (m + row + i * SIDE < left.lines && n + column + j * SIDE < right.lines)
            out[(m + row + i * SIDE) * right.lines + n + column + j * SIDE] = sums[i][j];
}
