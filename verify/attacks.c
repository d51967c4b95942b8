/* Inputs that real data seldom has, and that rules tend to forget. They look for gross differences,
 * so the tolerance is never the tight one, and inputs that the first graph refuses are passed over.
 */
#include <math.h>

#include "verify/survey.h"
#include "verify/verifier.h"

/* How many elements each attack should draw, in several rounds if need be. */
enum { ENOUGH_GENERATED = 96, MOST_ROUNDS = 8, MOST_ITERATIONS = 1000 };
enum { MOST_DIMS = 6, MOST_SIZES = 8, LARGE_SIZE = 64 };

typedef struct attack {
    const char *name;
    tn_input_mode mode;
    int needs; /* A set of tn_graph_trait. */
    double number;
    int rounds; /* At least. */
    bool has_own_sizes;
    tn_size_hint hint;
    const tn_value *negative;
} attack;

typedef TN_VEC(attack) attacks;

#define AIMED_FLOATS (TN_IS_AIMED | TN_READS_FLOATS | TN_HAS_WIDE_FLOATS)
#define LARGE_FLOATS (AIMED_FLOATS | TN_HAS_FIXED_SIZES | TN_KEEPS_NON_FINITE)
#define LARGE_INTEGERS (TN_IS_AIMED | TN_READS_INTEGERS | TN_HAS_FIXED_SIZES)

/* The plainest come first, since the first that works is the counterexample. */
static const attack mild[] = {
    {"the least sizes", TN_INPUTS_WIDE, TN_HAS_SYMBOLS, .has_own_sizes = true, {{1, 1, 1}}},
    {"inputs up to 8", TN_INPUTS_WIDE, TN_READS_INPUTS},
    {"negative inputs", TN_INPUTS_NEGATIVE, TN_IS_AIMED | TN_READS_INPUTS},
    {"positive inputs", TN_INPUTS_POSITIVE, TN_IS_AIMED | TN_READS_INPUTS},
    {"ties among the inputs", TN_INPUTS_TIES, TN_IS_AIMED | TN_READS_INPUTS},
    {"tiny inputs", TN_INPUTS_SCALED, AIMED_FLOATS, 0x1p-9},
    {"large inputs", TN_INPUTS_LARGE, LARGE_FLOATS},
    {"every setting of the flags", TN_INPUTS_WIDE, TN_IS_AIMED | TN_HAS_FLAGS},
    {"other values for the inputs that have defaults", TN_INPUTS_USUAL, TN_HAS_DEFAULTS},
};

static const attack harsh[] = {
    {"unlike inputs", TN_INPUTS_MIXED, TN_IS_AIMED | TN_READS_SEVERAL, .rounds = 6},
    {"very tiny inputs", TN_INPUTS_SCALED, AIMED_FLOATS | TN_HAS_FIXED_SIZES, 0x1p-19},
    {"very large inputs", TN_INPUTS_SCALED, LARGE_FLOATS, 0x1p20},
    {"large integers", TN_INPUTS_HUGE_INTEGERS, LARGE_INTEGERS},
    {"the ends of the integer types", TN_INPUTS_INTEGER_ENDS, LARGE_INTEGERS},
    {"NaN and Inf among the inputs", TN_INPUTS_NON_FINITE,
     TN_READS_FLOATS | TN_HAS_FIXED_SIZES | TN_IS_POINTWISE | TN_KEEPS_NON_FINITE},
};

/* For outputs that stay empty, as behind a threshold or a slice. */
static const attack fillers[] = {
    {"inputs up to 8", TN_INPUTS_WIDE, TN_READS_INPUTS},
    {"positive inputs", TN_INPUTS_POSITIVE, TN_READS_INPUTS},
    {"large inputs", TN_INPUTS_LARGE, TN_READS_FLOATS},
    {"ties among the inputs", TN_INPUTS_TIES, TN_READS_INPUTS},
    {"other sizes", TN_INPUTS_USUAL, TN_HAS_SYMBOLS, .has_own_sizes = true, {{40, 40, 8}}},
    {"other sizes", TN_INPUTS_USUAL, TN_HAS_SYMBOLS, .has_own_sizes = true, {{256, 256, 1}}},
};

