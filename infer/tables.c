/* Lookup tables. */
#include "graph/params/state.h"
#include "graph/tensorflow/resources.h"
#include "infer/shape_rules.h"

tn_status tn_infer_table(tn_call *call)
{
    bool is_resource = call->out[0].dtype == TN_RESOURCE;
    tn_set_result_shape(call, 0, is_resource ? tn_scalar_shape() : TN_SHAPE_OF(2));
    return TN_OK;
}

/* Each key gives a value, whose shape only the table knows. */
tn_status tn_infer_table_find(tn_call *call)
{
    if (!call->inference) {
        tn_set_result_shape(call, 0, TN_SHAPE_OF(tn_data_dependent_dim(call)));
        return TN_OK;
    }
    const tn_node *table = tn_trace_source(tn_input(call->node, 0))->node;
    if (table->kind == TN_TABLE && table->params && call->in[1]->shape.rank >= 0 &&
        tn_shape_is_concrete(((const tn_hash_table_params *)table->params)->value_shape))
        tn_result_joined(call, 0, call->in[1]->shape,
                         ((const tn_hash_table_params *)table->params)->value_shape);
    return TN_OK;
}
