/* Views, transposes and slices at all sizes. Each is pushed through the elementwise steps that made
 * its operand, down to tensors that no such step made; there it joins the ones before it. */
#include "verify/proof/prover.h"

static tn_shape without_leading_ones(tn_shape shape)
{
    int first = 0;
    while (first < shape.rank && shape.dims[first] == 1)
        first++;
    return tn_shape_part(shape, first, shape.rank);
}

static bool is_view(const tn_motion *m)
{
    return !m->order && !m->taken;
}

/* Whether no formula holds an atom that depends on the index. */
static bool is_spelled_out(const tn_prover *p, const tn_symbolic *x)
{
    for (int64_t i = 0; !tn_has_sizes(p) && i < tn_count_of(x->stored); i++)
        if (tn_axes_of(x->formulas[i]))
            return false;
    return true;
}

static bool move_formulas(tn_prover *p, tn_symbolic *x, const tn_motion *whole, tn_symbolic *y)
{
    tn_motion m;
    if (tn_has_sizes(p) && !tn_motion_of_operand(p->algebra.arena, whole, x->stored, &m)) {
        y->formulas = tn_broadcast_formulas(p, x, x->shape);
        y->stored = y->shape;
        return y->formulas != NULL;
    }
    tn_strides s = tn_plain_strides(p->algebra.arena, x->stored);
    if (!tn_motion_of_operand(p->algebra.arena, whole, x->stored, &m) ||
        !tn_shape_is_concrete(m.to) || !tn_move_strides(p->algebra.arena, &m, &s) ||
        !tn_dim_is_number(s.offset))
        return false;
    for (int k = 0; k < s.loops.count; k++)
        if (!tn_dim_is_number(s.loops.at[k].step))
            return false;
    const tn_formula **formulas = tn_store(p, y, m.to);
    for (int64_t i = 0, count = formulas ? tn_count_of(m.to) : 0; i < count; i++) {
        int64_t at = s.offset, rest = i;
        for (const tn_stride *loop = s.loops.at; rest > 0; rest /= loop++->size)
            at += rest % loop->size * loop->step;
        formulas[i] = x->formulas[at];
    }
    return true;
}

static bool move_source(tn_prover *p, tn_symbolic *x, const tn_motion *m, tn_symbolic *y)
{
    tn_arena *arena = p->algebra.arena;
    tn_strides plain = tn_plain_strides(arena, x->shape);
    y->source = x->source;
    y->strides = x->strides;
    if (!y->source || !tn_move_strides(arena, m, &y->strides)) {
        y->source = x;
        y->strides = plain;
        if (!tn_move_strides(arena, m, &y->strides))
            return false;
    }
    x = y->source;
    plain = tn_plain_strides(arena, x->shape);
    if (tn_same_strides(&y->strides, &plain) &&
        tn_shape_equal(without_leading_ones(x->shape), without_leading_ones(y->shape))) {
        y->formulas = x->formulas;
        y->stored = x->stored;
        y->parts = x->made_by ? NULL : x->parts;
        return true;
    }
    tn_key key = tn_key_of(p, TN_VIEW);
    TN_PUSH(arena, key, y->strides.offset);
    for (int i = 0; i < y->strides.loops.count; i++) {
        TN_PUSH(arena, key, y->strides.loops.at[i].size);
        TN_PUSH(arena, key, y->strides.loops.at[i].step);
    }
    p->algebra.precision = tn_precision_of(x->dtype);
    const tn_formula *scale = &tn_one, *whole = tn_unscaled_whole(p, x, &scale);
    tn_store_atom(p, y, tn_tensor_atom(p, key, y->shape, &whole, 1, true));
    *y->formulas = tn_times(&p->algebra, *y->formulas, scale);
    return true;
}

tn_symbolic *tn_symbolic_concat(tn_prover *p, tn_parts parts, tn_shape shape)
{
    tn_symbolic *y = tn_symbolic_new(p, parts.at[0]->dtype, shape);
    const tn_formula **wholes = TN_ARRAY(p->algebra.arena, const tn_formula *, parts.count);
    tn_dim *starts = TN_ARRAY(p->algebra.arena, tn_dim, parts.count + 1);
    for (int i = 0; i < parts.count; i++) {
        wholes[i] = tn_whole_formula(p, parts.at[i]);
        starts[i + 1] = tn_dim_add(starts[i], tn_length_of_part(&parts, i));
    }
    parts.starts = starts;
    tn_key key = tn_key_of(p, TN_CONCAT);
    TN_PUSH(p->algebra.arena, key, parts.axis);
    tn_store_atom(p, y, tn_tensor_atom(p, key, shape, wholes, parts.count, true));
    y->parts = TN_DUP(p->algebra.arena, tn_parts, &parts, 1);
    return y;
}

