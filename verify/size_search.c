/* A backtracking search for sizes. Symbols that must be equal are one variable, and a size is held
 * only against the constraints that mention it, so the cost follows the number of both. */
#include "verify/sizes.h"

enum { LARGEST_TRIED = 2048, SPARE_TRIES = 3 * LARGEST_TRIED, MOST_APART = 16 };

typedef struct variable {
    tn_size *size;
    struct variable *equal;  /* An earlier one that stands for it, or NULL. */
    const tn_size *namesake; /* An earlier size to which the file gives the same name, or NULL. */
    tn_constraints constraints;
    bool is_total; /* It is the sum of others, and so is chosen after them. */
    int64_t first;
    int tries;
} variable;

typedef struct search {
    tn_arena *arena;
    tn_size_hint hint;
    tn_sizes *sizes;
    variable *variables; /* By the size's index. */
    int at_position[TN_POSITIONS];
} search;

/* That which stands for a free symbol; NULL for any other dim. */
static variable *variable_of(const search *s, tn_dim dim)
{
    const tn_size *size = tn_own_size(s->sizes, dim);
    variable *v = size && size->is_free ? &s->variables[size->index] : NULL;
    for (; v && v->equal; v = v->equal)
        v->equal = v->equal->equal ? v->equal->equal : v->equal;
    return v;
}

static void merge(const search *s, tn_constraint c)
{
    variable *a = variable_of(s, c.a), *b = variable_of(s, c.b);
    if (c.relation != TN_IS_EQUAL || !a || !b || a == b)
        return;
    (a < b ? b : a)->equal = a < b ? a : b;
}

static void link_namesakes(const search *s)
{
    tn_map by_name = {0};
    for (int i = 0; i < s->sizes->own.count; i++) {
        tn_size *size = s->sizes->own.at[i];
        const tn_dim *name = &tn_expr_of(size->symbol)->namesake;
        variable *v = variable_of(s, size->symbol);
        void **first =
            tn_map_slot_bytes(s->arena, &by_name, *name ? name : &size->symbol, sizeof *name);
        if (!*first)
            *first = v ? v->size : size;
        else if (v && !v->namesake && *first != v->size)
            v->namesake = *first;
    }
}

static tn_dim representative(void *context, tn_dim part)
{
    const variable *v = variable_of(context, part);
    return v ? v->size->symbol : part;
}

static void watch(const search *s, tn_dim dim, tn_constraint c)
{
    variable *v = variable_of(s, dim);
    if (v)
        TN_PUSH(s->arena, v->constraints, c);
    for (int i = 0; tn_expr_of(dim) && i < tn_expr_of(dim)->count; i++)
        watch(s, tn_expr_of(dim)->terms[i].operand, c);
}

/* In a + b - c, that is c. */
static void mark_total(const search *s, tn_dim difference)
{
    const tn_expr *sum = tn_expr_of(difference);
    int count = sum && sum->form == TN_FORM_SUM && sum->count > 2 ? sum->count : 0, added = 0;
    for (int i = 0; i < count; i++)
        added += sum->terms[i].factor > 0;
    for (int i = 0; i < count; i++) {
        variable *v = variable_of(s, sum->terms[i].operand);
        if (v && (sum->terms[i].factor > 0 ? added : count - added) == 1)
            v->is_total = true;
    }
}

static void add_constraint(const search *s, tn_constraint c)
{
    c.a = tn_dim_substitute(c.a, representative, (void *)s);
    c.b = tn_dim_substitute(c.b, representative, (void *)s);
    if (c.a == c.b)
        return;
    watch(s, c.a, c);
    watch(s, c.b, c);
    mark_total(s, tn_dim_sub(c.a, c.b));
}

static bool is_pinned(const search *s, const variable *v)
{
    const tn_expr *pinned = tn_expr_of(s->hint.pinned);
    return pinned &&
           (variable_of(s, s->hint.pinned) == v ||
            (pinned->namesake && pinned->namesake == tn_expr_of(v->size->symbol)->namesake));
}

/* Symbols start apart, so that a pass that confuses two of them is found out. But those that share
 * a name are one size, and so, most likely, are dozens in the same position. */
static int64_t first_to_try(const search *s, const variable *v)
{
    const tn_size *size = v->size;
    const tn_size_hint *hint = &s->hint;
    if (is_pinned(s, v))
        return hint->pinned_size;
    if (v->namesake && tn_dim_is_number(v->namesake->size))
        return v->namesake->size;

    tn_dim before = hint->earlier ? tn_dim_at_sizes(hint->earlier, size->symbol) : TN_UNKNOWN;
    if (tn_dim_is_number(before))
        return before * hint->times + hint->plus;
    if (size->is_crowded && hint->by_position[size->position] != 1)
        return 2 + size->index % 5;
    if (hint->by_position[size->position])
        return hint->by_position[size->position];
    int ordinal = s->at_position[size->position] > MOST_APART ? (int)size->position : size->index;
    return size->position == TN_IN_FRONT ? 1 : 16 + 3 * (ordinal % 8);
}

