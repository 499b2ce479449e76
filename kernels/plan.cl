// What the host tells the matrix kernels. engines/opencl/plan.py lists the same fields.

// What stays the same from call to call. An FPGA build makes it a compile-time constant.
typedef struct {
    int rows, columns;
    int inputs;                 // values in a sample; a delay line holds rows / inputs of them
    int row_step, column_step;  // between neighbouring weights
    // The rest is for tile reads.
    int block, width, blocks, passes, pass_count, retries, dac_clips, adc_follows, light;
    // Where each part of a chip's table starts, or ABSENT.
    int input_range, gain, offset, bias, zero, adc_range, exposure, share;
    // Where each part of a vector's workspace starts, or ABSENT.
    int x, drive, squares, value, variance, both, fresh, total, over, pending, slots;
} Plan;

// One launch. Each step is the distance from chip to chip, or 0 if all chips share the array.
typedef struct {
    long chips, vectors;
    long lead;        // samples that come before the first vector's, to fill the delay line
    long x_start;     // where the signal begins in its buffer
    long first_chip;  // the place of this launch's first chip in the weights, tables and ledger
    long first_vector;  // how many of the call's vectors earlier launches have taken
    long x_step, matrix_step, variance_step, power_step, table_step;
    long y_start;
} Call;

#define ABSENT (-1)

// Where a chip's share of an argument begins.
#define X_OF(call, chip) (x + (call).x_start + (chip) * (call).x_step)
#define Y_OF(call, chip) (y + (call).y_start + (chip) * (call).vectors * p->columns)
#define OF(call, name, chip) (name + ((call).first_chip + (chip)) * (call).name##_step)
