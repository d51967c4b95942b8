#include "verify/critical.h"

#include <math.h>

#include <tenon/param.h>

#include "verify/compare.h"

enum { MOST_READ = 4, DEEPEST = 16, LARGEST_SIZE = 1 << 20, MOST_NODES = 1024 };

void tn_add_number(tn_numbers *numbers, double number)
{
    for (int i = 0; i < numbers->count; i++)
        if (numbers->at[i] == number)
            return;
    if (numbers->count < TN_MOST_CRITICAL && isfinite(number))
        numbers->at[numbers->count++] = number + 0.0; /* Not -0. */
}

static const tn_tensor *real_constant(const tn_value *value)
{
    const tn_tensor *constant = value ? value->desc.constant : NULL;
    return constant && constant->count > 0 && tn_dtype_in(constant->dtype, TN_REALS) ? constant : 0;
}

/* x, given f(x, c) = y, or f(c, x) = y if `is_right`. NaN for a kind that is not solved for x. */
static double solve(tn_kind kind, double y, double c, bool is_right)
{
    switch (kind) {
    case TN_ADD:
    case TN_BIAS_ADD:
        return y - c;
    case TN_SUB:
        return is_right ? c - y : y + c;
    case TN_MUL:
        return y / c;
    case TN_DIV:
        return is_right ? c / y : y * c;
    case TN_NEG:
        return -y;
    case TN_RECIPROCAL:
        return 1 / y;
    case TN_SQRT:
        return y * y;
    case TN_SQUARE:
        return sqrt(y);
    case TN_EXP:
        return log(y);
    case TN_LOG:
        return exp(y);
    case TN_TANH:
        return atanh(y);
    case TN_SIGMOID:
        return log(y / (1 - y));
    default:
        return NAN;
    }
}

/* What an input may have to be for the value to be y. A node that is not solved for its operand is
 * taken to pass y on, as a view, a maximum or a mean of equal numbers does. */
static double preimage(const tn_value *value, double y)
{
    for (int depth = 0; depth < DEEPEST && tn_input(value->node, 0); depth++) {
        const tn_node *node = value->node;
        bool is_right = real_constant(tn_input(node, 0)) && tn_input(node, 1);
        const tn_tensor *c = real_constant(tn_input(node, !is_right));
        double x = solve(node->kind, y, c ? tn_tensor_real(c, 0) : NAN, is_right);
        y = isnan(x) ? y : x;
        value = tn_input(node, is_right);
    }
    return y;
}

static void note_size(tn_critical *critical, double size)
{
    if (fabs(size) > 3 && fabs(size) <= LARGEST_SIZE)
        tn_add_number(&critical->sizes, floor(fabs(size)));
}

static void note_numbers_in(tn_critical *critical, tn_dim dim)
{
    const tn_expr *expr = tn_expr_of(dim);
    note_size(critical, tn_dim_is_number(dim) ? (double)dim : expr ? (double)expr->constant : 0);
    for (int i = 0; expr && i < expr->count; i++)
        note_numbers_in(critical, expr->terms[i].operand);
}

static void note_dim(tn_critical *critical, tn_dim dim)
{
    bool is_new = tn_expr_of(dim) && critical->dim_count < TN_MOST_CRITICAL;
    for (int i = 0; is_new && i < critical->dim_count; i++)
        is_new = critical->dims[i] != dim;
    if (is_new)
        critical->dims[critical->dim_count++] = dim;
}

/* With `dims`, they are also to be attacked. */
static void note_dims(tn_critical *critical, const tn_desc *desc, bool dims)
{
    int64_t elements = desc->elements && tn_shape_is_concrete(desc->shape)
                           ? tn_shape_span(desc->shape, 0, desc->shape.rank)
                           : 0;
    for (int64_t i = -tn_max(desc->shape.rank, 0); i < elements; i++) {
        tn_dim dim = i < 0 ? desc->shape.dims[desc->shape.rank + i] : desc->elements[i];
        if (tn_expr_of(dim))
            note_numbers_in(critical, dim);
        if (dims)
            note_dim(critical, dim);
    }
}

/* Whether its elements are sizes, or are computed from them. */
static bool comes_from_sizes(const tn_value *value)
{
    for (int depth = 0; value && depth < DEEPEST; depth++, value = tn_input(value->node, 0))
        if (value->desc.elements || value->node->kind == TN_RANGE)
            return true;
    return false;
}

/* Operands that spell a parameter, such as a Slice's ends, bound sizes and not elements. */
static void note_bound(tn_critical *critical, const tn_node *node, bool is_data, double bound)
{
    for (int i = 0; i < tn_min(node->inputs.count, MOST_READ); i++) {
        const tn_value *operand = tn_input(node, i);
        if (!operand || operand->desc.constant || (node->kind == TN_SELECT && i == 0))
            continue;
        if (!is_data || comes_from_sizes(operand)) {
            note_size(critical, bound);
            continue;
        }
        tn_add_number(&critical->elements, preimage(operand, bound));
        tn_add_number(&critical->elements, preimage(operand, 2 * bound));
        if (!tn_dtype_in(operand->desc.dtype, TN_FLOATS))
            tn_add_number(&critical->elements, preimage(operand, bound + 1));
    }
}