/* The size at which the sides of a constraint meet, if they are linear in it. Else -1. */
static int64_t solve_for(const search *s, tn_size *size, const tn_constraint *c)
{
    size->size = size->symbol;
    tn_dim open = tn_dim_sub(tn_dim_at_sizes(s->sizes, c->a), tn_dim_at_sizes(s->sizes, c->b));
    const tn_expr *sum = tn_expr_of(open);
    if (!sum || sum->form != TN_FORM_SUM || sum->count > 1 || sum->terms->operand != size->symbol)
        return open == size->symbol ? 0 : -1;
    int64_t root = -sum->constant / sum->terms->factor;
    return root <= TN_LARGEST_SIZE ? root : -1;
}

/* The first size, moved by each constraint in turn as far as that needs. */
static int64_t mended_size(const search *s, const variable *v)
{
    v->size->size = v->first;
    for (int i = 0; i < v->constraints.count && v->size->size >= 0; i++)
        if (!tn_may_hold(s->sizes, &v->constraints.at[i], 1))
            v->size->size = solve_for(s, v->size, &v->constraints.at[i]);
    return v->size->size;
}

/* The first size, then the mended one, then those above the first, then those below. */
static int64_t next_size(const search *s, variable *v)
{
    int64_t step = v->tries++;
    if (step == 0)
        return v->first = first_to_try(s, v);
    if (step == 1)
        return mended_size(s, v);
    return v->first + step - 1 <= LARGEST_TRIED ? v->first + step - 1 : LARGEST_TRIED - step + 1;
}

static bool assign(const search *s, variable *const *order, int count)
{
    int level = 0;
    for (int64_t left = SPARE_TRIES + 4 * (int64_t)count; level >= 0 && level < count && left > 0;
         left--) {
        variable *v = order[level];
        if (v->tries > LARGEST_TRIED) {
            v->tries = 0;
            v->size->size = v->size->symbol;
            level--;
        } else {
            v->size->size = next_size(s, v);
            level += v->size->size >= 0 &&
                     tn_may_hold(s->sizes, v->constraints.at, v->constraints.count);
        }
    }
    return level == count;
}

static bool solve(search s, const tn_constraint *constraints, int count)
{
    int symbols = s.sizes->own.count;
    s.variables = TN_ARRAY(s.arena, variable, symbols);
    for (int i = 0; i < symbols; i++) {
        tn_size *size = s.variables[i].size = s.sizes->own.at[i];
        size->size = size->is_free ? size->symbol : size->size;
    }
    if (!tn_may_hold(s.sizes, constraints, count))
        return false;
    for (int i = 0; i < count; i++)
        merge(&s, constraints[i]);
    for (int i = 0; i < count; i++)
        add_constraint(&s, constraints[i]);
    link_namesakes(&s);

    TN_VEC(variable *) order = {0};
    for (int totals = 0; totals < 2; totals++) {
        for (variable *v = s.variables; v < s.variables + symbols; v++) {
            if (!v->size->is_free || v->equal || v->is_total != totals)
                continue;
            TN_PUSH(s.arena, order, v);
            s.at_position[v->size->position] += !v->namesake;
        }
    }
    if (!assign(&s, order.at, order.count))
        return false;
    for (variable *v = s.variables; v < s.variables + symbols; v++)
        v->size->size = v->equal ? v->equal->size->size : v->size->size;
    return true;
}

static void append(tn_arena *arena, tn_constraints *all, const tn_constraint *more, int count)
{
    for (int i = 0; i < count; i++)
        TN_PUSH(arena, *all, more[i]);
}

static void drop_against_pin(const search *s, tn_constraints *all, int first)
{
    tn_sizes pinned = {0};
    tn_add_size(s->arena, &pinned, s->hint.pinned, s->hint.pinned_size);
    for (int i = all->count - 1; i >= first; i--)
        if (!tn_may_hold(&pinned, &all->at[i], 1))
            all->at[i] = TN_POP(*all);
}

/* Meets those that are given, and as many kinds of the soft ones as it can. */
static bool solve_with_soft(search s, const tn_graph *graph, tn_constraints all)
{
    int hard = all.count;
    tn_prefer_room(s.arena, graph, s.hint.suits_branches, &all);
    if (s.hint.pinned)
        drop_against_pin(&s, &all, hard);
    int with_room = all.count;
    tn_prefer_full_masks(s.arena, graph, &all);
    int with_masks = all.count;
    if (s.hint.spreads)
        tn_prefer_spread(s.arena, graph, &all);
    return (all.count > with_masks && solve(s, all.at, all.count)) ||
           (with_masks > with_room && solve(s, all.at, with_masks)) ||
           solve(s, all.at, with_room) || solve(s, all.at, hard);
}

tn_status tn_choose_sizes(const tn_inference *inference, tn_size_hint hint, tn_sizes *sizes)
{
    search s = {tn_arena_new(inference->arena), hint, sizes};
    bool found = false;
    for (int branches = hint.suits_branches; branches >= 0 && !found; branches--) {
        tn_constraints hard = {0};
        append(s.arena, &hard, inference->constraints.at, inference->constraints.count);
        append(s.arena, &hard, sizes->of_feeds.at, sizes->of_feeds.count);
        append(s.arena, &hard, inference->tentative.at, branches ? inference->tentative.count : 0);
        found = solve_with_soft(s, inference->model->graph, hard);
    }
    tn_arena_free(s.arena);
    return found ? TN_OK
                 : tn_fail(TN_UNSUPPORTED, "no sizes were found at which the graph is valid; give "
                                           "the inputs shapes or feeds");
}
