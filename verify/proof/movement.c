/* Nodes that only move elements. With sizes, their own kernels move the elements' numbers. */
#include "graph/params/movement.h"
#include "graph/params/sampling.h"
#include "infer/kinds.h"
#include "kernels/common/operands.h"
#include "verify/proof/prover.h"

bool tn_define_identity(const tn_symbolic_job *job)
{
    for (int i = 0; i < job->node->outputs.count; i++)
        *job->out[i] = *job->in[i];
    return true;
}

/* One that trains has effects, and does not get here. */
bool tn_define_dropout(const tn_symbolic_job *job)
{
    if (job->node->outputs.count > 1)
        tn_define_uninterpreted(job);
    *job->out[0] = *job->in[0];
    return true;
}

bool tn_define_view(const tn_symbolic_job *job)
{
    *job->out[0] = *tn_symbolic_view(job->prover, job->in[0], job->out[0]->shape);
    return true;
}

/* A view of the bytes. */
bool tn_define_bitcast(const tn_symbolic_job *job)
{
    tn_prover *p = job->prover;
    tn_symbolic *x = job->in[0]->same_bytes ? job->in[0]->same_bytes : job->in[0], *y = job->out[0];
    if (x->dtype == y->dtype) {
        *y = *tn_symbolic_view(p, x, y->shape);
        return true;
    }
    tn_key key = tn_key_of(p, TN_BITCAST);
    TN_PUSH(p->algebra.arena, key, y->dtype);
    const tn_formula *whole = tn_whole_formula(p, x);
    tn_store_atom(p, y, tn_tensor_atom(p, key, y->shape, &whole, 1, false));
    y->same_bytes = x;
    return true;
}

bool tn_define_expand(const tn_symbolic_job *job)
{
    return tn_assign(job->prover, job->out[0], job->in[0]);
}

bool tn_define_fill(const tn_symbolic_job *job)
{
    const tn_tensor *value = ((const tn_fill_params *)job->params)->value;
    tn_symbolic *x = value ? tn_symbolic_new(job->prover, value->dtype, value->shape) : job->in[1];
    x->constant = value ? value : x->constant;
    return x->dtype == job->out[0]->dtype && tn_assign(job->prover, job->out[0], x);
}

/* By number. The kernels fill with zeros, so that is the first. */
typedef TN_VEC(const tn_formula *) roll_call;

static const tn_desc *numbered(tn_prover *p, tn_symbolic *x, roll_call *all)
{
    tn_arena *arena = p->algebra.arena;
    const tn_formula **formulas = tn_broadcast_formulas(p, x, x->shape);
    if (!formulas)
        return NULL;
    tn_tensor *numbers = tn_tensor_new(arena, TN_INT64, x->shape);
    for (int64_t i = 0; i < numbers->count; i++) {
        ((int64_t *)numbers->data)[i] = all->count;
        TN_PUSH(arena, *all, formulas[i]);
    }
    return TN_DUP(arena, tn_desc, (&(tn_desc){TN_INT64, .shape = x->shape, .constant = numbers}),
                  1);
}

static bool number_operands(const tn_symbolic_job *job, tn_call *call, roll_call *all)
{
    tn_arena *arena = job->prover->algebra.arena;
    TN_PUSH(arena, *all, &tn_zero);
    call->in = TN_DUP(arena, const tn_desc *, call->in, call->in_count);
    for (int i = 0; i < call->in_count; i++) {
        if (!call->in[i])
            continue;
        if (tn_is_moved(job->node, i))
            call->in[i] = numbered(job->prover, job->in[i], all);
        if (!call->in[i] || !call->in[i]->constant)
            return false;
    }
    if (job->node->kind == TN_PAD) {
        tn_pad_params *params = call->params = TN_DUP(arena, tn_pad_params, call->params, 1);
        const tn_formula *fill = tn_literal(&job->prover->algebra, params->fill);
        if (params->fill != 0 && !tn_dtype_in(job->out[0]->dtype, TN_FLOATS))
            return false;
        params->fill = all->count;
        TN_PUSH(arena, *all, fill);
    }
    return true;
}

