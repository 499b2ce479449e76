// The stochastic pulse update, as defined by `update` in engines/pulses.py, for every family.
//
// Weights are (chips, rows, columns), `table` is (chips, 4, rows, columns) and `chances` is (chips,
// vectors, rows + columns). A work item takes a patch of TALL by WIDE_PATCH devices of one chip
// through all the vectors. It makes the trains of the patch's lines, one word each, and then visits
// the rows that fired, two at a time, since they share a pair of normal draws. Lanes hold columns.

typedef struct {
    int rows, columns, vectors;
    float noise;
} Shape;

// The first `n` lanes of a vector of columns. They are neighbours unless `listed` names them.
typedef struct {
    int n;
    const uint *listed;
} Lanes;

INLINE floatv load_lanes(global const float *from, Lanes lanes)
{
    if (lanes.listed) {
        float some[LANES];
#pragma unroll
        for (int i = 0; i < LANES; i++)
            some[i] = from[lanes.listed[i]];
        return LOAD(some);
    }
    if (lanes.n >= LANES)
        return LOAD(from);
    float some[LANES];
    STORE((floatv)0, some);
#pragma unroll 1
    for (int i = 0; i < lanes.n; i++)
        some[i] = from[i];
    return LOAD(some);
}

INLINE void store_lanes(floatv value, global float *to, Lanes lanes)
{
    if (lanes.n >= LANES && !lanes.listed) {
        STORE(value, to);
        return;
    }
    float some[LANES];
    STORE(value, some);
#pragma unroll 1
    for (int i = 0; i < min(lanes.n, LANES); i++)
        to[lanes.listed ? lanes.listed[i] : i] = some[i];
}

// The trains of `n` neighbouring lines, padded with empty ones to a whole number of vectors.
INLINE void make_trains(uint2 key, ulong start, int lines, int length, global const float *chances,
                        int n, uint *trains)
{
    for (int at = 0; at < n; at += LANES) {
        const floatv limit = fabs(load_lanes(chances + at, (Lanes){n - at, 0})) * 0x1p23f;
        uintv bits = 0;
        for (int t = 0; 2 * t < length; t++) {
            const Words words = words_at(key, start + (ulong)t * lines + at, lane_numbers());
            const uintv a = words.a, b = words.b;
            bits |= to_floatv(as_intv(a >> 9)) + 0.5f < limit ? (uintv)(1u << 2 * t) : (uintv)0;
            bits |= to_floatv(as_intv(b >> 9)) + 0.5f < limit ? (uintv)(2u << 2 * t) : (uintv)0;
        }
        STORE(bits & (0xFFFFFFFFu >> (32 - length)), trains + at);
    }
}

INLINE intv ones_in(uintv bits)
{
    bits -= bits >> 1 & 0x55555555u;
    bits = (bits & 0x33333333u) + (bits >> 2 & 0x33333333u);
    return as_intv(((bits + (bits >> 4)) & 0x0F0F0F0Fu) * 0x01010101u >> 24);
}

// Step the devices of one row by the coincidences in `both`, upwards where `sign` is positive.
INLINE void step_row(global float *weights, global const float *table, long plane, Lanes n,
                     uintv both, floatv sign, floatv noise, floatv *pulses, floatv *clipped)
{
    const intv k = ones_in(both);
    const floatv count = to_floatv(k), scatter = noise * sqrt(count), held = load_lanes(weights, n);
    const floatv step = sign > 0 ? load_lanes(table, n) : load_lanes(table + plane, n);
    const floatv high = load_lanes(table + 2 * plane, n), low = load_lanes(table + 3 * plane, n);
#if SOFT
    floatv left = 1, power = 1 - step;
#pragma unroll
    for (int bit = 1; bit < 32; bit *= 2, power *= power)
        left = ((k - 1) & bit) != 0 ? left * power : left;
    const floatv gap = (sign > 0 ? high : low) - held;
    const floatv change = gap * (1 - left + left * step * (1 + scatter));
#else
    const floatv change = (sign > 0 ? step : -step) * (count + scatter);
#endif
    const floatv moved = k > 0 ? held + change : held;
    *pulses += step > 0 ? count : (floatv)0;
    *clipped += FLAG(moved < low || moved > high);
    store_lanes(smaller(high, larger(low, moved)), weights, n);  // in this order, NaN stays NaN
}

kernel ITEMS(GROUP)
void pulses(Shape shape, global float *weights, global const float *table,
            global const float *chances, global const int *lengths, global const uint *keys,
            global const ulong *first, global uint *totals)
{
    const long chip = get_global_id(2), plane = (long)shape.rows * shape.columns;
    const int top = get_global_id(1) * TALL, left = get_global_id(0) * WIDE_PATCH;
    const int rows = min(shape.rows - top, TALL), columns = min(shape.columns - left, WIDE_PATCH);
    const int lines = shape.rows + shape.columns;
    const uint2 bit_key = vload2(2 * chip, keys), noise_key = vload2(2 * chip + 1, keys);
    weights += chip * plane + (long)top * shape.columns + left;
    table += 4 * chip * plane + (long)top * shape.columns + left;
    ulong all_pulses = 0, all_clipped = 0;

    for (int v = 0; v < (columns > 0 ? shape.vectors : 0); v++) {
        const int length = lengths[chip * shape.vectors + v];
        if (length == 0)
            continue;
        const ulong number = first[chip] + v, start = number * 16 * lines;
        global const float *x = chances + (chip * shape.vectors + v) * lines + top;
        global const float *d = x - top + shape.rows + left;
        uint down[TALL + LANES], across[WIDE_PATCH];
        make_trains(bit_key, start + top, lines, length, x, rows, down);
        make_trains(bit_key, start + shape.rows + left, lines, length, d, columns, across);
        down[rows] = 0;

        // If few columns fire, they are gathered into fewer vectors. Single lanes gain nothing.
        uint listed[WIDE_PATCH + LANES], packed[WIDE_PATCH + LANES];
        int firing = 0;
        for (int j = 0; j < columns; j++) {
            listed[firing] = j, packed[firing] = across[j];
            firing += across[j] != 0;
        }
        STORE((uintv)0, listed + firing);
        STORE((uintv)0, packed + firing);
        const bool few = LANES > 1 && 2 * firing < columns;

        floatv fired = 0, clipped = 0;
        for (int i = 0; i < rows; i += 2) {
            if (!(down[i] | down[i + 1]))
                continue;
            const ulong pairs = number * ((shape.rows + 1) / 2) + (top + i) / 2;
            for (int j = 0; j < (few ? firing : columns); j += LANES) {
                const uintv train = LOAD((few ? packed : across) + j);
                const uintv column = few ? LOAD(listed + j) : j + lane_numbers();
                const Lanes lanes = {(few ? firing : columns) - j, few ? listed + j : 0};
                const int from = few ? 0 : j;
                const floatv sign = load_lanes(d + from, lanes);
                floatv pair[2] = {0, 0};
                if (shape.noise > 0)
                    box_muller(words_at(noise_key, pairs * shape.columns + left, column), pair);
#pragma unroll
                for (int r = 0; r < 2; r++) {
                    const long at = (long)(i + r) * shape.columns + from;
                    if (down[i + r])
                        step_row(weights + at, table + at, plane, lanes, train & down[i + r],
                                 x[i + r] > 0 ? sign : -sign, shape.noise * pair[r], &fired,
                                 &clipped);
                }
            }
        }
        all_pulses += lane_sum(fired);
        all_clipped += lane_sum(clipped);
    }
    tally(totals + 4 * chip, all_pulses);
    tally(totals + 4 * chip + 2, all_clipped);
}
