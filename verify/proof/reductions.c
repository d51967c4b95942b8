/* Reductions and pools. */
#include "kernels/cpu/images.h"
#include "verify/proof/prover.h"

/* Combines at least one formula by a kind of the TN_BINARY family, or of the TN_REDUCE family. */
static const tn_formula *combine(tn_algebra *a, tn_kind kind, tn_dtype dtype, const tn_formula **xs,
                                 int64_t count)
{
    if (tn_kind_family(kind) == TN_REDUCE) {
        int32_t key[] = {kind, dtype};
        tn_sort_formulas(xs, (int)count);
        return tn_typed(
            a, dtype,
            tn_uninterpreted(a, (tn_atom){TN_ATOM_FUNCTION, sizeof key, (int)count, key, xs},
                             false));
    }
    if (kind == TN_ADD)
        return tn_dot_product(a, xs, NULL, count);
    if (kind == TN_MAXIMUM || kind == TN_MINIMUM)
        return tn_extreme_formula(a, kind, dtype, xs, (int)count);
    const tn_formula *y = *xs;
    for (int64_t i = 1; i < count; i++)
        y = tn_binary_formula(a, kind, dtype, y, xs[i]);
    return y;
}

/* The formulas that go into each result lie side by side in `to`. */
typedef struct gathering {
    const tn_formula **from, **to;
    int64_t *counts, length;
} gathering;

static void gather_row(const void *argument, const tn_row *row)
{
    const gathering *g = argument;
    for (int64_t i = 0; i < row->length; i++) {
        int64_t result = row->starts[1] + i * row->steps[1];
        g->to[result * g->length + g->counts[result]++] = g->from[row->starts[0] + i];
    }
}

static void reduce_elements(tn_prover *p, const tn_reduce_recipe *recipe, tn_symbolic *x,
                            tn_symbolic *y)
{
    tn_algebra *a = &p->algebra;
    gathering g = {tn_broadcast_formulas(p, x, x->shape), tn_store(p, &(tn_symbolic){0}, x->shape)};
    int64_t count = tn_store(p, y, y->shape) ? tn_count_of(y->shape) : 0;
    g.counts = TN_ARRAY(a->arena, int64_t, count);
    g.length = count ? tn_count_of(x->shape) / count : 0;
    if (g.length > 0) {
        tn_walk walk;
        tn_walk_init(&walk, x->shape);
        tn_walk_broadcast(&walk, 1, y->shape);
        tn_walk_rows(NULL, &walk, 1, gather_row, &g);
    }
    for (int64_t i = 0; i < count && a->budget >= 0; i++)
        y->formulas[i] = g.length || tn_kind_family(recipe->combine) == TN_REDUCE
                             ? combine(a, recipe->combine, x->dtype, g.to + i * g.length, g.length)
                             : tn_literal(a, recipe->start);
}

/* A sum at any sizes. */
typedef struct summation {
    tn_prover *prover;
    tn_axis_set axes; /* Counted from the last. */
    tn_key key;
    const tn_formula *terms; /* How many. */
} summation;

static const tn_atom *summed(const summation *s, const tn_atom *atom)
{
    tn_key key = s->key;
    key.at[0] = atom->id;
    return tn_atom_like(&s->prover->algebra,
                        (tn_atom){TN_ATOM_SUM, key.count * (int)sizeof *key.at, .key = key.at,
                                  .sign = (tn_sign)tn_min(atom->sign, TN_NOT_NEGATIVE),
                                  .axes = atom->axes & ~s->axes});
}

/* The factors that vary along the axes, or the others. */
static const tn_atom *factors_along(const summation *s, const tn_atom *monomial, bool vary)
{
    tn_algebra *a = &s->prover->algebra;
    tn_factor room;
    tn_factors factors = tn_factors_of(monomial, &room);
    int first = a->factors.count;
    for (int i = 0; i < factors.count; i++)
        if (((factors.at[i].atom->axes & s->axes) != 0) == vary)
            TN_PUSH(a->arena, a->factors, factors.at[i]);
    return tn_pop_monomial(a, first);
}

/* sum(c u v + ...) = c u sum(v) + ..., where u does not vary. A condition must hold all along. */
static const tn_formula *sum_linearly(tn_algebra *a, const tn_formula *const *xs,
                                      const void *context)
{
    const summation *s = context;
    const tn_formula *x = tn_as_polynomial(a, *xs);
    int first = a->summands.count;
    for (const tn_summand *t = x->summands; t < x->summands + x->count; t++) {
        const tn_atom *inside = factors_along(s, t->monomial, true);
        tn_push_product(
            a, tn_monomial_times(a, factors_along(s, t->monomial, false), t->coefficient),
            inside == &tn_unit_monomial ? s->terms : tn_atom_formula(a, summed(s, inside)));
    }
    const tn_atom *domain = NULL;
    tn_factor room;
    tn_factors conditions = tn_factors_of(x->domain ? x->domain : &tn_unit_monomial, &room);
    for (const tn_factor *f = conditions.at; f < conditions.at + conditions.count; f++)
        domain = tn_both_domains(a, domain, f->atom->axes & s->axes ? summed(s, f->atom) : f->atom);
    return tn_pop_polynomial(a, first, domain);
}

