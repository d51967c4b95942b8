/* Inputs that real data seldom has, and that rules tend to forget. They look for gross differences,
 * so the tolerance is never the tight one, and inputs that the first graph refuses are passed over.
 */
#include <math.h>

#include <tenon/param.h>

#include "verify/verifier.h"

/* In elements: of all of a cheap graph's tensors, of one whose size is not known, and how many
 * each probe should draw, in several rounds if need be. */
enum { CHEAP = 1 << 17, GUESSED_SIZE = 1 << 10, ENOUGH_GENERATED = 96 };
enum { MOST_ROUNDS = 8, MOST_ITERATIONS = 1000 };

/* What a probe needs of the graph. */
typedef enum trait {
    SYMBOLS = 1 << 0,
    DEFAULTS = 1 << 1,
    READS_INPUTS = 1 << 2,
    READS_FLOATS = 1 << 3,
    READS_INTEGERS = 1 << 4,
    WINDOW = 1 << 5, /* Further on, a threshold could turn the rounding of such inputs into more. */
    FIXED_SIZES = 1 << 6, /* No element of an input decides a size. */
    POINTWISE = 1 << 7,   /* No runtime promises what products and pools make of NaN. */
    WIDE_FLOATS = 1 << 8,
    KEEPS_NON_FINITE = 1 << 9,
} trait;

typedef struct probe {
    const char *name;
    tn_input_mode mode;
    int needs;
    tn_leniency leniency;
    int sizes;
    tn_size_hint hint; /* For sizes of its own. */
    const tn_value *negative;
} probe;

enum { OWN_SIZES = TN_SIZE_SETS };

static const probe probes[] = {
    {"the least sizes", TN_INPUTS_WIDE, SYMBOLS, TN_MAY_OVERFLOW, TN_LEAST_SIZES},
    {"inputs up to 8", TN_INPUTS_WIDE, READS_INPUTS, TN_MAY_OVERFLOW},
    {"ties among the inputs", TN_INPUTS_TIES, READS_INPUTS | WINDOW | FIXED_SIZES, TN_MAY_OVERFLOW},
    {"tiny inputs", TN_INPUTS_TINY, READS_FLOATS | WINDOW | WIDE_FLOATS, TN_MAY_OVERFLOW},
    {"large inputs", TN_INPUTS_LARGE,
     READS_FLOATS | WINDOW | FIXED_SIZES | WIDE_FLOATS | KEEPS_NON_FINITE, TN_MAY_OVERFLOW},
    {"large integers", TN_INPUTS_HUGE_INTEGERS, READS_INTEGERS | WINDOW | FIXED_SIZES | POINTWISE,
     TN_MAY_OVERFLOW},
    {"NaN and Inf among the inputs", TN_INPUTS_NON_FINITE,
     READS_FLOATS | FIXED_SIZES | POINTWISE | KEEPS_NON_FINITE, TN_NON_FINITE_ALIKE},
    {"other values for the inputs that have defaults", TN_INPUTS_USUAL, DEFAULTS, TN_MAY_OVERFLOW},
};

/* For outputs that stay empty, as behind a threshold or a slice. */
static const probe fillers[] = {
    {"inputs up to 8", TN_INPUTS_WIDE, READS_INPUTS, TN_MAY_OVERFLOW},
    {"positive inputs", TN_INPUTS_POSITIVE, READS_INPUTS, TN_MAY_OVERFLOW},
    {"large inputs", TN_INPUTS_LARGE, READS_FLOATS, TN_MAY_OVERFLOW},
    {"ties among the inputs", TN_INPUTS_TIES, READS_INPUTS, TN_MAY_OVERFLOW},
    {"other sizes", TN_INPUTS_USUAL, SYMBOLS, TN_MAY_OVERFLOW, OWN_SIZES, {{40, 40, 8}}},
    {"other sizes", TN_INPUTS_USUAL, SYMBOLS, TN_MAY_OVERFLOW, OWN_SIZES, {{256, 256, 1}}},
};

static bool is_pointwise(const tn_node *node)
{
    static const tn_kind kinds[] = {TN_INPUT, TN_CONST,     TN_IDENTITY,  TN_BIAS_ADD,
                                    TN_VIEW,  TN_SHAPE,     TN_EXPAND,    TN_TRANSPOSE,
                                    TN_FILL,  TN_FILL_LIKE, TN_BATCH_NORM};
    for (int i = 0; i < TN_COUNT(kinds); i++)
        if (tn_is(node, kinds[i]))
            return true;
    return tn_has_trait(node, TN_TRAIT_ELEMENTWISE);
}

typedef struct survey {
    const tn_sizes *sizes;
    int traits;
    int64_t elements, budget;
} survey;

static void survey_value(survey *s, const tn_value *value)
{
    tn_shape shape = value->desc.shape;
    tn_dim count = shape.rank < 0 ? TN_UNKNOWN : tn_shape_span(shape, 0, shape.rank);
    count = count == TN_UNKNOWN ? count : tn_dim_at_sizes(s->sizes, count);
    s->elements += tn_dim_is_number(count) ? tn_clamp(count, 1, CHEAP + 1) : GUESSED_SIZE;
    if (!tn_dim_is_number(count))
        s->traits &= ~FIXED_SIZES;
    if (tn_dtype_info(value->desc.dtype)->epsilon > 1e-6)
        s->traits &= ~WIDE_FLOATS;
}

