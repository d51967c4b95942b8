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

static tn_status demand_by_direction(tn_call *call, int index)
{
    const tn_recurrent_params *p = call->params;
    tn_shape by_column = TN_SHAPE_OF(p->directions, tn_dim_mul(p->gates, p->hidden));
    int rank = tn_operand_shape(call, index).rank;
    return rank < 0 ? TN_OK
                    : tn_demand_operand_shape(call, index,
                                              (tn_shape){rank == 2 ? 2 : 1, by_column.dims});
}

tn_status tn_infer_quantised_lstm(tn_call *call)
{
    const tn_desc *operands[TN_RNN_WEIGHT_SCALES];
    memcpy(operands, call->in, sizeof operands);
    for (int i = TN_RNN_WEIGHTS; i <= TN_RNN_RECURRENCE; i++) {
        tn_shape m;
        TN_TRY(tn_operand_with_rank(call, i, 3, &m));
        tn_desc *turned = TN_NEW(call->arena, tn_desc);
        turned->shape = tn_shape_copy(call->arena, TN_SHAPE_OF(m.dims[0], m.dims[2], m.dims[1]));
        operands[i] = turned;
    }
    tn_call plain = *call;
    plain.in = operands;
    plain.in_count = TN_COUNT(operands);
    TN_TRY(tn_infer_rnn(&plain));
    for (int i = plain.in_count; i < call->in_count; i++)
        TN_TRY(demand_by_direction(call, i));
    return TN_OK;
}
