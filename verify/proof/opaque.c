/* Atoms for whole tensors: inputs, and the results of what is not spelled out. */
#include "verify/congruence.h"
#include "verify/proof/prover.h"

tn_key tn_key_of(tn_prover *p, tn_kind kind)
{
    tn_key key = {0};
    TN_PUSH(p->algebra.arena, key, kind);
    return key;
}

/* Leading 1s make no difference, as in broadcasting. */
static void add_shape(tn_prover *p, tn_key *key, tn_shape shape)
{
    int start = key->count;
    for (int i = 0; i < shape.rank; i++)
        if (shape.dims[i] != 1 || key->count > start)
            TN_PUSH(p->algebra.arena, *key, shape.dims[i]);
    TN_PUSH(p->algebra.arena, *key, key->count - start);
}

const tn_formula *tn_tensor_atom(tn_prover *p, tn_key key, tn_shape shape,
                                 const tn_formula *const *operands, int count, bool is_total)
{
    add_shape(p, &key, shape);
    tn_atom sketch = {TN_ATOM_TENSOR, key.count * (int)sizeof *key.at, count, key.at, operands};
    for (int i = 0; i < shape.rank; i++)
        sketch.axes |= (tn_axis_set)(shape.dims[shape.rank - 1 - i] != 1) << i;
    return tn_uninterpreted(&p->algebra, sketch, is_total);
}

const tn_formula **tn_elements_of_atom(tn_prover *p, const tn_formula *atom, tn_dtype dtype,
                                       int64_t count)
{
    tn_algebra *a = &p->algebra;
    if (!tn_spend(a, 1))
        return NULL;
    const tn_atom *const *key = &atom->summands->monomial;
    void **known = tn_map_slot_bytes(a->arena, &p->elements, key, sizeof *key);
    if (*known || !tn_spend(a, count))
        return *known;
    const tn_formula **elements = TN_ARRAY(a->arena, const tn_formula *, tn_max(count, 1));
    for (int64_t i = 0; i < tn_max(count, 1); i++)
        elements[i] = tn_typed(
            a, dtype, tn_restricted(a, tn_atom_formula(a, tn_new_variable(a, 0)), atom->domain));
    return *known = elements;
}

void tn_store_atom(tn_prover *p, tn_symbolic *y, const tn_formula *atom)
{
    const tn_formula **elements =
        tn_has_sizes(p) ? tn_elements_of_atom(p, atom, y->dtype, tn_count_of(y->shape)) : NULL;
    atom = tn_typed(&p->algebra, y->dtype, atom);
    y->formulas = elements ? elements : TN_DUP(p->algebra.arena, const tn_formula *, &atom, 1);
    y->stored = elements ? y->shape : tn_scalar_shape();
    y->made_by = NULL;
    y->parts = NULL;
}

const tn_formula *tn_whole_formula(tn_prover *p, tn_symbolic *x)
{
    enum { MOST_READ = 64 }; /* So few may be folded differently on the two sides. */
    tn_key key = tn_key_of(p, TN_OUTPUT);
    TN_PUSH(p->algebra.arena, key, x->dtype);
    if (x->constant && x->constant->count > MOST_READ) {
        TN_PUSH(p->algebra.arena, key, -1 - tn_constant_number(p, x->constant));
        return tn_tensor_atom(p, key, x->shape, NULL, 0, true);
    }
    tn_formulas_of(p, x);
    tn_shape stored = tn_has_sizes(p) ? x->shape : x->stored;
    const tn_formula **formulas = tn_broadcast_formulas(p, x, stored);
    add_shape(p, &key, stored);
    return tn_tensor_atom(p, key, x->shape, formulas, formulas ? (int)tn_count_of(stored) : 0,
                          true);
}

const tn_formula *tn_unscaled_whole(tn_prover *p, tn_symbolic *x, const tn_formula **scale)
{
    tn_symbolic copy = *x;
    if (!x->constant && tn_dtype_in(x->dtype, TN_FLOATS)) {
        int64_t count = tn_count_of(x->stored);
        copy.formulas = TN_DUP(p->algebra.arena, const tn_formula *, x->formulas, count);
        *scale =
            tn_times(&p->algebra, *scale, tn_take_out_scale(&p->algebra, copy.formulas, count));
        int64_t alike = 1;
        while (alike < count && tn_same_formula(copy.formulas[0], copy.formulas[alike]))
            alike++;
        copy.stored = alike == count && !tn_has_sizes(p) ? tn_scalar_shape() : copy.stored;
    }
    return tn_whole_formula(p, &copy);
}

int tn_function_number(tn_prover *p, const tn_node *node)
{
    for (int i = 0; i < p->functions.count && tn_spend(&p->algebra, 1); i++)
        if (tn_same_operation(p->functions.at[i], node))
            return i;
    TN_PUSH(p->algebra.arena, p->functions, node);
    return p->functions.count - 1;
}

bool tn_define_function(const tn_symbolic_job *job, tn_key key, int operand_count)
{
    tn_prover *p = job->prover;
    tn_arena *arena = p->algebra.arena;
    const tn_node *node = job->node;
    TN_VEC(const tn_formula *) operands = {0};
    for (int i = 0; i < operand_count; i++) {
        if (!job->in[i])
            continue;
        TN_PUSH(arena, key, i * (TN_MAX_RANK + 1) + job->in[i]->shape.rank);
        TN_PUSH(arena, operands, tn_whole_formula(p, job->in[i]));
    }
    const tn_formula *call =
        tn_tensor_atom(p, key, tn_scalar_shape(), operands.at, operands.count, false);
    for (int i = 0; i < node->outputs.count; i++) {
        key = tn_key_of(p, TN_CALL);
        TN_PUSH(arena, key, i);
        tn_store_atom(p, job->out[i], tn_tensor_atom(p, key, job->out[i]->shape, &call, 1, false));
    }
    return true;
}

bool tn_define_uninterpreted(const tn_symbolic_job *job)
{
    tn_key key = tn_key_of(job->prover, TN_OPAQUE);
    TN_PUSH(job->prover->algebra.arena, key, tn_function_number(job->prover, job->node));
    return tn_define_function(job, key, job->node->inputs.count);
}
