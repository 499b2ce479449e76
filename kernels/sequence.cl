// The order of the stages, for the families in which one work item does a whole read.
//
// It reads `groups` groups of LANES vectors from `vector` on, and the columns `begin` to `end`.
// Group g has the slots from `slots + g * p->slots`. The family supplies `load` and `multiply`.

INLINE void read_run(const Plan *p, const Call *call, long chip, long vector, int groups, int begin,
                     int end, global const real *x, global const real *matrix,
                     global const real *variance, global const real *power,
                     global const real *table, global uint *ledger, SPACE realv *slots)
{
    ulong counts[COUNTS] = {0}, input_counts[COUNTS] = {0};
    const int width = p->adc_follows || p->retries ? p->width : p->columns;
#define EACH_GROUP _Pragma("unroll 1") for (int g = 0; g < groups; g++)
#define EACH_TILE for (int j = begin; j < end; j += width)
#define GROUP vectors_at(call, chip, vector + g * LANES, slots + g * p->slots, table, ledger)

    for (Step s = {0, 0, 0}; s.block < p->blocks; s.block++) {
        const int top = s.block * p->block, rows = height(p, s.block);
        bool again = true;
        for (s.attempt = 0; again; s.attempt++) {
            for (s.pass = 0; s.pass < p->pass_count; s.pass++) {
                bool taken = s.pass == 0;
                EACH_GROUP {
                    const Vectors v = GROUP;
                    if (s.attempt == 0 && s.pass == 0) {
                        load(p, call, X_OF(*call, chip), vector + g * LANES, top, rows,
                             v.slots + p->x);
                        scale_inputs(p, v, s.block, input_counts);
                    }
                    taken |= drive_rows(p, v, s, input_counts);
                }
                if (!taken)
                    continue;
#pragma unroll 1
                for (int which = 0; which < 3; which++) {
                    const int into = which == 0 ? p->value : which == 1 ? p->variance : p->both;
                    if (into == ABSENT)
                        continue;
                    global const real *weights = which == 0 ? OF(*call, matrix, chip)
                                               : which == 1 ? OF(*call, variance, chip)
                                                            : OF(*call, power, chip);
                    multiply(p, weights + top * p->row_step, rows, begin, end, groups,
                             slots + (which == 1 ? p->squares : p->drive), slots + into);
                }
                EACH_GROUP {
                    const Vectors v = GROUP;
                    add_noise(p, v, s, begin, end);
                    EACH_TILE convert(p, v, s, j, min(j + width, end), counts);
                }
            }
            again = false;
            if (p->retries)
                EACH_GROUP EACH_TILE again |= accept(p, GROUP, s, j, min(j + width, end), counts);
        }
    }
    // Runs that share vectors all drive the same rows, so only the first counts them.
    for (int index = 0; index < COUNTS; index++)
        counts[index] += begin == 0 ? input_counts[index] : 0;
    report(call, chip, ledger, counts);
}
