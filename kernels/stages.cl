// The stages of a tile read, as defined by engines/read.py. Every kernel family calls these.
//
// A stage works on one vector in each lane. Their workspace is a list of slots in the address
// space SPACE, with one slot for each row or column of each part that `Plan` names.
// Between `drive_rows` and `add_noise`, the family multiplies drive by matrix into value, squares
// by the cells' variance into variance, and drive by power into both.

// On a GPU a team of work items shares each vector: see gpu_slots.cl. Elsewhere a team is one item.
#ifndef TEAM
#define TEAM
#define OWN(index, begin, end) for (int index = begin; index < end; index++)
#define OWN_PAIRS(index, begin, end) for (int index = begin; index < end; index += 2)
#define LEADS true
#define TEAM_WAITS
#define TEAM_SUM(value, wanted) (value)
#define TEAM_PEAK(value, wanted) (value)
#endif

enum { ONE, SIGNS, BITS };
enum { NO_LIGHT, COUNTING, HOMODYNE };
enum { OUTPUT_LANE, INPUT_LANE, PLUS_LANE, MINUS_LANE, NOISE_LANES };
// The start of a table, and of a workspace. A setting that is not used is 0.
enum { DAC_LEVELS, ADC_LEVELS, SATURATION, INPUT_NOISE, OUTPUT_VARIANCE, DARK_ELECTRONS };
enum { SCALE, PHOTONS, DRIVE_SUM, TAKEN };
// A chip's ledger: its key, the number of its first vector, and then its counts, in 64 bits each.
enum { CLIPPED_INPUTS, CLIPPED_OUTPUTS, DRIVES, CONVERSIONS, COUNTS, LEDGER = 2 * (2 + COUNTS) };

#define CLIP_MARGIN LITERAL(1.00001)
#define TINY LITERAL(1e-30)

typedef struct {
    SPACE realv *slots;
    global const real *table;
    uint2 key;
    ulong first;  // the number of the vector in lane 0
    int live;     // how many lanes hold a vector
    TEAM
} Vectors;

typedef struct {
    int block, attempt, pass;
} Step;

#define SLOT(index) v.slots[index]

INLINE Vectors vectors_at(const Call *call, long chip, long vector, SPACE realv *slots,
                          global const real *table, global const uint *ledger)
{
    ledger += (call->first_chip + chip) * LEDGER;
    const Vectors v = {slots, OF(*call, table, chip), (uint2)(ledger[0], ledger[1]),
                       upsample(ledger[3], ledger[2]) + call->first_vector + vector,
                       (int)min(call->vectors - vector, (long)LANES)};
    return v;
}

INLINE void report(const Call *call, long chip, global uint *ledger, const ulong *counts)
{
    for (int index = 0; index < COUNTS; index++)
        tally(ledger + (call->first_chip + chip) * LEDGER + 2 * (2 + index), counts[index]);
}

INLINE int height(const Plan *p, int block) { return min(p->block, p->rows - block * p->block); }

INLINE realv live(Vectors v) { return FLAG(to_realv(lane_numbers()) < (real)v.live); }

INLINE realv clip(realv x) { return smaller(larger(x, -1), 1); }

INLINE realv quantise(realv x, real levels)
{
    return levels > 0 ? nearest(x * levels) / levels : x;
}

// The words for draws `2 * pair` and `2 * pair + 1` of the `n` in one part of a noise lane.
INLINE Words words_for(Vectors v, Step s, int lane, int parts, int part, int n, int pair)
{
    const uint pairs = (n + 1) / 2, each = parts * pairs;
    const ulong start = ((ulong)(lane + s.attempt * NOISE_LANES) << 56) + v.first * each;
    return words_at(v.key, start + part * pairs + pair, lane_numbers() * each);
}

INLINE Words column_words(const Plan *p, Vectors v, Step s, int lane, int column)
{
    const int part = s.pass * p->blocks + s.block;
    return words_for(v, s, lane, p->pass_count * p->blocks, part, p->columns, column >> 1);
}

// Find the input at full scale. It is NaN for a vector that is not finite.
INLINE void scale_inputs(const Plan *p, Vectors v, int block, ulong *counts)
{
    const int rows = height(p, block);
    const real range = p->input_range == ABSENT ? INFINITY : v.table[p->input_range];
    realv peak = 0, poison = 0, beyond = 0;
    OWN(r, 0, rows) {
        const realv size = fabs(SLOT(p->x + r));
        peak = larger(size, peak);
        poison += size * 0;
        beyond += FLAG(size > range * CLIP_MARGIN);
    }
    peak = TEAM_PEAK(peak + poison, LEADS);
    if (LEADS)
        SLOT(SCALE) = p->input_range != ABSENT ? range + peak * 0 : peak;
    TEAM_WAITS;
    if (p->dac_clips && ANY(beyond > 0))
        counts[CLIPPED_INPUTS] += lane_sum(beyond * live(v));
}

