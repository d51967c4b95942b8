/* Operands for which a format leaves the result open, or its runtime departs from the text. A run
 * gives some result, but no constant may take the place of the runtime's. */
#include <float.h>
#include <math.h>

#include "graph/params/sampling.h"
#include "infer/infer.h"
#include "infer/shape_rules.h"

/* Whether an operand has an element outside [low, high], or NaN. */
static bool leaves(const tn_call *call, int index, double low, double high)
{
    enum { CHUNK = 256 };
    double stored[CHUNK], x[CHUNK];
    const tn_tensor *tensor = call->in[index] ? call->in[index]->constant : NULL;
    if (!tensor || !tn_dtype_in(tensor->dtype, TN_REALS))
        return false;
    for (int64_t first = 0; first < tensor->count; first += CHUNK) {
        int64_t count = tn_min(CHUNK, tensor->count - first);
        tn_tensor_read(tensor, first, count, stored);
        tn_convert(TN_FLOAT64, x, tensor->dtype, stored, count);
        for (int64_t i = 0; i < count; i++)
            if (!(x[i] >= low && x[i] <= high))
                return true;
    }
    return false;
}

static int result_bits(const tn_call *call)
{
    return 8 * (int)tn_dtype_size(call->out[0].dtype);
}

static bool has_nan(const tn_call *call)
{
    bool has = false;
    for (int i = 0; i < call->in_count; i++)
        has |= tn_dtype_in(tn_operand_dtype(call, i), TN_FLOATS) &&
               leaves(call, i, -INFINITY, INFINITY);
    return has;
}

static bool casts_out_of_range(const tn_call *call)
{
    tn_dtype to = call->out[0].dtype;
    if (!tn_dtype_in(tn_operand_dtype(call, 0), TN_FLOATS) || !tn_dtype_in(to, TN_INTEGERS))
        return false;
    bool is_signed = tn_dtype_in(to, TN_SIGNED);
    double end = ldexp(1, result_bits(call) - is_signed), least = is_signed ? -end : 0;
    return leaves(call, 0, fmin(nextafter(least - 1, 0), least), nextafter(end, 0));
}

static bool casts_text(const tn_call *call)
{
    return (tn_operand_dtype(call, 0) == TN_STRING) != (call->out[0].dtype == TN_STRING);
}

static bool shifts_too_far(const tn_call *call)
{
    return leaves(call, 1, 0, result_bits(call) - 1);
}

/* The runtimes start from the lowest finite number. */
static bool pools_below_finite(const tn_call *call)
{
    return leaves(call, 0, -DBL_MAX, INFINITY);
}

/* ONNX Runtime pads as if there were no dilation. */
static bool pads_dilated_window(const tn_call *call)
{
    const tn_window *window = &((const tn_pool_params *)call->params)->window;
    bool is_dilated = false;
    for (int i = 0; i < window->rank; i++)
        is_dilated |= window->axes[i].dilation > 1;
    return is_dilated && window->padding != TN_PADDING_EXPLICIT;
}

static bool has_no_elements(const tn_call *call)
{
    return call->in[0]->constant && call->in[0]->constant->count == 0;
}

static bool interpolates_integers(const tn_call *call)
{
    return ((const tn_resize_params *)call->params)->interpolation != TN_NEAREST &&
           tn_dtype_in(call->out[0].dtype, TN_INTEGERS);
}

static const struct open_case {
    bool (*holds)(const tn_call *call);
    const char *text;
    tn_kind kinds[12];
} open_cases[] = {
    {has_nan,
     "the place of NaN in an order",
     {TN_ARG_EXTREME, TN_TOP_K, TN_IN_TOP_K, TN_HARDMAX, TN_REDUCE_MAX, TN_REDUCE_MIN,
      TN_SEGMENT_REDUCE, TN_SEARCH_SORTED, TN_UNIQUE, TN_NON_MAX_SUPPRESSION, TN_BEST_DETECTIONS}},
    {casts_out_of_range, "a float that the integer type does not hold", {TN_CAST}},
    {casts_text, "the text of a number", {TN_CAST}},
    {shifts_too_far,
     "a shift by less than 0 or by all bits",
     {TN_SHIFT, TN_SHIFT_LEFT, TN_SHIFT_RIGHT}},
    {pools_below_finite, "a maximum over NaN or -inf", {TN_MAX_POOL}},
    {pads_dilated_window, "SAME padding for a dilated pool", {TN_POOL}},
    {has_no_elements, "the mean of nothing", {TN_REDUCE_MEAN}},
    {interpolates_integers, "the rounding of interpolated integers", {TN_RESIZE}},
};

/* Such a type is how the model was quantised, and its weights stay packed in the file. */
static bool has_narrow_type(const tn_call *call)
{
    bool has = false;
    for (int i = 0; i < call->in_count; i++)
        has |= tn_dtype_in(tn_operand_dtype(call, i), TN_NARROW);
    for (int i = 0; i < call->out_count; i++)
        has |= tn_dtype_in(call->out[i].dtype, TN_NARROW);
    return has;
}

tn_status tn_check_foldable(const tn_call *call)
{
    if (has_narrow_type(call))
        return tn_fail(TN_UNSUPPORTED, "tensors of a narrow type stay as they are");
    for (const struct open_case *c = open_cases; c < open_cases + TN_COUNT(open_cases); c++)
        for (const tn_kind *kind = c->kinds; *kind; kind++)
            if (tn_is(call->node, *kind) && c->holds(call))
                return tn_fail(TN_UNSUPPORTED, "runtimes differ on %s", c->text);
    return TN_OK;
}