/* Sums and products treat all numbers alike; only what follows them may not. */
static bool is_smooth(const tn_node *node)
{
    return node->kind == TN_ADD || node->kind == TN_SUB || node->kind == TN_MUL ||
           node->kind == TN_BIAS_ADD || node->kind == TN_CONV || node->kind == TN_MATMUL ||
           node->kind == TN_BATCH_NORM;
}

static void note_node(tn_critical *critical, const tn_node *node)
{
    bool moves = tn_has_trait(node, TN_TRAIT_MOVES) || tn_is(node, TN_VIEW);
    critical->has_steps |= tn_has_trait(node, TN_TRAIT_STEPPED) || tn_is(node, TN_SELECT);
    critical->tests_finiteness |=
        node->kind == TN_IS_NAN || node->kind == TN_IS_INF || node->kind == TN_IS_FINITE;
    if (is_smooth(node))
        return;
    if (!moves)
        note_bound(critical, node, true, 0);
    for (int i = 0; i < node->inputs.count; i++) {
        const tn_tensor *constant = real_constant(tn_input(node, i));
        bool is_data = constant && (tn_dtype_in(constant->dtype, TN_FLOATS) ||
                                    tn_has_trait(node, TN_TRAIT_ELEMENTWISE));
        for (int64_t e = 0; constant && constant->count <= TN_SMALL_TENSOR &&
                            e < tn_min(constant->count, is_data ? MOST_READ : TN_MAX_RANK);
             e++)
            note_bound(critical, node, is_data, tn_tensor_real(constant, e));
    }
    for (const tn_attr *attr = node->attrs.at; attr < node->attrs.at + node->attrs.count; attr++)
        if (tn_attr_is(attr, TN_ATTR_FLOAT, false))
            note_bound(critical, node, true, attr->floats[0]);
}

static void note_with_bodies(tn_critical *critical, const tn_model *first, const tn_node *node,
                             int *budget)
{
    if (node->kind == TN_INPUT)
        note_dims(critical, &tn_output(node, 0)->desc, node->graph->model == first);
    if (node->kind == TN_CONST || node->kind == TN_INPUT || (*budget)-- <= 0)
        return;
    note_node(critical, node);
    for (int i = 0; i < tn_min(node->inputs.count + node->captures.count, TN_MOST_CRITICAL); i++)
        if (tn_edge(node, i)->value)
            note_dims(critical, &tn_edge(node, i)->value->desc, node->graph->model == first);
    if (tn_output(node, 0))
        note_dims(critical, &tn_output(node, 0)->desc, false);
    for (int i = 0; i < tn_node_body_count(node); i++)
        TN_EACH_NODE (inner, tn_node_body(node, i))
            note_with_bodies(critical, NULL, inner, budget);
}

void tn_note_critical(tn_critical *critical, const tn_model *first, const tn_nodes *nodes)
{
    int budget = MOST_NODES;
    for (int i = 0; i < nodes->count; i++)
        note_with_bodies(critical, first, nodes->at[i], &budget);
}

typedef struct constants {
    int count;
    const tn_value *at[MOST_READ];
} constants;

/* The first few that have more than one element, and are not multiplied out. */
static constants constants_in(const tn_nodes *nodes)
{
    constants found = {0};
    for (int n = 0; n < nodes->count; n++) {
        const tn_node *node = nodes->at[n];
        for (int i = 0; i < node->inputs.count && found.count < MOST_READ && !is_smooth(node); i++)
            if (real_constant(tn_input(node, i)) && real_constant(tn_input(node, i))->count > 1)
                found.at[found.count++] = tn_input(node, i);
    }
    return found;
}

static void note_stray(tn_critical *critical, const tn_tensor *a, const tn_tensor *b)
{
    tn_difference d = tn_compare(a, b, (tn_tolerance){0});
    if (d.count == 0)
        return;
    for (int64_t axis = a->shape.rank - 1, rest = d.worst; axis >= 0;
         rest /= a->shape.dims[axis--]) {
        tn_add_number(&critical->elements, (double)(rest % a->shape.dims[axis]));
        note_size(critical, (double)(rest % a->shape.dims[axis]));
    }
    tn_add_number(&critical->elements, tn_tensor_real(a, d.worst));
    tn_add_number(&critical->elements, tn_tensor_real(b, d.worst));
}

void tn_note_strays(tn_critical *critical, const tn_nodes *first, const tn_nodes *second)
{
    constants a = constants_in(first), b = constants_in(second);
    for (int i = 0; i < tn_min(a.count, b.count); i++)
        note_stray(critical, a.at[i]->desc.constant, b.at[i]->desc.constant);
}
