// The test that a device must pass before it is trusted. Work item i turns x[i] into
// 2 x[i] + sqrt(i * i), which needs arithmetic, a built-in function and both transfers.

kernel void probe(global const float *x, global float *y)
{
    const int i = get_global_id(0);
    y[i] = 2 * x[i] + sqrt((float)(i * i));
}
