// The casts at both ends of a fixed-point read, as defined by engines/integer.py.
//
// The build defines DOUBLES, the type that is cast at once: `double` or a vector of them. A value
// is hard if it is too large to round here, and the host then does the read itself.

#pragma OPENCL EXTENSION cl_khr_fp64 : enable

typedef DOUBLES doubles;

#define LEAST_PEAK 0x1p-500  // which stands in for the peak of a vector of zeros
#define SET(condition) ((condition) ? (doubles)1 : (doubles)0)

enum { AP_TRN, AP_RND, AP_RND_MIN_INF, AP_TRN_ZERO, AP_RND_ZERO, AP_RND_INF, AP_RND_CONV };
enum { AP_SAT, AP_SAT_SYM, AP_WRAP, AP_SAT_ZERO };

typedef struct {
    long rounding, overflow, low, high;
} Word;

typedef struct {
    doubles clipped, hard;
} Counts;

// To the nearest, ties to even, for |x| below 2^51.
INLINE doubles whole_of(doubles x) { return (x + 0x1.8p52) - 0x1.8p52; }

INLINE doubles cast(doubles value, double gain, const Word *to, Counts *counts)
{
    const doubles x = value * gain, near = whole_of(x), rest = x - near;
    doubles whole = near;
    if (to->rounding == AP_TRN) {  // a negative value may have underflowed to zero
        whole -= SET(rest < 0 || (x == 0 && value < 0));
    } else if (to->rounding == AP_RND) {
        whole += SET(rest == 0.5);
    } else if (to->rounding == AP_RND_MIN_INF) {
        whole -= SET(rest == -0.5);
    } else if (to->rounding != AP_RND_CONV) {
        const doubles away = x < 0 ? (doubles)-1 : (doubles)1, beyond = rest * away;
        if (to->rounding == AP_RND_INF)
            whole += away * SET(beyond == 0.5);
        else
            whole -= away * SET(to->rounding == AP_RND_ZERO ? beyond == -0.5 : beyond < 0);
    }
    const double low = to->low, high = to->high;
    doubles inside = whole > low ? whole : (doubles)low;  // this takes NaN to a harmless code
    inside = inside < high ? inside : (doubles)high;
    counts->clipped += SET(inside != whole);
    counts->hard = x * x < 0x1p102 ? counts->hard : (doubles)1;
    if (to->overflow == AP_SAT_ZERO)
        return inside == whole ? whole : (doubles)0;
    if (to->overflow != AP_WRAP)
        return inside;
    const double span = high - low + 1;
    const doubles turns = (whole - low) * (1 / span), nearest_turn = whole_of(turns);
    return whole - span * (nearest_turn - SET(nearest_turn > turns));
}

// The gain that takes a vector's peak to the highest code, of which the bits of `mask` are kept.
INLINE double gain_for(double peak, const Word *to, long mask, Counts *counts)
{
    counts->hard += peak >= 0x1p500 ? 1.0 : 0.0;
    return as_double(as_long(to->high / peak) & mask);
}
