#include "passes/library/affine.h"

#include <float.h>
#include <math.h>

/* Far more than any layer has; a few bytes can describe any number. */
enum { MOST_CHANNELS = 1 << 24 };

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

    /* The mean moves past the scale. Gamma and beta say how large the results are. */
    double *scale = operands[0], *shift = operands[1];
    double most_moved = tn_most_error_growth(tn_value_dtype(tn_output(node, 0))) *
                        fmax(tn_magnitudes_of(scale, channels.count).largest,
                             tn_magnitudes_of(shift, channels.count).largest);
    for (int64_t i = 0; i < channels.count; i++) {
        scale[i] /= sqrt(operands[3][i] + p->epsilon);
        double moved = operands[2][i] * scale[i];
        if (isfinite(moved) && fabs(moved) > most_moved)
            return TN_REGROUPS_UNSAFELY;
        shift[i] -= moved;
    }
    *affine = (tn_affine){scale, shift};
    return NULL;
}

static const char *read_step(tn_rewrite *rw, const tn_node *node, tn_channels channels,
                             tn_affine *affine)
{
    if (node->kind == TN_BATCH_NORM)
        return read_batch_norm(rw, node, channels, affine);
    bool constant_first = tn_constant_input(node, 0),
         scales = node->kind == TN_MUL || node->kind == TN_DIV;
    const tn_tensor *constant = tn_constant_input(node, !constant_first);
    double *items = NULL;
    if (node->kind == TN_BIAS_ADD && tn_varying_axis(node, channels.rank) == channels.axis)
        items = as_vector(rw, constant, channels.count);
    else if (constant && node->kind != TN_BIAS_ADD)
        items = tn_per_channel(rw, constant, channels);
    if (channels.count > MOST_CHANNELS || (constant && !items))
        return "the constant does not run along the channels, or they are too many";

    for (int64_t i = 0; items && node->kind == TN_DIV && i < channels.count; i++)
        items[i] = 1 / items[i];
    for (int64_t i = 0; items && node->kind == TN_SUB && !constant_first && i < channels.count; i++)
        items[i] = -items[i];
    bool negates = node->kind == TN_NEG || (node->kind == TN_SUB && constant_first);
    *affine = scales ? (tn_affine){items}
                     : (tn_affine){negates ? filled(rw, channels.count, -1) : NULL, items};
    return NULL;
}

static tn_affine compose(tn_rewrite *rw, tn_affine outer, tn_affine inner, int64_t count)
{
    double *scale = tn_alloc_data(rw->scratch, 2 * count * sizeof *scale), *shift = scale + count;
    for (int64_t i = 0; i < count; i++) {
        double factor = outer.scale ? outer.scale[i] : 1;
        scale[i] = inner.scale ? factor * inner.scale[i] : factor;
        shift[i] = (inner.shift ? factor * inner.shift[i] : 0) + (outer.shift ? outer.shift[i] : 0);
    }
    return (tn_affine){outer.scale || inner.scale ? scale : NULL,
                       outer.shift || inner.shift ? shift : NULL};
}

/* A large shift after a scale lays its rounding bare. */
static bool scales_safely(tn_dtype dtype, tn_affine own, tn_affine rest, int64_t count)
{
    if (own.scale && tn_magnitudes_of(rest.shift, count).largest > tn_most_error_growth(dtype))
        return false;
    for (int64_t i = 0; own.scale && i < count; i++) {
        double both = fabs(own.scale[i] * (rest.scale ? rest.scale[i] : 1));
        if (fmax(fabs(own.scale[i]), both) > TN_LARGEST_REGROUPED ||
            (rest.scale && both > 0 && both < FLT_MIN))
            return false;
    }
    return true;
}

/* A trained vector has small elements by chance, so each counts as the largest, within reason. */
static bool shifts_safely(tn_dtype dtype, tn_affine own, bool is_rounded, tn_affine rest,
                          int64_t count)
{
    enum { WIDEST_SPREAD = 4096 };
    double largest = tn_magnitudes_of(rest.shift, count).largest;
    for (int64_t i = 0; own.shift && i < count; i++) {
        double scale = rest.scale ? rest.scale[i] : 1;
        double later = rest.shift ? fmin(largest, WIDEST_SPREAD * fabs(rest.shift[i])) : 0;
        tn_moved_shift move = {own.shift[i], own.shift[i] * scale, later, is_rounded};
        if (!tn_may_move_shift(dtype, move) && (later != 0 || !tn_is_power_of_two(scale)))
            return false;
    }
    return true;
}