static const tn_size_hint small = {{[TN_IN_FRONT] = 2, [TN_IN_MIDDLE] = 3, [TN_AT_END] = 5}};

/* In elements of all tensors. */
typedef struct budget {
    int64_t left, per_run;
} budget;

typedef struct campaign {
    tn_verifier *v;
    tn_critical critical;
    int traits, round;
    budget for_values, for_sizes;
    const tn_sizes *usual_sizes;
} campaign;

/* NULL if there are none. */
static const tn_sizes *choose_sizes(const tn_verifier *v, tn_size_hint hint)
{
    tn_sizes *sizes = TN_NEW(v->arena, tn_sizes);
    tn_note_inputs(v->arena, sizes, v->inference->model->graph, v->comparison->options);
    return tn_choose_sizes(v->inference, hint, sizes) == TN_OK ? sizes : NULL;
}

static tn_status try_rounds(campaign *c, const attack *a, const tn_sizes *sizes,
                            tn_finding *finding)
{
    tn_verifier *v = c->v;
    budget *b = a->hint.pinned ? &c->for_sizes : &c->for_values;
    int64_t cost = sizes ? tn_survey(v->inference->model->graph, sizes, b->per_run).elements : 0;
    tn_input_spec spec = {.mode = a->mode,
                          .number = a->number,
                          .critical = &c->critical,
                          .negative = a->negative,
                          .hint = {{[TN_IN_FRONT] = 3}}, /* Unlike most defaults. */
                          .sizes = sizes,
                          .varies_defaults =
                              v->comparison->is_window || a->needs == TN_HAS_DEFAULTS};
    int64_t drawn = 0, rounds = a->needs & TN_HAS_FLAGS
                                    ? 1 << tn_min(v->basis.flag_count, TN_MOST_FLAGS)
                                    : tn_max(a->rounds, 1);
    for (int i = 0; sizes && cost <= tn_min(b->left, b->per_run) && *finding != TN_DIFFER &&
                    (i < rounds || (i < MOST_ROUNDS && drawn < ENOUGH_GENERATED));
         i++) {
        tn_verification earlier = *v->result;
        spec.round = c->round++;
        b->left -= cost;
        TN_TRY(tn_test_input_set(v, spec, finding));
        v->result->largest_error =
            *finding == TN_NOISY ? earlier.largest_error : v->result->largest_error;
        bool is_repeated = a->mode == TN_INPUTS_FILLED || a->hint.pinned || !v->latest.generated;
        drawn += is_repeated ? ENOUGH_GENERATED : v->latest.generated;
    }
    return TN_OK;
}

static tn_status try_attack(campaign *c, const attack *a, tn_finding *finding)
{
    tn_verifier *v = c->v;
    const tn_comparison *t = v->comparison;
    if (*finding != TN_AGREE || (a->needs & ~c->traits))
        return TN_OK;
    bool saw_nan = v->saw_nan;
    v->criterion.leniency = a->mode == TN_INPUTS_NON_FINITE ? TN_NON_FINITE_ALIKE : TN_MAY_OVERFLOW;
    v->max_iterations =
        v->max_iterations ? tn_min(v->max_iterations, MOST_ITERATIONS) : MOST_ITERATIONS;
    if (t->is_window)
        v->criterion.tolerance.rtol =
            fmax(v->criterion.tolerance.rtol, tn_default_rtol(TN_FLOAT32));

    const tn_sizes *sizes = a->has_own_sizes ? choose_sizes(v, a->hint) : c->usual_sizes;
    TN_TRY(try_rounds(c, a, sizes, finding));
    /* The graph around a window may allow only sizes of its own choice. */
    if (*finding == TN_REFUSED && t->sizes && !a->hint.pinned)
        TN_TRY(try_rounds(c, a, &t->sizes[a->has_own_sizes ? TN_LEAST_SIZES : TN_FIRST_SIZES],
                          finding));
    if (*finding == TN_DIFFER)
        tn_locate_error("with %s", a->name);
    if (*finding == TN_DIFFER && t->culprit)
        *t->culprit = a->name;
    *finding = *finding == TN_DIFFER ? TN_DIFFER : TN_AGREE;
    v->saw_nan = saw_nan;
    return TN_OK;
}

