/* Nodes whose inputs are made up from the op's signature. */
#include <tenon/check.h>

#include "graph/builder.h"
#include "graph/ports.h"

typedef TN_VEC(tn_description) descriptions;

/* `probe` is a node of the op with the caller's attributes, and nothing else. */
static tn_status expand(const tn_node *probe, const tn_arg *arg, tn_fake_input fake,
                        descriptions *inputs, tn_text *attrs)
{
    const char *length = arg->is_type_list ? arg->type_var : arg->count_var;
    bool is_stated = length && tn_has_attr(probe, length);
    int count = fake.count ? fake.count : is_stated ? tn_arg_width(probe, arg) : 1;
    if (count < 0 || count > TN_MAX_OUTPUTS || (count != 1 && !length && !arg->variadic))
        return tn_fail(TN_INVALID, "the input '%s' cannot be %d tensors", arg->name, count);
    if (arg->count_var && !tn_own_attr(probe, length))
        tn_text_printf(attrs, "%s: int = %d;", length, count);

    for (int i = 0; i < count; i++) {
        bool is_implied = !arg->is_type_list || i < tn_arg_width(probe, arg);
        tn_dtype implied = is_implied ? tn_port_dtype(probe, (tn_port){arg, i}, NULL) : TN_UNTYPED;
        TN_PUSH(attrs->arena, *inputs,
                (tn_description){fake.dtype ? fake.dtype : implied, TN_UNKNOWN_RANK});
    }
    return TN_OK;
}

static tn_status add_fake_node(tn_graph *graph, tn_node_spec spec, const tn_fake_input *fakes,
                               int count, tn_node **node)
{
    tn_node *probe = tn_node_new(graph, spec.name, spec.op, "");
    tn_node_remove(probe);
    if (!probe->op)
        return tn_fail(TN_NOT_FOUND, "no op is called '%s'", spec.op);
    if (count > probe->op->inputs.count)
        return tn_fail(TN_INVALID, "too many inputs: %s has %d arguments", spec.op,
                       probe->op->inputs.count);
    TN_TRY(tn_put_attrs(probe, spec.attrs));

    descriptions inputs = {0};
    tn_text attrs = {graph->model->arena};
    for (int i = 0; i < count; i++)
        TN_TRY(expand(probe, &probe->op->inputs.at[i], fakes[i], &inputs, &attrs));
    tn_text_add(&attrs, spec.attrs ? spec.attrs : "");
    spec.attrs = tn_text_string(&attrs);
    spec.inputs = inputs.at;
    spec.input_count = inputs.count;
    return tn_graph_add_node(graph, &spec, node);
}

tn_status tn_graph_add_fake_node(tn_graph *graph, const char *name, const char *op,
                                 const char *attrs, const tn_fake_input *inputs, int count,
                                 tn_node **node)
{
    TN_GUARDED(add_fake_node(graph, (tn_node_spec){name, op, attrs}, inputs, count, node));
}
