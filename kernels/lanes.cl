// Types and arithmetic that every float kernel starts from.
//
// The build defines DOUBLE (0 or 1) and LANES (1, 2, 4, 8 or 16). A `realv` holds one value for
// each lane: a vector register on a CPU, and a plain number elsewhere. A true comparison is -1 in a
// vector and 1 in a scalar, so conditions only ever meet `?:`, `&&`, `||`, `!` and ANY.

// Converters must round as NumPy does, so only `madd` may fuse a product with a sum.
#pragma OPENCL FP_CONTRACT OFF

#define PASTE_(a, b) a##b
#define PASTE(a, b) PASTE_(a, b)
#define INLINE static inline __attribute__((always_inline))

#if DOUBLE
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define REAL double
#define LITERAL(x) x
#define WHOLE_FROM 0x1p52
#else
#define REAL float
#define LITERAL(x) x##f
#define WHOLE_FROM 0x1p23f
#endif

#if LANES == 1
#define WIDE(name) name
#define ANY(condition) (condition)
#define LOAD(pointer) (*(pointer))
#define STORE(value, pointer) (*(pointer) = (value))
#else
#define WIDE(name) PASTE(name, LANES)
#define ANY(condition) any(condition)
#define LOAD(pointer) WIDE(vload)(0, pointer)
#define STORE(value, pointer) WIDE(vstore)(value, 0, pointer)
#endif

// The size of a work group. The hint stops compilers from widening what already fills a register.
#define ITEMS(n) __attribute__((reqd_work_group_size(n, 1, 1), vec_type_hint(realv)))

typedef REAL real;
typedef WIDE(REAL) realv;
typedef WIDE(float) floatv;
typedef WIDE(int) intv;
typedef WIDE(uint) uintv;

#define to_realv WIDE(PASTE(convert_, REAL))
#define to_floatv WIDE(convert_float)
#define to_intv WIDE(convert_int)
#define as_floatv WIDE(as_float)
#define as_intv WIDE(as_int)
#define as_uintv WIDE(as_uint)

// 1 in the lanes where the condition holds, and 0 in the others.
#define FLAG(condition) ((condition) ? (realv)1 : (realv)0)

constant uint LANE_NUMBERS[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};

INLINE uintv lane_numbers(void) { return LOAD(LANE_NUMBERS); }

// Unlike `fma`, this is fast on a processor that cannot fuse.
INLINE realv madd(realv a, realv b, realv c)
{
#pragma OPENCL FP_CONTRACT ON
    return a * b + c;
}

INLINE realv larger(realv a, realv b) { return a > b ? a : b; }

INLINE realv smaller(realv a, realv b) { return a < b ? a : b; }

// To the nearest, ties to even, for |x| up to WHOLE_FROM. Some runtimes' `rint` is a slow call.
INLINE realv nearest(realv x)
{
    const realv shift = x < 0 ? (realv)-WHOLE_FROM : (realv)WHOLE_FROM;
    return (x + shift) - shift;
}

INLINE realv round_down(realv x)
{
    const realv whole = nearest(x);
    return whole > x ? whole - 1 : whole;
}

// The sum of the lanes of `counts`, which hold whole numbers.
INLINE ulong lane_sum(realv counts)
{
    int each[LANES], sum = 0;
    STORE(to_intv(counts), each);
    for (int lane = 0; lane < LANES; lane++)
        sum += each[lane];
    return sum;
}

// Add to a 64-bit count, held as two words because 64-bit atomics are an extension.
INLINE void tally(global uint *count, ulong n)
{
    if (n == 0)
        return;
    const uint low = (uint)n, before = atomic_add(count, low);
    const uint high = (uint)(n >> 32) + (before + low < low);
    if (high)
        atomic_add(count + 1, high);
}
