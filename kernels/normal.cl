// Standard normal draws, as defined by `normal` in engines/random.py, for every family.
//
// `keys` holds one key for each chip, `starts` is (chips or 1, 1 or n) and `out` is (chips, n).
// A work item fills 2 * LANES * STEPS neighbouring draws of one chip.

// With a start for each draw, the two draws of a pair may come from different counters.
INLINE floatv scattered(uint2 key, global const ulong *starts, long at, long n, int odd)
{
    uint low[LANES], high[LANES];
    for (int lane = 0; lane < LANES; lane++) {
        const ulong counter = starts[min(at + 2 * lane + odd, n - 1)] + at / 2 + lane;
        low[lane] = (uint)counter, high[lane] = (uint)(counter >> 32);
    }
    floatv pair[2];
    box_muller(threefry(key, LOAD(low), LOAD(high)), pair);
    return odd ? pair[1] : pair[0];
}

kernel ITEMS(GROUP) void normal(global const uint *keys, global const ulong *starts,
                                global float *out, long n, long starts_step, int each)
{
    const size_t chip = get_global_id(1);
    const uint2 key = vload2(chip, keys);
    const long begin = get_global_id(0) * (2 * LANES * STEPS);
    starts += chip * starts_step;
    out += chip * n;
    for (long at = begin; at < min(n, begin + 2 * LANES * STEPS); at += 2 * LANES) {
        floatv pair[2];
        if (each) {
            pair[0] = scattered(key, starts, at, n, 0);
            pair[1] = scattered(key, starts, at, n, 1);
        } else {
            box_muller(words_at(key, *starts + at / 2, lane_numbers()), pair);
        }
        float even[LANES], odd[LANES];
        STORE(pair[0], even);
        STORE(pair[1], odd);
        if (at + 2 * LANES <= n) {
#pragma unroll
            for (int lane = 0; lane < LANES; lane++)
                out[at + 2 * lane] = even[lane], out[at + 2 * lane + 1] = odd[lane];
        } else {
            for (int j = 0; j < n - at; j++)
                out[at + j] = j % 2 ? odd[j / 2] : even[j / 2];
        }
    }
}
