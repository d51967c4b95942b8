/* Makes the tensors of a failing case smaller. A size shrinks everywhere at once: in inputs, feeds,
 * weights, and the operands that state it. */
#include <math.h>

#include "api/reduce/shrink.h"
#include "graph/text/text.h"
#include "verify/downscale.h"

/* Elements of a constant that is worth reading, and the size below which none is shrunk. */
enum { SMALL_CONSTANT = 32, SMALL_SIZE = 4 };

const tn_tensor *tn_plain_constant(const tn_node *node)
{
    const tn_attr *attr = node->kind == TN_CONST ? tn_own_attr(node, "value") : NULL;
    const tn_tensor *tensor =
        attr && tn_attr_is(attr, TN_ATTR_TENSOR, false) ? attr->tensors[0] : NULL;
    return tensor && !tensor->sparse && tn_dtype_in(tensor->dtype, TN_REALS) ? tensor : NULL;
}

void tn_set_constant(tn_node *node, const tn_tensor *tensor)
{
    tn_put_attr(node,
                tn_attr_of(tn_arena_of(node), "value", TN_ATTR_TENSOR, (const void *)&tensor));
}

static tn_shape source_shape(const tn_node *node)
{
    const tn_attr *stated = node->kind == TN_INPUT ? tn_own_attr(node, "shape") : NULL;
    return stated                    ? stated->shapes[0]
           : tn_plain_constant(node) ? tn_plain_constant(node)->shape
                                     : tn_scalar_shape();
}

/* The elements of a short list of integers, which may be NULL; none for any other tensor. */
static tn_shape as_sizes(tn_arena *arena, const tn_tensor *list)
{
    if (!list || !tn_dtype_in(list->dtype, TN_INDICES) || list->count > TN_MAX_RANK)
        return tn_scalar_shape();
    tn_dim *sizes = tn_tensor_converted(arena, list, TN_INT64);
    for (int i = 0; i < list->count; i++)
        sizes[i] = tn_dim_of(sizes[i]);
    return (tn_shape){(int)list->count, sizes};
}

static void set_input_shape(tn_node *input, tn_shape shape)
{
    shape = tn_shape_copy(tn_arena_of(input), shape);
    tn_put_attr(input, tn_attr_of(tn_arena_of(input), "shape", TN_ATTR_SHAPE, &shape));
}

void tn_pin_sizes(tn_shrinker *s)
{
    tn_candidate pinned = tn_copy_candidate(s->best);
    bool is_dynamic = false;
    for (int i = 0; i < pinned.feed_count; i++) {
        tn_node *input = tn_lookup_value(pinned.model->graph, pinned.feeds[i].name)->node;
        const tn_tensor *feed = pinned.feeds[i].tensor;
        if (tn_dtype_in(feed->dtype, TN_HANDLES) ||
            tn_shape_equal(source_shape(input), feed->shape))
            continue;
        set_input_shape(input, feed->shape);
        is_dynamic = true;
    }
    s->is_pinned = !is_dynamic || tn_try_candidate(s, pinned);
    if (!is_dynamic)
        tn_model_release(pinned.model);
}

/* Resizing */

typedef struct resizing {
    tn_dim from, to;
    bool takes_multiples; /* They shrink in proportion, as heads * width does with the width. */
    bool wraps_indices;   /* Those in the feeds that would be out of range. */
    bool keeps_end;       /* Otherwise the first elements along each axis stay. */
} resizing;

/* Its own shape, or for a Reshape the one that it is told. */
static tn_shape stated_sizes(tn_arena *arena, const tn_node *node)
{
    const tn_node *operand = node->kind == TN_RESHAPE ? tn_producer(node, 1, TN_CONST) : NULL;
    return operand ? as_sizes(arena, tn_plain_constant(operand)) : source_shape(node);
}

/* The sizes that the model and the feeds state, from the largest down; 0 if none is below `limit`.
 */
static tn_dim next_size(tn_arena *arena, tn_candidate c, tn_dim limit)
{
    tn_nodes nodes = tn_all_nodes(arena, c.model->graph);
    tn_dim next = 0;
    for (int n = 0; n < nodes.count + c.feed_count; n++) {
        tn_shape shape = n < nodes.count ? stated_sizes(arena, nodes.at[n])
                                         : c.feeds[n - nodes.count].tensor->shape;
        for (int i = 0; i < shape.rank; i++)
            if (tn_dim_is_number(shape.dims[i]) && shape.dims[i] < limit)
                next = tn_max(next, shape.dims[i]);
    }
    return next;
}

static tn_downscaling downscaling_for(tn_candidate c, resizing r)
{
    tn_arena *arena = c.model->arena;
    tn_downscaling sizes = {0};
    TN_PUSH(arena, sizes, (tn_resizing){r.from, r.to});
    for (tn_dim size = INT64_MAX; r.takes_multiples && (size = next_size(arena, c, size)) > r.from;)
        if (size % r.from == 0)
            TN_PUSH(arena, sizes, (tn_resizing){size, size / r.from * r.to});
    return sizes;
}