bool tn_define_movement(const tn_symbolic_job *job)
{
    tn_prover *p = job->prover;
    if (!job->call)
        return false;
    tn_call call = *job->call;
    roll_call all = {0};
    call.out = TN_DUP(p->algebra.arena, tn_desc, call.out, call.out_count);
    for (int i = 0; i < call.out_count; i++)
        call.out[i].dtype = TN_INT64;
    const tn_tensor **results = TN_ARRAY(p->algebra.arena, const tn_tensor *, call.out_count);
    for (int i = 0; i < job->node->outputs.count; i++)
        if (!tn_store(p, job->out[i], job->out[i]->shape))
            return false;
    if (!number_operands(job, &call, &all) ||
        p->evaluator.evaluate(p->evaluator.context, &call, p->algebra.arena, results) != TN_OK)
        return false;
    for (int i = 0; i < job->node->outputs.count; i++) {
        const int64_t *numbers = results[i] ? tn_tensor_data(results[i]) : NULL;
        for (int64_t k = 0; numbers && k < results[i]->count; k++)
            job->out[i]->formulas[k] = all.at[numbers[k]];
    }
    return true;
}

/* For parameters that no few small sizes tell apart, such as a shift. */
bool tn_define_fixed_movement(const tn_symbolic_job *job)
{
    return tn_shape_is_concrete(tn_input(job->node, 0)->desc.shape) && tn_define_movement(job);
}

bool tn_define_resize(const tn_symbolic_job *job)
{
    const tn_resize_params *params = job->params;
    bool repeats = params->by_scales && params->scales && params->alignment != TN_ALIGN_CORNERS;
    for (int i = 0; repeats && i < params->scale_count; i++)
        repeats = params->scales[i] == rintf(params->scales[i]);
    return (params->interpolation == TN_NEAREST && params->alignment != TN_ALIGN_REGION &&
            (repeats ? tn_define_movement : tn_define_fixed_movement)(job)) ||
           tn_define_interpolation(job);
}

bool tn_define_scatter(const tn_symbolic_job *job)
{
    const tn_index_params *params = job->params;
    return (!params->combine && !params->from_zeros && tn_define_movement(job)) ||
           tn_define_scatter_as_function(job);
}

bool tn_define_transpose(const tn_symbolic_job *job)
{
    if (job->call)
        return tn_define_movement(job);
    const tn_dim *order = ((const tn_axes_params *)job->params)->axes.at;
    return tn_assign(job->prover, job->out[0],
                     tn_symbolic_transpose(job->prover, job->in[0], order));
}

bool tn_define_pad(const tn_symbolic_job *job)
{
    if (job->call)
        return tn_define_movement(job);
    const tn_pad_params *params = job->params;
    tn_symbolic *x = job->in[0], *y = job->out[0], *fill = tn_symbolic_input(job, 2);
    bool adds_zeros =
        params->mode == TN_PAD_CONSTANT && params->before &&
        (fill ? tn_count_of(fill->shape) == 1 && tn_is_zero(*tn_formulas_of(job->prover, fill))
              : params->fill == 0);
    bool adds_nothing = params->before != NULL;
    for (int i = 0; params->before && i < x->shape.rank; i++) {
        adds_zeros &= tn_dim_at_most(0, params->before[i]) && tn_dim_at_most(0, params->after[i]);
        adds_nothing &= params->before[i] == 0 && params->after[i] == 0;
    }
    y->unpadded = adds_zeros ? x : NULL;
    y->margins = params->before;
    return adds_nothing && tn_assign(job->prover, y, x);
}

