/* How far a coarse tensor is from an exact one. */
#include <math.h>

#include "graph/dim.h"
#include "verify/precision/conversion.h"

enum { CHUNK = 512 };

tn_coding tn_coding_of(tn_dtype codes, double scale, double zero)
{
    double count = ldexp(1, tn_bits_in(codes)),
           least =
               tn_dtype_in(codes, TN_SIGNED | TN_ONLY(TN_INT4) | TN_ONLY(TN_INT2)) ? -count / 2 : 0,
           ends[] = {(least - zero) * scale, (least + count - 1 - zero) * scale};
    return (tn_coding){scale, zero, fmin(ends[0], ends[1]), fmax(ends[0], ends[1])};
}

static double clipped(double x, tn_coding coding)
{
    return x > coding.high ? coding.high : x >= coding.low ? x : coding.low;
}

static void read_reals(tn_coded_tensor t, int64_t first, int64_t count, double *reals)
{
    tn_tensor_read_as(t.tensor, first, count, TN_FLOAT64, reals);
    for (int64_t i = 0; t.coding.scale != 0 && i < count; i++)
        reals[i] = (reals[i] - t.coding.zero) * t.coding.scale;
}

/* What masks an attention is a huge number, which converters replace with 10^4 or more. */
static bool are_masks(double a, double b)
{
    return fabs(a) >= 1e8 && fabs(b) >= 5e3 && (a < 0) == (b < 0) && (a < 0 || isfinite(a + b));
}

static void add_element(tn_moments *m, double a, double b)
{
    if (!isfinite(a) || are_masks(a, b))
        return;
    m->unequal += a != b;
    if (!isfinite(b)) {
        m->non_finite++;
        m->overflown = fmax(m->overflown, fabs(a));
        return;
    }
    double error = fabs(a - b);
    m->aa += a * a;
    m->ab += a * b;
    m->bb += b * b;
    m->noise += error * error;
    m->largest_error = error > m->largest_error ? error : m->largest_error;
    m->peak = fabs(a) > m->peak ? fabs(a) : m->peak;
}

static bool has_reals(tn_coded_tensor t)
{
    return tn_dtype_in(t.tensor->dtype, TN_REALS | TN_NARROW);
}

tn_moments tn_moments_of(tn_coded_tensor a, tn_coded_tensor b)
{
    if (!has_reals(a) || !has_reals(b) || !tn_shape_equal(a.tensor->shape, b.tensor->shape))
        return (tn_moments){0};
    tn_moments m = {true, a.coding.scale == 0 && !tn_dtype_in(a.tensor->dtype, TN_FLOATS),
                    a.tensor->count};
    double x[CHUNK], y[CHUNK];
    for (int64_t first = 0; first < m.count; first += CHUNK) {
        int64_t count = tn_min(CHUNK, m.count - first);
        read_reals(a, first, count, x);
        read_reals(b, first, count, y);
        for (int64_t i = 0; i < count; i++)
            add_element(&m, x[i], y[i]);
    }
    return m;
}

tn_deviation tn_deviation_of(const tn_moments *m)
{
    if (!m->is_known)
        return (tn_deviation){NAN, NAN, NAN};
    if (m->non_finite > 0)
        return (tn_deviation){INFINITY, NAN, -INFINITY};
    if (m->noise == 0)
        return (tn_deviation){0, 1, INFINITY};
    return (tn_deviation){m->largest_error, m->ab == 0 ? 0 : m->ab / sqrt(m->aa) / sqrt(m->bb),
                          10 * log10(m->aa / m->noise)};
}

const char *tn_deviation_text(tn_arena *arena, const tn_moments *m)
{
    tn_deviation d = tn_deviation_of(m);
    if (m->non_finite > 0)
        return tn_format(arena,
                         "is Inf or NaN in %" PRId64 " of %" PRId64
                         " elements, where the first model has up to %.3g",
                         m->non_finite, m->count, m->overflown);
    if (m->is_discrete)
        return tn_format(arena, "differs in %" PRId64 " of %" PRId64 " elements", m->unequal,
                         m->count);
    return tn_format(arena, "has a signal-to-noise ratio of %.1f dB, and errors of up to %.3g",
                     d.snr, d.largest_error);
}

