// The outer-product update, as defined by `outer` in engines/dense.py, for every family.
//
// Weights are (chips, rows, columns), x is (chips or 1, vectors, rows) and d is (chips or 1,
// vectors, columns). A work item takes BAND rows of one chip, and every group of LANES columns that
// falls to it. Neighbouring lanes and work items hold neighbouring columns.

#define BAND 8

// How an array broadcasts against the weights: each step is 0 along an axis that it lacks.
typedef struct {
    long chip, row, column;
} Steps;

typedef struct {
    long rows, columns, vectors, x_step, d_step;
    long decays, masks, limits, picks;  // which of those arrays are given
    Steps decay, low, high;
} Update;

INLINE realv load_some(global const real *from, int n)
{
    if (n == LANES)
        return LOAD(from);
    real some[LANES];
    STORE((realv)0, some);
#pragma unroll 1
    for (int i = 0; i < n; i++)
        some[i] = from[i];
    return LOAD(some);
}

INLINE void store_some(realv value, global real *to, int n)
{
    if (n == LANES) {
        STORE(value, to);
        return;
    }
    real some[LANES];
    STORE(value, some);
#pragma unroll 1
    for (int i = 0; i < n; i++)
        to[i] = some[i];
}

INLINE realv spread(global const real *values, Steps steps, long chip, long row, long column, int n)
{
    values += chip * steps.chip + row * steps.row;
    return steps.column ? load_some(values + column, n) : (realv)*values;
}

kernel ITEMS(GROUP)
void outer(Update u, real rate, global real *weights, global const real *x, global const real *d,
           global const real *decay, global const real *mask, global const real *low,
           global const real *high, global const uchar *picked, global uint *clipped)
{
    const long chip = get_global_id(2), top = get_global_id(1) * BAND;
    const int rows = min(u.rows - top, (long)BAND);
    const bool moves = !u.picks || picked[chip];
    x += chip * u.x_step + top;
    d += chip * u.d_step;
    realv beyond = 0;
    for (long j = get_global_id(0) * LANES; j < u.columns; j += get_global_size(0) * LANES) {
        const int n = min(u.columns - j, (long)LANES);
        realv steps[BAND];
#pragma unroll
        for (int r = 0; r < BAND; r++)
            steps[r] = 0;
        for (long v = 0; v < (moves ? u.vectors : 0); v++) {
            const realv post = rate * load_some(d + v * u.columns + j, n);
#pragma unroll
            for (int r = 0; r < BAND; r++)
                steps[r] = madd(x[v * u.rows + min(r, rows - 1)], post, steps[r]);
        }
        const realv inside = FLAG(to_realv(lane_numbers()) < (real)n);
#pragma unroll 1
        for (int r = 0; r < rows; r++) {
            const long row = top + r;
            global real *at = weights + (chip * u.rows + row) * u.columns + j;
            realv held = load_some(at, n), step = steps[r];
            if (u.decays && moves)
                step -= spread(decay, u.decay, chip, row, j, n) * held;
            if (u.masks)
                step = load_some(mask + row * u.columns + j, n) > 0 ? step : (realv)0;
            held += step;
            if (u.limits) {
                const realv least = spread(low, u.low, chip, row, j, n);
                const realv most = spread(high, u.high, chip, row, j, n);
                beyond += held < least || held > most ? inside : (realv)0;
                held = smaller(most, larger(least, held));  // in this order, NaN stays NaN
            }
            store_some(held, at, n);
        }
    }
    if (ANY(beyond > 0))
        tally(clipped + 2 * chip, lane_sum(beyond));
}
