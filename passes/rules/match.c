/* Finds a pattern in a graph, by backtracking: each function gets the goals that are left, and
 * succeeds only if those do too. So a guard that fails makes the next operand order be tried. */
#include <math.h>

#include "graph/params/elementwise.h"
#include "passes/rules/rules.h"

enum { MOST_NODES = 128, MOST_OPENINGS = 12, MOST_STEPS = 20000 };

typedef struct matcher {
    const tn_text_rule *rule;
    const tn_node *root;
    const char *reason;
    int steps, count, widening;
    const tn_node *nodes[MOST_NODES]; /* Those that the patch would remove. */
    tn_bindings b;
} matcher;

/* An operand of `user`. `power` is its exponent in a product, and its sign in a sum. */
typedef struct operand {
    tn_value *value;
    const tn_node *user;
    int power;
    const struct operand *next;
} operand;

typedef struct goal {
    bool (*reach)(matcher *m, const struct goal *g);
    const tn_ast *term;
    const struct goal *next;
    bool is_kept; /* The replacement uses it, so it may have other users. */

    const tn_node *node; /* Of an op: which argument comes next. */
    int index;
    bool swaps;

    const operand *pending; /* Of a chain: what is still to be shared out, and what has been. */
    uint32_t taken;
    double coefficient;
    int openings;
} goal;

static bool match(matcher *m, const tn_ast *term, operand x, bool is_kept, const goal *next);

/* Whether the operand gives its user's result a shape that the others do not. */
static bool widens(operand x)
{
    tn_shape own = x.value->desc.shape;
    bool is_covered = own.rank == 0 || !x.user;
    bool is_single = own.rank > 0 && tn_shape_span(own, 0, own.rank) == 1;
    for (int i = 0; !is_covered && i < x.user->inputs.count; i++) {
        tn_shape other = tn_input_shape(x.user, i);
        is_covered = tn_input(x.user, i) != x.value &&
                     ((is_single && own.rank <= other.rank && x.user->kind != TN_GATHER) ||
                      tn_shape_equal(other, tn_output_shape(x.user)));
    }
    return !is_covered;
}

static bool is_number(const tn_value *value, double *number)
{
    return tn_is_uniform(value, number) &&
           (fabs(*number) < 0x1p53 || tn_dtype_in(tn_value_dtype(value), TN_FLOATS));
}

static bool has_other_users(const matcher *m, const tn_node *node)
{
    int uses = 0;
    for (int i = 0; i < m->count; i++)
        for (int k = 0; k < m->nodes[i]->inputs.count; k++)
            uses += tn_edge_source(m->nodes[i], k) == node;
    return uses < node->use_count;
}

static bool conclude(matcher *m)
{
    /* Keywords and guards bind names. */
    tn_datum *before = TN_DUP(m->b.rw->scratch, tn_datum, m->b.data, m->rule->names.count);
    const char *reason = tn_failed_guard(&m->b, m->rule);
    if (m->widening && !(reason && !*reason))
        reason = "the constant may widen the result";
    const tn_ast *result = TN_LAST(m->rule->results);
    bool makes_nodes = result->form != TN_AST_NAME && result->form != TN_AST_LITERAL;
    for (int i = 0; !reason && makes_nodes && !m->rule->is_shared && i < m->count; i++)
        if (m->nodes[i] != m->root && has_other_users(m, m->nodes[i]))
            reason =
                tn_format(m->b.rw->scratch, "'%s' has other users", tn_node_label(m->nodes[i]));
    for (int i = 0; !reason && makes_nodes && i < m->count; i++)
        if (*m->nodes[i]->device && *m->root->device &&
            !tn_streq(m->nodes[i]->device, m->root->device))
            reason = "the nodes are on different devices";
    if (reason)
        tn_copy(m->b.data, before, m->rule->names.count * sizeof *before);
    m->reason = m->reason || !reason || !*reason ? m->reason : reason;
    return !reason;
}

static bool solve(matcher *m, const goal *g)
{
    return m->steps++ < MOST_STEPS && (g ? g->reach(m, g) : conclude(m));
}

