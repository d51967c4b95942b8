/* What a run of a model costs. */
#include "api/context.h"
#include "infer/model_cost.h"

static bool is_inferred(const tn_model *model)
{
    TN_EACH_NODE (node, model->graph)
        if (!node->inferred)
            return false;
    return model->is_inferred;
}

static tn_status count(tn_model *model, tn_cost *cost)
{
    tn_status status = is_inferred(model) ? TN_OK : tn_model_infer(model);
    if (status != TN_INFERSHAPE_FAILED)
        TN_TRY(status);
    tn_arena *scratch = tn_arena_new(model->arena);
    status = tn_count_cost(scratch, model, cost);
    tn_arena_free(scratch);
    return status;
}

tn_status tn_model_cost(tn_model *model, tn_cost *cost)
{
    TN_GUARDED(count(model, cost));
}

static tn_status add(tn_dim a, tn_dim b, tn_dim *sum)
{
    *sum = tn_dim_add(a, b);
    return TN_OK;
}

static tn_status try_add(tn_dim a, tn_dim b, tn_dim *sum)
{
    TN_GUARDED(add(a, b, sum));
}

tn_dim tn_cost_sum(tn_dim a, tn_dim b)
{
    tn_dim sum = TN_UNKNOWN;
    return try_add(a, b, &sum) == TN_OK ? sum : TN_UNKNOWN;
}

static double same_size(const void *size, const tn_expr *symbol)
{
    return *(const double *)size;
}

double tn_cost_at(tn_dim figure, double size)
{
    return tn_dim_at(figure, same_size, &size);
}