/* Whole numbers are off by their share, less one for a tie. Among floats, a few that are far off
 * hide in the norm, so the worst counts too; but a quantiser clips. The 1e-4 is for results that
 * are rounding noise around zero. */
double tn_excess_of(const tn_moments *m, tn_grain grain)
{
    enum { WORST_IN_NORMS = 4 };
    double allowed = tn_allowed_error(grain), count = (double)m->count;
    if (m->non_finite > 0)
        return INFINITY;
    if (m->unequal == 0)
        return 0;
    if (m->is_discrete)
        return (double)m->unequal / (allowed * count + (allowed > tn_default_rtol(TN_FLOAT32)));
    double in_norm = sqrt(m->noise / (m->aa + 1e-8 * count)),
           at_worst = grain.quantisers ? 0 : m->largest_error / (m->peak + 1e-4) / WORST_IN_NORMS;
    return fmax(in_norm, at_worst) / allowed;
}

/* Numbers that lie far outside show a wrong scale, and stay. */
const tn_tensor *tn_clipped(tn_pool *pool, const tn_tensor *tensor, tn_coding range)
{
    enum { FAR = 8 };
    if (tensor->dtype != TN_FLOAT32 || range.low >= range.high)
        return tn_retain(tensor);
    const float *x = tn_tensor_data(tensor);
    double step = (range.high - range.low) / 128;
    bool leaves = false;
    for (int64_t i = 0; i < tensor->count; i++)
        leaves |= x[i] < range.low - step || x[i] > range.high + step;
    if (!leaves || !(tn_tensor_largest(tensor) <= FAR * fmax(-range.low, range.high)))
        return tn_retain(tensor);
    tn_tensor *copy = tn_pool_tensor(pool, TN_FLOAT32, tensor->shape);
    for (int64_t i = 0; i < tensor->count; i++)
        ((float *)copy->data)[i] = (float)clipped(x[i], range);
    return copy;
}

int64_t tn_count_outliers(tn_coded_tensor a, tn_coded_tensor b, double allowed)
{
    tn_moments m = tn_moments_of(a, a);
    double x[CHUNK], y[CHUNK], typical = sqrt(m.aa / (double)tn_max(m.count, 1));
    int64_t outliers = 0;
    for (int64_t first = 0; first < m.count; first += CHUNK) {
        int64_t count = tn_min(CHUNK, m.count - first);
        read_reals(a, first, count, x);
        read_reals(b, first, count, y);
        for (int64_t i = 0; i < count; i++)
            outliers += isfinite(x[i]) && !are_masks(x[i], y[i]) &&
                        !(fabs(x[i] - y[i]) <= allowed * (fabs(x[i]) + typical));
    }
    return outliers;
}

/* Each graph keeps its own masks. Integers are copied as they are, since a double would round. */
bool tn_overwrite(tn_coded_tensor to, tn_coded_tensor from)
{
    tn_dtype dtype = to.tensor->dtype;
    char *data = (char *)tn_tensor_data(to.tensor);
    if (to.coding.scale == 0 && !tn_dtype_in(dtype, TN_FLOATS)) {
        tn_tensor_read_as(from.tensor, 0, from.tensor->count, dtype, data);
        return true;
    }
    bool fits = true;
    double x[CHUNK], y[CHUNK];
    for (int64_t first = 0; first < to.tensor->count; first += CHUNK) {
        int64_t count = tn_min(CHUNK, to.tensor->count - first);
        read_reals(from, first, count, x);
        read_reals(to, first, count, y);
        for (int64_t i = 0; i < count; i++) {
            bool is_mask = are_masks(x[i], y[i]);
            fits &= is_mask || dtype != TN_FLOAT16 || !isfinite(x[i]) || fabs(x[i]) < 65520;
            y[i] = is_mask ? y[i] : x[i];
        }
        for (int64_t i = 0; to.coding.scale != 0 && i < count; i++)
            y[i] = rint(clipped(y[i], to.coding) / to.coding.scale) + to.coding.zero;
        tn_convert(dtype, data + first * tn_dtype_info(dtype)->size, TN_FLOAT64, y, count);
    }
    return fits;
}
