/* Flattens a pattern's sums and products, so that it matches however a graph brackets them:
 * Div(Mul(x, 0.5), Sqrt(v)) is 0.5 * x * Sqrt(v) ^ -1, and Sub(a, b) is 1 * a + -1 * b. */
#include <math.h>
#include <stdlib.h>

#include "passes/rules/rules.h"

typedef struct flattener {
    tn_arena *arena;
    tn_text_rule *rule;
    bool is_open[TN_MOST_NAMES];
    const char *cycle;
    int room; /* A name may stand for many terms, each time that it is used. */
} flattener;

/* A pattern's kind, and another that a node may have and still match it. */
static const tn_kind spellings[][2] = {
    {TN_CLAMP, TN_RELU},       {TN_CLAMP, TN_CLIP},       {TN_CLAMP, TN_MAXIMUM},
    {TN_CLAMP, TN_MINIMUM},    {TN_GELU_TANH, TN_GELU},   {TN_FLOOR_MOD, TN_MOD},
    {TN_TRUNCATE_MOD, TN_MOD}, {TN_SHIFT_LEFT, TN_SHIFT}, {TN_SHIFT_RIGHT, TN_SHIFT},
    {TN_SQRT, TN_RSQRT},
};
static tn_kind sum_kinds[] = {TN_ADD, TN_SUB}, sqrt_kind = TN_SQRT;
static tn_kind product_kinds[] = {TN_MUL,        TN_DIV,   TN_NEG,    TN_POW,
                                  TN_RECIPROCAL, TN_RSQRT, TN_SQUARE, TN_SQUARED_DIFFERENCE};

static tn_ast *flatten(flattener *f, const tn_ast *term);

/* For an op that is its first operand to a power: that power; else 0. */
static int power_of(const tn_ast *op)
{
    int count = op->arguments.count;
    if (op->kind == TN_POW && count == 2 && op->arguments.at[1]->form == TN_AST_LITERAL) {
        double power = tn_number_of(op->arguments.at[1]->literal);
        return power == 2 || power == 3 || power == -1 ? (int)power : 0;
    }
    return count != 1 ? 0 : op->kind == TN_SQUARE ? 2 : op->kind == TN_RECIPROCAL ? -1 : 0;
}

static tn_ast_form chain_of(const flattener *f, const tn_ast *op)
{
    int count = op->arguments.count;
    if (op->form != TN_AST_OP || op->has_rest || op->keywords.count > 0 || f->rule->is_verbatim)
        return op->form;
    if ((op->kind == TN_ADD && count > 1) || (op->kind == TN_SUB && count == 2))
        return TN_AST_SUM;
    return (op->kind == TN_MUL && count > 1) || (op->kind == TN_DIV && count == 2) ||
                   power_of(op) || ((op->kind == TN_NEG || op->kind == TN_RSQRT) && count == 1)
               ? TN_AST_PRODUCT
               : TN_AST_OP;
}

static void push_factor(flattener *f, tn_ast *product, const tn_ast *term, int power)
{
    tn_ast *factor = TN_DUP(f->arena, tn_ast, flatten(f, term), 1);
    factor->power = power;
    TN_PUSH(f->arena, product->arguments, factor);
}

/* A named term is a tensor that the graph must have, so only the chain's own top is opened. */
static void add_factors(flattener *f, tn_ast *product, const tn_ast *term, int power, bool is_top)
{
    if (--f->room < 0)
        return;
    if (term->form == TN_AST_LITERAL) {
        product->coefficient *= pow(tn_number_of(term->literal), power);
    } else if (chain_of(f, term) != TN_AST_PRODUCT || (term->name && !is_top)) {
        push_factor(f, product, term, power);
    } else if (term->kind == TN_RSQRT) {
        tn_ast root = {TN_AST_OP, .arguments = term->arguments, .kind = TN_SQRT,
                       .kinds = {&sqrt_kind, 1}};
        push_factor(f, product, &root, -power);
    } else if (power_of(term)) {
        for (int i = 0; i < abs(power_of(term)); i++)
            add_factors(f, product, term->arguments.at[0], power_of(term) < 0 ? -power : power,
                        false);
    } else {
        product->coefficient *= term->kind == TN_NEG ? -1 : 1;
        for (int i = 0; i < term->arguments.count; i++)
            add_factors(f, product, term->arguments.at[i],
                        term->kind == TN_DIV && i ? -power : power, false);
    }
}

