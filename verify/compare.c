#include "verify/compare.h"

#include <math.h>

#include "base/multiversion.h"
#include "graph/dim.h"
#include "graph/handle.h"
#include "verify/local_scale.h"

enum { CHUNK = 256 };

double tn_default_rtol(tn_dtype dtype)
{
    double epsilon = tn_dtype_info(dtype)->epsilon;
    return epsilon == 0 ? 0 : epsilon < 1e-10 ? 1e-8 : fmax(1e-3, 10 * epsilon);
}

typedef struct chunk {
    _Alignas(16) char raw[CHUNK * 16];
    double reals[2 * CHUNK];
} chunk;

/* A complex number gives two reals. Returns how many there are. */
static int64_t make_real(chunk *c, tn_dtype dtype, int64_t count)
{
    bool is_complex = tn_dtype_in(dtype, TN_COMPLEX);
    tn_convert(is_complex ? TN_COMPLEX128 : TN_FLOAT64, c->reals, dtype, c->raw, count);
    return is_complex ? 2 * count : count;
}

typedef struct comparison {
    const tn_tensor *expected, *actual;
    tn_criterion criterion;
    tn_difference found;
    tn_local_scales scales; /* Its `typical` is negative until it is needed. */
} comparison;

/* Of consecutive reals, of which `width` make an element. */
TN_MULTIVERSION static void note_errors(tn_difference *d, const double *errors, int64_t count,
                                        int64_t first, int64_t width)
{
    int64_t over = 0, near = 0, worse = 0;
    for (int64_t i = 0; i < count; i++) {
        over += errors[i] > 1;
        near += errors[i] > TN_NEAR_LIMIT;
        worse += errors[i] > d->error;
    }
    d->count += over;
    d->near_limit += near;
    for (int64_t i = 0; worse && i < count; i++) {
        if (errors[i] > d->error) {
            d->error = errors[i];
            d->worst = first + i / width;
        }
    }
}

/* The last term is for results that are rounding noise around zero. */
static inline double allowed_at(double rtol, double want, double scale)
{
    return rtol * (fabs(want) + scale + 1e-4);
}

/* The scale at which the distance would just be allowed. */
static inline double needed_scale(double rtol, double want, double distance, double noise)
{
    return (distance - noise - allowed_at(rtol, want, 0)) / rtol;
}

/* Errors at the tensor's typical scale. Those that take a closer look are negative, and it returns
 * how many they are. It has no branches, so that it becomes vector code. */
TN_MULTIVERSION static int64_t plain_errors(const comparison *c, double *restrict errors,
                                            const double *want, const double *got,
                                            const double *noise, int64_t count)
{
    const tn_tolerance t = c->criterion.tolerance;
    const double typical = c->scales.typical;
    const bool is_local = c->criterion.uses_local_scale && !t.has_atol;
    int64_t open = 0;
    for (int64_t i = 0; i < count; i++) {
        double distance = fabs(want[i] - got[i]),
               allowed = t.has_atol ? t.atol + t.rtol * fabs(want[i])
                                    : allowed_at(t.rtol, want[i], typical),
               error = distance / (allowed + noise[i]);
        if (is_local)
            error =
                (error > 1) | (needed_scale(t.rtol, want[i], distance, noise[i]) <= 0) ? error : -1;
        error = (fabs(want[i]) < INFINITY) & (fabs(got[i]) < INFINITY) ? error : -1;
        errors[i] = want[i] == got[i] ? 0 : error;
        open += errors[i] < 0;
    }
    return open;
}

static double local_error(comparison *c, int64_t index, double want, double distance)
{
    double rtol = c->criterion.tolerance.rtol,
           noise = c->criterion.noise ? c->criterion.noise[index] : 0,
           needed = needed_scale(rtol, want, distance, noise),
           scale = tn_local_scale(&c->scales, index, needed);
    return distance / (allowed_at(rtol, want, scale < needed ? scale : c->scales.typical) + noise);
}

static double closer_error(comparison *c, int64_t index, double want, double got)
{
    tn_leniency leniency = c->criterion.leniency;
    double brink = c->expected->dtype == TN_FLOAT16 ? 6e3 : 3e37;
    if (leniency != TN_STRICT && isinf(want) && fabs(got) > brink && (want > 0) == (got > 0))
        return 0;
    if (!isfinite(want) || !isfinite(got)) {
        bool may_have_overflowed = isinf(want) && c->expected->dtype == TN_FLOAT16,
             is_alike = leniency <= TN_NEAR_OVERFLOW ? isnan(want) && isnan(got)
                                                     : !isfinite(got) || may_have_overflowed;
        bool is_open =
            leniency == TN_MAY_OVERFLOW || (c->criterion.noise && isinf(c->criterion.noise[index]));
        return !isfinite(want) && (is_alike || is_open) ? 0 : INFINITY;
    }
    return local_error(c, index, want, fabs(want - got));
}

