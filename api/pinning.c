/* A random op becomes Reshape(table[Range(n) % PERIOD], shape), for a table of draws from its own
 * distribution. Any runtime then gives the same numbers, whatever sizes the run comes to. */
#include <math.h>

#include "api/runtimes.h"
#include "api/stand_ins.h"
#include "graph/dialect.h"
#include "graph/function.h"
#include "graph/params/elementwise.h"
#include "graph/tensorflow/resources.h"

enum { PERIOD = 4099 }; /* A prime, so that no axis lines up with it. */
enum { OPSET_WITH_RANGE = 11 };

static bool is_random(const tn_node *node)
{
    return (node->kind == TN_RANDOM || node->kind == TN_MULTINOMIAL || node->kind == TN_DROPOUT) &&
           tn_node_has_effects(node);
}

const tn_node *tn_random_source(tn_arena *arena, const tn_value *value)
{
    const tn_graph *graph = value->node->graph;
    const bool *is_needed = tn_mark_needed(arena, graph, &value->node, 1);
    tn_nodes found = {0};
    TN_EACH_NODE (node, graph)
        if (is_needed[node->id] && found.count == 0)
            tn_find_within(arena, node, is_random, &found);
    return found.count > 0 ? found.at[0] : NULL;
}

/* A constant cannot simply enter a frame of TensorFlow 1. */
static bool can_pin(const tn_node *node)
{
    const tn_model *model = node->graph->model;
    const tn_random_params *p = node->params;
    return node->kind == TN_RANDOM && p && !node->guarded && !node->unneeded &&
           p->distribution != TN_BERNOULLI && p->distribution != TN_UNIFORM_INTEGERS &&
           (tn_model_format(model) != TN_ONNX || tn_model_opset(model, "") >= OPSET_WITH_RANGE);
}

static const tn_tensor *table_for(const tn_node *node, uint64_t seed)
{
    const tn_random_params *p = node->params;
    tn_arena *arena = tn_arena_of(node);
    const char *name = tn_inlined_name(arena, node);
    seed = p->seed ? tn_mix(seed) ^ p->seed : tn_hash(seed, name, strlen(name));
    tn_dtype dtype = tn_output(node, 0)->desc.dtype;
    double *draws = TN_ARRAY(arena, double, PERIOD), step = tn_dtype_info(dtype)->epsilon;
    for (uint64_t i = 0; i < PERIOD; i++) {
        double u = tn_uniform(seed, 2 * i), v = tn_uniform(seed, 2 * i + 1),
               normal = sqrt(-2 * log(1 - u)) * cos(2 * M_PI * v);
        draws[i] = p->offset + p->scale * (p->distribution == TN_UNIFORM  ? floor(u / step) * step
                                           : p->distribution == TN_NORMAL ? normal
                                                                          : fmod(normal, 2));
    }
    return tn_tensor_from(arena, dtype, TN_SHAPE_OF(PERIOD), TN_FLOAT64, draws);
}

/* The next node takes its attributes from the dtype. */
static tn_value *typed(tn_value *value, tn_dtype dtype)
{
    if (value)
        value->desc.dtype = dtype;
    return value;
}

static tn_value *scalar(tn_builder *b, tn_dtype dtype, int64_t number)
{
    return typed(tn_build_ints(b, dtype, tn_scalar_shape(), &number), dtype);
}

static tn_value *add(tn_builder *b, const char *op, tn_dtype dtype, tn_value *const *inputs,
                     int count)
{
    tn_node *node = b->status == TN_OK ? tn_build_start(b, op, "", inputs, count) : NULL;
    if (node && tn_streq(op, "ReduceProd"))
        tn_put_int(node, "keepdims", 0);
    return typed(tn_build_end(b, node, 1), dtype);
}

static tn_status pin(tn_arena *scratch, tn_node *node, uint64_t seed)
{
    const tn_random_params *p = node->params;
    bool is_onnx = tn_model_format(node->graph->model) == TN_ONNX;
    tn_builder builder = {node->graph, node, .scratch = scratch}, *b = &builder;
    tn_value *old = tn_output(node, 0), *operand = tn_input(node, 0);
    tn_value *shape = !operand          ? typed(tn_build_list(b, p->sizes), TN_INT64)
                      : p->like_operand ? add(b, "Shape", TN_INT64, &operand, 1)
                                        : operand;
    TN_TRY(b->status);
    tn_dtype index = shape->desc.dtype, dtype = old->desc.dtype;
    tn_value *zero = scalar(b, index, 0), *axis = is_onnx ? NULL : zero,
             *table = typed(tn_build_const(b, table_for(node, seed)), dtype);
    tn_value *count = add(b, is_onnx ? "ReduceProd" : "Prod", index, TN_INPUTS(shape, axis));
    tn_value *all = add(b, "Range", index, TN_INPUTS(zero, count, scalar(b, index, 1)));
    tn_value *places =
        add(b, is_onnx ? "Mod" : "FloorMod", index, TN_INPUTS(all, scalar(b, index, PERIOD)));
    tn_value *flat = add(b, is_onnx ? "Gather" : "GatherV2", dtype, TN_INPUTS(table, places, axis));
    tn_value *draws = add(b, "Reshape", dtype, TN_INPUTS(flat, shape));
    TN_TRY(b->status);
    tn_move_uses(old, draws);
    if (node->done)
        tn_move_uses(node->done, tn_node_done(draws->node));
    tn_take_name(draws, old);
    tn_node_remove(node);
    node->graph->is_edited = true;
    return TN_OK;
}

static tn_nodes random_nodes(tn_arena *arena, const tn_model *model)
{
    tn_nodes found = {0};
    TN_EACH_NODE (node, model->graph)
        tn_find_within(arena, node, is_random, &found);
    return found;
}

tn_status tn_pin_random_ops(tn_stand_ins *s)
{
    const tn_runtime_spec *first = tn_runtime_of_side(s->options, TN_FIRST),
                          *second = tn_runtime_of_side(s->options, TN_SECOND);
    if ((tn_is_own_runtime(first) && tn_is_own_runtime(second)) || (first && first->function) ||
        (second && second->function))
        return TN_OK;
    tn_arena *arena = s->runtime->arena;
    bool has_pinned = false;
    for (int side = 0; side < TN_SIDES; side++) {
        if (random_nodes(arena, s->models[side]).count == 0)
            continue;
        TN_TRY(tn_copy_side(s, side));
        tn_nodes found = random_nodes(arena, s->models[side]);
        for (int i = 0; i < found.count; i++) {
            if (can_pin(found.at[i]))
                TN_TRY_NODE(pin(arena, found.at[i], s->options->seed), found.at[i]);
            has_pinned |= found.at[i]->removed;
        }
    }
    if (has_pinned)
        tn_text_add(tn_next_clause(&s->notes),
                    "random ops gave fixed numbers, since each runtime would draw its own");
    return TN_OK;
}
