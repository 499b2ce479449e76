// A fixed-point read on a GPU: `encode` casts x to codes, a product sums them, and `decode` casts
// the sums into y. It follows integer_cast.cl. Its settings and counts are integer_read.cl's.
//
// codes is (chips or 1, history + vectors, inputs). Where vectors set their own gains, it is
// (chips or 1, vectors, rows) instead, and their gains are kept. A work group keeps to one chip.

enum { CLIPPED_INPUTS, OVERFLOWS, CLIPPED_OUTPUTS, HARD };

typedef struct {
    long inputs, history, columns, settings_step, start_step, gain_mask, by_vector;
    Word input, output;
} Read;

// How many values each work group takes, and how many each chip has room for.
typedef struct {
    long span, groups, codes_step, sums_step;
} Share;

#define CAST(name)                                                                              \
    kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void name(                        \
        Read r, Call call, Share share, global const double *settings, global const word *start, \
        global const GIVEN *x, global word *codes, global double *gains,                        \
        global const word *sums, global double *y, global uint *counts)
#define CHIP ((uint)get_group_id(0) / (uint)share.groups)
#define PLACE ((uint)get_group_id(0) % (uint)share.groups)
#define SETTINGS (settings + (call.first_chip + CHIP) * r.settings_step)
#define OWN(at, n)                                                                               \
    for (uint at = PLACE * share.span + get_local_id(0), end = min((PLACE + 1) * share.span, n); \
         at < end; at += GROUP)

// Adds up the group's counts, and gives them to `chips` chips from its own.
INLINE void report(Counts mine, int which, local uint *sum, global uint *counts, long chips)
{
    if (get_local_id(0) == 0)
        *sum = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (mine.clipped > 0)
        atomic_add(sum, (uint)mine.clipped);
    barrier(CLK_LOCAL_MEM_FENCE);
    for (long chip = get_local_id(0); *sum && chip < chips; chip += GROUP)
        tally(counts + 8 * chip + 2 * which, *sum);
    tally(counts + 2 * HARD, mine.hard > 0);
}

#define REPORT(which, chips) \
    report(mine, which, &clipped, counts + 8 * (call.first_chip + CHIP), chips)

CAST(encode)
{
    local uint clipped;
    Counts mine = {0, 0}, again = {0, 0};
    const long past = r.history * r.inputs, zeros = past - call.lead * r.inputs;
    const double gain = SETTINGS[0];
    x = X_OF(call, CHIP), codes += CHIP * share.codes_step;
    OWN(at, past + call.vectors * r.inputs) {
        const double value = at < zeros ? 0 : x[at - zeros];
        codes[at] = at < past ? cast(value, gain, &r.input, &again)
                              : cast(value, gain, &r.input, &mine);
    }
    REPORT(CLIPPED_INPUTS, share.codes_step ? 1 : call.chips);
}

INLINE double in_line(const Read *r, global const GIVEN *x, long newest, uint row)
{
    const long delay = r->history ? row / (uint)r->inputs : 0;
    return newest < delay ? 0 : x[(newest - 2 * delay) * r->inputs + row];
}

// A work group takes one vector.
CAST(encode_by_vector)
{
    local uint clipped;
    local double peaks[GROUP];
    Counts mine = {0, 0};
    const long rows = (r.history + 1) * r.inputs, newest = call.lead + PLACE;
    x = X_OF(call, CHIP), codes += CHIP * share.codes_step + PLACE * rows;
    double peak = LEAST_PEAK;
    for (uint row = get_local_id(0); row < rows; row += GROUP)
        peak = fmax(fabs(in_line(&r, x, newest, row)), peak);
    peaks[get_local_id(0)] = peak;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int item = 0; item < GROUP; item++)
        peak = peaks[item] > peak ? peaks[item] : peak;
    const double gain = gain_for(peak, &r.input, r.gain_mask, &mine);
    for (uint row = get_local_id(0); row < rows; row += GROUP)
        codes[row] = cast(in_line(&r, x, newest, row), gain, &r.input, &mine);
    if (get_local_id(0) == 0)
        gains[get_group_id(0)] = gain;
    REPORT(CLIPPED_INPUTS, share.codes_step ? 1 : call.chips);
}

// Exact sums come from the float product, and still lack their start.
CAST(decode)
{
    local uint clipped;
    Counts mine = {0, 0};
    global const double *set = SETTINGS;
    const long n = call.vectors * r.columns;
    sums += CHIP * share.sums_step, y += call.y_start + CHIP * n;
    start += (call.first_chip + CHIP) * r.start_step;
    gains += share.codes_step ? CHIP * call.vectors : 0;
    OWN(at, n) {
        const uint vector = at / (uint)r.columns, column = at % (uint)r.columns;
        const word sum = EXACT ? sums[at] + start[column] : sums[at];
        y[at] = r.by_vector ? sum * (set[2] / gains[vector]) + set[3 + column]
                            : cast(sum, set[1], &r.output, &mine) * set[2];
    }
    REPORT(CLIPPED_OUTPUTS, 1);
}

// Sums that round or overflow. A work item takes ROWS vectors of one column.
kernel void accumulate(Job job, Call call, global const word *codes, global const word *weights,
                       global const word *start, global word *sums, global uint *counts)
{
    const long down = (job.m + ROWS - 1) / ROWS, item = get_global_id(0);
    const long chip = item / (down * job.n), m = item / job.n % down * ROWS, n = item % job.n;
    if (chip >= call.chips)
        return;
    const long own = call.first_chip + chip;
    const int overflows = tile(&job, codes + chip * job.a.chip + m * job.a.place,
                               weights + own * job.b.chip + n, start + own * job.start_chip + n,
                               min(job.m - m, (long)ROWS), 1,
                               sums + (chip * down * ROWS + m) * job.n + n, job.n);
    tally(counts + 8 * own + 2 * OVERFLOWS, overflows);
}
