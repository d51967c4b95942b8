/* How far a file's word on sizes is taken. Exporters reuse a dim's name for sizes that differ, and
 * leave behind the shapes of another batch size, and runtimes accept both. */
#include "infer/declarations.h"

#include "graph/inputs.h"

static tn_shape declared_shape(const tn_node *input)
{
    return tn_find_attr(input, "shape")->shapes[0];
}

static bool is_named(const tn_expr *expr)
{
    return expr && expr->form == TN_FORM_SYMBOL && expr->origin == TN_NAMED && !expr->namesake;
}

static tn_dim count_use(void *context, tn_dim part)
{
    tn_inference *inference = context;
    const tn_expr *expr = tn_expr_of(part);
    if (is_named(expr)) {
        void **uses = tn_map_slot(inference->arena, &inference->name_uses, expr->name);
        *uses = *uses ? *uses : TN_NEW(inference->arena, int);
        ++*(int *)*uses;
    }
    return part;
}

/* Whether it is a name that more than one dim of the model's inputs has. */
static bool is_shared(tn_inference *inference, tn_dim dim)
{
    if (!is_named(tn_expr_of(dim)))
        return false;
    tn_nodes inputs = inference->name_uses.count ? (tn_nodes){0} : inference->model->graph->inputs;
    for (int i = 0; i < inputs.count; i++) {
        tn_shape shape = declared_shape(inputs.at[i]);
        for (int axis = 0; axis < shape.rank; axis++)
            tn_dim_substitute(shape.dims[axis], count_use, inference);
    }
    const int *uses = tn_map_get(&inference->name_uses, tn_expr_of(dim)->name);
    return uses && *uses > 1;
}

typedef struct place {
    tn_inference *inference;
    const char *input;
    int axis;
} place;

static tn_dim own_symbol(void *context, tn_dim part)
{
    const place *at = context;
    bool is_stated = tn_map_get_bytes(&at->inference->model->dims->stated, &part, sizeof part);
    return !is_stated && is_shared(at->inference, part) ? tn_dim_namesake(part, at->input, at->axis)
                                                        : part;
}

tn_shape tn_shape_of_input(const tn_call *call)
{
    const tn_node *input = call->node;
    tn_shape shape = declared_shape(input);
    if (!call->inference || input->graph->model->trust != TN_TRUST_GRAPH || input->states_shape ||
        tn_shape_is_concrete(shape))
        return shape;
    shape = tn_shape_copy(call->arena, shape);
    place at = {call->inference, tn_value_stem(tn_output(input, 0))};
    for (; at.axis < shape.rank; at.axis++)
        ((tn_dim *)shape.dims)[at.axis] = tn_dim_substitute(shape.dims[at.axis], own_symbol, &at);
    return shape;
}

static tn_shape without_names(tn_arena *arena, tn_shape shape)
{
    shape = tn_shape_copy(arena, shape);
    for (int i = 0; i < shape.rank; i++)
        ((tn_dim *)shape.dims)[i] = tn_dim_is_number(shape.dims[i]) ? shape.dims[i] : TN_UNKNOWN;
    return shape;
}

/* The items of a sequence may each have another size under one name. */
static tn_desc believed(const tn_call *call, tn_desc declared)
{
    if (call->node->graph->model->trust == TN_TRUST_GRAPH)
        declared.shape = without_names(call->arena, declared.shape);
    if (!declared.contents)
        return declared;
    tn_contents *contents = TN_DUP(call->arena, tn_contents, declared.contents, 1);
    contents->shape = without_names(call->arena, contents->shape);
    declared.contents = contents->optional
                            ? tn_optional_of(call->arena, believed(call, *contents->optional), true)
                            : contents;
    return declared;
}

tn_desc tn_collection_of_input(const tn_call *call)
{
    return believed(call, *tn_declared_collection(tn_output(call->node, 0)));
}

bool tn_names_force_zero(tn_inference *inference)
{
    tn_nodes inputs = inference->model->graph->inputs;
    for (int i = 0; i < inputs.count; i++) {
        tn_shape shape = declared_shape(inputs.at[i]);
        for (int axis = 0; axis < shape.rank; axis++)
            if (is_shared(inference, shape.dims[axis]) &&
                tn_simplify_dim(inference, shape.dims[axis]) == 0)
                return true;
    }
    return false;
}

static int count_dynamic(tn_shape shape)
{
    int count = shape.rank < 0;
    for (int i = 0; i < shape.rank; i++)
        count += !tn_dim_is_number(shape.dims[i]);
    return count;
}

/* Whether the record is fixed where the operand is not: throughout, or on a matching axis. */
static bool is_more_fixed(tn_shape recorded, tn_shape operand)
{
    int matching = recorded.rank == operand.rank ? recorded.rank : 1;
    bool is_fixed = tn_shape_is_concrete(recorded);
    for (int i = 0; !is_fixed && i < matching && i < operand.rank; i++)
        is_fixed = tn_dim_is_number(recorded.dims[i]) && !tn_dim_is_number(operand.dims[i]);
    return is_fixed;
}

/* Whether it seems to date from before an operand's dim was made dynamic, which no result then
 * shows. */
static bool looks_stale(const tn_call *call, tn_shape recorded)
{
    enum { MOST_LOOKED_AT = 64 };
    int shown = 0;
    for (int i = 0; i < tn_min(call->out_count, MOST_LOOKED_AT); i++) {
        const tn_desc *declared = tn_output(call->node, i)->declared;
        shown = (int)tn_max(shown, declared ? count_dynamic(declared->shape) : 0);
    }
    for (int i = 0; i < tn_min(call->in_count, MOST_LOOKED_AT); i++)
        if (call->in[i] && count_dynamic(call->in[i]->shape) > shown &&
            is_more_fixed(recorded, call->in[i]->shape))
            return true;
    return false;
}

static bool knows_ranks(const tn_call *call)
{
    for (int i = 0; i < call->in_count; i++)
        if (call->in[i] && call->in[i]->shape.rank < 0)
            return false;
    return true;
}

tn_shape tn_recorded_shape(const tn_call *call, int index)
{
    const tn_node *node = call->node;
    const tn_model *model = node->graph->model;
    const tn_desc *declared = node->outputs.at[index]->declared;
    if (declared && node->is_vouched_for && !node->origin)
        return declared->shape;
    if (!declared || model->shapes_stale || (node->op && node->kind != TN_UNCONNECTED))
        return tn_unknown_shape();
    tn_shape recorded = declared->shape;
    bool is_source = tn_streq(node->domain, TN_STRUCTURE_DOMAIN); /* Such as packed weights. */
    if (model->trust == TN_TRUST_ALL || is_source || recorded.rank < 0)
        return recorded;
    if (model->trust == TN_TRUST_GRAPH)
        return tn_shape_of_rank(call->arena, knows_ranks(call) ? recorded.rank : TN_UNKNOWN_RANK);
    return looks_stale(call, recorded) ? tn_shape_of_rank(call->arena, recorded.rank) : recorded;
}