bool tn_define_concat(const tn_symbolic_job *job)
{
    if (job->call)
        return tn_define_movement(job);
    tn_prover *p = job->prover;
    const tn_concat_params *params = job->params;
    tn_shape shape = job->out[0]->shape;
    tn_parts parts = {
        (int)params->axis - shape.rank, params->count,
        TN_DUP(p->algebra.arena, tn_symbolic *, job->in + params->first, params->count)};
    tn_dim dims[TN_MAX_RANK];
    tn_copy(dims, shape.dims, (size_t)shape.rank * sizeof *dims);
    for (int i = 0; i < parts.count; i++) {
        if (!parts.at[i] || parts.at[i]->shape.rank != shape.rank - params->stacks)
            return false;
        dims[params->axis] = params->stacks ? 1 : parts.at[i]->shape.dims[params->axis];
        parts.at[i] = tn_symbolic_view(p, parts.at[i], (tn_shape){shape.rank, dims});
    }
    return tn_assign(p, job->out[0], tn_symbolic_concat(p, parts, shape));
}

static void take_part(tn_prover *p, tn_symbolic *x, const tn_slice_axis *taken, tn_symbolic *y)
{
    tn_assign(p, y, tn_symbolic_view(p, tn_symbolic_slice(p, x, taken), y->shape));
}

bool tn_define_slice(const tn_symbolic_job *job)
{
    if (job->call)
        return tn_define_movement(job);
    const tn_slice_axis *taken = ((const tn_slice_params *)job->params)->taken;
    for (int i = 0; taken && i < job->in[0]->shape.rank; i++)
        if (taken[i].start == TN_UNKNOWN || taken[i].step == TN_UNKNOWN ||
            taken[i].size == TN_UNKNOWN)
            return false;
    if (taken)
        take_part(job->prover, job->in[0], taken, job->out[0]);
    return taken != NULL;
}

bool tn_define_split(const tn_symbolic_job *job)
{
    if (job->call)
        return tn_define_movement(job);
    const tn_split_params *params = job->params;
    tn_symbolic *x = job->in[params->data];
    tn_slice_axis taken[TN_MAX_RANK], *cut = &taken[params->axis];
    tn_take_all(x->shape, taken);
    for (int i = 0; i < job->node->outputs.count; i++) {
        cut->size = params->unstacks ? 1 : job->out[i]->shape.dims[params->axis];
        take_part(job->prover, x, taken, job->out[i]);
        if ((cut->start = tn_dim_add(cut->start, cut->size)) == TN_UNKNOWN)
            return false;
    }
    return true;
}

/* A single index that is known to lie on the axis makes a slice. */
static bool take_one(const tn_symbolic_job *job)
{
    const tn_axis_params *params = job->params;
    const tn_tensor *indices = tn_input(job->node, 1)->desc.constant;
    tn_symbolic *x = job->in[0];
    if (!indices || indices->count != 1)
        return false;
    tn_dim index = tn_dim_of(tn_tensor_integer(indices, 0)), length = x->shape.dims[params->axis];
    index = index < 0 && params->wraps ? tn_dim_add(index, length) : index;
    if (!tn_dim_at_most(0, index) || !tn_dim_below(index, length))
        return false;
    tn_slice_axis taken[TN_MAX_RANK];
    tn_take_all(x->shape, taken);
    taken[params->axis] = (tn_slice_axis){index, 1, 1};
    take_part(job->prover, x, taken, job->out[0]);
    return true;
}

/* The function of a fibre and an index, spelled out. It is a choice among a few elements, or else
 * x[0] + sum(is(index, k) * (x[k] - x[0])), in which `is` stays unknown. */
static const tn_formula *pick(tn_prover *p, const tn_formula *const *fibre, int64_t length,
                              const tn_formula *index, bool wraps)
{
    enum { MOST_CHOICES = 16 };
    tn_algebra *a = &p->algebra;
    const tn_formula **is = TN_ARRAY(a->arena, const tn_formula *, length),
                     **steps = TN_ARRAY(a->arena, const tn_formula *, length), *choice = fibre[0];
    for (int64_t k = 0; k < (length > MOST_CHOICES ? length : 1) && tn_spend(a, 1); k++) {
        int64_t key[] = {TN_ONE_HOT, wraps, length, k};
        is[k] = tn_uninterpreted(a, (tn_atom){TN_ATOM_FUNCTION, sizeof key, 1, key, &index}, false);
        steps[k] = tn_minus(a, fibre[k], fibre[0]);
    }
    if (a->budget < 0)
        return choice;
    if (length > MOST_CHOICES)
        choice = tn_plus(a, choice, tn_dot_product(a, is, steps, length));
    for (int64_t k = 1; k < length && length <= MOST_CHOICES;
         k++) /* There the first atom is the position. */
        choice =
            tn_if_positive(a, tn_minus(a, is[0], tn_literal(a, (double)k - 0.5)), fibre[k], choice);
    return tn_restricted(a, choice, is[0]->domain);
}

