// The GPU product: out[chip][m][n] = the sum over r of a[chip][m][r] * b[chip][r][n].
//
// A work group of DOWN by ACROSS items computes a tile, and each item keeps TALL by BROAD of its
// sums in registers. They lie in squares of four, which local memory serves in one load. The group
// stages DEPTH terms at a time, and fetches the next while it multiplies those. All chips go in one
// launch. Every sum adds its terms in the order of r, so all tilings give the same bits.
//
// With TRANSPOSED, b is [chip][n][r]. With DELAYED, a is a delay line over samples of `inputs`.

#define GROUP (DOWN * ACROSS)
#define HEIGHT (DOWN * TALL)
#define WIDTH (ACROSS * BROAD)
#define UNROLLED(i, n) _Pragma("unroll") for (int i = 0; i < (n); i++)

typedef PASTE(REAL, 4) real4;

typedef struct {
    long start, chip_step, pitch;
} Operand;

typedef struct {
    Operand a, b, out;
    long lines, columns, terms, inputs, lead;
} Product;

// The group fetches a block of `major` by `minor` values, with neighbouring items along the minor
// axis, which is contiguous. These give the place of an item's first value, and the way to its nth.
#define ALONG(minor) ((minor) < GROUP ? (minor) : GROUP)
#define FIRST_MAJOR(minor) (item / ALONG(minor))
#define FIRST_MINOR(minor) (item % ALONG(minor))
#define TO_MAJOR(n, minor) ((n) / ((minor) / ALONG(minor)) * (GROUP / ALONG(minor)))
#define TO_MINOR(n, minor) ((n) % ((minor) / ALONG(minor)) * ALONG(minor))

#define A_EACH (HEIGHT * DEPTH / GROUP)
#define B_EACH (WIDTH * DEPTH / GROUP)
#define B_MINOR (TRANSPOSED ? DEPTH : WIDTH)

// Values beyond `majors` or `minors`, which count from the item's first, are zero.
#define FETCH(into, each, from, pitch, minor, majors, minors)                          \
    UNROLLED(k, each) into[k] = TO_MAJOR(k, minor) < (majors) && TO_MINOR(k, minor) < (minors) \
        ? (from)[TO_MAJOR(k, minor) * (long)(pitch) + TO_MINOR(k, minor)] : 0

#define UNPACK(into, at, from)                                                         \
    {                                                                                  \
        const real4 four = from;                                                       \
        into[at] = four.x, into[at + 1] = four.y, into[at + 2] = four.z, into[at + 3] = four.w; \
    }

kernel ITEMS(GROUP) void multiply(Product p, global const real *a, global const real *b,
                                  global real *out)
{
    // The spare square at the end of a row spreads a column over the banks.
    local real4 staged_a[2][DEPTH][HEIGHT / 4 + 1], staged_b[2][DEPTH][WIDTH / 4 + 1];
    const uint item = get_local_id(0) % GROUP, group = get_group_id(0);
    const uint down = (p.lines + HEIGHT - 1) / HEIGHT, across = (p.columns + WIDTH - 1) / WIDTH;
    const long chip = group / (down * across);
    const long m = (long)(group / across % down) * HEIGHT, n = group % across * WIDTH;
    const int lines = min(p.lines - m, (long)HEIGHT), columns = min(p.columns - n, (long)WIDTH);
    const int terms = p.terms, a_pitch = p.a.pitch, b_pitch = p.b.pitch;
    const int row = item / ACROSS, column = item % ACROSS;
    const int a_line = FIRST_MAJOR(DEPTH), a_term = FIRST_MINOR(DEPTH);
    const int b_major = FIRST_MAJOR(B_MINOR), b_minor = FIRST_MINOR(B_MINOR);
    a += p.a.start + chip * p.a.chip_step + (p.lead + m + a_line) * a_pitch + a_term;
    b += p.b.start + chip * p.b.chip_step + (long)b_major * b_pitch + b_minor;
    b += TRANSPOSED ? n * b_pitch : n;

    real sums[TALL][BROAD], next_a[A_EACH], next_b[B_EACH];
    UNROLLED(i, TALL) UNROLLED(j, BROAD) sums[i][j] = 0;
    // Each round fetches the terms from `top`, and multiplies those that the last one staged.
    for (int top = 0, side = 0; top - DEPTH < terms; top += DEPTH, side ^= 1) {
        const int left = terms - top;
#if DELAYED
        UNROLLED(k, A_EACH) {
            const int line = TO_MAJOR(k, DEPTH), term = TO_MINOR(k, DEPTH);
            const int delay = (top + a_term + term) / (int)p.inputs;
            const bool inside = a_line + line < lines && a_term + term < left
                             && p.lead + m + a_line + line >= delay;
            next_a[k] = inside ? a[(long)(line - 2 * delay) * a_pitch + term] : 0;
        }
#else
        FETCH(next_a, A_EACH, a, a_pitch, DEPTH, lines - a_line, left - a_term);
#endif
        FETCH(next_b, B_EACH, b, b_pitch, B_MINOR, (TRANSPOSED ? columns : left) - b_major,
              (TRANSPOSED ? left : columns) - b_minor);
        a += DEPTH, b += TRANSPOSED ? DEPTH : (long)DEPTH * b_pitch;

        if (top > 0)
            UNROLLED(r, DEPTH) {
                real from_a[TALL], from_b[BROAD];
                UNROLLED(i, TALL / 4) UNPACK(from_a, 4 * i, staged_a[side ^ 1][r][row + i * DOWN]);
                UNROLLED(j, BROAD / 4)
                    UNPACK(from_b, 4 * j, staged_b[side ^ 1][r][column + j * ACROSS]);
                UNROLLED(i, TALL) UNROLLED(j, BROAD)
                    sums[i][j] = madd(from_a[i], from_b[j], sums[i][j]);
            }

        UNROLLED(k, A_EACH) {
            local real *term = (local real *)staged_a[side][a_term + TO_MINOR(k, DEPTH)];
            term[a_line + TO_MAJOR(k, DEPTH)] = next_a[k];
        }
        UNROLLED(k, B_EACH) {
            const int major = b_major + TO_MAJOR(k, B_MINOR);
            const int minor = b_minor + TO_MINOR(k, B_MINOR);
            local real *term = (local real *)staged_b[side][TRANSPOSED ? minor : major];
            term[TRANSPOSED ? major : minor] = next_b[k];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }

    const long start = p.out.start + chip * p.out.chip_step + m * p.out.pitch + n;
    const bool aligned = ((size_t)(out + start) | p.out.pitch * sizeof(real)) % sizeof(real4) == 0;
    UNROLLED(i, TALL) UNROLLED(j, BROAD / 4) {
        const int line = (row + i / 4 * DOWN) * 4 + i % 4, first = (column + j * ACROSS) * 4;
        global real *to = out + start + line * p.out.pitch + first;
        if (line < lines && aligned && first + 4 <= columns)
            *(global real4 *)to = (real4)(sums[i][4 * j], sums[i][4 * j + 1], sums[i][4 * j + 2],
                                          sums[i][4 * j + 3]);
        else if (line < lines)
            UNROLLED(k, 4) if (first + k < columns) to[k] = sums[i][4 * j + k];
    }
}
