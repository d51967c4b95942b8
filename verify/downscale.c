#include "verify/downscale.h"

#include "graph/params/nn.h"

/* Fewer elements than the first are not worth the trouble. */
enum { LEAST_ELEMENTS = 1 << 11, LARGEST_FIELD = 1 << 10 };

/* Whether it has no size or position among its parameters. */
static bool is_size_independent(const tn_node *node)
{
    static const tn_kind kinds[] = {TN_IDENTITY,   TN_BIAS_ADD,   TN_CONV,    TN_POOL,
                                    TN_BATCH_NORM, TN_LAYER_NORM, TN_SOFTMAX, TN_MATMUL,
                                    TN_PAD,        TN_TRANSPOSE,  TN_SQUEEZE, TN_UNSQUEEZE,
                                    TN_REDUCE,     TN_CONCAT,     TN_DROPOUT};
    for (int i = 0; i < TN_COUNT(kinds); i++)
        if (tn_is(node, kinds[i]))
            return node->understood;
    return node->understood && tn_has_trait(node, TN_TRAIT_ELEMENTWISE);
}

/* Of a chain of convolutions and pools. The period is the product of their strides. */
typedef struct receptive_field {
    int64_t size, period;
} receptive_field;

static void add_window(receptive_field *f, const tn_window *window)
{
    int64_t span = 0, stride = 1;
    for (int i = 0; i < window->rank; i++) {
        tn_window_axis axis = window->axes[i];
        tn_dim size =
            tn_dim_is_number(axis.size) ? tn_min(axis.size, LARGEST_FIELD) : LARGEST_FIELD;
        span = tn_max(span, (size - 1) * tn_min(axis.dilation, LARGEST_FIELD));
        stride *= stride % axis.stride ? tn_min(axis.stride, LARGEST_FIELD) : 1;
    }
    f->period = tn_min(f->period * stride, LARGEST_FIELD);
    f->size = tn_min(f->size + span * f->period / tn_min(stride, f->period), LARGEST_FIELD);
}

static bool measure(const tn_nodes *nodes, receptive_field *f)
{
    *f = (receptive_field){1, 1};
    for (int i = 0; i < nodes->count; i++) {
        const tn_node *node = nodes->at[i];
        if (!is_size_independent(node))
            return false;
        if (node->params && node->kind == TN_CONV)
            add_window(f, &((const tn_conv_params *)node->params)->window);
        else if (node->params && tn_is(node, TN_POOL))
            add_window(f, &((const tn_pool_params *)node->params)->window);
    }
    return f->size < LARGEST_FIELD && f->period < LARGEST_FIELD;
}

static bool has_size(const tn_values *sources, bool only_constants, tn_dim size)
{
    for (int i = 0; i < sources->count; i++) {
        const tn_desc *desc = &sources->at[i]->desc;
        for (int axis = 0; axis < desc->shape.rank && (desc->constant || !only_constants); axis++)
            if (desc->shape.dims[axis] == size)
                return true;
    }
    return false;
}

static bool mentions(const tn_downscaling *downscaling, tn_dim size)
{
    for (int i = 0; i < downscaling->count; i++)
        if (downscaling->at[i].from == size || downscaling->at[i].to == size)
            return true;
    return false;
}

static void add_size(tn_arena *arena, tn_downscaling *downscaling, const tn_values *sources,
                     receptive_field f, tn_dim size)
{
    if (!tn_dim_is_number(size) || size <= f.size || mentions(downscaling, size) ||
        has_size(sources, true, size))
        return;
    tn_dim smaller = f.size + 1 + (size - f.size - 1) % f.period;
    while (smaller < size && (mentions(downscaling, smaller) || has_size(sources, false, smaller)))
        smaller += f.period;
    if (smaller < size)
        TN_PUSH(arena, *downscaling, (tn_resizing){size, smaller});
}

static bool is_large(tn_shape shape)
{
    int64_t count = 1;
    for (int i = 0; i < shape.rank && count < LEAST_ELEMENTS; i++)
        count *= tn_dim_is_number(shape.dims[i]) ? tn_min(shape.dims[i], LEAST_ELEMENTS) : 1;
    return count >= LEAST_ELEMENTS;
}

tn_downscaling tn_choose_downscaling(tn_arena *arena, const tn_nodes sides[2],
                                     const tn_values *sources)
{
    tn_downscaling downscaling = {0};
    receptive_field old, fresh;
    if (!measure(&sides[0], &old) || !measure(&sides[1], &fresh))
        return downscaling;
    receptive_field both = {tn_max(old.size, fresh.size),
                            old.period * (old.period % fresh.period ? fresh.period : 1)};
    for (int i = 0; i < sources->count; i++) {
        const tn_desc *desc = &sources->at[i]->desc;
        for (int axis = 0; axis < desc->shape.rank && !desc->constant && is_large(desc->shape);
             axis++)
            add_size(arena, &downscaling, sources, both, desc->shape.dims[axis]);
    }
    return downscaling;
}

tn_shape tn_downscale_shape(tn_arena *arena, const tn_downscaling *downscaling, tn_shape shape)
{
    tn_shape resized = downscaling->count ? tn_shape_copy(arena, shape) : shape;
    for (int i = 0; i < downscaling->count; i++)
        for (int axis = 0; axis < shape.rank; axis++)
            if (shape.dims[axis] == downscaling->at[i].from)
                ((tn_dim *)resized.dims)[axis] = downscaling->at[i].to;
    return resized;
}
