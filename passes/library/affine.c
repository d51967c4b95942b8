#include "passes/library/affine.h"

#include <float.h>
#include <math.h>

enum {
    MOST_CHANNELS = 1 << 24, /* Far more than any layer has; a few bytes can describe any number. */
    MOST_CANCELLED = 1024,   /* How many times smaller a step may make the shift before it. */
};

tn_value *tn_affine_operand(const tn_node *node)
{
    tn_kind kind = node->kind;
    bool either_side = kind == TN_ADD || kind == TN_MUL || kind == TN_SUB;
    if (!(either_side || kind == TN_DIV || kind == TN_NEG || kind == TN_BIAS_ADD ||
          kind == TN_BATCH_NORM) ||
        !node->understood || !tn_dtype_in(tn_value_dtype(tn_output(node, 0)), TN_FLOATS))
        return NULL;
    if (either_side && node->inputs.count != 2)
        return NULL;
    int operand = either_side && tn_constant_input(node, 0);
    for (int i = 0; i < node->inputs.count; i++)
        if ((tn_constant_input(node, i) != NULL) == (i == operand))
            return NULL;
    tn_value *x = tn_input(node, operand);
    return tn_value_dtype(x) ? x : NULL; /* An opaque op's result may have no dtype. */
}

const tn_node *tn_step_behind(const tn_value *value)
{
    const tn_node *node = value->node;
    return value->index == 0 && tn_is_fusable(node) && tn_affine_operand(node) ? node : NULL;
}

int tn_varying_axis(const tn_node *step, int rank)
{
    if (step->kind == TN_BIAS_ADD)
        return (int)((const tn_bias_add_params *)step->params)->axis;
    if (step->kind == TN_BATCH_NORM)
        return (int)((const tn_batch_norm_params *)step->params)->axis;
    const tn_tensor *constant = tn_constant_input(step, !tn_constant_input(step, 0));
    for (int i = 0; constant && i < constant->shape.rank; i++)
        if (constant->shape.dims[i] != 1)
            return i + rank - constant->shape.rank;
    return -1;
}

static double *filled(tn_rewrite *rw, int64_t count, double value)
{
    double *items = tn_scratch(rw, (size_t)count, sizeof *items);
    for (int64_t i = 0; i < count; i++)
        items[i] = value;
    return items;
}

static double *as_vector(tn_rewrite *rw, const tn_tensor *constant, int64_t count)
{
    if (count > MOST_CHANNELS || (constant->count != count && constant->count != 1) ||
        !tn_dtype_in(constant->dtype, TN_REALS))
        return NULL;
    return constant->count == count ? tn_tensor_converted(rw->scratch, constant, TN_FLOAT64)
                                    : filled(rw, count, tn_tensor_real(constant, 0));
}

double *tn_per_channel(tn_rewrite *rw, const tn_tensor *constant, tn_channels channels)
{
    int axis = constant->shape.rank - channels.rank + channels.axis;
    bool along_axis = constant->count == 1 || (axis >= 0 && axis < constant->shape.rank &&
                                               constant->shape.dims[axis] == constant->count);
    return along_axis && constant->shape.rank <= channels.rank
               ? as_vector(rw, constant, channels.count)
               : NULL;
}

static const char *read_batch_norm(tn_rewrite *rw, const tn_node *node, tn_channels channels,
                                   tn_affine *affine)
{
    const tn_batch_norm_params *p = node->params;
    if (p->training)
        return "the batch norm is in training mode";
    double *operands[4];
    for (int i = 0; i < TN_COUNT(operands); i++)
        if (p->axis != channels.axis || p->per_element ||
            !(operands[i] = as_vector(rw, tn_constant_input(node, i + 1), channels.count)))
            return "the batch norm is over another axis";

    double *scale = operands[0], *shift = operands[1];
    for (int64_t i = 0; i < channels.count; i++) {
        scale[i] /= sqrt(operands[3][i] + p->epsilon);
        shift[i] -= operands[2][i] * scale[i];
    }
    *affine = (tn_affine){scale, shift};
    return NULL;
}

