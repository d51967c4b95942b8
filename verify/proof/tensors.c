/* Tensors of formulas. An axis along which one formula serves is not stored. */
#include "kernels/common/walk.h"
#include "verify/proof/prover.h"

tn_symbolic *tn_symbolic_new(tn_prover *p, tn_dtype dtype, tn_shape shape)
{
    tn_symbolic x = {tn_without_ref(dtype), tn_shape_copy(p->algebra.arena, shape)};
    return TN_DUP(p->algebra.arena, tn_symbolic, &x, 1);
}

const tn_formula **tn_store(tn_prover *p, tn_symbolic *x, tn_shape stored)
{
    enum { STORED_PER_UNIT = 4 };
    int64_t count = tn_count_of(stored);
    bool is_affordable = tn_dim_is_number(count) && tn_spend(&p->algebra, count / STORED_PER_UNIT);
    p->algebra.budget = is_affordable ? p->algebra.budget : -1;
    x->stored = is_affordable ? tn_shape_copy(p->algebra.arena, stored) : tn_scalar_shape();
    count = is_affordable ? tn_max(count, 1) : 1;
    x->formulas = tn_alloc_unset(p->algebra.arena, (size_t)count * sizeof *x->formulas);
    for (int64_t i = 0; i < count; i++)
        x->formulas[i] = &tn_zero;
    return is_affordable ? x->formulas : NULL;
}

tn_symbolic *tn_symbolic_scalar(tn_prover *p, tn_dtype dtype, const tn_formula *x)
{
    tn_symbolic *y = tn_symbolic_new(p, dtype, tn_scalar_shape());
    y->formulas = TN_DUP(p->algebra.arena, const tn_formula *, &x, 1);
    return y;
}

static void note_step(tn_prover *p, tn_symbolic *y, tn_elementwise step)
{
    enum { DEEPEST = 100 };
    const tn_parts *parts = NULL;
    for (int i = 0; i < step.count; i++) {
        const tn_symbolic *x = step.operands[i];
        step.depth = (int)tn_max(step.depth, x->made_by ? x->made_by->depth + 1 : 0);
        parts = parts ? parts : x->parts;
    }
    y->parts = step.depth < DEEPEST ? parts : NULL;
    step.precision = p->algebra.precision;
    step.operands = TN_DUP(p->algebra.arena, tn_symbolic *, step.operands, step.count);
    y->made_by = step.depth < DEEPEST ? TN_DUP(p->algebra.arena, tn_elementwise, &step, 1) : NULL;
}

bool tn_assign(tn_prover *p, tn_symbolic *y, tn_symbolic *x)
{
    if (y) {
        y->formulas = tn_formulas_of(p, x);
        y->stored = x->stored;
        note_step(p, y, (tn_elementwise){.count = 1, .operands = &x});
    }
    return true;
}

typedef struct copying {
    const tn_formula **to, **from;
} copying;

static void copy_row(const void *argument, const tn_row *row)
{
    const copying *c = argument;
    for (int64_t i = 0; i < row->length; i++)
        c->to[row->starts[0] + i] = c->from[row->starts[1] + i * row->steps[1]];
}

const tn_formula **tn_broadcast_formulas(tn_prover *p, tn_symbolic *x, tn_shape shape)
{
    const tn_formula **from = tn_formulas_of(p, x);
    if (p->algebra.budget < 0)
        return NULL;
    if (tn_count_of(x->stored) == tn_count_of(shape))
        return from;
    const tn_formula **to = tn_store(p, &(tn_symbolic){0}, shape);
    if (!to || tn_count_of(shape) == 0)
        return to;
    tn_walk walk;
    tn_walk_init(&walk, shape);
    tn_walk_broadcast(
        &walk, 1,
        tn_shape_part(x->stored, (int)tn_max(x->stored.rank - shape.rank, 0), x->stored.rank));
    tn_walk_rows(NULL, &walk, 1, copy_row, &(copying){to, from});
    return to;
}

static tn_shape broadcast_shapes(tn_arena *arena, tn_shape x, tn_shape y)
{
    if (x.rank < y.rank)
        return broadcast_shapes(arena, y, x);
    tn_dim *dims = TN_DUP(arena, tn_dim, x.dims, x.rank);
    for (int i = 0, at = x.rank - y.rank; i < y.rank; i++, at++)
        dims[at] = tn_dim_broadcast(dims[at], y.dims[i]);
    return (tn_shape){x.rank, dims};
}

tn_symbolic *tn_map_formulas(tn_prover *p, tn_element_function *function, const void *context,
                             tn_dtype dtype, tn_symbolic *const *xs, int count)
{
    tn_algebra *a = &p->algebra;
    tn_symbolic *y = tn_symbolic_new(p, dtype, tn_scalar_shape());
    tn_shape stored = tn_scalar_shape();
    for (int k = 0; k < count; k++) {
        tn_formulas_of(p, xs[k]);
        y->shape = broadcast_shapes(a->arena, y->shape, xs[k]->shape);
        stored = broadcast_shapes(a->arena, stored, xs[k]->stored);
    }
    const tn_formula ***operands = TN_ARRAY(a->arena, const tn_formula **, count),
                     **at = TN_ARRAY(a->arena, const tn_formula *, count);
    tn_store(p, y, stored);
    for (int k = 0; k < count; k++)
        operands[k] = tn_broadcast_formulas(p, xs[k], y->stored);
    for (int64_t i = 0, end = tn_count_of(y->stored); i < end && a->budget >= 0; i++) {
        for (int k = 0; k < count; k++)
            at[k] = operands[k][i];
        y->formulas[i] = function(a, at, context);
    }
    note_step(p, y,
              (tn_elementwise){function, context, .count = count, .operands = (tn_symbolic **)xs});
    return y;
}

typedef struct operation {
    tn_unary_params params;
    tn_dtype dtype;
} operation;

static const tn_formula *apply_unary(tn_algebra *a, const tn_formula *const *xs,
                                     const void *context)
{
    const operation *o = context;
    return tn_unary_formula(a, &o->params, o->dtype, xs[0]);
}

static const tn_formula *apply_binary(tn_algebra *a, const tn_formula *const *xs,
                                      const void *context)
{
    const operation *o = context;
    return tn_binary_formula(a, o->params.kind, o->dtype, xs[0], xs[1]);
}

static const operation *new_operation(tn_prover *p, operation o)
{
    return TN_DUP(p->algebra.arena, operation, &o, 1);
}

tn_symbolic *tn_symbolic_unary(tn_prover *p, const tn_unary_params *function, tn_symbolic *x)
{
    return function->kind
               ? tn_map_formulas(p, apply_unary, new_operation(p, (operation){*function, x->dtype}),
                                 x->dtype, &x, 1)
               : x;
}

tn_symbolic *tn_symbolic_binary(tn_prover *p, tn_kind kind, tn_symbolic *x, tn_symbolic *y)
{
    return y ? tn_map_formulas(p, apply_binary, new_operation(p, (operation){{kind}, x->dtype}),
                               x->dtype, (tn_symbolic *[]){x, y}, 2)
             : x;
}
