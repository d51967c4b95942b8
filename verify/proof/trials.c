/* Small sizes that hide nothing: no dynamic axis has one element only, every tap of a window meets
 * the image, each min, max and broadcast among the dims goes each way, each quotient steps up, and
 * each bound is reached.
 */
#include "verify/proof/trials.h"

#include "graph/params/nn.h"
#include "verify/proof/prover.h"

enum { MOST_TRIALS = 12, MOST_ELEMENTS = 1 << 18, LARGEST_TRIED = 1 << 24 };

typedef struct survey {
    tn_arena *arena;
    const tn_claim *claim;
    tn_constraints roomy;
    TN_VEC(const tn_expr *) choices;
    const char *obstacle;
    tn_trials *trials;
} survey;

static void survey_dim(survey *s, tn_dim dim)
{
    const tn_expr *expr = tn_expr_of(dim);
    for (int i = 0; expr && i < expr->count; i++)
        survey_dim(s, expr->terms[i].operand);
    for (int i = 0; expr && i < s->choices.count; i++)
        expr = s->choices.at[i] == expr ? NULL : expr;
    if (tn_is_choice(expr) || (expr && expr->form == TN_FORM_QUOTIENT))
        TN_PUSH(s->arena, s->choices, expr);
}

static tn_dim at_largest(void *context, tn_dim part)
{
    return tn_expr_of(part) && tn_expr_of(part)->form == TN_FORM_SYMBOL ? LARGEST_TRIED : part;
}

/* Unless it stays smaller however large the inputs are. */
static void need_room(survey *s, tn_dim size, tn_dim least)
{
    size = tn_simplify_dim((tn_inference *)s->claim->before, size);
    if (tn_expr_of(size) && !tn_dim_below(tn_dim_substitute(size, at_largest, NULL), least))
        TN_PUSH(s->arena, s->roomy, (tn_constraint){TN_IS_AT_MOST, least, size});
}

static void survey_window(survey *s, const tn_node *node, const tn_window *window)
{
    tn_shape wide = node->kind == TN_CONV_TRANSPOSE ? node->outputs.at[0]->desc.shape
                                                    : tn_input(node, 0)->desc.shape;
    for (int i = 0; i < window->rank && wide.rank == window->rank + 2; i++) {
        tn_window_axis axis = window->axes[i];
        tn_dim span = tn_dim_mul(tn_dim_sub(axis.size, 1), axis.dilation);
        need_room(s, wide.dims[tn_spatial_axis(window, i)], tn_dim_add(span, axis.stride));
    }
}

static void survey_graph(survey *s, const tn_graph *graph)
{
    TN_EACH_NODE (node, graph) {
        for (int i = 0; i < node->outputs.count && !node->unneeded; i++) {
            const tn_desc *desc = &node->outputs.at[i]->desc;
            bool is_lost = desc->shape.rank < 0;
            for (int axis = 0; axis < desc->shape.rank; axis++) {
                const tn_expr *expr = tn_expr_of(desc->shape.dims[axis]);
                is_lost |= expr && expr->node == node && node->kind != TN_INPUT;
                survey_dim(s, desc->shape.dims[axis]);
                need_room(s, desc->shape.dims[axis], 2);
            }
            s->obstacle = is_lost ? "inference cannot follow a size" : s->obstacle;
            for (int64_t k = 0;
                 desc->elements && k < tn_shape_span(desc->shape, 0, desc->shape.rank); k++)
                survey_dim(s, desc->elements[k]);
        }
        bool slides =
            node->kind == TN_CONV || node->kind == TN_CONV_TRANSPOSE || tn_is(node, TN_POOL);
        if (slides && node->params && !node->unneeded)
            survey_window(s, node, node->params);
    }
}

static tn_sizes free_sizes(const survey *s)
{
    const tn_graph *graph = s->claim->before->model->graph;
    tn_sizes sizes = {0};
    for (int i = 0; i < graph->inputs.count; i++)
        tn_note_symbols(s->arena, &sizes, tn_graph_input(graph, i)->desc.shape, NULL);
    return sizes;
}

static double elements_at(const tn_graph *graph, const tn_sizes *sizes)
{
    double total = 0;
    TN_EACH_NODE (node, graph) {
        for (int i = 0; i < node->outputs.count && node->kind != TN_CONST && !node->unneeded; i++) {
            tn_dim count = tn_dim_at_sizes(sizes, tn_count_of(node->outputs.at[i]->desc.shape));
            total += tn_dim_is_number(count) ? (double)count : 0;
        }
    }
    return total;
}

static bool shapes_differ(const tn_claim *claim, const tn_sizes *sizes)
{
    const tn_node *before = claim->before->model->graph->result,
                  *after = claim->after->model->graph->result;
    bool differ = false;
    for (int i = 0; i < before->inputs.count; i++) {
        tn_shape x = tn_input(before, i)->desc.shape, y = tn_input(after, i)->desc.shape;
        for (int axis = 0; axis < tn_min(x.rank, y.rank); axis++)
            differ |= tn_dim_differs(tn_dim_at_sizes(sizes, x.dims[axis]),
                                     tn_dim_at_sizes(sizes, y.dims[axis]));
    }
    return differ;
}

/* What will not do is found here, before any set is worked on. */
static void add_trial(survey *s, tn_trial_sizes trial)
{
    TN_PUSH(s->arena, *s->trials, trial);
    if (shapes_differ(s->claim, &trial.sizes))
        s->obstacle = "the sides may have different shapes";
    else if (elements_at(s->claim->before->model->graph, &trial.sizes) > MOST_ELEMENTS)
        s->obstacle = "its tensors are too large";
    else if (s->trials->count > MOST_TRIALS)
        s->obstacle = "its sizes have too many cases";
}

