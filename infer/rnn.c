/* GRU, LSTM and RNN. */
#include "graph/params/rnn.h"
#include "infer/shape_rules.h"

tn_status tn_infer_rnn(tn_call *call)
{
    tn_recurrent_params *p = call->params;
    tn_shape x, recurrence;
    TN_TRY(tn_operand_with_rank(call, TN_RNN_INPUT, 3, &x));
    TN_TRY(tn_operand_with_rank(call, TN_RNN_RECURRENCE, 3, &recurrence));
    TN_TRY_AT(tn_demand_equal(call, &p->hidden, recurrence.dims[2]), "hidden size");

    tn_dim steps = x.dims[p->batch_first], batch = x.dims[!p->batch_first], ways = p->directions,
           hidden = p->hidden, width = tn_dim_mul(p->gates, hidden);
    tn_shape state =
        p->batch_first ? TN_SHAPE_OF(batch, ways, hidden) : TN_SHAPE_OF(ways, batch, hidden);
    const tn_shape operands[] = {
        [TN_RNN_WEIGHTS] = TN_SHAPE_OF(ways, width, x.dims[2]),
        [TN_RNN_RECURRENCE] = TN_SHAPE_OF(ways, width, hidden),
        [TN_RNN_BIASES] = TN_SHAPE_OF(ways, tn_dim_mul(2, width)),
        [TN_RNN_LENGTHS] = TN_SHAPE_OF(batch),
        [TN_RNN_HIDDEN] = state,
        [TN_RNN_CELL] = state,
        [TN_RNN_PEEPHOLES] = TN_SHAPE_OF(ways, tn_dim_mul(3, hidden)),
    };
    for (int i = TN_RNN_WEIGHTS; i < TN_COUNT(operands); i++)
        TN_TRY(tn_demand_operand_shape(call, i, operands[i]));

    tn_set_result_shape(call, TN_RNN_ALL_HIDDEN,
                        p->batch_first ? TN_SHAPE_OF(batch, steps, ways, hidden)
                                       : TN_SHAPE_OF(steps, ways, batch, hidden));
    tn_set_result_shape(call, TN_RNN_LAST_HIDDEN, state);
    tn_set_result_shape(call, TN_RNN_LAST_CELL, state);
    return TN_OK;
}
