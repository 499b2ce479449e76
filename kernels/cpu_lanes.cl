// The CPU family puts one vector, or one instant, in each lane. Arrays hold one in each row, so
// these functions transpose squares of LANES by LANES values on the way in and on the way out.
//
// One work item runs on each core, and takes numbered jobs from a shared counter until none is
// left. A core that is slowed by other work then simply takes fewer.

#define SPACE global
#define EACH_JOB(job, jobs, tickets) for (long job; (job = atomic_inc(tickets)) < (jobs);)

// The last work item to finish clears both counters, ready for the next launch.
INLINE void finish(global uint *tickets)
{
    if (atomic_inc(tickets + 1) == get_global_size(0) - 1) {
        atomic_xchg(tickets, 0);
        atomic_xchg(tickets + 1, 0);
    }
}

// Where lane i of a pair's first (side 0) or second vector comes from, when the pair trades
// blocks of n lanes across its diagonal. Clang's own shuffle is one instruction.
#define SOURCE(i, n, side) (((i) & ~n) + side * n + ((i) & n ? LANES : 0))
#define SOURCES2(i, n, side) SOURCE(i, n, side), SOURCE(i + 1, n, side)
#define SOURCES4(i, n, side) SOURCES2(i, n, side), SOURCES2(i + 2, n, side)
#define SOURCES8(i, n, side) SOURCES4(i, n, side), SOURCES4(i + 4, n, side)
#define SOURCES16(i, n, side) SOURCES8(i, n, side), SOURCES8(i + 8, n, side)
#ifdef __clang__
#define TRADED(a, b, n, side) __builtin_shufflevector(a, b, WIDE(SOURCES)(0, n, side))
#elif DOUBLE
#define TRADED(a, b, n, side) shuffle2(a, b, (WIDE(ulong))(WIDE(SOURCES)(0, n, side)))
#else
#define TRADED(a, b, n, side) shuffle2(a, b, (uintv)(WIDE(SOURCES)(0, n, side)))
#endif

#define TRADE(n)                                                                \
    _Pragma("unroll") for (int i = 0; i < LANES; i++) if (!(i & n)) {           \
        const realv a = square[i], b = square[i + n];                           \
        square[i] = TRADED(a, b, n, 0), square[i + n] = TRADED(a, b, n, 1);     \
    }

INLINE void transpose(realv *square)
{
#if LANES > 1
    TRADE(1)
#endif
#if LANES > 2
    TRADE(2)
#endif
#if LANES > 4
    TRADE(4)
#endif
#if LANES > 8
    TRADE(8)
#endif
}

// Columns `begin` to `begin + n` of x, (length, width), from row `row` on, into `out[i * step]`.
// Rows outside x are zeros.
INLINE void gather(global const real *x, long length, int width, long row, int begin, int n,
                   global realv *out, int step)
{
    const long at = row * width + begin;
    if (width == 1 && row >= 0 && row + LANES <= length) {
        *out = LOAD(x + at);
        return;
    }
    for (int done = 0; done < n; done += LANES) {
        // A square may run over the end of a row, but not over the end of x.
        if (row >= 0 && at + (LANES - 1) * width + done + LANES <= length * width) {
            realv square[LANES];
#pragma unroll
            for (int i = 0; i < LANES; i++)
                square[i] = LOAD(x + at + i * width + done);
            transpose(square);
#pragma unroll
            for (int i = 0; i < LANES; i++)
                if (done + i < n)
                    out[(done + i) * step] = square[i];
        } else {
            const int end = min(done + LANES, n);
            for (int i = done; i < end; i++)
                out[i * step] = 0;
            for (long lane = max(-row, 0L); lane < min(length - row, (long)LANES); lane++)
#pragma unroll 1
                for (int i = done; i < end; i++)
                    ((global real *)(out + i * step))[lane] = x[at + lane * width + i];
        }
    }
}

// The reverse: `values[j * step]` into columns `begin` to `end` of y, (length, width).
INLINE void scatter(global const realv *values, int step, global real *y, long length, int width,
                    long row, int begin, int end)
{
    const int live = min(length - row, (long)LANES);
    y += row * width;
    if (width == 1 && live == LANES) {
        STORE(*values, y);
        return;
    }
    int done = begin;
    if (live == LANES && end - begin >= LANES)
        for (; done < end; done += LANES) {
            const int j = min(done, end - LANES);  // the last square overlaps the one before it
            realv square[LANES];
#pragma unroll
            for (int i = 0; i < LANES; i++)
                square[i] = values[(j + i) * step];
            transpose(square);
#pragma unroll
            for (int i = 0; i < LANES; i++)
                STORE(square[i], y + i * width + j);
        }
#pragma unroll 1
    for (int j = done; j < end; j++)
#pragma unroll 1
        for (int lane = 0; lane < live; lane++)
            y[lane * width + j] = ((global const real *)(values + j * step))[lane];
}