static void survey_graph(survey *s, const tn_graph *graph)
{
    for (const tn_node *node = graph->first; node && s->elements <= s->budget; node = node->next) {
        if (node->unneeded)
            continue;
        s->traits &= is_pointwise(node) ? ~0 : ~POINTWISE;
        for (int i = 0; i < node->outputs.count; i++)
            survey_value(s, node->outputs.at[i]);
        for (int i = 0; i < tn_node_body_count(node); i++)
            survey_graph(s, tn_node_body(node, i));
    }
}

static int traits_of_inputs(const tn_verifier *v)
{
    const tn_input_set *basis = &v->basis;
    return (basis->has_symbols ? SYMBOLS : 0) | (basis->generated ? READS_INPUTS : 0) |
           (basis->generated_dtypes & TN_FLOATS ? READS_FLOATS : 0) |
           (basis->generated_dtypes & TN_INTEGERS ? READS_INTEGERS : 0) |
           (basis->has_defaults && !v->comparison->options->feed_count ? DEFAULTS : 0);
}

/* None if the graph is not cheap. */
static int traits_of(const tn_verifier *v)
{
    survey s = {&v->basis.sizes, FIXED_SIZES | POINTWISE | WIDE_FLOATS,
                .budget = v->comparison->probing == TN_PROBE_ALWAYS ? INT64_MAX : CHEAP};
    survey_graph(&s, v->inference->model->graph);
    s.traits |= traits_of_inputs(v) | (v->comparison->is_window ? WINDOW : 0) |
                (v->comparison->second->model->assumes_finite ? 0 : KEEPS_NON_FINITE);
    return s.elements <= s.budget ? s.traits : 0;
}

static tn_status try_probe(tn_verifier *v, const probe *p, int *round, tn_finding *finding)
{
    static const tn_size_hint for_defaults = {{[TN_IN_FRONT] = 3}}; /* Unlike most defaults. */
    const tn_comparison *t = v->comparison;
    tn_input_spec spec = {.mode = p->mode,
                          .negative = p->negative,
                          .hint = p->sizes == TN_FIRST_SIZES ? for_defaults
                                  : p->sizes == OWN_SIZES    ? p->hint
                                                             : tn_hint_for(p->sizes, NULL),
                          .sizes = p->sizes == TN_FIRST_SIZES          ? &v->basis.sizes
                                   : t->sizes && p->sizes != OWN_SIZES ? &t->sizes[p->sizes]
                                                                       : NULL,
                          .varies_defaults = t->is_window || p->needs == DEFAULTS};
    int64_t rounds = v->basis.generated
                         ? tn_min(tn_ceil_div(ENOUGH_GENERATED, v->basis.generated), MOST_ROUNDS)
                         : 1;
    v->criterion.leniency = p->leniency;
    bool saw_nan = v->saw_nan;
    v->max_iterations =
        v->max_iterations ? tn_min(v->max_iterations, MOST_ITERATIONS) : MOST_ITERATIONS;
    if (t->is_window)
        v->criterion.tolerance.rtol =
            fmax(v->criterion.tolerance.rtol, tn_default_rtol(TN_FLOAT32));
    for (; rounds > 0 && *finding != TN_DIFFER; rounds--) {
        double largest_error = v->result->largest_error;
        spec.round = (*round)++;
        TN_TRY(tn_test_input_set(v, spec, finding));
        v->result->largest_error = *finding == TN_NOISY ? largest_error : v->result->largest_error;
    }
    if (*finding == TN_DIFFER)
        tn_locate_error("with %s", p->name);
    *finding = *finding == TN_DIFFER ? TN_DIFFER : TN_AGREE;
    v->saw_nan = saw_nan;
    return TN_OK;
}

tn_status tn_probe(tn_verifier *v, tn_finding *finding)
{
    int traits = traits_of(v), round = 2;
    for (int i = 0; i < TN_COUNT(probes) && *finding == TN_AGREE; i++)
        if ((probes[i].needs & ~traits) == 0)
            TN_TRY(try_probe(v, &probes[i], &round, finding));
    return TN_OK;
}

static tn_status try_filler(tn_verifier *v, const probe *p, int *round, tn_finding *finding)
{
    bool is_due =
        *finding == TN_AGREE && tn_unfilled_output(v) && !(p->needs & ~traits_of_inputs(v));
    return is_due ? try_probe(v, p, round, finding) : TN_OK;
}

tn_status tn_fill_outputs(tn_verifier *v, tn_finding *finding)
{
    int round = 2 + TN_COUNT(probes) * MOST_ROUNDS;
    for (int i = 0, tried = 0; i < v->inputs.count && tried < MOST_ROUNDS; i++) {
        probe p = {"one input below zero", TN_INPUTS_ONE_NEGATIVE, READS_FLOATS, TN_MAY_OVERFLOW,
                   .negative = tn_output(v->inputs.at[i], 0)}; /* It may be a threshold. */
        if (!tn_dtype_in(p.negative->desc.dtype, TN_FLOATS))
            continue;
        TN_TRY(try_filler(v, &p, &round, finding));
        tried++;
    }
    for (int i = 0; i < TN_COUNT(fillers); i++)
        TN_TRY(try_filler(v, &fillers[i], &round, finding));
    return TN_OK;
}
