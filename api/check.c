/* Holding a whole model against its format's schemas. */
#include "api/context.h"
#include "graph/function.h"
#include "graph/validity.h"

typedef struct checker {
    tn_arena *arena;
    tn_map refusals; /* Inference's, by node. */
    TN_VEC(tn_violation) found;
} checker;

static void note_refusal(void *context, const tn_node *node)
{
    checker *c = context;
    const tn_node **key = TN_DUP(c->arena, const tn_node *, &node, 1);
    *tn_map_slot_bytes(c->arena, &c->refusals, (void *)key, sizeof *key) =
        tn_strdup(c->arena, tn_error());
}

static void add(checker *c, const tn_node *node, const char *message)
{
    TN_PUSH(c->arena, c->found, (tn_violation){node, tn_strdup(c->arena, message)});
}

static tn_status check_declared(const tn_node *node)
{
    for (int i = 0; i < node->outputs.count && node->understood; i++) {
        const tn_value *value = node->outputs.at[i];
        tn_dtype declared = value->declared ? tn_without_ref(value->declared->dtype) : TN_UNTYPED;
        if (declared && tn_value_dtype(value) && declared != tn_value_dtype(value))
            return tn_fail(TN_INVALID, "'%s' is declared as %s, but is %s", value->name,
                           tn_dtype_name(declared), tn_dtype_name(tn_value_dtype(value)));
    }
    return TN_OK;
}

static tn_status check_import(const tn_node *node)
{
    const tn_model *model = node->graph->model;
    bool needs_import = model->dialect->newest_opset && !tn_lies_in_function(node->graph) &&
                        !tn_streq(node->domain, TN_STRUCTURE_DOMAIN);
    return needs_import && tn_model_opset(model, node->domain) == 0
               ? tn_fail(TN_INVALID, "the model does not import its domain, '%s'", node->domain)
               : TN_OK;
}

static void check_graph(checker *c, const tn_graph *graph)
{
    TN_EACH_NODE (node, graph) {
        const char *refusal = tn_map_get_bytes(&c->refusals, (void *)&node, sizeof node);
        if (check_import(node) != TN_OK || tn_validate_node(node) != TN_OK ||
            (!refusal && check_declared(node) != TN_OK))
            add(c, node, tn_error());
        else if (refusal)
            add(c, node, refusal);
        for (int i = 0; i < tn_node_body_count(node); i++)
            check_graph(c, tn_node_body(node, i));
    }
}

static tn_status infer_leniently(checker *c, tn_model *model)
{
    tn_runtime *runtime = tn_runtime_for(model, 1);
    tn_inference *inference = tn_inference_new(runtime->arena, model, tn_evaluator_on(runtime));
    inference->on_refusal = note_refusal;
    inference->observer = c;
    tn_status status = tn_infer_graph(inference, model->graph);
    tn_arena_free(runtime->arena);
    return status;
}

static tn_status check(tn_model *model, const tn_violation **found, int *count)
{
    TN_TRY_AT(tn_check_domain(model, ""), "tenon cannot judge it");
    checker c = {model->arena};
    tn_status status = infer_leniently(&c, model);
    if (status == TN_INVALID || status == TN_INFERSHAPE_FAILED)
        add(&c, NULL, tn_error());
    else
        TN_TRY(status);
    check_graph(&c, model->graph);
    *found = c.found.at;
    *count = c.found.count;
    return TN_OK;
}

tn_status tn_model_check(tn_model *model, const tn_violation **found, int *count)
{
    TN_GUARDED(check(model, found, count));
}

static tn_status validate_graph(const tn_graph *graph)
{
    TN_EACH_NODE (node, graph) {
        if (tn_has_fixed_schema(node) && tn_validate_node(node) == TN_INVALID)
            TN_TRY_NODE(TN_INVALID, node);
        for (int i = 0; i < tn_node_body_count(node); i++)
            TN_TRY_NODE(validate_graph(tn_node_body(node, i)), node);
    }
    return TN_OK;
}

/* Inference changes what is written, so a model that has had none lends a copy to it. */
static tn_status validate(const tn_model *model)
{
    if (model->is_inferred)
        return validate_graph(model->graph);
    tn_model *copy = tn_model_copy(model->context->arena, (tn_model *)model);
    tn_status status = infer_leniently(&(checker){copy->arena}, copy);
    status = status == TN_NO_MEMORY ? status : validate_graph(copy->graph);
    tn_model_release(copy);
    return status;
}

tn_status tn_model_validate(const tn_model *model)
{
    TN_GUARDED(validate(model));
}
