/* Variables. Each keeps to the dtype and shape that it is declared with. */
#include "graph/params/state.h"
#include "infer/shape_rules.h"

tn_status tn_infer_variable(tn_call *call)
{
    const tn_variable_params *p = call->params;
    const tn_tensor *initial = p->initial;
    if (initial && (initial->dtype != p->dtype || tn_shape_differs(initial->shape, p->shape)))
        return tn_fail(TN_INVALID, "the variable is %s, but its saved value is %s",
                       tn_type_text(call->arena, p->dtype, p->shape),
                       tn_type_text(call->arena, initial->dtype, initial->shape));
    if (call->out[0].dtype & TN_REF) {
        /* Any size that is left open may be another each time that the ref is read. */
        call->out[0].shape = tn_shape_is_concrete(p->shape) ? p->shape : tn_unknown_shape();
        return TN_OK;
    }
    tn_contents contents = {p->dtype, 1, true, p->shape, p->shape};
    call->out[0].shape = tn_scalar_shape();
    call->out[0].contents = TN_DUP(call->arena, tn_contents, &contents, 1);
    return TN_OK;
}

tn_status tn_infer_variable_assign(tn_call *call)
{
    if (call->inference)
        tn_set_result_shape(call, 0, call->in[0]->shape);
    return TN_OK;
}

tn_status tn_infer_read_of(tn_call *call, tn_shape value, tn_call *then)
{
    const tn_read_params *p = call->params;
    tn_desc read = {p->kind == TN_SHAPE ? TN_UNTYPED : call->out[0].dtype, .shape = value};
    *then = *call;
    then->params = p->params;
    then->in = TN_DUP(call->arena, const tn_desc *, call->in, call->in_count);
    then->in[0] = TN_DUP(call->arena, tn_desc, &read, 1);
    for (int i = 0; i < call->in_count; i++)
        if (then->in[i]->shape.rank < 0)
            return TN_OK;
    return tn_kind_row_of(p->kind).infer(then);
}

tn_status tn_infer_variable_read(tn_call *call)
{
    const tn_contents *contents = call->in[0]->contents;
    return contents ? tn_infer_read_of(call, contents->shape, &(tn_call){0}) : TN_OK;
}

tn_status tn_infer_variable_query(tn_call *call)
{
    call->out[0].shape = tn_scalar_shape();
    return TN_OK;
}
