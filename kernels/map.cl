// One arithmetic step on signals that stay on the device, such as a bias or a threshold function.
// y is (chips, vectors, n), and a and b broadcast against it. A work item does STEPS values.
// GIVEN and WANTED are `real`, unless the step is a change of type.

enum { ADD, SUBTRACT, MULTIPLY, DIVIDE, MAXIMUM, MINIMUM, TANH, COPY };

typedef struct {
    long start, chip, vector, column;
} Steps;

#define AT(values, s) values[s.start + chip * s.chip + vector * s.vector + column * s.column]

INLINE real apply(int operation, real a, real b)
{
    switch (operation) {
    case ADD: return a + b;
    case SUBTRACT: return a - b;
    case MULTIPLY: return a * b;
    case DIVIDE: return a / b;
    case MAXIMUM: return a > b || isnan(a) ? a : b;
    case MINIMUM: return a < b || isnan(a) ? a : b;
    case TANH: return tanh(a);
    default: return a;
    }
}

kernel ITEMS(GROUP) void map(int operation, long chips, long vectors, long n, Steps a_steps,
                             Steps b_steps, global const GIVEN *a, global const GIVEN *b,
                             global WANTED *y)
{
    const long begin = get_global_id(0) * STEPS, end = min(begin + STEPS, chips * vectors * n);
    long chip = begin / n / vectors, vector = begin / n % vectors, column = begin % n;
    for (long index = begin; index < end; index++) {
        y[index] = apply(operation, AT(a, a_steps), AT(b, b_steps));
        if (++column == n) {
            column = 0;
            if (++vector == vectors)
                vector = 0, chip++;
        }
    }
}