/* Solves with `node` among those that go. A stand-in has the id of the node that it is for. */
static bool solve_within(matcher *m, const tn_node *node, const goal *g)
{
    bool is_new = !g->is_kept && m->count < MOST_NODES && tn_output(node, 0) &&
                  tn_output(node, 0)->node == node && tn_output(node, 0)->id >= 0;
    for (int i = 0; i < m->count; i++)
        is_new &= m->nodes[i] != node;
    m->nodes[m->count] = node;
    m->count += is_new;
    bool solved = solve(m, g);
    m->count -= is_new && !solved;
    return solved;
}

static bool solve_widened(matcher *m, bool is_widened, const goal *g)
{
    m->widening += is_widened;
    bool solved = solve(m, g);
    m->widening -= is_widened;
    return solved;
}

static bool bind(matcher *m, const tn_name *name, tn_datum datum, const goal *next)
{
    tn_datum *slot = &m->b.data[name->index];
    if (slot->type)
        return slot->type == datum.type &&
               (datum.type == TN_VALUE ? slot->value == datum.value
                                       : slot->number == datum.number) &&
               solve(m, next);
    *slot = datum;
    if (solve(m, next))
        return true;
    *slot = (tn_datum){0};
    return false;
}

/* The node as another kind, on some of its inputs. Its result is no tensor of the graph. */
static tn_node *stand_in(matcher *m, const tn_node *node, tn_kind kind, int first, int count)
{
    tn_arena *arena = m->b.rw->scratch;
    tn_node *other = TN_DUP(arena, tn_node, node, 1);
    tn_value *result = TN_DUP(arena, tn_value, tn_output(node, 0), 1);
    tn_use *inputs[] = {node->inputs.at[first], node->inputs.at[node->inputs.count > 1 && !first]};
    *result = (tn_value){.node = other, .id = -1, .desc = result->desc};
    other->kind = kind;
    other->params = NULL;
    other->op = NULL;
    other->inputs = (tn_uses){TN_DUP(arena, tn_use *, inputs, count), count};
    other->outputs = (tn_values){TN_DUP(arena, tn_value *, &result, 1), 1};
    return other;
}

/* Relu, Clip, and a maximum or a minimum with a number, as a Clamp between two floats; or NULL. */
static const tn_node *as_clamp(matcher *m, const tn_node *node)
{
    tn_unary_params clamp = {TN_CLAMP, 0, INFINITY};
    int side = 0;
    double bound = NAN;
    if (node->kind == TN_MAXIMUM || node->kind == TN_MINIMUM) {
        side = !tn_is_uniform(tn_input(node, 1), &bound);
        operand number = {tn_input(node, !side), node};
        if (node->inputs.count != 2 || !is_number(number.value, &bound) || widens(number) ||
            (float)bound != bound)
            return NULL;
        clamp.alpha = node->kind == TN_MAXIMUM ? (float)bound : -INFINITY;
        clamp.beta = node->kind == TN_MINIMUM ? (float)bound : INFINITY;
    } else if (node->kind == TN_CLIP || node->kind == TN_CLAMP) {
        clamp = node->kind == TN_CLIP ? ((const tn_clip_params *)node->params)->clamp
                                      : *(const tn_unary_params *)node->params;
    } else if (node->kind != TN_RELU) {
        return NULL;
    }
    if (!clamp.kind || !(clamp.alpha <= clamp.beta))
        return NULL;
    tn_node *other = stand_in(m, node, TN_CLAMP, side, 1);
    other->params = TN_DUP(m->b.rw->scratch, tn_unary_params, &clamp, 1);
    return other;
}

static bool is_usual_variant(matcher *m, const tn_ast *op, const tn_node *node)
{
    const tn_params_layout *layout = op->has_rest ? NULL : tn_kind_row_of(node->kind).params;
    for (const tn_field *field = layout ? layout->fields : NULL; field && field->name; field++) {
        bool is_free = !field->is_variant;
        for (int i = 0; i < op->keywords.count; i++)
            is_free |= tn_streq(op->keywords.at[i]->keyword, field->name);
        if (!is_free && tn_number_of(tn_read_field(m->b.rw->scratch, node, field)) != field->usual)
            return false;
    }
    return true;
}

