#include "graph/params/quantised.h"

#include "graph/dialect.h"

tn_status tn_apply_to_plain_call(tn_call *call, tn_shape_function function)
{
    tn_coded_params *p = call->params;
    tn_call plain = *call;
    plain.in = (const tn_desc *[]){call->in[0], call->in[p->second]};
    plain.in_count = p->second ? 2 : 1;
    plain.out_count = 1;
    plain.params = p->params;
    tn_status status = function(&plain);
    p->params = plain.params;
    call->complete = plain.complete;
    call->reads_elements = plain.reads_elements;
    return status;
}

tn_status tn_decode_coded(tn_call *call, const char *plain_op, tn_coded_params operands)
{
    const tn_model *model = call->node->graph->model;
    const tn_op *op =
        tn_ops_find(model->ops, model->dialect->format, "", plain_op, call->node->op->spec->since);
    operands.kind = op->spec->kind;
    *TN_PARAMS(call, tn_coded_params) = operands;
    return op->spec->decode ? tn_apply_to_plain_call(call, op->spec->decode) : TN_OK;
}
