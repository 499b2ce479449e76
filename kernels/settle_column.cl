// What sequence.cl needs to read one column, from states that lie in the workspace.

#define SPACE global

INLINE void load(const Plan *p, const Call *call, global const real *x, long vector, int top,
                 int rows, global realv *into)
{
    for (int r = 0; r < rows; r++)
        into[r] = ((global const realv *)x)[top + r];
}

INLINE void multiply(const Plan *p, global const real *weights, int rows, int begin, int end,
                     int groups, global const realv *drive, global realv *into)
{
    realv sum = 0;
    for (int r = 0; r < rows; r++)
        sum = madd(drive[r], weights[r], sum);
    *into = sum;
}