/* The node as the op sees it, or NULL if it is another op. */
static const tn_node *as_op(matcher *m, const tn_ast *op, const tn_node *node)
{
    if (op->domain)
        return tn_streq(node->op_name, op->word) &&
                       tn_streq(tn_plain_domain(node->domain), tn_plain_domain(op->domain))
                   ? node
                   : NULL;
    if (!node->understood)
        return NULL;
    if (op->kind == TN_CLAMP)
        return as_clamp(m, node);
    const tn_node *like = op->like ? m->b.nodes[op->like->index] : NULL;
    bool fits = op->like ? like && tn_exact_kind(like) == tn_exact_kind(node)
                         : tn_lists_kind(op->kinds, tn_exact_kind(node));
    return fits && is_usual_variant(m, op, node) ? node : NULL;
}

static bool match_arguments(matcher *m, const goal *g)
{
    const tn_ast *op = g->term;
    int count = op->domain ? g->node->inputs.count : tn_data_count(g->node);
    if (g->index >= op->arguments.count && (g->index >= count || op->has_rest))
        return solve(m, g->next);
    int at = g->swaps ? !g->index : g->index;
    operand x = {op->domain ? tn_input(g->node, at) : tn_data_input(g->node, at), g->node};
    goal rest = *g;
    rest.index++;
    return g->index < op->arguments.count
               ? match(m, op->arguments.at[g->index], x, g->is_kept, &rest)
               : !x.value && solve(m, &rest);
}

static bool match_op(matcher *m, goal g, const tn_value *value)
{
    const tn_node *node = value->node;
    if (g.term->kind == TN_CONST)
        return value->desc.constant && solve(m, g.next);
    if (value->index != 0 || !(g.node = as_op(m, g.term, node)))
        return false;
    if (g.term->name)
        m->b.nodes[g.term->name->index] = g.node;
    g.reach = match_arguments;
    if (solve_within(m, node, &g))
        return true;
    g.swaps = g.term->arguments.count == 2 && g.node->inputs.count == 2 &&
              tn_input(g.node, 0) != tn_input(g.node, 1) &&
              tn_has_trait(g.node, TN_TRAIT_COMMUTATIVE);
    return g.swaps && solve_within(m, node, &g);
}

static bool match_chain(matcher *m, const goal *g);

/* Goes on with the chain, with `count` operands before those that are pending. */
static bool open_into(matcher *m, goal g, const tn_node *node, operand *parts, int count)
{
    for (int i = count - 1; i >= 0; i--) {
        parts[i].user = node;
        parts[i].next = g.pending;
        g.pending = &parts[i];
    }
    g.openings++;
    return solve_within(m, node, &g);
}

static bool open_sum(matcher *m, goal g, const tn_node *node, int sign)
{
    operand parts[TN_MOST_ARGUMENTS];
    if ((node->kind != TN_ADD && node->kind != TN_SUB) || node->inputs.count > TN_COUNT(parts))
        return false;
    for (int i = 0; i < node->inputs.count; i++)
        parts[i] = (operand){tn_input(node, i), .power = node->kind == TN_SUB && i ? -sign : sign};
    return open_into(m, g, node, parts, node->inputs.count);
}

/* A quotient of integers is no product. */
static bool open_product(matcher *m, goal g, const tn_node *node, int power)
{
    bool is_float = tn_dtype_in(tn_value_dtype(tn_output(node, 0)), TN_FLOATS);
    operand x = {tn_input(node, 0), .power = power}, parts[] = {x, x, x};
    double exponent = node->kind == TN_RECIPROCAL ? -1 : 2;
    switch (node->kind) {
    case TN_MUL:
    case TN_DIV:
        parts[1] = (operand){tn_input(node, 1), .power = node->kind == TN_DIV ? -power : power};
        return (is_float || node->kind == TN_MUL) && open_into(m, g, node, parts, 2);
    case TN_NEG:
        g.coefficient = -g.coefficient;
        return open_into(m, g, node, parts, 1);
    case TN_RSQRT:
        parts[0] = (operand){tn_output(stand_in(m, node, TN_SQRT, 0, 1), 0), .power = -power};
        return open_into(m, g, node, parts, 1);
    case TN_SQUARED_DIFFERENCE:
        for (int first = 0; first < 2 && is_float; first++) {
            parts[0].value = parts[1].value = tn_output(stand_in(m, node, TN_SUB, first, 2), 0);
            if (open_into(m, g, node, parts, 2))
                return true;
        }
        return false;
    case TN_POW:
        if (!tn_is_uniform(tn_input(node, 1), &exponent) ||
            widens((operand){tn_input(node, 1), node}))
            return false;
        /* fall through */
    case TN_RECIPROCAL:
    case TN_SQUARE:
        parts[0].power = exponent < 0 ? -power : power;
        return is_float && (exponent == 2 || exponent == 3 || exponent == -1) &&
               open_into(m, g, node, parts, (int)fabs(exponent));
    default:
        return false;
    }
}

