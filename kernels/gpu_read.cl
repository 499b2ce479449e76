// The stages of a tile read as GPU kernels. The host runs them in turn, with `multiply` between
// the drive and the noise, and nothing leaves the device until y is filled.
//
// A team of `size` items, a power of two, takes one part of one vector: all its rows, or `width`
// of its columns. Teams are numbered by chip, vector and part.

typedef struct {
    Step step;
    int size, width;
    int adds;  // whether `sense` adds the noise too
} Stage;

typedef struct {
    Vectors v;
    uint chip, vector;
    uint first_chip;  // of the work group
    int begin, end;
    ulong *counts;
} Place;

#define STAGE(name)                                                                             \
    kernel ITEMS(GROUP) void name(Plan plan, Call call, Stage stage, global const real *x,      \
                                  global const real *table, global uint *ledger,                \
                                  global real *slots, global real *y, global uint *again)       \
    {                                                                                           \
        local real values[GROUP];                                                               \
        local uint counted[COUNTS];                                                             \
        ulong counts[COUNTS] = {0};                                                             \
        Place at = {.counts = counts};                                                          \
        find(&at, &plan, &call, &stage, table, ledger, slots, values);                          \
        for (int index = get_local_id(0); index < COUNTS; index += GROUP)                       \
            counted[index] = 0;                                                                 \
        name##_part(&plan, &call, &stage, &at, x, y, again);                                    \
        report_together(&call, &at, ledger, counted);                                           \
    }

#define PART(name)                                                                              \
    INLINE void name##_part(const Plan *p, const Call *call, const Stage *stage, Place *at,     \
                            global const real *x, global real *y, global uint *again)

INLINE void find(Place *at, const Plan *p, const Call *call, const Stage *stage,
                 global const real *table, global const uint *ledger, global real *slots,
                 local real *values)
{
    const uint item = get_local_id(0), shift = 31 - clz(stage->size), vectors = call->vectors;
    const uint parts = (uint)(p->columns + stage->width - 1) / stage->width;
    const uint first = get_group_id(0) * (GROUP >> shift), number = first + (item >> shift);
    const uint team = min(number, (uint)call->chips * vectors * parts - 1), line = team / parts;
    at->chip = line / vectors, at->vector = line % vectors;
    at->first_chip = first / parts / vectors;
    at->begin = team % parts * stage->width, at->end = min(at->begin + stage->width, p->columns);
    at->v = vectors_at(call, at->chip, at->vector, slots + (long)line * p->slots, table, ledger);
    at->v.team.size = stage->size, at->v.team.odd = 0;
    at->v.team.member = number == team ? item & (stage->size - 1) : IDLE;
    at->v.team.values = values + (item >> shift << shift);
}

// Additions to one address queue up, so a work group first adds its first chip's counts locally.
INLINE void report_together(const Call *call, Place *at, global uint *ledger, local uint *counted)
{
    barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
    for (int index = 0; index < COUNTS; index++) {
        const ulong n = at->counts[index];
        if (n && n < UINT_MAX / GROUP && at->chip == at->first_chip)
            atomic_add(counted + index, (uint)n), at->counts[index] = 0;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
    for (int index = 0; index < COUNTS; index++)
        at->counts[index] += get_local_id(0) == 0 ? counted[index] : 0;
    report(call, at->chip, ledger, at->counts);
}

INLINE void unload(const Plan *p, const Call *call, const Stage *stage, const Place *at,
                   global real *y)
{
    const Vectors v = at->v;
    if (stage->step.block == p->blocks - 1 && stage->step.pass == p->pass_count - 1)
        OWN(j, at->begin, at->end)
            Y_OF(*call, at->chip)[(long)at->vector * p->columns + j] = SLOT(p->total + j);
}

// A later pass or attempt.
PART(drive_again)
{
    at->v.team.odd = stage->step.block * p->block & 1;
    drive_rows(p, at->v, stage->step, at->counts);
}

// The first pass of a block, which fetches its rows of the delay line.
PART(drive)
{
    const int top = stage->step.block * p->block;
    at->v.team.odd = top & 1;
    const Vectors v = at->v;
    x = X_OF(*call, at->chip);
    OWN(r, 0, height(p, stage->step.block)) {
        const int delay = p->inputs < p->rows ? (top + r) / p->inputs : 0;
        const long sample = call->lead + at->vector - delay;
        SLOT(p->x + r) = sample >= 0 ? x[(sample - delay) * p->inputs + top + r] : 0;
    }
    scale_inputs(p, v, stage->step.block, at->counts);
    drive_rows(p, v, stage->step, at->counts);
}

// The noise alone, for tiles that split a pair of columns.
PART(perturb) { add_noise(p, at->v, stage->step, at->begin, at->end); }

PART(sense)
{
    if (stage->adds)
        add_noise(p, at->v, stage->step, at->begin, at->end);
    convert(p, at->v, stage->step, at->begin, at->end, at->counts);
    if (!p->retries)
        unload(p, call, stage, at, y);
}

// After the last pass of an attempt. `again` is set if a tile needs another.
PART(review)
{
    if (accept(p, at->v, stage->step, at->begin, at->end, at->counts))
        atomic_or(again, 1);
    unload(p, call, stage, at, y);
}

STAGE(drive)
STAGE(drive_again)
STAGE(perturb)
STAGE(sense)
STAGE(review)
