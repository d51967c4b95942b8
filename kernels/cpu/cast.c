/* Casts between numbers, to and from strings, and of bits. Where ONNX leaves the result open, it is
 * ONNX Runtime's. */
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"
#include "kernels/cpu/cpu.h"

enum { CHUNK = 256, LONGEST_QUOTE = 40 };

typedef struct cast {
    const tn_tensor *x;
    tn_dtype to;
    tn_narrowing narrowing;
    char *y;
} cast;

/* A narrow integer is the nearest one, ties away from zero, where a wider one is truncated. */
static void store_reals(const cast *c, int64_t first, const double *reals, int64_t count)
{
    char *y = c->y + first * tn_dtype_info(c->to)->size;
    if (tn_dtype_in(c->to, TN_NARROW_FLOATS))
        for (int64_t i = 0; i < count; i++)
            y[i] = (char)tn_minifloat_bits(c->to, reals[i], c->narrowing);
    else if (tn_dtype_in(c->to, TN_NARROW_INTEGERS))
        for (int64_t i = 0; i < count; i++)
            y[i] = tn_wrap_narrow(c->to, fabs(reals[i]) < 0x1p31 ? llround(reals[i]) : 0);
    else
        tn_convert(c->to, y, TN_FLOAT64, reals, count);
}

static void narrow_range(const void *argument, int64_t begin, int64_t end, int thread)
{
    const cast *c = argument;
    for (int64_t first = begin; first < end; first += CHUNK) {
        double reals[CHUNK];
        int64_t count = tn_min(CHUNK, end - first);
        tn_tensor_read_as(c->x, first, count, TN_FLOAT64, reals);
        store_reals(c, first, reals, count);
    }
}

static void cast_numbers(tn_job *job, const cast *c)
{
    bool are_integers = tn_dtype_in(c->x->dtype, TN_INTEGERS | TN_NARROW_INTEGERS);
    if (tn_dtype_in(c->to, are_integers ? TN_NARROW_FLOATS : TN_NARROW))
        tn_parallel(job, c->x->count, 30, narrow_range, c);
    else
        tn_convert_on_host(job, c->x, job->out[0]);
}

static int print_element(char *digits, size_t size, const tn_tensor *x, int64_t index)
{
    if (tn_dtype_in(x->dtype, TN_NEVER_NEGATIVE))
        return snprintf(digits, size, "%" PRIu64, (uint64_t)tn_tensor_integer(x, index));
    if (!tn_dtype_in(x->dtype, TN_FLOATS | TN_NARROW_FLOATS))
        return snprintf(digits, size, "%" PRId64, tn_tensor_integer(x, index));
    double value = tn_tensor_real(x, index);
    if (isfinite(value))
        return snprintf(digits, size, "%.8g", value);
    return snprintf(digits, size, "%s", isnan(value) ? "NaN" : value < 0 ? "-INF" : "INF");
}

static void print_elements(tn_job *job, const cast *c)
{
    for (int64_t i = 0; i < c->x->count; i++) {
        char digits[32];
        locale_t host = uselocale(tn_plain_locale());
        int size = print_element(digits, sizeof digits, c->x, i);
        uselocale(host);
        ((tn_string *)c->y)[i] = tn_pool_string(job->kernel->runtime->pool, digits, (size_t)size);
    }
}

/* Reads the number that the text starts with, so "1.7" is the integer 1. Gives NULL, or why not. */
static const char *parse_element(const cast *c, int64_t index, const char *text)
{
    char *end;
    errno = 0;
    if (tn_dtype_in(c->to, TN_FLOATS | TN_NARROW)) {
        store_reals(c, index, &(double){strtod_l(text, &end, tn_plain_locale())}, 1);
    } else {
        int64_t value = tn_dtype_in(c->to, TN_SIGNED) ? strtoll(text, &end, 10)
                                                      : (int64_t)strtoull(text, &end, 10);
        tn_convert(c->to, c->y + index * tn_dtype_info(c->to)->size, TN_INT64, &value, 1);
    }
    return end == text ? "is no number" : errno == ERANGE ? "is out of range" : NULL;
}

static tn_status parse_elements(tn_job *job, const cast *c)
{
    const tn_string *strings = tn_tensor_data(c->x);
    tn_text *text = tn_kernel_state(job->kernel, sizeof *text); /* One string, with a NUL. */
    text->arena = job->kernel->runtime->arena;
    for (int64_t i = 0; i < c->x->count; i++) {
        text->size = 0;
        tn_text_bytes(text, strings[i].data, strings[i].size);
        const char *fault = parse_element(c, i, tn_text_string(text));
        if (!fault)
            continue;
        text->size = 0;
        tn_text_quoted(text, strings[i].data,
                       (size_t)tn_min((int64_t)strings[i].size, LONGEST_QUOTE));
        return tn_fail(TN_INVALID, "cannot cast element %" PRId64 " to %s: %s %s", i,
                       tn_dtype_name(c->to), tn_text_string(text), fault);
    }
    return TN_OK;
}

static bool is_cast(tn_dtype from, tn_dtype to)
{
    tn_dtype_set pair = TN_ONLY(tn_without_ref(from)) | TN_ONLY(tn_without_ref(to));
    return !(pair & ~TN_NUMBERS) || !(pair & ~(TN_REALS | TN_NARROW | TN_ONLY(TN_STRING)));
}

static tn_status run_cast(tn_job *job)
{
    const tn_cast_params *p = job->params;
    cast c = {job->in[0], tn_result_dtype(job, 0), p ? p->narrowing : (tn_narrowing){0}};
    if (c.to == c.x->dtype) {
        tn_result_view(job, 0, c.x);
        return TN_OK;
    }
    if (!is_cast(c.x->dtype, c.to))
        return tn_fail(TN_UNSUPPORTED, "there is no cast from %s to %s", tn_dtype_label(c.x->dtype),
                       tn_dtype_label(c.to));
    c.y = tn_result_as(job, 0, c.to);
    if (c.x->dtype == TN_STRING)
        return parse_elements(job, &c);
    (c.to == TN_STRING ? print_elements : cast_numbers)(job, &c);
    return TN_OK;
}

/* In memory, the bits above a narrow element's own are its sign, or zeros. */
static tn_status run_bitcast(tn_job *job)
{
    const tn_tensor *x = job->in[0];
    tn_dtype to = tn_result_dtype(job, 0);
    int8_t *y = tn_result_as(job, 0, TN_UNTYPED);
    tn_tensor_read(x, 0, x->count, y);
    for (int64_t i = 0, count = tn_dtype_bits(to) < 8 ? x->count : 0; i < count; i++)
        y[i] = tn_wrap_narrow(to, y[i]);
    return TN_OK;
}

const tn_kernel_spec tn_cast_kernels[] = {
    {TN_CAST, run_cast},
    {TN_BITCAST, run_bitcast},
    {0},
};