tn_symbolic *tn_symbolic_slice(tn_prover *p, tn_symbolic *x, const tn_slice_axis *taken)
{
    tn_dim sizes[TN_MAX_RANK];
    for (int i = 0; i < x->shape.rank; i++)
        sizes[i] = taken[i].size;
    return tn_symbolic_move(p, x, &(tn_motion){x->shape, {x->shape.rank, sizes}, .taken = taken});
}

tn_symbolic *tn_symbolic_part(tn_prover *p, tn_symbolic *x, const tn_parts *parts, int index)
{
    tn_slice_axis taken[TN_MAX_RANK], *cut = &taken[x->shape.rank + parts->axis];
    tn_take_all(x->shape, taken);
    cut->start = parts->starts[index];
    cut->size = tn_length_of_part(parts, index);
    return tn_symbolic_slice(p, x, taken);
}

/* The last that is sure to start no later. */
static int part_at(const tn_parts *parts, tn_dim position)
{
    int low = 0;
    for (int high = parts->count - 1; low < high;) {
        int middle = high - (high - low) / 2;
        if (tn_dim_at_most(parts->starts[middle], position))
            low = middle;
        else
            high = middle - 1;
    }
    return low;
}

/* If the view only regroups the axes before that of the parts. */
static tn_symbolic *view_parts(tn_prover *p, tn_parts parts, const tn_motion *m)
{
    int from = m->from.rank + parts.axis, to = m->to.rank + parts.axis;
    if (to < 0 || !tn_shape_equal(tn_shape_part(m->from, from, m->from.rank),
                                  tn_shape_part(m->to, to, m->to.rank)))
        return NULL;
    tn_dim dims[TN_MAX_RANK];
    tn_copy(dims, m->to.dims, (size_t)m->to.rank * sizeof *dims);
    parts.at = TN_DUP(p->algebra.arena, tn_symbolic *, parts.at, parts.count);
    for (int i = 0; i < parts.count; i++) {
        dims[to] = tn_length_of_part(&parts, i);
        parts.at[i] = tn_symbolic_view(p, parts.at[i], (tn_shape){m->to.rank, dims});
    }
    return tn_symbolic_concat(p, parts, m->to);
}

/* A transpose goes to each part, and a slice to the one that it lies in. NULL for any other motion.
 */
static tn_symbolic *move_parts(tn_prover *p, const tn_symbolic *x, const tn_motion *m)
{
    tn_parts parts = *x->parts;
    int rank = m->from.rank, axis = rank + parts.axis;
    if (x->shape.rank != rank)
        return NULL;
    if (is_view(m))
        return view_parts(p, parts, m);
    if (m->order) {
        parts.at = TN_DUP(p->algebra.arena, tn_symbolic *, parts.at, parts.count);
        for (int i = 0; i < parts.count; i++)
            parts.at[i] = tn_symbolic_transpose(p, parts.at[i], m->order);
        for (parts.axis = -rank; m->order[rank + parts.axis] != axis;)
            parts.axis++;
        return tn_symbolic_concat(p, parts, m->to);
    }
    tn_slice_axis taken[TN_MAX_RANK], *cut = &taken[axis];
    tn_copy(taken, m->taken, (size_t)rank * sizeof *taken);
    int i = part_at(&parts, cut->start);
    cut->start = tn_dim_sub(cut->start, parts.starts[i]);
    bool lies_in_it =
        cut->step == 1 && tn_dim_at_most(0, cut->start) &&
        tn_dim_at_most(tn_dim_add(cut->start, cut->size), tn_length_of_part(&parts, i));
    return lies_in_it ? tn_symbolic_slice(p, parts.at[i], taken) : NULL;
}

static tn_symbolic *moved(tn_prover *p, tn_symbolic *x, const tn_motion *m, int number);

