// The loops that feed an FPGA pipeline: one vector in, and its product with a matrix.

#define UNROLLED(i, n) _Pragma("unroll") for (int i = 0; i < (n); i++)
#define LATENCY 8  // cycles that a floating-point adder may take
#define PANEL 8    // columns whose multipliers work side by side

// Rows `top` to `top + rows` of what the delay line holds for one vector.
INLINE void load(const Plan *p, const Call *call, global const real *x, long vector, int top,
                 int rows, local real *out)
{
    for (int r = 0; r < rows; r++) {
        const long sample = call->lead + vector - (top + r) / p->inputs;
        out[r] = sample < 0 ? 0 : x[sample * p->inputs + (top + r) % p->inputs];
    }
}

// Each column keeps LATENCY partial sums in a shift register. A sum is then not needed again until
// it has left the adder, and the loop takes a new row on every cycle.
INLINE void multiply(const Plan *p, global const real *matrix, int rows, int begin, int end,
                     int groups, local const real *drive, local real *out)
{
    for (int first = begin; first < end; first += PANEL) {
        real partial[PANEL][LATENCY];
        UNROLLED(j, PANEL) UNROLLED(i, LATENCY) partial[j][i] = 0;
#pragma unroll 1
        for (int r = 0; r < rows; r++)
            UNROLLED(j, PANEL) {
                const int column = min(first + j, end - 1);
                const real weight = matrix[r * p->row_step + column * p->column_step];
                const real sum = madd(drive[r], weight, partial[j][0]);
                UNROLLED(i, LATENCY - 1) partial[j][i] = partial[j][i + 1];
                partial[j][LATENCY - 1] = sum;
            }
        UNROLLED(j, PANEL) {
            real sum = 0;
            UNROLLED(i, LATENCY) sum += partial[j][i];
            if (first + j < end)
                out[first + j] = sum;
        }
    }
}