// What happens to the drive between the converter and the cells.
INLINE void distort(const Plan *p, Vectors v, Step s)
{
    const int rows = height(p, s.block), top = s.block * p->block;
    const real saturation = v.table[SATURATION], noise = v.table[INPUT_NOISE];
    if (saturation > 0)
        OWN(r, 0, rows)
            SLOT(p->drive + r) = saturation * tanh(SLOT(p->drive + r) / saturation);
    if (noise > 0)
        OWN_PAIRS(even, -(top & 1), rows) {
            floatv z[2];
            const int pair = (top + even) >> 1;
            box_muller(words_for(v, s, INPUT_LANE, p->pass_count, s.pass, p->rows, pair), z);
            if (even >= 0)
                SLOT(p->drive + even) *= 1 + noise * to_realv(z[0]);
            if (even + 1 < rows)
                SLOT(p->drive + even + 1) *= 1 + noise * to_realv(z[1]);
        }
    if (p->squares != ABSENT)
        OWN(r, 0, rows)
            SLOT(p->squares + r) = SLOT(p->drive + r) * SLOT(p->drive + r);
}

// The photoelectrons that a reading of 1 stands for, from the drive before any passes.
INLINE realv exposure(const Plan *p, Vectors v, int block)
{
    if (p->exposure != ABSENT)
        return v.table[p->exposure + block];
    global const real *share = v.table + p->share + block * p->block;
    realv cost = 0;
    real full = 0;
    for (int r = 0; r < height(p, block); r++) {
        const realv drive = SLOT(p->drive + r);
        cost = madd(p->light == HOMODYNE ? drive * drive : fabs(drive), share[r], cost);
        full += share[r];
    }
    return 1 / (cost > 0 ? cost : (realv)max(full, TINY));
}

// The input converter, for one pass. Returns whether any lane takes the pass.
INLINE bool drive_rows(const Plan *p, Vectors v, Step s, ulong *counts)
{
    const int rows = height(p, s.block);
    const real levels = v.table[DAC_LEVELS];
    const realv scale = SLOT(SCALE) == 0 ? (realv)1 : SLOT(SCALE) * (real)(1 << s.attempt);
    OWN(r, 0, rows) {
        const realv x = SLOT(p->x + r) / scale;
        SLOT(p->drive + r) = quantise(p->dac_clips ? clip(x) : x, levels);
    }
    TEAM_WAITS;
    if (p->light != NO_LIGHT && s.pass == 0 && LEADS)
        SLOT(PHOTONS) = exposure(p, v, s.block);
    TEAM_WAITS;

    realv sum = 0, taken = live(v);
    const bool sums = p->passes != ONE || p->offset != ABSENT;
    if (sums) {
        const real place = 1 / (real)(1 << s.pass);
        OWN(r, 0, rows) {
            realv drive = SLOT(p->drive + r);
            if (p->passes == SIGNS) {
                drive = larger(s.pass ? -drive : drive, 0);
            } else if (p->passes == BITS) {
                const realv shifted = round_down(nearest(drive * max(levels, (real)1)) * place);
                drive = shifted - 2 * round_down(shifted / 2);
            }
            SLOT(p->drive + r) = drive;
            sum += drive;
        }
    }
    sum = TEAM_SUM(sum, sums && LEADS);
    if (p->passes == BITS || s.pass > 0)
        taken *= FLAG(sum > 0);
    if (LEADS)
        SLOT(DRIVE_SUM) = sum, SLOT(TAKEN) = taken;
    const ulong takers = lane_sum(taken);
    if (s.attempt == 0 && LEADS) {
        counts[DRIVES] += takers * rows * ((p->columns + p->width - 1) / p->width);
        counts[CONVERSIONS] += takers * p->columns;
    }
    distort(p, v, s);
    return takers > 0;
}

// Count the photons on both rails of the columns from `begin`, which is even, to `end`.
INLINE void count_photons(const Plan *p, Vectors v, Step s, int begin, int end)
{
    const realv photons = SLOT(PHOTONS);
    OWN_PAIRS(j, begin, end) {
        const int next = min(j + 1, end - 1);
        const realv value[2] = {SLOT(p->value + j), SLOT(p->value + next)};
        const realv both[2] = {SLOT(p->both + j), SLOT(p->both + next)};
        realv shot[2] = {0, 0};
#pragma unroll 1
        for (int rail = 0; rail < 2; rail++) {
            const real sign = 1 - 2 * rail;
            floatv z[2];
            box_muller(column_words(p, v, s, PLUS_LANE + rail, j), z);
#pragma unroll
            for (int i = 0; i < 2; i++) {
                const realv mean = photons * (both[i] + sign * value[i]) / 2;
                shot[i] += sign * shot_noise(larger(mean, 0), z[i]);
            }
        }
        SLOT(p->value + next) = value[1] + shot[1] / photons;
        SLOT(p->value + j) = value[0] + shot[0] / photons;
    }
}

