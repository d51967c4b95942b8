#include "exec/compare.h"

#include <math.h>
#include <stdlib.h>

#include "graph/dim.h"

enum { CHUNK = 256, SAMPLED = 511 };

double tn_default_rtol(tn_dtype dtype)
{
    double epsilon = tn_dtype_info(dtype)->epsilon;
    return epsilon == 0 ? 0 : epsilon < 1e-10 ? 1e-8 : fmax(1e-3, 10 * epsilon);
}

/* As reals; a complex number gives two. Returns how many there are. */
static int64_t read_reals(const tn_tensor *tensor, int64_t first, int64_t count, double *reals)
{
    _Alignas(16) char raw[CHUNK * 16];
    bool is_complex = tn_dtype_in(tensor->dtype, TN_COMPLEX);
    tn_tensor_read(tensor, first, count, raw);
    tn_convert(is_complex ? TN_COMPLEX128 : TN_FLOAT64, reals, tensor->dtype, raw, count);
    return is_complex ? 2 * count : count;
}

static int by_size(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* The mean size of a sample, unless a few huge elements, such as a mask's, make that misleading. */
static double typical_size(const tn_tensor *tensor)
{
    double sizes[SAMPLED], total = 0;
    int64_t samples = tn_min(tensor->count, SAMPLED), nonzero = 0;
    for (int64_t i = 0; i < samples; i++) {
        int64_t at = samples == tensor->count
                         ? i
                         : (int64_t)(tn_uniform(0, (uint64_t)i) * (double)tensor->count);
        double parts[2] = {0};
        read_reals(tensor, at, 1, parts);
        double size = hypot(parts[0], parts[1]);
        if (isfinite(size) && size > 0)
            total += sizes[nonzero++] = size;
    }
    qsort(sizes, (size_t)nonzero, sizeof *sizes, by_size);
    return nonzero ? fmin(total / (double)samples, 10 * sizes[nonzero / 2]) : 0;
}

static void note_error(tn_difference *d, int64_t index, double error)
{
    d->count += error > 1;
    if (error > d->error) {
        d->error = error;
        d->worst = index;
    }
}

static void compare_reals(const tn_tensor *expected, const tn_tensor *actual, double rtol,
                          double atol, tn_difference *d)
{
    double want[2 * CHUNK], got[2 * CHUNK], first = tn_tensor_real(expected, 0);
    d->all_nan = true;
    for (int64_t done = 0; done < expected->count; done += CHUNK) {
        int64_t elements = tn_min(CHUNK, expected->count - done),
                count = read_reals(expected, done, elements, want);
        read_reals(actual, done, elements, got);
        for (int64_t i = 0; i < count; i++) {
            d->all_nan &= isnan(want[i]) != 0;
            d->all_same &= want[i] == first;
            if (want[i] == got[i] || (isnan(want[i]) && isnan(got[i])))
                continue;
            bool finite = isfinite(want[i]) && isfinite(got[i]);
            note_error(d, done + i * elements / count,
                       finite ? fabs(want[i] - got[i]) / (atol + rtol * fabs(want[i])) : INFINITY);
        }
    }
}

static bool same_element(tn_dtype dtype, const tn_string *a, const tn_string *b)
{
    if (dtype != TN_STRING)
        return memcmp(a, b, tn_dtype_size(dtype)) == 0;
    return a->size == b->size && (a->size == 0 || memcmp(a->data, b->data, a->size) == 0);
}

static void compare_exactly(const tn_tensor *expected, const tn_tensor *actual, tn_difference *d)
{
    tn_string first = {0}, want = {0}, got = {0}; /* No element is larger. */
    tn_tensor_read(expected, 0, 1, &first);
    for (int64_t i = 0; i < expected->count; i++) {
        tn_tensor_read(expected, i, 1, &want);
        tn_tensor_read(actual, i, 1, &got);
        d->all_same &= same_element(expected->dtype, &want, &first);
        note_error(d, i, same_element(expected->dtype, &want, &got) ? 0 : INFINITY);
    }
}

tn_difference tn_compare(const tn_tensor *expected, const tn_tensor *actual, tn_tolerance tolerance)
{
    tn_difference d = {.all_same = expected->count > 1};
    d.other_type =
        expected->dtype != actual->dtype || !tn_shape_equal(expected->shape, actual->shape);
    bool is_same_weight = expected == actual && expected->count > CHUNK && expected->lasting;
    if (d.other_type || is_same_weight || expected->count == 0 ||
        tn_dtype_in(expected->dtype, TN_HANDLES))
        return (tn_difference){d.other_type, .error = d.other_type ? INFINITY : 0};

    if (tn_dtype_in(expected->dtype, TN_FLOATS | TN_COMPLEX)) {
        double rtol = tolerance.has_rtol ? tolerance.rtol : tn_default_rtol(expected->dtype);
        /* The last term is for results that are rounding noise around zero. */
        double atol = tolerance.has_atol ? tolerance.atol : rtol * (typical_size(expected) + 1e-4);
        compare_reals(expected, actual, rtol, atol, &d);
    } else {
        compare_exactly(expected, actual, &d);
    }
    return d;
}

const char *tn_difference_text(tn_arena *arena, const tn_tensor *expected, const tn_tensor *actual,
                               const tn_difference *d)
{
    if (d->other_type)
        return tn_format(arena, "%s in place of %s",
                         tn_type_text(arena, actual->dtype, actual->shape),
                         tn_type_text(arena, expected->dtype, expected->shape));
    tn_dim position[TN_MAX_RANK];
    for (int64_t i = expected->shape.rank - 1, rest = d->worst; i >= 0;
         rest /= expected->shape.dims[i--])
        position[i] = rest % expected->shape.dims[i];

    tn_text text = {arena};
    tn_text_printf(&text, "%" PRId64 " of %" PRId64 " elements differ, the worst at ",
                   tn_min(d->count, expected->count), expected->count);
    tn_text_shape(&text, (tn_shape){expected->shape.rank, position});
    if (tn_dtype_in(expected->dtype, TN_REALS))
        tn_text_printf(&text, ": %.8g in place of %.8g", tn_tensor_real(actual, d->worst),
                       tn_tensor_real(expected, d->worst));
    return tn_text_string(&text);
}