static const char *read_step(tn_rewrite *rw, const tn_node *node, tn_channels channels,
                             tn_affine *affine)
{
    if (node->kind == TN_BATCH_NORM)
        return read_batch_norm(rw, node, channels, affine);
    if (node->kind == TN_NEG) {
        if (channels.count > MOST_CHANNELS)
            return "there are too many channels";
        *affine = (tn_affine){.scale = filled(rw, channels.count, -1)};
        return NULL;
    }

    bool constant_first = tn_constant_input(node, 0);
    const tn_tensor *constant = tn_constant_input(node, !constant_first);
    double *items = NULL;
    if (node->kind != TN_BIAS_ADD)
        items = tn_per_channel(rw, constant, channels);
    else if (((const tn_bias_add_params *)node->params)->axis == channels.axis)
        items = as_vector(rw, constant, channels.count);
    if (!items)
        return "the constant does not run along the channels";

    for (int64_t i = 0; i < channels.count; i++)
        items[i] = node->kind == TN_DIV                      ? 1 / items[i]
                   : node->kind == TN_SUB && !constant_first ? -items[i]
                                                             : items[i];
    if (node->kind == TN_MUL || node->kind == TN_DIV)
        *affine = (tn_affine){.scale = items};
    else
        *affine = (tn_affine){
            node->kind == TN_SUB && constant_first ? filled(rw, channels.count, -1) : NULL, items};
    return NULL;
}

static tn_affine compose(tn_rewrite *rw, tn_affine outer, tn_affine inner, int64_t count)
{
    double *scale = filled(rw, count, 1), *shift = filled(rw, count, 0);
    for (int64_t i = 0; i < count; i++) {
        double factor = outer.scale ? outer.scale[i] : 1;
        scale[i] = inner.scale ? factor * inner.scale[i] : factor;
        shift[i] = (inner.shift ? factor * inner.shift[i] : 0) + (outer.shift ? outer.shift[i] : 0);
    }
    return (tn_affine){outer.scale || inner.scale ? scale : NULL,
                       outer.shift || inner.shift ? shift : NULL};
}

/* Adding a large number and taking it away again is a way to round. */
static bool regroups_safely(tn_affine step, tn_affine before, tn_affine after, int64_t count)
{
    for (int64_t i = 0; i < count; i++) {
        double scale = step.scale ? step.scale[i] : 1;
        if (fabs(scale) > TN_LARGEST_REGROUPED ||
            (before.shift &&
             fabs(scale * before.shift[i]) > MOST_CANCELLED * fmax(1, fabs(after.shift[i]))))
            return false;
    }
    return true;
}

const char *tn_append_step(tn_rewrite *rw, const tn_node *step, tn_channels channels,
                           tn_affine *total)
{
    tn_affine own = {0}, before = *total;
    const char *obstacle = read_step(rw, step, channels, &own);
    if (obstacle)
        return obstacle;
    *total = compose(rw, own, before, channels.count);
    tn_dtype dtype = tn_value_dtype(tn_output(step, 0));
    if (!tn_all_fit(dtype, total->scale, channels.count) ||
        !tn_all_fit(dtype, total->shift, channels.count))
        return "the scale or the shift is not finite";
    return regroups_safely(own, before, *total, channels.count)
               ? NULL
               : "regrouping would change what overflows or is rounded away";
}

tn_value *tn_make_vector(tn_rewrite *rw, tn_dtype dtype, const double *elements, int64_t count)
{
    return tn_build_const(&rw->builder, tn_tensor_from(rw->model->arena, dtype, TN_SHAPE_OF(count),
                                                       TN_FLOAT64, elements));
}

tn_value *tn_make_filled(tn_rewrite *rw, tn_shape shape, double element)
{
    const double *elements = filled(rw, tn_shape_span(shape, 0, shape.rank), element);
    return tn_build_const(
        &rw->builder, tn_tensor_from(rw->model->arena, TN_FLOAT32, shape, TN_FLOAT64, elements));
}