static void add_all(tn_arena *arena, attacks *plan, const attack *more, int count)
{
    for (int i = 0; i < count; i++)
        TN_PUSH(arena, *plan, more[i]);
}

static void add_size(const campaign *c, attacks *plan, tn_dim dim, int64_t size)
{
    attack a = {"unusual sizes", TN_INPUTS_WIDE, TN_IS_AIMED | TN_HAS_SYMBOLS,
                .has_own_sizes = true, small};
    for (int i = 0; size > LARGE_SIZE && i < TN_POSITIONS; i++)
        a.hint.by_position[i] = 1;
    if (!tn_pin_size(&a.hint, dim, size))
        return;
    for (int i = 0; i < plan->count; i++)
        if (plan->at[i].hint.pinned == a.hint.pinned &&
            plan->at[i].hint.pinned_size == a.hint.pinned_size)
            return;
    TN_PUSH(c->v->arena, *plan, a);
}

/* Each dynamic dim in turn is small, on each side of a critical size, and empty. */
static void plan_sizes(const campaign *c, attacks *plan)
{
    const tn_numbers *sizes = &c->critical.sizes;
    int dims = (int)tn_min(c->critical.dim_count, MOST_DIMS);
    for (int d = 0; d < dims; d++)
        for (int64_t size = 1; size <= 4 && !c->critical.are_sizes_proved; size++)
            add_size(c, plan, c->critical.dims[d], size);
    for (int i = 0; i < tn_min(sizes->count, MOST_SIZES) && !c->critical.are_sizes_proved; i++) {
        int64_t size = (int64_t)sizes->at[i], near[] = {size, size + 1, size + 2, 2 * size + 1};
        for (int j = 0; j < TN_COUNT(near) * dims; j++)
            add_size(c, plan, c->critical.dims[j % dims], near[j / dims]);
    }
    for (int d = 0; d < dims; d++)
        add_size(c, plan, c->critical.dims[d], 0);
}

/* One number throughout gives every tie, repeated indices, and rows that are wholly masked. */
static void plan_fills(const campaign *c, attacks *plan)
{
    tn_numbers numbers = {3, {0, 1, -1}};
    for (int i = 0; i < c->critical.elements.count; i++)
        tn_add_number(&numbers, c->critical.elements.at[i]);
    for (int i = 0; i < numbers.count; i++)
        TN_PUSH(c->v->arena, *plan,
                (attack){"one number throughout", TN_INPUTS_FILLED, TN_IS_AIMED | TN_READS_INPUTS,
                         numbers.at[i]});
    static const double non_finite[] = {NAN, INFINITY, -INFINITY};
    for (int i = 0; c->critical.tests_finiteness && i < TN_COUNT(non_finite); i++)
        TN_PUSH(c->v->arena, *plan,
                (attack){"one number throughout", TN_INPUTS_FILLED,
                         TN_READS_FLOATS | TN_HAS_FIXED_SIZES | TN_KEEPS_NON_FINITE,
                         non_finite[i]});
}

/* Each float input in turn is below all the others, as a threshold may need to be. */
static void plan_signs(const campaign *c, attacks *plan, int needs)
{
    const tn_nodes *inputs = &c->v->inputs;
    for (int i = 0, planned = 0; i < inputs->count && planned < MOST_ROUNDS; i++) {
        const tn_value *input = tn_output(inputs->at[i], 0);
        if (tn_dtype_in(input->desc.dtype, TN_FLOATS) && ++planned)
            TN_PUSH(
                c->v->arena, *plan,
                (attack){"one input below zero", TN_INPUTS_ONE_NEGATIVE, needs, .negative = input});
    }
}

/* Without numbers whose squares overflow, or that would make a tensor huge. */
static tn_numbers safe_numbers(const tn_numbers *numbers, int traits)
{
    bool is_fixed = traits & TN_HAS_FIXED_SIZES;
    double largest = !is_fixed                        ? 64
                     : !(traits & TN_HAS_WIDE_FLOATS) ? 255
                     : traits & TN_KEEPS_NON_FINITE   ? 1e12
                                                      : 1e4;
    tn_numbers safe = {0};
    for (int i = 0; i < numbers->count; i++) {
        double size = fabs(numbers->at[i]);
        if (size <= largest && (is_fixed || size == 0 || size >= 1 / largest))
            tn_add_number(&safe, numbers->at[i]);
    }
    return safe;
}

