// Photon counting, as defined by engines/photons.py, which also gives DIM, BRIGHT and MOST_TERMS.

INLINE realv count_by_terms(realv mean, floatv z, realv wanted)
{
    realv term = exp(-mean), count = 0;
    realv left = wanted * (to_realv(0.5f * erfc(z * -M_SQRT1_2_F)) - term);
    for (int k = 1; k < MOST_TERMS; k++) {
        const realv going = FLAG(left > 0 && (term > LITERAL(1e-8) || mean > (real)k));
        if (!ANY(going > 0))
            break;
        count += going;
        term = term * mean * (1 / (real)k);
        left -= term;
    }
    return count;
}

// A Poisson count less its mean, at the quantile of the standard normal draw.
INLINE realv shot_noise(realv mean, floatv draw)
{
    const realv z = to_realv(draw), square = z * z;
    const realv safe = larger(mean, DIM), root = sqrt(safe), spread = root * z;
    const realv skew = (square + 2) * (1 / (real)6 - z / (72 * root))
                     + ((3 * square + 7) * square - 16) / (810 * safe);
    realv count = mean < DIM ? (realv)0 : larger(round_down(mean + spread + skew), 0);
    const realv dim = FLAG(mean > 0 && mean < DIM);
    if (ANY(dim > 0))
        count += count_by_terms(smaller(mean, DIM), draw, dim);
    return mean > BRIGHT ? spread : count - mean;
}