static void find_trial(survey *s, tn_size_hint hint, tn_constraints wanted, bool is_optional)
{
    tn_sizes sizes = free_sizes(s);
    sizes.of_feeds = wanted;
    bool is_found = !s->obstacle && tn_choose_sizes(s->claim->before, hint, &sizes) == TN_OK;
    for (int i = 0; is_found && i < sizes.own.count; i++)
        is_found = sizes.own.at[i]->size <= LARGEST_TRIED;
    if (is_found)
        add_trial(s, (tn_trial_sizes){sizes, is_optional});
}

/* That this operand decides, and no other; of a quotient, that it leaves no remainder. */
static tn_constraints deciding(tn_arena *arena, const tn_expr *choice, int which)
{
    tn_constraints wanted = {0};
    tn_dim own = choice->terms[which].operand;
    if (choice->form == TN_FORM_QUOTIENT) {
        tn_dim dividend = choice->terms[0].operand, divisor = choice->terms[1].operand;
        TN_PUSH(arena, wanted, (tn_constraint){TN_IS_AT_MOST, divisor, dividend});
        TN_PUSH(arena, wanted, (tn_constraint){TN_IS_EQUAL, tn_dim_mod(dividend, divisor), 0});
        return wanted;
    }
    for (int i = 0; i < choice->count; i++) {
        tn_dim other = choice->terms[i].operand;
        if (choice->form == TN_FORM_BROADCAST)
            TN_PUSH(arena, wanted,
                    i == which ? (tn_constraint){TN_IS_AT_MOST, 2, own}
                               : (tn_constraint){TN_IS_EQUAL, other, 1});
        else if (i != which && choice->form == TN_FORM_MIN)
            TN_PUSH(arena, wanted, (tn_constraint){TN_IS_AT_MOST, tn_dim_add(own, 1), other});
        else if (i != which)
            TN_PUSH(arena, wanted, (tn_constraint){TN_IS_AT_MOST, tn_dim_add(other, 1), own});
    }
    return wanted;
}

/* Whether a set meets them, now. */
static bool cover(survey *s, tn_size_hint hint, tn_constraints wanted)
{
    int count = s->trials->count;
    for (int i = 0; i < count; i++)
        if (tn_may_hold(&s->trials->at[i].sizes, wanted.at, wanted.count))
            return true;
    find_trial(s, hint, wanted, true);
    return s->trials->count > count;
}

static void cover_tie(survey *s, tn_size_hint hint, tn_dim a, tn_dim b)
{
    cover(s, hint,
          (tn_constraints){
              TN_DUP(s->arena, tn_constraint, (&(tn_constraint){TN_IS_EQUAL, a, b}), 1), 1, 1});
}

/* Where one way is barred, the sizes go up to the bar. */
static void cover_choice(survey *s, tn_size_hint hint, const tn_expr *choice)
{
    bool is_barred = false;
    for (int which = 0; which < (tn_is_choice(choice) ? choice->count : 1); which++)
        is_barred |= !cover(s, hint, deciding(s->arena, choice, which));
    if (is_barred && (choice->form == TN_FORM_MIN || choice->form == TN_FORM_MAX))
        cover_tie(s, hint, choice->terms[0].operand, choice->terms[1].operand);
}

/* So that all of a table is read, of which a run takes as many rows as it has tokens. */
static void reach_bounds(survey *s, tn_size_hint hint)
{
    const tn_inference *before = s->claim->before;
    tn_constraints bounds = {0};
    tn_prefer_room(s->arena, before->model->graph, false, &bounds);
    for (int i = 0; i < before->constraints.count; i++)
        TN_PUSH(s->arena, bounds, before->constraints.at[i]);
    for (const tn_constraint *c = bounds.at; c < bounds.at + bounds.count; c++)
        if (c->relation == TN_IS_AT_MOST && tn_dim_is_number(c->b))
            cover_tie(s, hint, c->a, c->b);
}

const char *tn_choose_trials(tn_arena *arena, const tn_claim *claim, tn_trials *trials)
{
    survey s = {arena, claim, .trials = trials};
    tn_sizes small = free_sizes(&s), next = free_sizes(&s);
    if (small.own.count == 0) {
        add_trial(&s, (tn_trial_sizes){small});
        return s.obstacle;
    }
    survey_graph(&s, claim->before->model->graph);
    survey_graph(&s, claim->after->model->graph);
    for (int i = 0; i < small.own.count; i++)
        small.own.at[i]->size = 2 + i % 3;
    tn_size_hint hint = {.earlier = &small, .times = 1};
    find_trial(&s, hint, s.roomy, false);
    if (trials->count == 0)
        return s.obstacle ? s.obstacle : "no sizes were found at which every dynamic axis has room";
    for (int i = 0; i < next.own.count;
         i++) /* Of the other parity, and apart if they were equal. */
        next.own.at[i]->size = trials->at[0].sizes.own.at[i]->size + 1 + (i % 2 ? 2 : 0);
    find_trial(&s, (tn_size_hint){.earlier = &next, .times = 1}, s.roomy, false);
    find_trial(&s, (tn_size_hint){.earlier = &next, .plus = 1}, (tn_constraints){0}, true);
    for (int i = 0; i < s.choices.count; i++)
        cover_choice(&s, hint, s.choices.at[i]);
    reach_bounds(&s, hint);
    return s.obstacle;
}