/* In magnitude. A NaN counts as infinite. */
static double largest_of(const double *elements, int64_t count)
{
    double largest = 0;
    for (int64_t i = 0; i < count; i++)
        largest = isnan(elements[i]) ? INFINITY : fmax(largest, fabs(elements[i]));
    return largest;
}

bool tn_all_fit(tn_dtype dtype, const double *elements, int64_t count)
{
    double largest = largest_of(elements, elements ? count : 0), narrow, rounded;
    tn_convert(dtype, &narrow, TN_FLOAT64, &largest, 1);
    tn_convert(TN_FLOAT64, &rounded, dtype, &narrow, 1);
    return isfinite(rounded);
}

static tn_value *make_step(tn_rewrite *rw, tn_kind kind, tn_value *x, const double *items,
                           tn_channels channels)
{
    if (!items || !x)
        return x;
    tn_dim dims[TN_MAX_RANK] = {channels.count};
    tn_shape shape = {channels.count == 1 ? 0 : channels.rank - channels.axis, dims};
    for (int i = 1; i < shape.rank; i++)
        dims[i] = 1;
    const tn_tensor *constant =
        tn_tensor_from(rw->model->arena, tn_value_dtype(x), shape, TN_FLOAT64, items);
    return tn_make(rw, kind, TN_INPUTS(x, tn_build_const(&rw->builder, constant)));
}

tn_value *tn_make_affine(tn_rewrite *rw, tn_value *x, tn_affine affine, tn_channels channels)
{
    return make_step(rw, TN_ADD, make_step(rw, TN_MUL, x, affine.scale, channels), affine.shift,
                     channels);
}

/* A small file's pages stay in memory, since mapping them again for writing takes time. */
static float peek_at_largest(const tn_rewrite *rw, const tn_tensor *weights)
{
    enum { LARGEST_KEPT = 200 << 20 };
    tn_bytes source = tn_tensor_source_bytes(weights);
    bool is_mapped = tn_model_maps(rw->model, source);
    if (is_mapped)
        tn_bring_in(source);
    float largest = tn_tensor_largest(weights);
    if (is_mapped && rw->model->file_size > LARGEST_KEPT)
        tn_give_back(source);
    return largest;
}

static double largest_in(tn_rewrite *rw, const tn_tensor *tensor)
{
    return largest_of(tn_tensor_converted(rw->scratch, tensor, TN_FLOAT64), tensor->count);
}

/* Float32 is scaled lazily. It is read here only if a factor is above 1, and computed only if the
 * largest factor would not do for the largest weight. */
static bool overflows(tn_rewrite *rw, const tn_tensor *weights, const tn_tensor *scaled,
                      double most)
{
    if (most <= 1 ||
        (weights->dtype == TN_FLOAT32 && most * peek_at_largest(rw, weights) < FLT_MAX / 2))
        return false;
    return isinf(largest_in(rw, scaled));
}

/* Only float16 has so narrow a range that real weights come near its end. */
static bool underflows(tn_rewrite *rw, const tn_tensor *weights, double most)
{
    const double least_normal = 0x1p-14;
    double largest = weights->dtype == TN_FLOAT16 ? most * largest_in(rw, weights) : 0;
    return largest > 0 && largest < least_normal;
}

static tn_value *refuse(tn_rewrite *rw, const char *reason)
{
    tn_decline(rw, "%s", reason);
    return NULL;
}

tn_value *tn_make_scaled(tn_rewrite *rw, const tn_tensor *weights, const double *factors,
                         int64_t count, int64_t run)
{
    double most = largest_of(factors, count);
    if (tn_is_too_large_to_expand(weights))
        return refuse(rw, "the weights are too large to expand");
    if (underflows(rw, weights, most))
        return refuse(rw, "the scaled weights would underflow");
    const tn_tensor *scaled = tn_tensor_scaled(rw->model->arena, weights, factors, count, run);
    return overflows(rw, weights, scaled, most) ? refuse(rw, "the scaled weights would overflow")
                                                : tn_build_const(&rw->builder, scaled);
}
