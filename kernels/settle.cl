// The rule of one-unit-at-a-time settling, as defined by engines/settle.py.
//
// state is (chips, batch, units), order (steps,), thresholds (batch, steps) or null, and active
// (chips, batch). levels holds the low and the high level, and then each chip's tie.

INLINE real decide(real margin, real old, global const real *levels, long chip)
{
    const real tie = levels[2 + chip];
    return margin > tie ? levels[1] : margin < -tie ? levels[0] : isnan(margin) ? margin : old;
}
