// The two limits of a device's roofline: arithmetic with no memory, and memory with no arithmetic.

// A work item does `rounds` multiply-adds on each of CHAINS independent vectors.
kernel ITEMS(GROUP) void arithmetic(global realv *out, real factor, int rounds)
{
    realv chains[CHAINS], sum = 0;
#pragma unroll
    for (int i = 0; i < CHAINS; i++)
        chains[i] = to_realv(lane_numbers() + (uint)(get_global_id(0) + i));
    for (int round = 0; round < rounds; round++)
#pragma unroll
        for (int i = 0; i < CHAINS; i++)
            chains[i] = madd(chains[i], factor, factor);
#pragma unroll
    for (int i = 0; i < CHAINS; i++)
        sum += chains[i];
    out[get_global_id(0)] = sum;
}

// A work item copies `run` neighbouring vectors.
kernel ITEMS(GROUP) void copy(global const realv *from, global realv *to, int run)
{
    for (size_t at = get_global_id(0) * run; at < (get_global_id(0) + 1) * run; at++)
        to[at] = from[at] + 1;
}