static bool open_chain(matcher *m, goal g, operand x)
{
    const tn_node *node = x.value->node;
    if (!node->understood || g.openings == MOST_OPENINGS || tn_value_dtype(x.value) == TN_STRING ||
        (g.openings > 0 && node->use_count > 1))
        return false;
    return (g.term->form == TN_AST_SUM ? open_sum : open_product)(m, g, node, x.power);
}

static const tn_name *variable_in(const tn_ast *part)
{
    if (part->form == TN_AST_PRODUCT && part->arguments.count == 1 && !part->name)
        part = part->arguments.at[0];
    return part->form == TN_AST_NAME ? part->name : NULL;
}

static bool has_scalar(const tn_ast *product)
{
    for (int i = 0; i < product->arguments.count; i++)
        if (product->arguments.at[i]->form == TN_AST_NAME &&
            product->arguments.at[i]->name->is_scalar)
            return true;
    return false;
}

/* What is left of a product's coefficient goes to its scalar, if it has one. */
static bool close_chain(matcher *m, const goal *g)
{
    const tn_ast *scalar = NULL;
    for (int i = 0; i < g->term->arguments.count; i++) {
        const tn_ast *part = g->term->arguments.at[i];
        const tn_name *name = variable_in(part);
        if (g->taken >> i & 1)
            continue;
        if (name && name->is_scalar && part->form == TN_AST_NAME && !scalar)
            scalar = part;
        else if (!name || !name->is_optional ||
                 variable_in(g->term)) /* A term of 1 is not absent. */
            return false;
    }
    double ratio = g->coefficient / g->term->coefficient;
    if (scalar)
        return bind(m, scalar->name, (tn_datum){TN_NUMBER, .number = pow(ratio, scalar->power)},
                    g->next);
    return (g->term->form == TN_AST_SUM || tn_is_near(g->coefficient, g->term->coefficient,
                                                      tn_value_dtype(tn_output(g->node, 0)))) &&
           solve(m, g->next);
}

/* The next operand is a number, or one of the pattern's parts, or has parts of its own. */
static bool match_chain(matcher *m, const goal *g)
{
    if (!g->pending)
        return close_chain(m, g);
    operand x = *g->pending;
    goal rest = *g;
    rest.pending = x.next;
    bool is_product = g->term->form == TN_AST_PRODUCT;
    double number;
    if (is_product && is_number(x.value, &number)) {
        goal scaled = rest;
        scaled.coefficient = x.power < 0 ? rest.coefficient / number : rest.coefficient * number;
        if (solve_widened(m, widens(x), &scaled))
            return true;
    }
    bool opens_first = is_product && has_scalar(g->term); /* So that it gets all the numbers. */
    if (opens_first && open_chain(m, rest, x))
        return true;
    for (int i = 0; i < g->term->arguments.count; i++) {
        const tn_ast *part = g->term->arguments.at[i];
        goal taken = rest;
        taken.taken |= 1U << i;
        if (taken.taken != rest.taken && (!is_product || part->power == x.power) &&
            match(m, part, (operand){x.value, x.user, is_product ? 1 : x.power}, g->is_kept,
                  &taken))
            return true;
    }
    return !opens_first && open_chain(m, rest, x);
}

