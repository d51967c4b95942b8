#include "verify/proof/strides.h"

/* Adds an outer loop. */
static void add_loop(tn_arena *arena, tn_strides *s, tn_stride loop)
{
    tn_stride *inner = s->loops.count ? &TN_LAST(s->loops) : NULL;
    if (inner && loop.size != 1 && tn_dim_equal(tn_dim_mul(inner->size, inner->step), loop.step))
        inner->size = tn_dim_mul(inner->size, loop.size);
    else if (loop.size != 1)
        TN_PUSH(arena, s->loops, loop);
}

tn_strides tn_plain_strides(tn_arena *arena, tn_shape shape)
{
    tn_strides s = {0};
    add_loop(arena, &s, (tn_stride){tn_shape_span(shape, 0, shape.rank), 1});
    return s;
}

bool tn_same_strides(const tn_strides *x, const tn_strides *y)
{
    bool same = tn_dim_equal(x->offset, y->offset) && x->loops.count == y->loops.count;
    for (int i = 0; same && i < x->loops.count; i++)
        same = tn_dim_equal(x->loops.at[i].size, y->loops.at[i].size) &&
               tn_dim_equal(x->loops.at[i].step, y->loops.at[i].step);
    return same;
}

/* whole / part, or TN_UNKNOWN if that may leave a remainder. */
static tn_dim exact_quotient(tn_dim whole, tn_dim part)
{
    tn_dim quotient = whole == part ? 1 : part == 0 ? TN_UNKNOWN : tn_dim_div(whole, part);
    return tn_dim_equal(tn_dim_mul(quotient, part), whole) ? quotient : TN_UNKNOWN;
}

/* Deals the loops out to the axes, and cuts those that span several. */
static bool split_by_axes(tn_arena *arena, const tn_strides *s, tn_shape shape, tn_strides *axes)
{
    tn_stride loop = {1};
    for (int axis = shape.rank - 1, next = 0; axis >= 0; axis--) {
        axes[axis] = (tn_strides){0};
        for (tn_dim left = shape.dims[axis]; left != 1;) {
            if (loop.size == 1 && next == s->loops.count)
                return false;
            loop = loop.size == 1 ? s->loops.at[next++] : loop;
            tn_dim taken = exact_quotient(loop.size, left) != TN_UNKNOWN ? left : loop.size;
            TN_PUSH(arena, axes[axis].loops, (tn_stride){taken, loop.step});
            loop = (tn_stride){exact_quotient(loop.size, taken), tn_dim_mul(loop.step, taken)};
            if ((left = exact_quotient(left, taken)) == TN_UNKNOWN || loop.size == TN_UNKNOWN)
                return false;
        }
    }
    return true;
}

static bool takes_all(tn_slice_axis taken, tn_dim size)
{
    return taken.start == 0 && taken.step == 1 && tn_dim_equal(taken.size, size);
}

static bool is_known(const tn_strides *s)
{
    bool is = s->offset != TN_UNKNOWN;
    for (int i = 0; i < s->loops.count; i++)
        is &= s->loops.at[i].size != TN_UNKNOWN && s->loops.at[i].step != TN_UNKNOWN;
    return is;
}

bool tn_move_strides(tn_arena *arena, const tn_motion *m, tn_strides *strides)
{
    tn_strides axes[TN_MAX_RANK], moved = {strides->offset};
    if (!m->order && !m->taken)
        return is_known(strides);
    if (!split_by_axes(arena, strides, m->from, axes))
        return false;
    for (int i = m->to.rank - 1; i >= 0; i--) {
        const tn_strides *axis = &axes[m->order ? m->order[i] : i];
        if (m->order || takes_all(m->taken[i], m->from.dims[i])) {
            for (int k = 0; k < axis->loops.count; k++)
                add_loop(arena, &moved, axis->loops.at[k]);
        } else if (axis->loops.count > 1) {
            return false;
        } else {
            tn_dim step = axis->loops.count ? axis->loops.at->step : 0;
            moved.offset = tn_dim_add(moved.offset, tn_dim_mul(m->taken[i].start, step));
            add_loop(arena, &moved,
                     (tn_stride){m->taken[i].size, tn_dim_mul(m->taken[i].step, step)});
        }
    }
    *strides = is_known(&moved) ? moved : *strides;
    return is_known(&moved);
}

/* A view must not join an axis along which the operand varies with one along which it does not. */
static bool view_operand(const tn_motion *m, const tn_dim *from, tn_dim *to)
{
    tn_dim passed = 1, made = 1;
    int next = m->to.rank - 1;
    bool varies = false;
    for (int i = m->from.rank - 1; i >= 0; passed = tn_dim_mul(passed, m->from.dims[i--])) {
        if (from[i] != 1 && !tn_dim_equal(from[i], m->from.dims[i]))
            return false;
        if (m->from.dims[i] == 1 || (from[i] != 1) == varies)
            continue;
        for (; !tn_dim_equal(made, passed); made = tn_dim_mul(made, m->to.dims[next--])) {
            if (next < 0)
                return false;
            to[next] = varies ? m->to.dims[next] : 1;
        }
        varies = !varies;
    }
    for (; next >= 0; next--)
        to[next] = varies ? m->to.dims[next] : 1;
    return true;
}

bool tn_motion_of_operand(tn_arena *arena, const tn_motion *m, tn_shape operand, tn_motion *own)
{
    tn_dim *from = TN_ARRAY(arena, tn_dim, m->from.rank), *to = TN_ARRAY(arena, tn_dim, m->to.rank);
    tn_slice_axis *taken = m->taken ? TN_DUP(arena, tn_slice_axis, m->taken, m->from.rank) : NULL;
    *own = (tn_motion){{m->from.rank, from}, {m->to.rank, to}, m->order, taken};
    for (int i = 0, at = operand.rank - m->from.rank; i < m->from.rank; i++, at++)
        from[i] = at < 0 ? 1 : operand.dims[at];
    for (int i = 0; m->order && i < m->to.rank; i++)
        to[i] = from[m->order[i]];
    for (int i = 0; taken && i < m->to.rank; i++) {
        if (from[i] == 1 || takes_all(taken[i], m->from.dims[i]))
            taken[i] = (tn_slice_axis){0, 1, from[i]};
        else if (!tn_dim_equal(from[i], m->from.dims[i]))
            return false;
        to[i] = taken[i].size;
    }
    return m->order || taken || view_operand(m, from, to);
}