void tn_reduce_tensor(tn_prover *p, tn_kind kind, tn_symbolic *x, tn_symbolic *y)
{
    summation s = {p, 0, tn_key_of(p, kind)};
    tn_dim terms = 1;
    bool is_linear = kind == TN_ADD;
    tn_formulas_of(p, x);
    for (int i = 0, axis = x->shape.rank - 1; axis >= 0; i++, axis--) {
        if (y->shape.dims[axis] == x->shape.dims[axis])
            continue;
        s.axes |= (tn_axis_set)1 << i;
        terms = tn_dim_mul(terms, x->shape.dims[axis]);
        is_linear &= i >= x->stored.rank || x->stored.dims[x->stored.rank - 1 - i] == 1;
        TN_PUSH(p->algebra.arena, s.key, i);
        TN_PUSH(p->algebra.arena, s.key, x->shape.dims[axis]);
    }
    s.terms = tn_size_formula(p, terms);
    y->unreduced = x;
    y->reduction = kind;
    if (is_linear || (!s.axes && tn_kind_family(kind) == TN_BINARY)) {
        tn_assign(p, y, s.axes ? tn_map_formulas(p, sum_linearly, &s, x->dtype, &x, 1) : x);
        y->made_by = NULL;
        y->parts = NULL;
        return;
    }
    const tn_formula *whole = tn_whole_formula(p, x);
    tn_store_atom(p, y, tn_tensor_atom(p, s.key, y->shape, &whole, 1, false));
}

/* Integers are reduced in 64 bits, so only what wraps alike is spelled out. Any other reduction is
 * some symmetric function. */
static tn_reduce_recipe recipe_for(tn_kind kind, tn_dtype dtype)
{
    tn_reduce_recipe recipe = kind == TN_REDUCE_LOG_SUM_EXP
                                  ? (tn_reduce_recipe){TN_ADD, 0, TN_EXP, TN_LOG}
                                  : tn_reduce_recipes[kind];
    bool wraps_alike = !recipe.prepare && !recipe.finish && kind != TN_REDUCE_MEAN;
    tn_dtype_set spelled = recipe.combine == TN_AND || recipe.combine == TN_OR
                               ? TN_ONLY(TN_BOOL)
                               : TN_FLOATS | (wraps_alike ? TN_INTEGERS : 0);
    return tn_dtype_in(dtype, spelled) ? recipe : (tn_reduce_recipe){kind};
}

tn_symbolic *tn_symbolic_reduce(tn_prover *p, tn_kind kind, tn_symbolic *x, tn_axis_set axes)
{
    tn_reduce_recipe recipe = recipe_for(kind, x->dtype);
    tn_dim dims[TN_MAX_RANK], terms = 1;
    for (int i = 0; i < x->shape.rank; i++) {
        dims[i] = tn_has_axis(axes, i) ? 1 : x->shape.dims[i];
        terms = tn_has_axis(axes, i) ? tn_dim_mul(terms, x->shape.dims[i]) : terms;
    }
    tn_symbolic *y = tn_symbolic_new(p, x->dtype, (tn_shape){x->shape.rank, dims});
    x = tn_symbolic_unary(p, &(tn_unary_params){recipe.prepare}, x);
    if (tn_has_sizes(p))
        reduce_elements(p, &recipe, x, y);
    else
        tn_reduce_tensor(p, recipe.combine, x, y);
    if (kind == TN_REDUCE_MEAN && recipe.combine == TN_ADD)
        y = tn_symbolic_binary(p, TN_DIV, y,
                               tn_symbolic_scalar(p, y->dtype, tn_size_formula(p, terms)));
    return tn_symbolic_unary(p, &(tn_unary_params){recipe.finish}, y);
}

bool tn_define_reduce(const tn_symbolic_job *job)
{
    const tn_reduce_params *params = job->params;
    tn_symbolic *x = job->in[0];
    if (x->dtype != job->out[0]->dtype)
        return false;
    tn_symbolic *y = tn_symbolic_reduce(job->prover, params->kind, x, params->reduced);
    *job->out[0] = *tn_symbolic_view(job->prover, y, job->out[0]->shape);
    return true;
}

bool tn_define_pool(const tn_symbolic_job *job)
{
    tn_prover *p = job->prover;
    tn_algebra *a = &p->algebra;
    const tn_pool_params *params = job->params;
    tn_symbolic *in = job->in[0], *out = job->out[0];
    bool averages = job->node->kind == TN_AVERAGE_POOL;
    if (!job->call || job->node->kind == TN_LP_POOL || job->node->outputs.count > 1 ||
        !tn_dtype_in(in->dtype, averages ? TN_FLOATS : TN_FLOATS | TN_INTEGERS))
        return false;
    tn_images x = tn_images_of(&params->window, in->shape),
              y = tn_images_of(&params->window, out->shape);
    int64_t taps = tn_window_taps(&params->window);
    const tn_formula **from = tn_broadcast_formulas(p, in, in->shape),
                     **window = tn_store(p, &(tn_symbolic){0}, TN_SHAPE_OF(taps));
    int64_t count = tn_store(p, out, out->shape) ? tn_count_of(out->shape) : 0;
    for (int64_t i = 0; i < count && tn_spend(a, taps); i++) {
        int64_t pixel = i % y.pixels, channel = i / y.pixels % y.channels,
                image = i / y.pixels / y.channels, inside = 0;
        for (int64_t tap = 0; tap < taps; tap++) {
            int64_t source = tn_tap_source(&params->window, &x, &y, pixel, tap);
            if (source >= 0)
                window[inside++] = from[tn_image_index(&x, image, channel, source)];
        }
        if (inside == 0 && !averages)
            return false;
        const tn_formula *z = combine(a, averages ? TN_ADD : TN_MAXIMUM, in->dtype, window, inside);
        out->formulas[tn_image_index(&y, image, channel, pixel)] =
            averages
                ? tn_over(a, z,
                          tn_ball_formula(a, (tn_ball){tn_counted_taps(params, &x, &y, pixel)}))
                : z;
    }
    return true;
}
