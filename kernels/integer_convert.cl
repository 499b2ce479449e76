// out = cast(values * gain) * step, in double precision. It follows lanes.cl.
//
// values is (chips or 1, length) of type GIVEN, and out is (chips, length) of type WANTED. They
// are cut into runs, each with its own gain, and one work item converts `runs` of them.
// counts is (chips, 2) of 64 bits: the values that overflowed, and those left for the host because
// they are too large to round here.

enum { AP_TRN, AP_RND, AP_RND_MIN_INF, AP_TRN_ZERO, AP_RND_ZERO, AP_RND_INF, AP_RND_CONV };
enum { AP_SAT, AP_SAT_SYM, AP_WRAP, AP_SAT_ZERO };

typedef struct {
    long length, run, runs, values_chip, gain_chip, gain_run, step_chip, rounding, overflow;
    double low, high;
} Conversion;

INLINE realv rounded(realv value, real gain, long mode)
{
    const realv x = value * gain, whole = nearest(x), rest = x - whole;
    if (mode == AP_RND_CONV)
        return whole;
    if (mode == AP_TRN)  // a negative value may have underflowed to zero
        return whole - FLAG(rest < 0 || (x == 0 && value < 0));
    if (mode == AP_RND)
        return whole + FLAG(rest == 0.5);
    if (mode == AP_RND_MIN_INF)
        return whole - FLAG(rest == -0.5);
    const realv away = x < 0 ? (realv)-1 : (realv)1;
    if (mode == AP_RND_INF)
        return whole + away * FLAG(rest * away == 0.5);
    if (mode == AP_RND_ZERO)
        return whole - away * FLAG(rest * away == -0.5);
    return whole - away * FLAG(rest * away < 0);
}

INLINE realv converted(realv value, real gain, const Conversion *c, realv *clipped, realv *largest)
{
    const realv whole = rounded(value, gain, c->rounding);
    const realv inside = smaller(larger(whole, c->low), c->high);
    *clipped += FLAG(inside != whole);
    *largest = larger(*largest, larger(whole, -whole));
    if (c->overflow == AP_SAT_ZERO)
        return inside == whole ? whole : (realv)0;
    if (c->overflow != AP_WRAP)
        return inside;
    const real span = c->high - c->low + 1;
    return whole - span * round_down((whole - c->low) * (1 / span));
}

#if LANES > 1
__attribute__((reqd_work_group_size(1, 1, 1), vec_type_hint(realv)))
#endif
kernel void convert(const Conversion c, global const GIVEN *values, global const double *gains,
                    global const double *steps, global WANTED *out, global uint *counts)
{
    const long chip = get_global_id(1), first = get_global_id(0) * c.runs;
    const real step = steps[chip * c.step_chip];
    values += chip * c.values_chip;
    out += chip * c.length;
    realv clipped = 0, largest = 0;
    for (long run = first; run < first + c.runs && run * c.run < c.length; run++) {
        const real gain = gains[chip * c.gain_chip + run * c.gain_run];
        const long end = min((run + 1) * c.run, c.length);
        long at = run * c.run;
        for (; at + LANES <= end; at += LANES) {
            const realv codes = converted(to_realv(LOAD(values + at)), gain, &c, &clipped, &largest);
            STORE(WIDE(PASTE(convert_, WANTED))(codes * step), out + at);
        }
        if (at < end) {
            real rest[LANES];
            for (int lane = 0; lane < LANES; lane++)
                rest[lane] = at + lane < end ? values[at + lane] : 0;
            STORE(converted(LOAD(rest), gain, &c, &clipped, &largest) * step, rest);
            for (int lane = 0; at + lane < end; lane++)
                out[at + lane] = rest[lane];
        }
    }
    tally(counts + 4 * chip, lane_sum(clipped));
    tally(counts + 4 * chip + 2, lane_sum(FLAG(largest >= 0x1p51)));
}
