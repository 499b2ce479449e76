// The FPGA family: single-work-item kernels whose sizes are compile-time constants.
//
// After the shared source, the host defines `name_PLAN` as the fields of each kernel's Plan, and adds
// a line such as `PRODUCT_KERNEL(name, slots)`. A compiler then drops the stages that the plan does
// not use, and builds pipelines for the rest.

#define TASK kernel __attribute__((reqd_work_group_size(1, 1, 1))) void

#define EACH_VECTOR \
    for (long chip = 0; chip < call.chips; chip++) \
        for (long vector = 0; vector < call.vectors; vector++)

#define UNLOAD \
    for (int j = 0; j < p->columns; j++) \
        Y_OF(call, chip)[vector * p->columns + j] = slots[p->total + j]

// x is (chips or 1, lead + vectors, inputs) and y is (chips, vectors, columns), here and below.
#define PRODUCT_KERNEL(name, SLOTS) \
    TASK name(Call call, global const real *restrict x, global const real *restrict matrix, \
              global real *restrict y) \
    { \
        const Plan plan = {name##_PLAN}, *p = &plan; \
        local real slots[SLOTS]; \
        EACH_VECTOR { \
            load(p, &call, X_OF(call, chip), vector, 0, p->rows, slots + p->drive); \
            multiply(p, OF(call, matrix, chip), p->rows, 0, p->columns, 1, slots + p->drive, \
                     slots + p->total); \
            UNLOAD; \
        } \
    }

// The delay line is a shift register, and every tap has a multiplier of its own: one sample goes
// in, and one result for each output comes out, on every cycle.
#define FIR_KERNEL(name, ROWS, INPUTS, OUTPUTS) \
    TASK name(Call call, global const real *restrict x, global const real *restrict matrix, \
              global real *restrict y) \
    { \
        const Plan plan = {ROWS, OUTPUTS}, *p = &plan; \
        for (long chip = 0; chip < call.chips; chip++) { \
            real taps[ROWS * OUTPUTS], line[ROWS]; \
            for (int i = 0; i < ROWS * OUTPUTS; i++) \
                taps[i] = OF(call, matrix, chip)[i]; \
            UNROLLED(r, ROWS) line[r] = 0; \
            for (long vector = -call.lead; vector < call.vectors; vector++) { \
                UNROLLED(r, ROWS - INPUTS) line[ROWS - 1 - r] = line[ROWS - 1 - r - INPUTS]; \
                UNROLLED(i, INPUTS) line[i] = X_OF(call, chip)[(call.lead + vector) * INPUTS + i]; \
                UNROLLED(j, OUTPUTS) { \
                    real sum = 0; \
                    UNROLLED(r, ROWS) sum = madd(line[r], taps[r * OUTPUTS + j], sum); \
                    if (vector >= 0) \
                        Y_OF(call, chip)[vector * OUTPUTS + j] = sum; \
                } \
            } \
        } \
    }

#define READ_KERNEL(name, SLOTS) \
    TASK name(Call call, global const real *restrict x, global const real *restrict matrix, \
              global const real *restrict variance, global const real *restrict power, \
              global const real *restrict table, global uint *restrict ledger, \
              global real *restrict y) \
    { \
        const Plan plan = {name##_PLAN}, *p = &plan; \
        local real slots[SLOTS]; \
        EACH_VECTOR { \
            read_run(p, &call, chip, vector, 1, 0, p->columns, x, matrix, variance, power, table, \
                     ledger, slots); \
            UNLOAD; \
        } \
    }