/* For all sizes, an unknown function of the operand with that axis first, wherever it lay. */
static bool take_several(const tn_symbolic_job *job)
{
    tn_prover *p = job->prover;
    const tn_axis_params *params = job->params;
    tn_symbolic *y = job->out[0];
    if (job->in[1]->shape.rank != 1)
        return false;
    tn_dim to_front[TN_MAX_RANK], back[TN_MAX_RANK], dims[TN_MAX_RANK];
    for (int i = 0; i < y->shape.rank; i++) {
        to_front[i] = i == 0 ? params->axis : i - (i <= params->axis);
        back[to_front[i]] = i;
        dims[i] = y->shape.dims[to_front[i]];
    }
    tn_key key = tn_key_of(p, TN_GATHER);
    TN_PUSH(p->algebra.arena, key, params->wraps);
    TN_PUSH(p->algebra.arena, key, y->shape.rank);
    const tn_formula *operands[] = {
        tn_whole_formula(p, tn_symbolic_transpose(p, job->in[0], to_front)),
        tn_whole_formula(p, job->in[1])};
    tn_symbolic *taken = tn_symbolic_new(p, y->dtype, (tn_shape){y->shape.rank, dims});
    tn_store_atom(p, taken, tn_tensor_atom(p, key, taken->shape, operands, 2, false));
    return tn_assign(p, y, tn_symbolic_transpose(p, taken, back));
}

/* By an index that is not known, an element is a function of that and of the fibre that it picks
 * from. */
bool tn_define_gather(const tn_symbolic_job *job)
{
    tn_prover *p = job->prover;
    const tn_axis_params *params = job->params;
    tn_symbolic *x = job->in[0], *y = job->out[0];
    if (!job->call)
        return !params->batch_dims && (take_one(job) || take_several(job));
    if (job->in[1]->constant || params->batch_dims)
        return tn_define_movement(job);
    tn_fibres f = tn_fibres_of(x->shape, params->axis, params->axis + 1);
    int64_t picks = tn_count_of(job->in[1]->shape);
    const tn_formula **from = tn_broadcast_formulas(p, x, x->shape),
                     **indices = tn_broadcast_formulas(p, job->in[1], job->in[1]->shape),
                     **fibre = tn_store(p, &(tn_symbolic){0}, TN_SHAPE_OF(f.length));
    if (!tn_store(p, y, y->shape))
        return false;
    bool can_spell_out = tn_dtype_in(x->dtype, TN_FLOATS) && f.length > 0;
    p->hides_constants |= can_spell_out;
    tn_key key = tn_key_of(p, TN_GATHER);
    TN_PUSH(p->algebra.arena, key, params->wraps);
    TN_PUSH(p->algebra.arena, key, x->dtype);
    for (int64_t i = 0; i < f.outer * f.inner && p->algebra.budget >= 0; i++) {
        for (int64_t k = 0; k < f.length; k++)
            fibre[k] = from[tn_fibre_start(f, i) + k * f.inner];
        const tn_formula *operands[2] = {
            tn_tensor_atom(p, key, tn_scalar_shape(), fibre, (int)f.length, true)};
        for (int64_t k = 0; k < picks; k++) {
            operands[1] = tn_wrapped(&p->algebra, job->in[1]->dtype, indices[k]);
            y->formulas[(i / f.inner * picks + k) * f.inner + i % f.inner] =
                tn_typed(&p->algebra, y->dtype,
                         can_spell_out && p->detail == TN_BY_ELEMENT
                             ? pick(p, fibre, f.length, operands[1], params->wraps)
                             : tn_tensor_atom(p, key, tn_scalar_shape(), operands, 2, false));
        }
    }
    return true;
}