static void add_terms(flattener *f, tn_ast *sum, const tn_ast *term, int sign, bool is_top)
{
    if (chain_of(f, term) == TN_AST_SUM && (is_top || !term->name)) {
        for (int i = 0; i < term->arguments.count; i++)
            add_terms(f, sum, term->arguments.at[i], term->kind == TN_SUB && i ? -sign : sign,
                      false);
        return;
    }
    tn_ast *product = TN_NEW(f->arena, tn_ast);
    *product = (tn_ast){TN_AST_PRODUCT, .coefficient = sign};
    add_factors(f, product, term, 1, false);
    TN_PUSH(f->arena, sum->arguments, product);
}

/* The kinds that a node may have and match the op or the chain. Empty if it may have any. */
static tn_kind_list kinds_for(tn_arena *arena, const tn_ast *term)
{
    if (term->form != TN_AST_OP)
        return term->form == TN_AST_SUM ? (tn_kind_list){sum_kinds, TN_COUNT(sum_kinds)}
                                        : (tn_kind_list){product_kinds, TN_COUNT(product_kinds)};
    tn_kind_list kinds = {term->kinds.at, term->kinds.count, term->kinds.count};
    for (int i = 0; i < TN_COUNT(spellings); i++)
        if (tn_lists_kind(term->kinds, spellings[i][0]))
            TN_PUSH(arena, kinds, spellings[i][1]);
    return term->kind == TN_CONST ? (tn_kind_list){0} : kinds;
}

/* Those of the first op that only sums and products lead to. */
static tn_kind_list anchor_of(tn_arena *arena, const tn_ast *chain)
{
    tn_kind_list kinds = {0};
    for (int i = 0; i < chain->arguments.count && kinds.count == 0; i++) {
        const tn_ast *part = chain->arguments.at[i];
        kinds = (part->form == TN_AST_OP ? kinds_for : anchor_of)(arena, part);
    }
    return kinds;
}

static tn_ast *flatten_op(flattener *f, const tn_ast *op)
{
    tn_ast *flat = TN_DUP(f->arena, tn_ast, op, 1);
    flat->form = chain_of(f, op);
    flat->arguments = (tn_asts){0};
    flat->coefficient = 1;
    if (flat->form == TN_AST_SUM)
        add_terms(f, flat, op, 1, true);
    else if (flat->form == TN_AST_PRODUCT)
        add_factors(f, flat, op, 1, true);
    for (int i = 0; flat->form == TN_AST_OP && i < op->arguments.count; i++)
        TN_PUSH(f->arena, flat->arguments, flatten(f, op->arguments.at[i]));
    if (flat->form == TN_AST_OP && op != f->rule->written)
        TN_PUSH(f->arena, f->rule->needs, kinds_for(f->arena, op));
    f->room = flat->arguments.count > TN_MOST_ARGUMENTS ? -1 : f->room;
    return flat;
}

static tn_ast *flatten(flattener *f, const tn_ast *term)
{
    tn_name *name = term->name;
    if (!name || !name->pattern)
        return term->form == TN_AST_OP ? flatten_op(f, term) : (tn_ast *)term;
    if (f->is_open[name->index]) {
        f->cycle = name->word;
        return (tn_ast *)term;
    }
    f->is_open[name->index] = true;
    name->flattened = name->flattened ? name->flattened : flatten_op(f, name->pattern);
    f->is_open[name->index] = false;
    return name->flattened;
}

void tn_note_op(tn_arena *arena, tn_text_rule *rule, tn_ast op, bool is_root)
{
    for (tn_ast chain = {TN_AST_SUM}; chain.form <= TN_AST_PRODUCT && !rule->is_verbatim;
         chain.form++)
        op.form = tn_lists_kind(kinds_for(arena, &chain), op.kind) ? chain.form : op.form;
    if (is_root)
        rule->roots = kinds_for(arena, &op);
    else if (op.form == TN_AST_OP)
        TN_PUSH(arena, rule->needs, kinds_for(arena, &op));
}

tn_status tn_flatten_rule(tn_arena *arena, tn_text_rule *rule)
{
    flattener f = {arena, rule, .room = TN_MOST_NAMES * TN_MOST_ARGUMENTS};
    const tn_ast *root = rule->pattern = flatten(&f, rule->written);
    if (f.cycle)
        return tn_fail(TN_INVALID, "'%s' is a part of its own pattern", f.cycle);
    if (f.room < 0)
        return tn_fail(TN_INVALID, "a sum or a product may have %d parts", TN_MOST_ARGUMENTS);
    for (int i = 0; i < rule->names.count; i++)
        if (rule->names.at[i]->pattern && !rule->names.at[i]->flattened)
            return tn_fail(TN_INVALID, "the pattern's last line does not use '%s'",
                           rule->names.at[i]->word);
    rule->roots = kinds_for(arena, root);
    rule->anchor = root->form == TN_AST_OP ? (tn_kind_list){0} : anchor_of(arena, root);
    return TN_OK;
}
