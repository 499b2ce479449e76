// The integer multiply-accumulate, dense and FIR. It follows lanes.cl.
//
// sums[chip][m][n] = start + the terms a[m][k][i] * b[n][k][i], in order of delay k and then of
// input i. A tile is ROWS values of m by VECTORS * LANES values of n, its panel.
// Multiplication commutes, so either operand may be the weights: with many columns, a is the
// signal and the lanes are columns; with few, b is the signal and the lanes are instants.
// b is padded to whole panels, and the signal starts with its history of zeros.
//
// The build defines WORD, the type of every array. With EXACT it is a float type in which the
// host has proved each sum exact. Otherwise it is int or long, and holds every intermediate value.
// PRODUCT adds the product cast. CASTS is ANY_MODE, or else promises that every cast CLAMPS or that
// every cast WRAPS, and that only the first rounds. Unless BY_SIGN, that rounding ignores the sign,
// the parity and the sum so far.
// With PAIRS, exact sums are ints, a is shorts, and a word of b holds the shorts of two neighbouring
// inputs. After an odd last input, b has a zero.

#define ANY_MODE 0
#define CLAMPS 1
#define WRAPS 2

typedef WORD word;
typedef WIDE(WORD) wordv;

#if PAIRS
typedef short code;
#define OPERAND(pointer) as_int(vload2(0, pointer))
#else
typedef word code;
#define OPERAND(pointer) (*(pointer))
#endif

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
    if (!BY_SIGN)
        return (v + (word)c->carry) >> (word)c->down;
    const wordv negative = v < 0 ? (wordv)c->if_negative : (wordv)0;
    const wordv odd = v >> (word)c->down & (word)c->if_odd;
    return (v + (word)c->carry + negative + odd) >> (word)c->down;
}

INLINE wordv fitted(wordv v, const Cast *c, wordv *overflowed)
{
    const wordv folded = ((v & (word)c->mask) ^ (word)c->sign) - (word)c->sign;
    wordv inside = v < (word)c->low ? (wordv)c->low : v;
    inside = CASTS == WRAPS ? folded : inside > (word)c->high ? (wordv)c->high : inside;
    *overflowed |= inside ^ v;
    if (CASTS != ANY_MODE)
        return inside;
    return ((inside ^ v) & (word)c->folds) != 0 ? folded : inside;
}
#endif

INLINE wordv add_term(wordv sum, word a, wordv b, const Job *job, wordv *overflowed)
{
#if PAIRS
    // Compilers make one instruction of this, which does the work of two in floats.
    const int16 terms = convert_int16(as_short16((wordv)a)) * convert_int16(as_short16(b));
    return sum + (terms.even + terms.odd);
#elif EXACT
#pragma OPENCL FP_CONTRACT ON
    return a * b + sum;
#else
    wordv term = a * b;
    if (PRODUCT) {
        term = CASTS == ANY_MODE ? term << (word)job->product.up : term;
        term = fitted(rounded(term, &job->product), &job->product, overflowed);
    }
    if (CASTS != ANY_MODE && BY_SIGN && !PRODUCT)
        return fitted(rounded((sum << (word)job->align) + term, &job->sum), &job->sum, overflowed);
    if (CASTS != ANY_MODE)
        return fitted(sum + (PRODUCT ? term : rounded(term, &job->sum)), &job->sum, overflowed);
    // Where rounding need not see the sum so far, that is added afterwards.
    const wordv seen = job->align ? sum : (wordv)0;
    term = rounded((seen << (word)job->align) + (term << (word)job->sum.up), &job->sum);
    return fitted(sum - seen + term, &job->sum, overflowed);
#endif
}

#define UNROLLED(index, n) _Pragma("unroll") for (int index = 0; index < n; index++)
#define PANEL (VECTORS * LANES)

#if LANES > 1
#define ONE_TILE __attribute__((reqd_work_group_size(1, 1, 1), vec_type_hint(wordv)))
#else
#define ONE_TILE
#endif

// One tile, of which `rows` by `live` sums are real. It is stored whole, with rows `pitch` apart.
// Returns how many of the real sums met an overflow.
INLINE int tile(const Job *job, global const code *a, global const word *b,
                global const word *start, int rows, int live, global word *sums, long pitch)
{
    wordv sum[ROWS][VECTORS], overflowed[ROWS][VECTORS];
    long row[ROWS];
    UNROLLED(r, ROWS) {
        const int m = min(r, rows - 1);  // a ragged tile repeats its last row
        row[r] = m * job->a.place;
        UNROLLED(v, VECTORS) {
            sum[r][v] = job->start_by_lane ? LOAD(start + v * LANES) : (wordv)start[m];
            overflowed[r][v] = 0;
        }
    }

    for (long k = 0; k < job->delays; k++) {
        global const code *from_a = a + job->a.origin + k * job->a.delay;
        global const word *from_b = b + job->b.origin + k * job->b.delay;
        for (long i = 0; i < job->inputs; i += 1 + PAIRS, from_a += 1 + PAIRS, from_b += job->b.input) {
            // Row by row, so that only one broadcast value needs a register at a time.
            wordv lanes[VECTORS];
            UNROLLED(v, VECTORS) lanes[v] = LOAD(from_b + v * LANES);
            UNROLLED(r, ROWS) UNROLLED(v, VECTORS)
                sum[r][v] = add_term(sum[r][v], OPERAND(from_a + row[r]), lanes[v], job,
                                     &overflowed[r][v]);
        }
    }

    UNROLLED(r, ROWS) UNROLLED(v, VECTORS) STORE(sum[r][v], sums + r * pitch + v * LANES);
    int count = 0;
#if !EXACT
    word flags[ROWS][PANEL];
    UNROLLED(r, ROWS) UNROLLED(v, VECTORS) STORE(overflowed[r][v], flags[r] + v * LANES);
    for (int r = 0; r < rows; r++)
        for (int j = 0; j < live; j++)
            count += flags[r][j] != 0;
#endif
    return count;
}

// From codes to sums. One work item computes one tile; sums is padded to whole tiles.
kernel ONE_TILE void multiply_accumulate(const Job job, global const code *a, global const word *b,
                                         global const word *start, global word *sums,
                                         global uint *overflows)
{
    const long panel = get_global_id(0), m = get_global_id(1) * ROWS, chip = get_global_id(2);
    const long n = panel * PANEL, pitch = (job.n + PANEL - 1) / PANEL * PANEL;
    if (n >= job.n)
        return;
    a += chip * job.a.chip + m * job.a.place;
    b += chip * job.b.chip + panel * job.b.place;
    start += chip * job.start_chip + (job.start_by_lane ? n : m);
    sums += (chip * get_global_size(1) * ROWS + m) * pitch + n;
    const int rows = min(job.m - m, (long)ROWS), live = min(job.n - n, (long)PANEL);
    tally(overflows + 2 * chip, tile(&job, a, b, start, rows, live, sums, pitch));
}
