// A whole fixed-point read on a CPU, from values to values. It follows integer_cast.cl.
//
// x is (chips or 1, time, inputs) of type GIVEN, and y is (chips, time, columns). One work item runs
// on each core and takes numbered jobs: `run` vectors by `part` columns of one chip. It casts the
// inputs into its own workspace, sums them there, and casts the sums into y.
// A chip's settings are its input gain, output gain and output step, and then its bias.
// Its counts, of 64 bits, are the clipped inputs, the sums that overflowed, the clipped outputs and
// the values that are too large to round here. The number of the next job follows the last chip's.

// Eight doubles are one register or two on any CPU that is worth tuning for.
#define AT_ONCE 8

typedef struct {
    long chips, time, columns, run, part, x_chip, settings_chip;
    long space, loose, sums, pitch;  // a workspace's size, where its parts start, and its rows
    long by_vector, gain_mask;       // each vector sets its own gain, of which these bits are kept
    Word input, output;
} Read;

// to[i] = cast(from[i] * gain) * step, for i below n.
#define CAST_ALL(name, FROM, TO)                                                                   \
    INLINE void name(global const FROM *from, long n, double gain, const Word *how, double step,   \
                     global TO *to, Counts *counts)                                                \
    {                                                                                              \
        long at = 0;                                                                               \
        for (; at + AT_ONCE <= n; at += AT_ONCE) {                                                 \
            const double8 codes = cast(convert_double8(vload8(0, from + at)), gain, how, counts);  \
            vstore8(PASTE(convert_, PASTE(TO, 8))(codes * step), 0, to + at);                      \
        }                                                                                          \
        if (at < n) {                                                                              \
            double rest[AT_ONCE];                                                                  \
            UNROLLED(i, AT_ONCE) rest[i] = at + i < n ? from[at + i] : 0;                          \
            vstore8(cast(vload8(0, rest), gain, how, counts) * step, 0, rest);                     \
            UNROLLED(i, AT_ONCE) if (at + i < n) to[at + i] = rest[i];                             \
        }                                                                                          \
    }

#if PAIRS
CAST_ALL(cast_inputs, GIVEN, short)
#else
CAST_ALL(cast_inputs, GIVEN, WORD)
#endif
CAST_ALL(cast_sums, WORD, double)

INLINE long total(double8 n) { return n.s0 + n.s1 + n.s2 + n.s3 + n.s4 + n.s5 + n.s6 + n.s7; }

INLINE double peak_of(global const GIVEN *x, long n)
{
    double8 peaks = LEAST_PEAK;
    long at = 0;
    for (; at + AT_ONCE <= n; at += AT_ONCE) {
        const double8 sizes = fabs(convert_double8(vload8(0, x + at)));
        peaks = sizes > peaks ? sizes : peaks;
    }
    const double4 four = peaks.lo > peaks.hi ? peaks.lo : peaks.hi;
    const double2 two = four.lo > four.hi ? four.lo : four.hi;
    double peak = two.lo > two.hi ? two.lo : two.hi;
    for (; at < n; at++)
        peak = fabs(x[at]) > peak ? fabs(x[at]) : peak;
    return peak;
}