/* The same step, on moved operands. */
static bool redo(tn_prover *p, const tn_elementwise *step, const tn_motion *m, int number,
                 tn_symbolic *y)
{
    tn_symbolic **xs = TN_ARRAY(p->algebra.arena, tn_symbolic *, step->count);
    for (int i = 0; i < step->count; i++) {
        tn_motion own;
        if (!tn_motion_of_operand(p->algebra.arena, m, step->operands[i]->shape, &own) ||
            !(xs[i] = moved(p, step->operands[i], &own, number)))
            return false;
    }
    p->algebra.precision = step->precision;
    tn_assign(p, y,
              step->function
                  ? tn_map_formulas(p, step->function, step->context, y->dtype, xs, step->count)
                  : *xs);
    return true;
}

/* The same reduction, of a transposed operand. */
static bool reduce_again(tn_prover *p, const tn_symbolic *x, const tn_motion *m, int number,
                         tn_symbolic *y)
{
    tn_motion own;
    tn_symbolic *operand =
        m->order && tn_motion_of_operand(p->algebra.arena, m, x->unreduced->shape, &own)
            ? moved(p, x->unreduced, &own, number)
            : NULL;
    if (!operand || !tn_shape_equal(operand->shape, own.to))
        return false;
    p->algebra.precision = tn_precision_of(x->dtype);
    tn_reduce_tensor(p, x->reduction, operand, y);
    return true;
}

static tn_symbolic *move_anew(tn_prover *p, tn_symbolic *x, const tn_motion *m, int number)
{
    tn_symbolic *y = tn_symbolic_new(p, x->dtype, m->to);
    if (x->constant && is_view(m) && tn_count_of(m->to) == x->constant->count)
        y->constant = tn_tensor_reshaped(p->algebra.arena, x->constant, m->to);
    if (y->constant && (!x->formulas || !is_spelled_out(p, x)))
        return y;
    tn_formulas_of(p, x);
    if (!tn_spend(&p->algebra, 8) || tn_count_of(m->to) == 0 || tn_count_of(x->shape) == 0) {
        tn_store(p, y, tn_scalar_shape());
        return y;
    }
    if (is_spelled_out(p, x) && move_formulas(p, x, m, y))
        return y;
    if (x->made_by ? redo(p, x->made_by, m, number, y)
                   : x->unreduced && reduce_again(p, x, m, number, y))
        return y;
    tn_symbolic *part = x->parts && !x->made_by ? move_parts(p, x, m) : NULL;
    return part ? part : move_source(p, x, m, y) ? y : NULL;
}

/* NULL if sizes are too intricate. A tensor that a motion meets twice is moved once. */
static tn_symbolic *moved(tn_prover *p, tn_symbolic *x, const tn_motion *m, int number)
{
    if (x->latest_motion != number)
        x->moved = move_anew(p, x, m, number);
    x->latest_motion = number;
    return x->moved;
}

tn_symbolic *tn_symbolic_move(tn_prover *p, tn_symbolic *x, const tn_motion *motion)
{
    tn_precision precision = p->algebra.precision;
    tn_symbolic *y = moved(p, x, motion, ++p->motions);
    p->algebra.precision = precision;
    if (!y) {
        y = tn_symbolic_new(p, x->dtype, motion->to);
        tn_store_atom(p, y, tn_unknown(&p->algebra));
    }
    return y;
}

tn_symbolic *tn_symbolic_transpose(tn_prover *p, tn_symbolic *x, const tn_dim *order)
{
    tn_dim dims[TN_MAX_RANK];
    bool moves = false;
    for (int i = 0; i < x->shape.rank; i++) {
        dims[i] = x->shape.dims[order[i]];
        moves |= order[i] != i;
    }
    return moves ? tn_symbolic_move(p, x, &(tn_motion){x->shape, {x->shape.rank, dims}, order}) : x;
}

tn_symbolic *tn_symbolic_view(tn_prover *p, tn_symbolic *x, tn_shape shape)
{
    return tn_shape_equal(x->shape, shape) ? x
                                           : tn_symbolic_move(p, x, &(tn_motion){x->shape, shape});
}

tn_symbolic *tn_symbolic_along(tn_prover *p, tn_symbolic *vector, int64_t axis, int rank)
{
    if (!vector)
        return NULL;
    tn_dim dims[TN_MAX_RANK] = {tn_count_of(vector->shape)};
    for (int i = 1; i < rank - axis; i++)
        dims[i] = 1;
    return tn_symbolic_view(p, vector, (tn_shape){rank - (int)axis, dims});
}