static bool match_structure(matcher *m, goal g, operand x)
{
    if (g.term->form == TN_AST_OP)
        return match_op(m, g, x.value);
    g.reach = match_chain;
    g.node = x.value->node;
    g.coefficient = x.power < 0 ? -1 : 1;
    x.power = 1;
    if (x.value->node == m->root)
        return open_chain(m, g, x);
    g.pending = &x;
    return solve(m, &g);
}

/* A sum or a product that the pattern names twice may be computed twice. */
static bool match(matcher *m, const tn_ast *term, operand x, bool is_kept, const goal *next)
{
    const tn_name *name = term->name;
    double number;
    if (!x.value)
        return (term->form == TN_AST_ANY || (name && name->is_optional)) && solve(m, next);
    if (term->form == TN_AST_ANY)
        return solve(m, next);
    if (term->form == TN_AST_LITERAL)
        return is_number(x.value, &number) &&
               tn_is_near(number, tn_number_of(term->literal), tn_value_dtype(x.value)) &&
               solve_widened(m, widens(x), next);
    tn_datum datum = {TN_VALUE, .value = x.value};
    if (term->form == TN_AST_NAME && name->is_scalar && is_number(x.value, &number) && !widens(x))
        datum = (tn_datum){TN_NUMBER, .number = number};
    if (term->form == TN_AST_NAME)
        return x.value->id >= 0 && bind(m, name, datum, next);

    goal g = {.term = term, .next = next, .is_kept = is_kept || (name && name->is_kept)};
    if (!name)
        return match_structure(m, g, x);
    tn_datum *slot = &m->b.data[name->index];
    if (slot->type && (slot->value == x.value || term->form == TN_AST_OP))
        return slot->value == x.value && solve(m, next);
    if (slot->type || x.value->id < 0)
        return match_structure(m, g, x);
    *slot = datum;
    if (match_structure(m, g, x))
        return true;
    *slot = (tn_datum){0};
    return false;
}

static bool may_have_one(const tn_graph *graph, tn_kind_list kinds)
{
    for (int i = 0; i < kinds.count; i++)
        if (tn_may_have(graph, kinds.at[i]))
            return true;
    return kinds.count == 0;
}

/* Whether elementwise nodes lead back to one of those kinds, or on for too long to tell. */
static bool may_reach(const tn_node *node, tn_kind_list kinds, int *budget)
{
    bool may = tn_lists_kind(kinds, node->kind) || --*budget < 0;
    for (int i = 0;
         !may && i < node->inputs.count && (tn_is(node, TN_BINARY) || tn_is(node, TN_UNARY)); i++)
        may = tn_input(node, i) && may_reach(tn_input(node, i)->node, kinds, budget);
    return may;
}

tn_match tn_apply_text_rule(tn_rewrite *rw, tn_node *node)
{
    const tn_text_rule *rule = tn_rule_context(rw);
    for (int i = 0; i < rule->needs.count; i++)
        if (!may_have_one(node->graph, rule->needs.at[i]))
            return TN_NO_MATCH;
    if (rule->unread && (rw->failure = tn_finish_rule((tn_text_rule *)rule)) != TN_OK)
        return TN_NO_MATCH;
    if (rule->anchor.count > 0 && !may_reach(node, rule->anchor, &(int){MOST_NODES}))
        return TN_NO_MATCH;
    matcher m; /* It is large, and most attempts end at once. */
    memset(&m, 0, offsetof(matcher, nodes));
    memset(m.b.data, 0, rule->names.count * sizeof *m.b.data);
    memset((void *)m.b.nodes, 0, rule->names.count * sizeof(tn_node *));
    m.rule = rule;
    m.root = node;
    m.b.rw = rw;
    if (!match(&m, rule->pattern, (operand){tn_output(node, 0)}, false, NULL))
        return m.reason ? tn_decline(rw, "%s", m.reason) : TN_NO_MATCH;
    for (int i = 0; i < m.count; i++) /* The rule vouches for the ops that tenon does not know. */
        ((tn_node *)m.nodes[i])->is_vouched_for |= !m.nodes[i]->op;
    m.b.failure = m.reason;
    return tn_apply_result(&m.b, rule, node);
}