/* Whether they are all finite in that dtype. */
static bool all_fit(tn_dtype dtype, const double *elements, int64_t count)
{
    double largest = tn_magnitudes_of(elements, count).largest, narrow, rounded;
    tn_convert(dtype, &narrow, TN_FLOAT64, &largest, 1);
    tn_convert(TN_FLOAT64, &rounded, dtype, &narrow, 1);
    return isfinite(rounded);
}

const char *tn_prepend(tn_rewrite *rw, const tn_node *node, tn_affine own, int64_t count,
                       tn_affine *total)
{
    tn_affine rest = *total;
    *total = compose(rw, rest, own, count);
    tn_dtype dtype = tn_value_dtype(tn_output(node, 0));
    if (!all_fit(dtype, total->scale, count) || !all_fit(dtype, total->shift, count))
        return "the scale or the shift is not finite";
    bool is_safe = scales_safely(dtype, own, rest, count) &&
                   shifts_safely(dtype, own, tn_shifts_what_is_rounded(node), rest, count);
    return is_safe ? NULL : TN_REGROUPS_UNSAFELY;
}

bool tn_shifts_what_is_rounded(const tn_node *node)
{
    const tn_value *x = tn_affine_operand(node);
    return !x || node->kind == TN_BATCH_NORM || tn_is_rounded(x);
}

bool tn_ends_norm(const tn_node *step)
{
    const tn_node *node = tn_affine_operand(step)->node;
    node = tn_affine_operand(node) ? tn_affine_operand(node)->node : node;
    return tn_is_binary(node) && (tn_producer(node, 1, TN_SQRT) || tn_producer(node, 1, TN_RSQRT) ||
                                  tn_producer(node, 0, TN_RSQRT));
}

const char *tn_prepend_step(tn_rewrite *rw, const tn_node *step, tn_channels channels,
                            tn_affine *total)
{
    tn_affine own = {0};
    const char *obstacle = read_step(rw, step, channels, &own);
    return obstacle ? obstacle : tn_prepend(rw, step, own, channels.count, total);
}

tn_value *tn_make_vector(tn_rewrite *rw, tn_dtype dtype, const double *elements, int64_t count)
{
    tn_arena *arena = rw->model->arena;
    return elements ? tn_build_const(&rw->builder, tn_tensor_from(arena, dtype, TN_SHAPE_OF(count),
                                                                  TN_FLOAT64, elements))
                    : NULL;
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

/* Float32 is scaled lazily. It is read here only if a factor is above 1, and computed only if the
 * largest factor would not do for the largest weight. */
static bool overflows(tn_rewrite *rw, const tn_tensor *weights, const tn_tensor *scaled,
                      double most)
{
    if (most <= 1 ||
        (weights->dtype == TN_FLOAT32 && most * peek_at_largest(rw, weights) < FLT_MAX / 2))
        return false;
    return isinf(tn_magnitudes_in(rw, scaled).largest);
}

/* Whether all of them become subnormal. Only float16 has so narrow a range that one channel's may,
 * while its results still count. */
static bool underflows(tn_rewrite *rw, const tn_tensor *weights, tn_magnitudes factors)
{
    bool is_narrow = weights->dtype == TN_FLOAT16;
    if (!is_narrow && factors.largest >= 1 / TN_LARGEST_REGROUPED)
        return false;
    double largest =
        (is_narrow ? factors.least : factors.largest) * tn_magnitudes_in(rw, weights).largest;
    return largest > 0 && largest < (is_narrow ? 0x1p-14 : FLT_MIN);
}

tn_value *tn_make_scaled(tn_rewrite *rw, const tn_tensor *weights, const double *factors,
                         int64_t count, int64_t run)
{
    tn_magnitudes span = tn_magnitudes_of(factors, count);
    if (!tn_allows(rw, tn_is_too_large_to_expand(weights) ? "the weights are too large to expand"
                       : underflows(rw, weights, span)    ? "the scaled weights would underflow"
                                                          : NULL))
        return NULL;
    const tn_tensor *scaled = tn_tensor_scaled(rw->model->arena, weights, factors, count, run);
    if (!overflows(rw, weights, scaled, span.largest))
        return tn_build_const(&rw->builder, scaled);
    tn_decline(rw, "the scaled weights would overflow");
    return NULL;
}
