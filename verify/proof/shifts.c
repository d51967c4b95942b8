/* The numbers that are added to the channels of a product's operand, which the product distributes
 * over. */
#include "verify/proof/prover.h"

enum { CHUNK = 1024 };

tn_symbolic *tn_take_out_shifts(tn_prover *p, tn_symbolic **x)
{
    tn_algebra *a = &p->algebra;
    const tn_symbolic *whole = *x;
    if (p->detail != TN_BY_CHANNEL || whole->constant || !tn_dtype_in(whole->dtype, TN_FLOATS))
        return NULL;
    int64_t count = tn_count_of(whole->stored);
    bool has_shift = false;
    for (int64_t i = 0; i < count; i++) {
        if (whole->formulas[i]->breakpoint || tn_is_number(whole->formulas[i]))
            return NULL;
        has_shift |= tn_constant_term(whole->formulas[i]).mid != 0;
    }
    tn_symbolic *rest = has_shift ? tn_symbolic_new(p, whole->dtype, whole->shape) : NULL,
                *shift = has_shift ? tn_symbolic_new(p, whole->dtype, whole->shape) : NULL;
    if (!has_shift || !tn_store(p, rest, whole->stored) || !tn_store(p, shift, whole->stored))
        return NULL;
    for (int64_t i = 0; i < count; i++) {
        const tn_formula *f = whole->formulas[i];
        int skipped = f->count > 0 && f->summands->monomial == &tn_unit_monomial;
        tn_formula others = {f->count - skipped, .summands = f->summands + skipped,
                             .domain = f->domain};
        rest->formulas[i] = TN_DUP(a->arena, tn_formula, &others, 1);
        shift->formulas[i] = tn_ball_formula(a, tn_constant_term(f));
    }
    *x = rest;
    return shift;
}

/* sums += t * w, where either t or the sums have an item for each weight. */
static void add_terms(tn_ball *sums, const tn_ball *t, const double *w, int64_t count,
                      bool changes_sum)
{
    for (int64_t i = 0; changes_sum && i < count; i++) {
        sums[i].mid += t->mid * w[i];
        sums[i].radius += t->radius * fabs(w[i]);
    }
    for (int64_t i = 0; !changes_sum && i < count; i++) {
        sums->mid += t[i].mid * w[i];
        sums->radius += t[i].radius * fabs(w[i]);
    }
}

tn_symbolic *tn_shift_times_weights(tn_prover *p, const tn_symbolic *shift, tn_weights w)
{
    tn_algebra *a = &p->algebra;
    int64_t depth = w.tensor->count / w.channels, stored = tn_count_of(shift->stored),
            length = w.run == 1 ? w.channels : depth;
    tn_symbolic *y = tn_symbolic_new(p, shift->dtype, TN_SHAPE_OF(w.channels));
    if (!tn_store(p, y, y->shape) || !tn_spend(a, depth))
        return y;
    tn_ball *terms = TN_ARRAY(a->arena, tn_ball, depth),
            *sums = TN_ARRAY(a->arena, tn_ball, w.channels);
    for (int64_t k = 0; k < depth; k++) { /* Each product counts as rounded once. */
        terms[k] = tn_constant_term(shift->formulas[k % stored]);
        terms[k].radius += a->precision.epsilon * fabs(terms[k].mid);
    }
    for (int64_t first = 0, n; first < w.tensor->count; first += n) {
        double weights[CHUNK];
        int64_t line = first / length, place = first % length;
        n = tn_min(CHUNK, length - place);
        tn_tensor_read_as(w.tensor, first, n, TN_FLOAT64, weights);
        add_terms(sums + (w.run == 1 ? place : line), terms + (w.run == 1 ? line : place), weights,
                  n, w.run == 1);
    }
    for (int64_t c = 0; c < w.channels; c++)
        y->formulas[c] = isfinite(sums[c].radius)
                             ? tn_ball_formula(a, (tn_ball){sums[c].mid, sums[c].radius, true})
                             : tn_unknown(a);
    return y;
}

/* x @ shift, with one column. Multiples of a shift get the same atom. */
static tn_symbolic *times_column(tn_prover *p, tn_symbolic *x, tn_symbolic *shift, tn_shape result)
{
    tn_algebra *a = &p->algebra;
    const tn_formula *pivot = &tn_one;
    for (int64_t i = tn_count_of(shift->stored); i-- > 0;) {
        tn_ball number = tn_constant_term(shift->formulas[i]);
        pivot = fabs(number.mid) > 1024 * number.radius ? shift->formulas[i] : pivot;
    }
    for (int64_t i = 0; i < tn_count_of(shift->stored); i++)
        shift->formulas[i] = tn_over(a, shift->formulas[i], pivot);
    tn_dim *dims = TN_DUP(a->arena, tn_dim, result.dims, result.rank);
    dims[result.rank - 1] = ((tn_dim *)shift->shape.dims)[shift->shape.rank - 1] = 1;
    return tn_symbolic_binary(p, TN_MUL,
                              tn_symbolic_matmul(p, x, shift, false, (tn_shape){result.rank, dims}),
                              tn_symbolic_scalar(p, x->dtype, pivot));
}

/* What each row of x adds up to, if that is one number wherever x is defined; else NULL. A row
 * without elements adds up to 0, whatever its formula says. */
static tn_symbolic *sum_of_rows(tn_prover *p, tn_symbolic *x)
{
    const tn_dim *last = x->shape.dims + x->shape.rank - 1;
    if (!tn_dim_below(0, *last) && !tn_dim_equal(*last, last[-1]))
        return NULL;
    const tn_symbolic *sums =
        tn_symbolic_reduce(p, TN_REDUCE_SUM, x, (tn_axis_set)1 << (x->shape.rank - 1));
    const tn_formula *sum = tn_count_of(sums->stored) == 1 ? *sums->formulas : &tn_zero;
    return !sum->breakpoint && sum->count == 1 && sum->summands->monomial == &tn_unit_monomial
               ? tn_symbolic_scalar(p, x->dtype,
                                    tn_ball_formula(&p->algebra, sum->summands->coefficient))
               : NULL;
}

tn_symbolic *tn_distribute_over_shift(tn_prover *p, tn_symbolic *x, tn_symbolic **w,
                                      tn_shape result)
{
    tn_symbolic *rest = *w, *sum = NULL,
                *shift =
                    x->shape.rank > 1 && rest->shape.rank > 1 ? tn_take_out_shifts(p, &rest) : NULL;
    if (!shift || (tn_stored_along(shift, -1) > 1 &&
                   (tn_stored_along(shift, -2) > 1 || !(sum = sum_of_rows(p, x)))))
        return NULL;
    *w = rest;
    if (!sum)
        return times_column(p, x, shift, result);
    shift->shape = shift->stored;
    return tn_symbolic_binary(p, TN_MUL, shift, sum);
}