static int traits_of_inputs(const tn_verifier *v)
{
    const tn_input_set *basis = &v->basis;
    return (basis->has_symbols ? TN_HAS_SYMBOLS : 0) | (basis->generated ? TN_READS_INPUTS : 0) |
           (basis->generated && basis->feeds.count > 1 ? TN_READS_SEVERAL : 0) |
           (basis->flag_count > 1 ? TN_HAS_FLAGS : 0) |
           (basis->generated_dtypes & TN_FLOATS ? TN_READS_FLOATS : 0) |
           (basis->generated_dtypes & TN_INTEGERS ? TN_READS_INTEGERS : 0) |
           (basis->has_defaults && !v->comparison->options->feed_count ? TN_HAS_DEFAULTS : 0);
}

/* Small sizes cost less, and suit all attacks on values but those on defaults. */
static const tn_sizes *cheapest_sizes(const campaign *c, int64_t cost)
{
    tn_size_hint spread = small;
    spread.spreads = true;
    bool is_worthwhile = (c->traits & TN_HAS_SYMBOLS) && !(c->traits & TN_HAS_DEFAULTS) &&
                         cost > (c->v->comparison->is_window ? 1 << 11 : 1 << 16);
    const tn_sizes *sizes = is_worthwhile ? choose_sizes(c->v, spread) : NULL;
    return sizes ? sizes : c->usual_sizes;
}

static campaign start_campaign(tn_verifier *v, const tn_aim *aim)
{
    const tn_graph *graph = v->inference->model->graph;
    campaign c = {v,
                  .round = 2,
                  {aim->budget, aim->budget / 8},
                  {aim->budget, aim->budget / 2},
                  &v->basis.sizes};
    tn_graph_survey survey =
        tn_survey(graph, c.usual_sizes, aim->critical ? INT64_MAX : aim->budget);
    c.traits = survey.traits | traits_of_inputs(v) | (aim->critical ? TN_IS_AIMED : 0) |
               (v->comparison->second->model->assumes_finite ? 0 : TN_KEEPS_NON_FINITE);
    if (!aim->critical)
        return c;
    c.critical = *aim->critical;
    c.critical.elements = safe_numbers(&c.critical.elements, c.traits);
    c.usual_sizes = cheapest_sizes(&c, survey.elements);
    int64_t cost = aim->runs ? tn_survey(graph, c.usual_sizes, INT64_MAX).elements : 0;
    if (cost * aim->runs > aim->budget) {
        c.for_values = (budget){cost * aim->runs, 2 * cost};
        c.for_sizes = (budget){cost * aim->runs, cost * aim->runs / 2};
    }
    return c;
}

tn_status tn_attack(tn_verifier *v, const tn_aim *aim, tn_finding *finding)
{
    campaign c = start_campaign(v, aim);
    attacks plan = {0};
    add_all(v->arena, &plan, mild, TN_COUNT(mild));
    plan_fills(&c, &plan);
    plan_signs(&c, &plan, TN_IS_AIMED | TN_READS_SEVERAL);
    plan_sizes(&c, &plan);
    add_all(v->arena, &plan, harsh, TN_COUNT(harsh));
    for (int is_late = !aim->culprit; is_late <= 1; is_late++)
        for (int i = 0; i < plan.count; i++)
            if (is_late != (aim->culprit && tn_streq(aim->culprit, plan.at[i].name)))
                TN_TRY(try_attack(&c, &plan.at[i], finding));
    return TN_OK;
}

tn_status tn_fill_outputs(tn_verifier *v, tn_finding *finding)
{
    campaign c = {v,
                  .traits = traits_of_inputs(v),
                  1 << 10,
                  {INT64_MAX, INT64_MAX},
                  .usual_sizes = &v->basis.sizes};
    attacks plan = {0};
    plan_signs(&c, &plan, TN_READS_FLOATS);
    add_all(v->arena, &plan, fillers, TN_COUNT(fillers));
    for (int i = 0; i < plan.count && tn_unfilled_output(v); i++)
        TN_TRY(try_attack(&c, &plan.at[i], finding));
    return TN_OK;
}