kernel ONE_TILE void read(const Job job, const Read r, global const word *weights,
                          global const word *start, global const double *settings,
                          global const GIVEN *x, const long skip, global word *space,
                          global double *y, global uint *counts)
{
    space += get_global_id(0) * r.space;
    global word *sums = space + r.sums;
    const long runs = (r.time + r.run - 1) / r.run, parts = (r.columns + r.part - 1) / r.part;
    const long inputs = job.inputs, history = job.delays - 1;
    double gains[MOST_VECTORS];

    for (long index; (index = atomic_inc(counts + 8 * r.chips)) < r.chips * runs * parts;) {
        const long chip = index / (runs * parts), first = index % runs * r.run;
        const long begin = index / runs % parts * r.part, columns = min(r.part, r.columns - begin);
        const long vectors = min(r.run, r.time - first);
        global const GIVEN *given = x + skip + chip * r.x_chip + first * inputs;
        global const double *set = settings + chip * r.settings_chip;
        global const word *bias = start + chip * job.start_chip + begin;
        global double *out = y + (chip * r.time + first) * r.columns + begin;
        Counts in = {0, 0}, again = {0, 0}, back = {0, 0};
        long overflows = 0;

        // With instants in the lanes, several inputs are cast beside the workspace and transposed.
        const bool turned = !job.start_by_lane && inputs > 1;
        global code *const line = (global code *)space;
        global code *codes = turned ? line + r.loose : line;
        // Where each vector sets its own gain, each gets its own copy of the delay line.
        const long pieces = r.by_vector ? vectors : 1, fresh = vectors / pieces * inputs;
        const long past = history * inputs;
        for (long t = 0; t < pieces; t++, given += fresh, codes += past + fresh) {
            const long known = min(history, first + t) * inputs;
            global code *oldest = codes + past - known;
            for (long at = 0; at < past - known; at++)
                codes[at] = 0;
            if (r.by_vector) {
                const double peak = peak_of(given - known, known + fresh);
                const double gain = gain_for(peak, &r.input, r.gain_mask, &in);
                cast_inputs(given - known, known + fresh, gain, &r.input, 1, oldest, &in);
                gains[t] = gain;
            } else {
                cast_inputs(given - known, known, set[0], &r.input, 1, oldest, &again);
                cast_inputs(given, fresh, set[0], &r.input, 1, codes + past, &in);
            }
        }

        if (job.start_by_lane) {
            global const word *panel = weights + chip * job.b.chip + begin / PANEL * job.b.place;
            for (long n = 0; n < columns; n += PANEL, panel += job.b.place)
                for (long m = 0; m < vectors; m += ROWS)
                    overflows += tile(&job, line + m * job.a.place, panel, bias + n,
                                      min(vectors - m, (long)ROWS), min(columns - n, (long)PANEL),
                                      sums + m * r.pitch + n, r.pitch);
            for (long t = 0; t < vectors; t++, out += r.columns) {
                global const word *row = sums + t * r.pitch;
                if (r.by_vector) {
                    const double step = set[2] / gains[t];
                    for (long j = 0; j < columns; j++)
                        out[j] = row[j] * step + set[3 + begin + j];
                } else {
                    cast_sums(row, columns, set[1], &r.output, set[2], out, &back);
                }
            }
        } else {
            // The last panel runs past the signal, into lanes that are thrown away.
            for (long i = 0; i < inputs; i++) {
                for (long t = 0; turned && t < history + vectors; t++)
                    space[i * job.b.input + t] = space[r.loose + t * inputs + i];
                for (long t = history + vectors; t < job.b.input; t++)
                    space[i * job.b.input + t] = 0;
            }
            global const code *taps = (global const code *)weights + chip * job.a.chip;
            for (long n = 0; n < vectors; n += PANEL)
                for (long m = 0; m < columns; m += ROWS)
                    overflows += tile(&job, taps + m * job.a.place, space + n, bias + m,
                                      min(columns - m, (long)ROWS), min(vectors - n, (long)PANEL),
                                      sums + m * r.pitch + n, r.pitch);
            for (long t = 0; columns > 1 && t < vectors; t++)
                for (long j = 0; j < columns; j++)
                    space[r.loose + t * columns + j] = sums[j * r.pitch + t];
            global const word *ordered = columns > 1 ? space + r.loose : sums;
            cast_sums(ordered, vectors * columns, set[1], &r.output, set[2], out, &back);
        }

        tally(counts + 8 * chip, begin == 0 ? total(in.clipped) : 0);
        tally(counts + 8 * chip + 2, overflows);
        tally(counts + 8 * chip + 4, total(back.clipped));
        tally(counts + 8 * chip + 6, total(in.hard + back.hard));
    }
}
