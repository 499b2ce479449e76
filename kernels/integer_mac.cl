// The integer multiply-accumulate, dense and FIR. It follows lanes.cl.
//
// sums[chip][m][n] = start + the terms a[m][k][i] * b[n][k][i], in order of delay k and then of
// input i. One work item computes ROWS values of m by VECTORS * LANES values of n, its panel.
// Multiplication commutes, so either operand may be the weights: with many columns, a is the
// signal and the lanes are columns; with few, b is the signal and the lanes are instants.
// b is padded to whole panels, and the signal starts with its history of zeros.
//
// The build defines WORD, the type of every array. With EXACT it is a float type in which the
// host has proved each sum exact. Otherwise it is int or long, and holds every intermediate value.
// PRODUCT adds the product cast. PLAIN promises a saturating accumulator, no left shift, and a
// rounding that ignores the sign and the sum so far.

typedef WORD word;
typedef WIDE(WORD) wordv;

// Rounding is ((v << up) + carry + (v < 0 ? if_negative : 0) + (odd & if_odd)) >> down.
// A result outside low to high is clamped, or else with `folds` it is ((v & mask) ^ sign) - sign.
typedef struct {
    long up, down, carry, if_negative, if_odd, low, high, folds, mask, sign;
} Cast;

typedef struct {
    long chip, place, delay, input, origin;  // `place` is the step to the next m, or next panel
} Strides;

typedef struct {
    long m, n, delays, inputs, start_chip, start_by_lane;
    Strides a, b;
    Cast product, sum;
    long align;  // how far the sum so far is shifted up, where rounding must see it
} Job;

#if !EXACT
INLINE wordv rounded(wordv v, const Cast *c)
{
    const wordv negative = v < 0 ? (wordv)c->if_negative : (wordv)0;
    const wordv odd = v >> (word)c->down & (word)c->if_odd;
    return (v + (word)c->carry + negative + odd) >> (word)c->down;
}

INLINE wordv clamped(wordv v, const Cast *c)
{
    v = v < (word)c->low ? (wordv)c->low : v;
    return v > (word)c->high ? (wordv)c->high : v;
}

INLINE wordv fitted(wordv v, const Cast *c, wordv *overflowed)
{
    const wordv inside = clamped(v, c), excess = inside ^ v;
    *overflowed |= excess;
    const wordv folded = ((v & (word)c->mask) ^ (word)c->sign) - (word)c->sign;
    return (excess & (word)c->folds) != 0 ? folded : inside;
}
#endif

INLINE wordv add_term(wordv sum, word a, wordv b, const Job *job, wordv *overflowed)
{
#if EXACT
#pragma OPENCL FP_CONTRACT ON
    return a * b + sum;
#elif PLAIN
    const wordv exact = sum + ((a * b + (word)job->sum.carry) >> (word)job->sum.down);
    sum = clamped(exact, &job->sum);
    *overflowed |= sum ^ exact;
    return sum;
#else
    wordv term = a * b;
#if PRODUCT
    term = rounded(term << (word)job->product.up, &job->product);
    term = fitted(term, &job->product, overflowed);
#endif
    // The part of the sum that rounding need not see is added afterwards.
    const wordv seen = job->align ? sum : (wordv)0;
    term = rounded((seen << (word)job->align) + (term << (word)job->sum.up), &job->sum);
    return fitted(sum - seen + term, &job->sum, overflowed);
#endif
}

#define UNROLLED(index, n) _Pragma("unroll") for (int index = 0; index < n; index++)

#if LANES > 1
__attribute__((reqd_work_group_size(1, 1, 1), vec_type_hint(wordv)))
#endif
kernel void multiply_accumulate(const Job job, global const word *a, global const word *b,
                                global const word *start, global word *sums, global uint *overflows)
{
    const long first = get_global_id(0) * ROWS, panel = get_global_id(1), chip = get_global_id(2);
    const long begin = panel * VECTORS * LANES;
    a += chip * job.a.chip + job.a.origin;
    b += chip * job.b.chip + job.b.origin + panel * job.b.place;
    start += chip * job.start_chip;

    wordv sum[ROWS][VECTORS], overflowed[ROWS][VECTORS];
    long row[ROWS];
    UNROLLED(r, ROWS) {
        const long m = min(first + r, job.m - 1);  // a ragged tile repeats its last row
        row[r] = m * job.a.place;
        UNROLLED(v, VECTORS) {
            sum[r][v] = job.start_by_lane ? LOAD(start + begin + v * LANES) : (wordv)start[m];
            overflowed[r][v] = 0;
        }
    }

    for (long k = 0; k < job.delays; k++) {
        global const word *from_a = a + k * job.a.delay, *from_b = b + k * job.b.delay;
        for (long i = 0; i < job.inputs; i++, from_a++, from_b += job.b.input) {
            UNROLLED(v, VECTORS) {
                const wordv lanes = LOAD(from_b + v * LANES);
                UNROLLED(r, ROWS)
                    sum[r][v] = add_term(sum[r][v], from_a[row[r]], lanes, &job, &overflowed[r][v]);
            }
        }
    }

    sums += (chip * job.m + first) * job.n + begin;
    if (EXACT && first + ROWS <= job.m && begin + VECTORS * LANES <= job.n) {
        UNROLLED(r, ROWS) UNROLLED(v, VECTORS) STORE(sum[r][v], sums + r * job.n + v * LANES);
        return;
    }
    word values[ROWS][VECTORS * LANES], flags[ROWS][VECTORS * LANES];
    UNROLLED(r, ROWS) UNROLLED(v, VECTORS) {
        STORE(sum[r][v], values[r] + v * LANES);
        STORE(overflowed[r][v], flags[r] + v * LANES);
    }
    const int rows = min(job.m - first, (long)ROWS), live = min(job.n - begin, (long)VECTORS * LANES);
    int count = 0;
    for (int r = 0; r < rows; r++)
        for (int j = 0; j < live; j++) {
            sums[r * job.n + j] = values[r][j];
            count += !EXACT && flags[r][j] != 0;
        }
    tally(overflows + 2 * chip, count);
}