static const tn_tensor *cropped(tn_arena *arena, const tn_tensor *tensor,
                                const tn_downscaling *sizes, bool keeps_end)
{
    tn_shape old = tensor->shape, shape = tn_downscale_shape(arena, sizes, old);
    if (tn_shape_equal(shape, old))
        return tensor;
    tn_tensor *part = tn_tensor_new(arena, tensor->dtype, shape);
    int64_t row = shape.dims[shape.rank - 1];
    for (int64_t done = 0; done < part->count; done += row) {
        int64_t from = 0, rest = done, stride = 1;
        for (int axis = shape.rank - 1; axis >= 0; axis--) {
            from += stride *
                    (rest % shape.dims[axis] + keeps_end * (old.dims[axis] - shape.dims[axis]));
            rest /= shape.dims[axis];
            stride *= old.dims[axis];
        }
        tn_tensor_read(tensor, from, row,
                       (char *)part->data + done * tn_dtype_info(tensor->dtype)->size);
    }
    return part;
}

/* Where an op is told a size: a Reshape's target, a convolution's groups. */
static void resize_parameters(tn_node *node, const tn_downscaling *sizes)
{
    tn_arena *arena = tn_arena_of(node);
    const tn_attr *groups = tn_own_attr(node, "group");
    if (groups && tn_attr_is(groups, TN_ATTR_INT, false))
        tn_put_int(node, "group",
                   *tn_downscale_shape(arena, sizes, (tn_shape){1, groups->ints}).dims);
    const tn_tensor *list = tn_plain_constant(node);
    tn_shape old = as_sizes(arena, list), items = tn_downscale_shape(arena, sizes, old);
    if (!tn_shape_same(items, old))
        tn_set_constant(node,
                        tn_tensor_from(arena, list->dtype, list->shape, TN_INT64, items.dims));
}

static void resize_node(tn_node *node, const tn_downscaling *sizes, bool keeps_end)
{
    tn_arena *arena = tn_arena_of(node);
    tn_shape shape = tn_downscale_shape(arena, sizes, source_shape(node));
    if (tn_shape_same(shape, source_shape(node)))
        resize_parameters(node, sizes);
    else if (node->kind == TN_INPUT)
        set_input_shape(node, shape);
    else
        tn_set_constant(node, cropped(arena, tn_plain_constant(node), sizes, keeps_end));
    for (int i = 0; i < node->outputs.count; i++) {
        tn_value *value = node->outputs.at[i];
        if (!value->declared)
            continue;
        tn_desc *declared = TN_DUP(arena, tn_desc, value->declared, 1);
        declared->shape = tn_downscale_shape(arena, sizes, declared->shape);
        value->declared = declared;
    }
}

static const tn_tensor *wrapped(tn_arena *arena, const tn_tensor *feed, resizing r)
{
    if (!r.wraps_indices || !tn_dtype_in(feed->dtype, TN_INDICES))
        return feed;
    int64_t *items = tn_tensor_converted(arena, feed, TN_INT64);
    for (int64_t i = 0; i < feed->count; i++)
        items[i] = items[i] >= -r.from && items[i] < r.from ? items[i] % r.to : items[i];
    return tn_tensor_from(arena, feed->dtype, feed->shape, TN_INT64, items);
}

static tn_candidate resized(tn_candidate original, resizing r)
{
    tn_candidate c = tn_copy_candidate(original);
    tn_arena *arena = c.model->arena;
    tn_downscaling sizes = downscaling_for(c, r);
    tn_nodes nodes = tn_all_nodes(arena, c.model->graph);
    for (int i = 0; i < nodes.count; i++)
        resize_node(nodes.at[i], &sizes, r.keeps_end);
    tn_named_tensor *feeds = TN_DUP(arena, tn_named_tensor, c.feeds, c.feed_count);
    for (int i = 0; i < c.feed_count; i++)
        feeds[i].tensor = wrapped(arena, cropped(arena, feeds[i].tensor, &sizes, r.keeps_end), r);
    c.feeds = feeds;
    c.model->shapes_stale = true;
    return c;
}

/* Searching */

typedef struct resizer {
    tn_shrinker *shrinker;
    bool must_run; /* The best does, on its feeds. */
    int empty_tensors;
} resizer;

/* A window that is larger than its image gives one, and the runtimes disagree about that. */
static int count_empty_tensors(const tn_graph *graph)
{
    int count = 0;
    TN_EACH_NODE (node, graph)
        for (int i = 0; i < node->outputs.count; i++)
            for (int axis = 0; axis < node->outputs.at[i]->desc.shape.rank; axis++)
                count += node->outputs.at[i]->desc.shape.dims[axis] == 0;
    return count;
}

