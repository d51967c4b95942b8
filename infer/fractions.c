/* Sizes that pass through floats on their way to being sizes again, as in int(h * 0.5) or
 * ceil(n / 7). Only arithmetic that float32 does exactly is followed, and a division last. */
#include <math.h>

#include "infer/arithmetic.h"

enum { MOST_STEPS = 48, FINEST = 256, LARGEST_CONSTANT = 1 << 16 };

typedef struct fraction {
    tn_dim above, below; /* `below` is not negative. */
} fraction;

static const fraction unknown = {TN_UNKNOWN, 1};

typedef struct tracer {
    tn_arena *arena;
    int steps;
} tracer;

static fraction trace(tracer *t, const tn_value *value, int64_t index);

static fraction from_real(double x)
{
    for (int below = 1; below <= FINEST && fabs(x) <= LARGEST_CONSTANT; below *= 2)
        if (x * below == floor(x * below))
            return (fraction){(tn_dim)(x * below), below};
    return unknown;
}

/* Whether a float holds it without rounding. One that is not known may be NaN, even times 0. */
static bool is_exact(fraction x)
{
    return x.above != TN_UNKNOWN && tn_dim_is_number(x.below) && x.below <= FINEST &&
           (x.below & (x.below - 1)) == 0;
}

static fraction combine(tn_kind kind, fraction a, fraction b)
{
    if (!is_exact(a) || !is_exact(b))
        return unknown;
    tn_dim left = tn_dim_mul(a.above, b.below), right = tn_dim_mul(b.above, a.below);
    if (kind == TN_DIV)
        return right != 0 && tn_dim_at_most(0, right) ? (fraction){left, right} : unknown;
    tn_dim above = kind == TN_MUL   ? tn_dim_mul(a.above, b.above)
                   : kind == TN_ADD ? tn_dim_add(left, right)
                                    : tn_dim_sub(left, right);
    return (fraction){above, a.below * b.below};
}

static tn_dim count_of(const tn_value *value)
{
    tn_shape shape = value->desc.shape;
    return shape.rank < 0 ? TN_UNKNOWN : tn_shape_span(shape, 0, shape.rank);
}

/* An operand has one element for all of the result's, or one for each. */
static fraction trace_operand(tracer *t, const tn_node *node, int operand, int64_t index)
{
    const tn_value *input = tn_input(node, operand);
    if (count_of(input) == 1)
        return trace(t, input, 0);
    return count_of(input) == count_of(tn_output(node, 0)) ? trace(t, input, index) : unknown;
}

static fraction trace_part(tracer *t, const tn_node *concat, int64_t index)
{
    const tn_concat_params *p = concat->params;
    for (int k = 0; p->axis == 0 && k < p->count; k++) {
        const tn_value *part = tn_input(concat, p->first + k);
        if (!tn_dim_is_number(count_of(part)) || index < count_of(part))
            return trace(t, part, index);
        index -= count_of(part);
    }
    return unknown;
}

static fraction trace_node(tracer *t, const tn_value *value, int64_t index)
{
    const tn_node *node = value->node;
    tn_kind kind = node->kind;
    if (kind == TN_IDENTITY || kind == TN_CAST || tn_kind_family(kind) == TN_VIEW)
        return trace(t, tn_input(node, value->index), index);
    if (kind == TN_CONCAT)
        return trace_part(t, node, index);
    if (kind == TN_FLOOR || kind == TN_CEIL) {
        fraction x = trace(t, tn_input(node, 0), index);
        return (fraction){(kind == TN_FLOOR ? tn_dim_div : tn_dim_ceil_div)(x.above, x.below), 1};
    }
    if ((kind != TN_ADD && kind != TN_SUB && kind != TN_MUL && kind != TN_DIV) ||
        node->inputs.count != 2)
        return unknown;
    fraction left = trace_operand(t, node, 0, index);
    return combine(kind, left, trace_operand(t, node, 1, index));
}

static fraction trace(tracer *t, const tn_value *value, int64_t index)
{
    const tn_desc *desc = &value->desc;
    if (t->steps++ >= MOST_STEPS || !tn_dim_is_number(count_of(value)))
        return unknown;
    if (tn_dtype_in(desc->dtype, TN_INDICES)) {
        const tn_dim *elements = tn_desc_elements(t->arena, desc);
        if (!elements || !tn_dim_is_number(elements[index]))
            return (fraction){elements ? elements[index] : TN_UNKNOWN, 1};
        return from_real((double)elements[index]);
    }
    if (desc->dtype != TN_FLOAT32 && desc->dtype != TN_FLOAT64)
        return unknown;
    if (desc->constant)
        return from_real(tn_tensor_real(desc->constant, index));
    return value->node->understood ? trace_node(t, value, index) : unknown;
}

static fraction operand_element(const tn_call *call, int operand, int64_t index)
{
    return trace(&(tracer){call->inference->scratch}, tn_input(call->node, operand), index);
}

tn_dim tn_truncated_element(const tn_call *call, int64_t index)
{
    fraction x = operand_element(call, 0, index);
    return tn_truncate_div(x.above, x.below);
}

tn_dim tn_real_range_length(const tn_call *call)
{
    fraction span = combine(TN_SUB, operand_element(call, 1, 0), operand_element(call, 0, 0));
    fraction steps = combine(TN_DIV, span, operand_element(call, 2, 0));
    return tn_dim_max(tn_dim_ceil_div(steps.above, steps.below), 0);
}
