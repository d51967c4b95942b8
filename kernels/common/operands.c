#include "kernels/common/operands.h"

#include <math.h>

tn_fibres tn_softmax_fibres(const tn_job *job)
{
    const tn_softmax_params *p = job->params;
    return tn_fibres_of(job->in[0]->shape, p->axis,
                        p->flattens ? job->in[0]->shape.rank : p->axis + 1);
}

tn_fibres tn_batch_norm_fibres(const tn_job *job)
{
    const tn_batch_norm_params *p = job->params;
    tn_shape x = job->in[0]->shape;
    return tn_fibres_of(x, p->axis, p->per_element ? x.rank : tn_min(p->axis + 1, x.rank));
}

void tn_forward_statistics(tn_job *job)
{
    for (int i = 1; i < 5; i++)
        if (tn_result_wanted(job, i))
            tn_result_view(job, i, job->in[i % 2 ? 3 : 4]);
}

void tn_walk_selection(const tn_job *job, tn_walk *walk)
{
    tn_dim dims[TN_MAX_RANK];
    tn_walk_init(walk, tn_result_shape(job, 0));
    for (int i = 0; i < 3; i++)
        tn_walk_broadcast(walk, i + 1, job->in[i]->shape);
    if (job->params && job->in[0]->shape.rank == 1 && job->in[1]->shape.rank > 1)
        tn_walk_broadcast(walk, 1, tn_shape_along(tn_result_shape(job, 0), 0, dims));
}

const tn_reduce_recipe tn_reduce_recipes[TN_KIND_COUNT] = {
    [TN_REDUCE_ALL] = {TN_AND, 1},
    [TN_REDUCE_ANY] = {TN_OR, 0},
    [TN_REDUCE_L1] = {TN_ADD, 0, TN_ABS},
    [TN_REDUCE_L2] = {TN_ADD, 0, TN_SQUARE, TN_SQRT},
    [TN_REDUCE_LOG_SUM] = {TN_ADD, 0, .finish = TN_LOG},
    [TN_REDUCE_LOG_SUM_EXP] = {TN_LOG_ADD_EXP, -INFINITY},
    [TN_REDUCE_MAX] = {TN_MAXIMUM, -INFINITY},
    [TN_REDUCE_MEAN] = {TN_ADD, 0},
    [TN_REDUCE_MIN] = {TN_MINIMUM, INFINITY},
    [TN_REDUCE_PROD] = {TN_MUL, 1},
    [TN_REDUCE_SUM] = {TN_ADD, 0},
    [TN_REDUCE_SUM_SQUARE] = {TN_ADD, 0, TN_SQUARE},
};