// All the noise on the columns from `begin`, which is even, to `end`.
INLINE void add_noise(const Plan *p, Vectors v, Step s, int begin, int end)
{
    const real dark = v.table[DARK_ELECTRONS];
    realv common = v.table[OUTPUT_VARIANCE];
    if (p->light == COUNTING) {
        count_photons(p, v, s, begin, end);
        common += (dark / SLOT(PHOTONS)) * (dark / SLOT(PHOTONS));
    } else if (p->light == HOMODYNE) {
        common += (LITERAL(0.25) + dark * dark) / SLOT(PHOTONS);
    }
    if (p->variance == ABSENT && !ANY(common > 0))
        return;
    const realv alike = sqrt(common);
    if (p->variance != ABSENT)
        OWN(j, begin, end)
            SLOT(p->variance + j) = sqrt(common + SLOT(p->variance + j));
    OWN_PAIRS(j, begin, end) {
        floatv z[2];
        box_muller(column_words(p, v, s, OUTPUT_LANE, j), z);
#pragma unroll
        for (int i = 0; i < 2; i++)
            if (j + i < end) {
                const realv spread = p->variance == ABSENT ? alike : SLOT(p->variance + j + i);
                SLOT(p->value + j + i) = madd(spread, to_realv(z[i]), SLOT(p->value + j + i));
            }
    }
}

// Convert columns `begin` to `end`, and add them to the result. If the converters follow the peak
// or may retry, those columns must be one whole tile.
INLINE void convert(const Plan *p, Vectors v, Step s, int begin, int end, ulong *counts)
{
    global const real *own = v.table + s.block * p->columns;
    const real levels = v.table[ADC_LEVELS], step = 1 / levels;
    const realv taken = SLOT(TAKEN), sum = SLOT(DRIVE_SUM);
    real weight = p->passes == SIGNS && s.pass ? -1 : 1;
    if (p->passes == BITS)
        weight = (s.pass == p->pass_count - 1 ? -1 : 1) * (real)(1 << s.pass)
               / max(v.table[DAC_LEVELS], (real)1);
    const realv scale = SLOT(SCALE) * (real)(1 << s.attempt) * weight * taken;

    if (p->zero != ABSENT)
        OWN(j, begin, end)
            SLOT(p->value + j) += own[p->zero + j];
    realv peak = TINY, over = 0;
    if (p->adc_follows)
        OWN(j, begin, end)
            peak = larger(fabs(SLOT(p->value + j)), peak);
    peak = TEAM_PEAK(peak, p->adc_follows);

    const int into = p->retries ? p->fresh : p->total;
    const bool empty = s.pass == 0 && (p->retries || s.block == 0);
    const bool biased = s.pass == 0 && s.block == 0 && p->bias != ABSENT;
    OWN(j, begin, end) {
        realv value = SLOT(p->value + j);
        if (p->adc_follows || p->adc_range != ABSENT) {
            const realv span = p->adc_follows ? peak : (realv)own[p->adc_range + j];
            over += FLAG(fabs(value) > span * CLIP_MARGIN);
            value = clip(value / span);
            value = (levels > 0 ? nearest(value * levels) * step : value) * span;
        }
        value *= own[p->gain + j];
        if (p->offset != ABSENT)
            value -= own[p->offset + j] * sum;
        value *= scale;
        if (biased)
            value += v.table[p->bias + j];
        SLOT(into + j) = empty ? value : SLOT(into + j) + value;
    }

    over = TEAM_SUM(over, p->retries && LEADS);
    if (p->retries && LEADS) {
        const int tile = begin / p->width;
        SLOT(p->over + tile) = (s.pass ? SLOT(p->over + tile) : (realv)0) + over * taken;
        const ulong again = s.attempt ? lane_sum(taken * SLOT(p->pending + tile)) : 0;
        counts[DRIVES] += again * height(p, s.block);
        counts[CONVERSIONS] += again * (end - begin);
    } else if (!p->retries && ANY(over > 0)) {
        counts[CLIPPED_OUTPUTS] += lane_sum(over * taken);
    }
}

// After the passes of an attempt, keep the tile's readings, or else return true to try again.
INLINE bool accept(const Plan *p, Vectors v, Step s, int begin, int end, ulong *counts)
{
    const int tile = begin / p->width;
    const realv active = s.attempt ? SLOT(p->pending + tile) : (realv)1;
    const realv over = SLOT(p->over + tile);
    const realv kept = s.attempt == p->retries ? active : active * FLAG(over == 0);
    const bool empty = s.block == 0 && s.attempt == 0;
    OWN(j, begin, end)
        SLOT(p->total + j) = (empty ? (realv)0 : SLOT(p->total + j))
                           + (kept > 0 ? SLOT(p->fresh + j) : (realv)0);
    TEAM_WAITS;
    if (LEADS) {
        SLOT(p->pending + tile) = active - kept;
        counts[CLIPPED_OUTPUTS] += lane_sum(over * kept);
    }
    return LEADS && ANY(active > kept);
}
