/* A folded constant is held against the expression that it was folded from. */
#include <tenon/param.h>

#include "verify/compare.h"
#include "verify/congruence.h"

enum { MOST_NODES = 256, FOLDING_ULPS = 4, FEWEST_DEFERRED = 1 << 16 };

typedef struct folding {
    tn_arena *arena;
    tn_evaluator evaluator;
    int nodes;
} folding;

static bool turns_matrix(const tn_node *node)
{
    tn_shape perm = node->kind == TN_TRANSPOSE ? tn_param(node, "perm").list : (tn_shape){0};
    return perm.rank == 2 && perm.dims[0] == 1;
}

/* NULL if it is not computed from constants alone, or is too much work. */
static const tn_tensor *fold(folding *f, const tn_value *value)
{
    tn_node *node = value->node;
    if (value->desc.constant)
        return value->desc.constant;
    if (!node->understood || node->kind == TN_INPUT || node->kind == TN_CAPTURE ||
        !tn_node_is_pure(node) || tn_node_body_count(node) > 0 || f->nodes++ == MOST_NODES)
        return NULL;
    tn_call call = tn_call_new(f->arena, node);
    tn_desc *operands = TN_ARRAY(f->arena, tn_desc, node->inputs.count);
    for (int i = 0; i < node->inputs.count; i++) {
        if (!tn_input(node, i))
            continue;
        const tn_tensor *tensor = fold(f, tn_input(node, i));
        if (!tensor)
            return NULL;
        operands[i] = (tn_desc){tensor->dtype, .shape = tensor->shape, .constant = tensor};
        call.in[i] = &operands[i];
    }
    const tn_tensor *turned = /* Large weights take no memory so. */
        turns_matrix(node) && operands[0].constant->count >= FEWEST_DEFERRED
            ? tn_tensor_transposed(f->arena, operands[0].constant)
            : NULL;
    if (turned)
        return turned;
    const tn_tensor **results = TN_ARRAY(f->arena, const tn_tensor *, call.out_count);
    bool has_run = tn_resolve_call(&call) == TN_OK && tn_cost_of(&call) <= 0x1p30 &&
                   f->evaluator.evaluate(f->evaluator.context, &call, f->arena, results) == TN_OK;
    return has_run ? results[value->index] : NULL;
}

/* A matrix that is transposed only when it is read is the transpose by definition. */
static bool is_deferred_transpose(const tn_value *value, const tn_tensor *tensor)
{
    return tensor && tensor->transposed && turns_matrix(value->node) &&
           tensor->transposed == tn_input(value->node, 0)->desc.constant;
}

static bool agree(const tn_tensor *a, const tn_tensor *b, bool may_round)
{
    if (tn_tensor_identical(a, b))
        return true;
    double epsilon = tn_dtype_in(a->dtype, TN_FLOATS) ? tn_dtype_info(a->dtype)->epsilon : 0;
    if (!may_round || epsilon == 0 || a->transposed || b->transposed)
        return false;
    tn_difference d = tn_compare(a, b, (tn_tolerance){true, true, FOLDING_ULPS * epsilon, 0});
    return !tn_differs(&d);
}

bool tn_fold_alike(const tn_congruence *c, const tn_value *a, const tn_value *b)
{
    if (is_deferred_transpose(a, b->desc.constant))
        return true;
    folding f = {tn_arena_new(c->arena), c->evaluator};
    const tn_tensor *first = fold(&f, a), *second = first ? fold(&f, b) : NULL;
    bool are_alike =
        second && agree(first, second, a->node->kind != TN_CONST || b->node->kind != TN_CONST);
    tn_arena_free(f.arena);
    return are_alike;
}
