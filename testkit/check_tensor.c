/* Holds a tensor against the one that a test expects, without the verifier's comparison. */
#include <math.h>

#include <tenon/check.h>

#include "graph/text/text.h"

typedef union element {
    tn_string string;
    double parts[2];
} element;

static bool is_close(double expected, double actual, double rtol, double atol)
{
    return expected == actual || (isnan(expected) && isnan(actual)) ||
           (isfinite(expected) && fabs(expected - actual) <= atol + rtol * fabs(expected));
}

static bool elements_match(tn_dtype dtype, element a, element b, double rtol, double atol)
{
    if (dtype == TN_STRING)
        return a.string.size == b.string.size &&
               (!a.string.size || memcmp(a.string.data, b.string.data, a.string.size) == 0);
    if (!tn_dtype_in(dtype, TN_FLOATS | TN_NARROW_FLOATS | TN_COMPLEX))
        return memcmp(&a, &b, tn_dtype_size(dtype)) == 0;
    double x[2], y[2];
    tn_convert(TN_COMPLEX128, x, dtype, &a, 1);
    tn_convert(TN_COMPLEX128, y, dtype, &b, 1);
    return is_close(x[0], y[0], rtol, atol) && is_close(x[1], y[1], rtol, atol);
}

static tn_status check_tensor(tn_arena **arena, const tn_tensor *expected, const tn_tensor *actual,
                              double rtol, double atol)
{
    *arena = tn_arena_new(NULL);
    tn_text message = {*arena};
    if (expected->dtype != actual->dtype || !tn_shape_equal(expected->shape, actual->shape))
        return tn_fail(TN_INVALID, "it is %s, not %s",
                       tn_type_text(*arena, actual->dtype, actual->shape),
                       tn_type_text(*arena, expected->dtype, expected->shape));
    for (int64_t i = 0; i < expected->count; i++) {
        element a, b;
        tn_tensor_read(expected, i, 1, &a);
        tn_tensor_read(actual, i, 1, &b);
        if (elements_match(expected->dtype, a, b, rtol, atol))
            continue;
        tn_text_constant(&message, &(tn_tensor){actual->dtype, .count = 1, .data = &b});
        tn_text_add(&message, ", not ");
        tn_text_constant(&message, &(tn_tensor){actual->dtype, .count = 1, .data = &a});
        return tn_fail(TN_INVALID, "element %" PRId64 " is %s", i, tn_text_string(&message));
    }
    return TN_OK;
}

static tn_status try_check_tensor(tn_arena **arena, const tn_tensor *expected,
                                  const tn_tensor *actual, double rtol, double atol)
{
    TN_GUARDED(check_tensor(arena, expected, actual, rtol, atol));
}

tn_status tn_tensor_check(const tn_tensor *expected, const tn_tensor *actual, double rtol,
                          double atol)
{
    tn_arena *arena = NULL;
    tn_status status = try_check_tensor(&arena, expected, actual, rtol, atol);
    tn_arena_free(arena);
    return status;
}