/* This takes no test. The model is NULL if no way of resizing leaves it valid. */
static tn_candidate validly_resized(const resizer *z, tn_candidate original, resizing r)
{
    tn_shrinker *s = z->shrinker;
    for (int way = 0; way < 4; way++) {
        r.takes_multiples = way / 2;
        r.wraps_indices = way % 2;
        tn_candidate c = resized(original, r);
        bool is_valid = tn_is_valid_candidate(s, c.model) &&
                        count_empty_tensors(c.model->graph) <= z->empty_tensors;
        if (is_valid && (!z->must_run || tn_candidate_runs(s->run, c)))
            return c;
        tn_model_release(c.model);
        way |= !is_valid; /* Other indices would not help. */
    }
    return (tn_candidate){0};
}

static tn_candidate least_valid(const resizer *z, tn_candidate original, resizing *r)
{
    static const tn_dim sizes[] = {2, 3, 4, 5, 7, 8, 16, 32, 64};
    tn_candidate c = {0};
    for (int i = 0; i < TN_COUNT(sizes) && sizes[i] < r->from && !c.model; i++) {
        r->to = sizes[i];
        c = validly_resized(z, original, *r);
    }
    return c;
}

static bool try_resized(const resizer *z, tn_candidate c)
{
    return c.model && tn_try_candidate(z->shrinker, c);
}

/* Most failures do not depend on sizes, and then one test does. Returns whether that is all. */
static bool shrink_all_at_once(const resizer *z)
{
    tn_shrinker *s = z->shrinker;
    tn_candidate c = {0}, latest = s->best;
    for (resizing r = {INT64_MAX};
         (r.from = next_size(latest.model->arena, latest, r.from)) > SMALL_SIZE;) {
        tn_candidate smaller = least_valid(z, latest, &r);
        if (smaller.model) {
            tn_model_release(c.model);
            latest = c = smaller;
        }
    }
    return try_resized(z, c);
}

/* Bisects to within a quarter, and keeps a size odd or even. If a few elements are to blame, they
 * may lie in either half. */
static void shrink_size(const resizer *z, tn_dim size)
{
    tn_shrinker *s = z->shrinker;
    resizing r = {size};
    if (try_resized(z, least_valid(z, s->best, &r)))
        return;
    for (tn_dim low = 1; r.from - low > tn_max(r.from / 4, 2) && s->status == TN_OK;) {
        r.to = r.from - (r.from - low) / 4 * 2;
        r.to -= r.to == r.from ? 2 : 0;
        bool fails = false;
        for (int end = 0; end <= (s->run && low == 1) && !fails; end++) {
            r.keeps_end = end;
            fails = try_resized(z, validly_resized(z, s->best, r));
        }
        *(fails ? &r.from : &low) = r.to;
    }
}

void tn_shrink_sizes(tn_shrinker *s)
{
    if (s->status != TN_OK)
        return;
    resizer z = {s, s->run && tn_candidate_runs(s->run, s->best),
                 count_empty_tensors(s->best.model->graph)};
    if (shrink_all_at_once(&z))
        return;
    for (tn_dim size = INT64_MAX;
         s->status == TN_OK &&
         (size = next_size(s->best.model->arena, s->best, size)) > SMALL_SIZE;)
        shrink_size(&z, size);
}

/* With the same range. */
static bool randomise(tn_node *node)
{
    const tn_tensor *old = tn_plain_constant(node), *drawn;
    if (!old || old->count <= SMALL_CONSTANT || old->draw)
        return false;
    double low = INFINITY, high = -INFINITY;
    for (int64_t i = 0; i < old->count; i++) {
        low = fmin(low, tn_tensor_real(old, i));
        high = fmax(high, tn_tensor_real(old, i));
    }
    tn_text text = {tn_arena_of(node)};
    tn_text_printf(&text, "random(%.3g, %.3g, seed=%d) ", low,
                   high + !tn_dtype_in(old->dtype, TN_FLOATS), node->id);
    tn_text_type(&text, old->dtype, old->shape);
    tn_scanner scanner = tn_scanner_of(text.arena, tn_text_string(&text));
    if (low == high || tn_text_scan_constant(node->graph->model, &scanner, &drawn) != TN_OK)
        return false;
    tn_set_constant(node, drawn);
    return true;
}

void tn_draw_constants(tn_shrinker *s)
{
    tn_nodes nodes = tn_all_nodes(s->best.model->arena, s->best.model->graph);
    for (int i = 0; i < nodes.count; i++) {
        if (!tn_plain_constant(nodes.at[i]))
            continue;
        tn_candidate c = tn_copy_candidate(s->best);
        if (randomise(tn_all_nodes(c.model->arena, c.model->graph).at[i]))
            tn_try_candidate(s, c);
        else
            tn_model_release(c.model);
    }
}
