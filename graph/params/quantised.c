#include "graph/params/quantised.h"

#include "graph/dialect.h"

tn_call tn_plain_call(const tn_call *call)
{
    const tn_coded_params *p = call->params;
    tn_call plain = *call;
    plain.in_count = p->operands.count;
    plain.in = TN_ARRAY(call->arena, const tn_desc *, plain.in_count);
    for (int i = 0; i < plain.in_count; i++)
        plain.in[i] = call->in[p->operands.at[i]];
    plain.out_count = 1;
    plain.params = p->params;
    return plain;
}

tn_status tn_apply_to_plain_call(tn_call *call, tn_shape_function function)
{
    tn_call plain = tn_plain_call(call);
    tn_status status = function(&plain);
    ((tn_coded_params *)call->params)->params = plain.params;
    call->complete = plain.complete;
    call->reads_elements = plain.reads_elements;
    return status;
}

tn_status tn_decode_coded(tn_call *call, const char *plain_op, tn_coded_params coded)
{
    enum { OPSET = 13 }; /* It has each plain op, with axes as an attribute. */
    const tn_model *model = call->node->graph->model;
    const tn_op *op = tn_ops_find(model->ops, model->dialect->format, "", plain_op, OPSET);
    coded.kind = op->spec->kind;
    if (!coded.operands.at)
        coded.operands = (tn_list){coded.second ? 2 : 1,
                                   TN_DUP(call->arena, tn_dim, ((tn_dim[]){0, coded.second}), 2)};
    *TN_PARAMS(call, tn_coded_params) = coded;
    return op->spec->decode ? tn_apply_to_plain_call(call, op->spec->decode) : TN_OK;
}