static void compare_reals(comparison *c, chunk *want, chunk *got, int64_t first, int64_t elements)
{
    static const double no_noise[2 * CHUNK];
    double usual = c->found.all_same ? tn_tensor_real(c->expected, 0) : 0, errors[2 * CHUNK],
           doubled[2 * CHUNK];
    int64_t count = make_real(want, c->expected->dtype, elements), width = count / elements;
    for (int64_t i = 0; (c->found.all_nan || c->found.all_same) && i < count; i++) {
        c->found.all_nan &= isnan(want->reals[i]) != 0;
        c->found.all_same &= want->reals[i] == usual;
    }
    make_real(got, c->actual->dtype, elements);

    const double *noise = c->criterion.noise ? c->criterion.noise + first : no_noise;
    for (int64_t i = 0; width == 2 && i < count; i++)
        doubled[i] = noise[i / 2];
    if (c->scales.typical < 0 && !c->criterion.tolerance.has_atol &&
        memcmp(want->reals, got->reals, (size_t)count * sizeof(double)) != 0)
        c->scales.typical = tn_typical_magnitude(c->expected);
    int64_t open =
        plain_errors(c, errors, want->reals, got->reals, width == 2 ? doubled : noise, count);
    for (int64_t i = 0; open && i < count; i++)
        if (errors[i] < 0)
            errors[i] = closer_error(c, first + i / width, want->reals[i], got->reals[i]);
    note_errors(&c->found, errors, count, first, width);
}

static bool same_element(tn_dtype dtype, const void *a, const void *b)
{
    const tn_string *x = a, *y = b;
    if (dtype == TN_INT32) /* The sums of quantised products, in one instruction. */
        return memcmp(a, b, sizeof(int32_t)) == 0;
    if (dtype != TN_STRING)
        return memcmp(a, b, tn_dtype_size(dtype)) == 0;
    return x->size == y->size && (x->size == 0 || memcmp(x->data, y->data, x->size) == 0);
}

static void compare_exactly(comparison *c, chunk *want, chunk *got, int64_t first, int64_t count)
{
    tn_dtype dtype = c->expected->dtype;
    tn_string usual = {0}; /* No element is larger. */
    tn_tensor_read(c->expected, 0, 1, &usual);
    size_t size = tn_dtype_size(dtype);
    for (int64_t i = 0; c->found.all_same && i < count; i++)
        c->found.all_same = same_element(dtype, want->raw + i * size, &usual);
    double errors[CHUNK];
    for (int64_t i = 0; size == 1 && i < count; i++) /* Codes and masks are the large ones. */
        errors[i] = want->raw[i] == got->raw[i] ? 0 : INFINITY;
    for (int64_t i = 0; size != 1 && i < count; i++)
        errors[i] = same_element(dtype, want->raw + i * size, got->raw + i * size) ? 0 : INFINITY;
    note_errors(&c->found, errors, count, first, 1);
}

/* The items' differences add up, and `worst` is the item that has the largest. */
static tn_difference compare_items(const tn_tensor *expected, const tn_tensor *actual,
                                   tn_criterion criterion)
{
    int64_t count = tn_collection_count(expected);
    if (tn_tensor_structure(expected) != tn_tensor_structure(actual) ||
        count != tn_collection_count(actual))
        return (tn_difference){true, .worst = -1, .error = INFINITY};
    tn_difference total = {.all_nan = count > 0, .criterion = criterion};
    for (int64_t i = 0; i < count; i++) {
        tn_difference d = tn_compare_by(tn_collection_item(expected, i),
                                        tn_collection_item(actual, i), criterion);
        total.other_type |= d.other_type;
        total.count += d.count;
        total.near_limit += d.near_limit;
        total.all_nan &= d.all_nan || (i == 0 && tn_tensor_structure(expected) == TN_MAP);
        total.worst = d.error > total.error ? i : total.worst;
        total.error = fmax(total.error, d.error);
    }
    return total;
}

