// Normal draws from Threefry-2x32 with 13 rounds, as defined by engines/random.py.
//
// The logarithm, sine and cosine are series written out here. They stay in vector registers, are
// good to float32 rounding on the short ranges that they need, and are alike on every device.

#define MIX(rotation) a += b, b = rotate(b, (uintv)(rotation)) ^ a

typedef struct {
    uintv a, b;
} Words;

INLINE Words threefry(uint2 key, uintv low, uintv high)
{
    const uint parity = key.x ^ key.y ^ 0x1BD11BDAu;
    uintv a = low + key.x, b = high + key.y;
    MIX(13), MIX(15), MIX(26), MIX(6);
    a += key.y, b += parity + 1;
    MIX(17), MIX(29), MIX(16), MIX(24);
    a += parity, b += key.x + 2;
    MIX(13), MIX(15), MIX(26), MIX(6);
    a += key.x, b += key.y + 3;
    MIX(17);
    const Words words = {a, b};
    return words;
}

// The words of the counter `start + step` in each lane.
INLINE Words words_at(uint2 key, ulong start, uintv step)
{
    const uintv first = (uint)start, low = first + step;
    const uintv carry = ((first & step) | ((first | step) & ~low)) >> 31;
    return threefry(key, low, (uint)(start >> 32) + carry);
}

// sqrt(-2 log u), for u = (word + 1/2) / 2^32.
INLINE floatv radius_of(uintv word)
{
#pragma OPENCL FP_CONTRACT ON
    // u = 2^exponent * m, with m between the roots of 1/2 and 2, and log m = 2 atanh s.
    const intv bits = as_intv(to_floatv(word) + 0.5f), above = bits - 0x3F3504F3;
    const floatv m = as_floatv(bits - (above & ~0x7FFFFF));
    const floatv exponent = to_floatv((above >> 23) - 32);
    const floatv s = (m - 1) / (m + 1), t = s * s;
    const floatv series = 4 + t * (4.f / 3 + t * (4.f / 5 + t * (4.f / 7 + t * (4.f / 9))));
    return sqrt(exponent * (-2 * M_LN2_F) - s * series);
}

// The two draws of a counter's words: the cosine branch, then the sine.
INLINE void box_muller(Words words, floatv *pair)
{
#pragma OPENCL FP_CONTRACT ON
    const uintv a = words.a, b = words.b;
    // Half a turn brings the angle within a quarter turn of zero, and changes both signs.
    const floatv radius = as_floatv(as_uintv(radius_of(a)) ^ ((b ^ b << 1) & 0x80000000u));
    const floatv x = to_floatv(as_intv(b << 1)) * (M_PI_F * 0x1p-32f), t = x * x;
    const floatv cosine = 1 + t * (-1.f / 2 + t * (1.f / 24 + t * (-1.f / 720 + t * (1.f / 40320
                            + t * (-1.f / 3628800 + t * (1.f / 479001600))))));
    const floatv sine = 1 + t * (-1.f / 6 + t * (1.f / 120 + t * (-1.f / 5040
                          + t * (1.f / 362880 + t * (-1.f / 39916800)))));
    pair[0] = radius * cosine;
    pair[1] = radius * x * sine;
}