tn_difference tn_compare_by(const tn_tensor *expected, const tn_tensor *actual,
                            tn_criterion criterion)
{
    if (tn_tensor_structure(expected) || tn_tensor_structure(actual)) /* The rest go by element. */
        criterion = (tn_criterion){criterion.tolerance, criterion.leniency};
    expected = tn_present_value(expected);
    actual = tn_present_value(actual);
    if (!expected || !actual)
        return expected == actual ? (tn_difference){0} : (tn_difference){true, .error = INFINITY};
    if (tn_tensor_structure(expected) && tn_is_data(expected) && tn_is_data(actual))
        return compare_items(expected, actual, criterion);
    tn_dtype dtype = expected->dtype;
    if (dtype != actual->dtype || !tn_shape_equal(expected->shape, actual->shape))
        return (tn_difference){true, .error = INFINITY};
    if (expected->count == 0 || tn_dtype_in(dtype, TN_HANDLES))
        return (tn_difference){0};

    bool is_real = tn_dtype_in(dtype, TN_FLOATS | TN_NARROW_FLOATS | TN_COMPLEX),
         is_one =
             (expected->base ? expected->base : expected) == (actual->base ? actual->base : actual);
    if (!criterion.tolerance.has_rtol)
        criterion.tolerance.rtol = tn_default_rtol(dtype);
    comparison c = {expected, actual, criterion,
                    .found = {.all_nan = is_real, .all_same = expected->count > 1},
                    .scales = {expected, -1}};
    for (int64_t done = 0; done < expected->count; done += CHUNK) {
        int64_t count = tn_min(CHUNK, expected->count - done);
        bool seeks_variety = c.found.all_nan || c.found.all_same;
        if (is_one && !seeks_variety)
            break;
        chunk want, got;
        tn_tensor_read(expected, done, count, want.raw);
        tn_tensor_read(actual, done, count, got.raw);
        if (seeks_variety || memcmp(want.raw, got.raw, (size_t)count * tn_dtype_size(dtype)) != 0)
            (is_real ? compare_reals : compare_exactly)(&c, &want, &got, done, count);
    }
    return c.found;
}

tn_difference tn_compare(const tn_tensor *expected, const tn_tensor *actual, tn_tolerance tolerance)
{
    return tn_compare_by(expected, actual, (tn_criterion){tolerance});
}

void tn_widen_noise(double *noise, const tn_tensor *plain, const tn_tensor *perturbed,
                    double factor)
{
    for (int64_t done = 0; done < plain->count; done += CHUNK) {
        int64_t elements = tn_min(CHUNK, plain->count - done);
        chunk a, b;
        tn_tensor_read(plain, done, elements, a.raw);
        tn_tensor_read(perturbed, done, elements, b.raw);
        int64_t count = make_real(&a, plain->dtype, elements);
        make_real(&b, plain->dtype, elements);
        for (int64_t i = 0; i < count; i++) {
            double *own = &noise[done + (count == elements ? i : i / 2)];
            bool is_mended = !isfinite(a.reals[i]) && isfinite(b.reals[i]);
            double moved = is_mended ? INFINITY : factor * fabs(a.reals[i] - b.reals[i]);
            *own = moved > *own ? moved : *own;
        }
    }
}

static const char *item_text(tn_arena *arena, const tn_tensor *expected, const tn_tensor *actual,
                             int64_t index, tn_criterion criterion)
{
    const tn_tensor *want = tn_collection_item(expected, index),
                    *got = tn_collection_item(actual, index);
    tn_difference own = tn_compare_by(want, got, criterion);
    return tn_format(arena, "in %s, %s",
                     tn_tensor_structure(expected) != TN_MAP
                         ? tn_format(arena, "item %" PRId64, index)
                     : index == 0 ? "its keys"
                                  : "its values",
                     tn_difference_text(arena, want, got, &own));
}

const char *tn_difference_text(tn_arena *arena, const tn_tensor *expected, const tn_tensor *actual,
                               const tn_difference *d)
{
    expected = tn_present_value(expected);
    actual = tn_present_value(actual);
    bool are_present = expected && actual;
    if (are_present && tn_tensor_structure(expected) && tn_tensor_structure(actual) &&
        d->worst >= 0)
        return item_text(arena, expected, actual, d->worst, d->criterion);
    if (!are_present || d->other_type)
        return tn_format(arena, "%s in place of %s", tn_data_text(arena, actual),
                         tn_data_text(arena, expected));
    tn_dim position[TN_MAX_RANK];
    for (int64_t i = expected->shape.rank - 1, rest = d->worst; i >= 0;
         rest /= expected->shape.dims[i--])
        position[i] = rest % expected->shape.dims[i];

    tn_text text = {arena};
    tn_text_printf(&text, "%" PRId64 " of %" PRId64 " elements differ, the worst at ",
                   tn_min(d->count, expected->count), expected->count);
    tn_text_shape(&text, (tn_shape){expected->shape.rank, position});
    if (tn_dtype_in(expected->dtype, TN_REALS | TN_NARROW))
        tn_text_printf(&text, ": %.8g in place of %.8g", tn_tensor_real(actual, d->worst),
                       tn_tensor_real(expected, d->worst));
    if (isfinite(d->error))
        tn_text_printf(&text, ", %.3g times the tolerance", d->error);
    return tn_text_string(&text);
}
