/* Expands the grammar's productions, and fills in the placeholders that depend on the operands. */
#include <ctype.h>
#include <stdlib.h>

#include "testkit/fuzz/grammar.h"

static const char unparsable[] = "!";

static tn_arena *arena_of(const tn_step *step)
{
    return step->generator->arena;
}

static int throw_for(const tn_step *step, int count)
{
    return tn_throw(step->generator->dice, count);
}

static int rank_of(const tn_step *step)
{
    return step->x.shapes[0].rank;
}

static int number_of(tn_step *step, const char *text)
{
    return (int)strtol(tn_expand(step, text), NULL, 10);
}

static void add_item(tn_text *list, const char *item)
{
    tn_text_printf(list, "%s%s", list->size ? "," : "", item);
}

static const char *number_text(const tn_step *step, int64_t number)
{
    return tn_format(arena_of(step), "%" PRId64, number);
}

static const char *dim_text(const tn_step *step, int axis)
{
    const tn_shape *shapes = step->x.shapes;
    bool is_static =
        axis >= 0 && axis < rank_of(step) && shapes[0].dims[axis] == shapes[1].dims[axis];
    return is_static ? number_text(step, shapes[0].dims[axis]) : "?";
}

/* Placeholders. Each gets its argument unexpanded. */

static const char *fill_x(tn_step *step, const char *argument)
{
    return step->x.name;
}

static const char *fill_z(tn_step *step, const char *argument)
{
    return step->z.name;
}

/* $z if that has the shape of $x, and else $x. */
static const char *fill_twin(tn_step *step, const char *argument)
{
    return tn_are_alike(&step->x, &step->z) ? step->z.name : step->x.name;
}

static const char *fill_dtype(tn_step *step, const char *argument)
{
    return tn_dtype_info(step->x.dtype)->short_name;
}

/* <to f16>: the attribute of a Cast. */
static const char *fill_to(tn_step *step, const char *argument)
{
    const char *name = tn_expand(step, argument);
    return step->generator->format == TN_ONNX
               ? tn_format(arena_of(step), "to=%d", tn_dtype_code(TN_ONNX, tn_dtype_named(name)))
               : tn_format(arena_of(step), "DstT=%s", name);
}

static const char *fill_seed(tn_step *step, const char *argument)
{
    return number_text(step, throw_for(step, 1000));
}

static const char *fill_axis(tn_step *step, const char *argument)
{
    return rank_of(step) ? number_text(step, throw_for(step, rank_of(step))) : unparsable;
}

/* <from_end 1>: the same axis, as a negative number. */
static const char *fill_from_end(tn_step *step, const char *argument)
{
    return number_text(step, number_of(step, argument) - rank_of(step));
}

/* <dim -1>: a size of $x, or ? if it is dynamic. */
static const char *fill_dim(tn_step *step, const char *argument)
{
    int axis = number_of(step, argument);
    return dim_text(step, axis < 0 ? axis + rank_of(step) : axis);
}

static const char *fill_dims(tn_step *step, const char *argument)
{
    tn_text list = {arena_of(step)};
    for (int i = 0; i < rank_of(step); i++)
        add_item(&list, dim_text(step, i));
    return tn_text_string(&list);
}

/* The dims of a constant that broadcasts with $x: mostly a vector along one axis. */
static const char *fill_broadcast(tn_step *step, const char *argument)
{
    tn_text list = {arena_of(step)};
    int first = throw_for(step, rank_of(step) + 1),
        kept = first + throw_for(step, rank_of(step) - first);
    bool is_table = throw_for(step, 6) == 0;
    if (first == 0 && throw_for(step, 8) == 0)
        add_item(&list, "1");
    for (int i = first; i < rank_of(step); i++) {
        const char *size = dim_text(step, i);
        add_item(&list, *size != '?' && (is_table || i == kept) ? size : "1");
    }
    return tn_text_string(&list);
}

static const char *fill_permutation(tn_step *step, const char *argument)
{
    int64_t order[TN_MAX_RANK];
    tn_text list = {arena_of(step)};
    for (int i = 0; i < rank_of(step); i++)
        order[i] = i;
    tn_shuffle(step->generator->dice, order, rank_of(step));
    for (int i = 0; i < rank_of(step); i++)
        add_item(&list, number_text(step, order[i]));
    return list.size ? tn_text_string(&list) : unparsable;
}

/* Of $permutation, whose axes have one digit each. */
static const char *fill_inverse(tn_step *step, const char *argument)
{
    const char *order = tn_expand(step, "$permutation");
    tn_text list = {arena_of(step)};
    for (int i = 0; i < rank_of(step); i++)
        add_item(&list, number_text(step, (strchr(order, '0' + i) - order) / 2));
    return tn_text_string(&list);
}

/* <each A>: A for every axis. <each A;B>: A for $axis, and B for the others. */
static const char *fill_each(tn_step *step, const char *argument)
{
    const char *split = strchr(argument, ';'), *others = split ? split + 1 : argument;
    const char *own =
        split ? tn_strndup(arena_of(step), argument, (size_t)(split - argument)) : argument;
    tn_text list = {arena_of(step)};
    for (int i = 0; i < rank_of(step); i++)
        add_item(&list, tn_expand(step, i == number_of(step, "$axis") ? own : others));
    return list.size ? tn_text_string(&list) : unparsable;
}

static void push_like(tn_step *step, tn_scope *scope, tn_operand like, const char *name)
{
    like.name = tn_expand(step, name);
    TN_PUSH(arena_of(step), scope->operands, like);
}

static const char *block_in(tn_step *step, tn_scope scope, const char *start)
{
    tn_text text = {arena_of(step)};
    push_like(step, &scope, step->x, start);
    scope.depth = step->scope->depth + 1;
    step->block_result = tn_generate_block(step->generator, scope, &text);
    return tn_text_string(&text);
}

/* <block %v>: steps from %v, which is like $x, to <end>. They may read all that this step may. */
static const char *fill_block(tn_step *step, const char *argument)
{
    tn_scope scope = {.nesting = step->scope->nesting ? TN_IN_BODY : TN_IN_FUNCTION};
    for (int i = 0; i < step->scope->operands.count; i++)
        TN_PUSH(arena_of(step), scope.operands, step->scope->operands.at[i]);
    return block_in(step, scope, argument);
}

/* The same for a function, whose arguments %v and %w are like $x and $z. */
static const char *fill_function_block(tn_step *step, const char *argument)
{
    tn_scope scope = {.nesting = TN_IN_FUNCTION};
    push_like(step, &scope, step->z, "%w");
    return block_in(step, scope, "%v");
}

static const char *fill_end(tn_step *step, const char *argument)
{
    return step->block_result;
}

/* <define TEXT>: puts a function ahead of the graph. */
static const char *fill_define(tn_step *step, const char *argument)
{
    const char *definition = tn_expand(step, argument);
    tn_text_printf(&step->generator->functions, "function %s\n", definition);
    return "";
}

static const struct {
    const char *name;
    const char *(*fill)(tn_step *step, const char *argument);
} placeholders[] = {
    {"x", fill_x},
    {"z", fill_z},
    {"twin", fill_twin},
    {"T", fill_dtype},
    {"to", fill_to},
    {"seed", fill_seed},
    {"axis", fill_axis},
    {"from_end", fill_from_end},
    {"dim", fill_dim},
    {"dims", fill_dims},
    {"broadcast", fill_broadcast},
    {"permutation", fill_permutation},
    {"inverse", fill_inverse},
    {"each", fill_each},
    {"block", fill_block},
    {"function_block", fill_function_block},
    {"end", fill_end},
    {"define", fill_define},
};

/* Productions */

static bool applies(const tn_step *step, const tn_production *p)
{
    const tn_generator *g = step->generator;
    return p->formats >> g->format & 1 && (!p->dtypes || tn_dtype_in(step->x.dtype, p->dtypes)) &&
           g->version >= p->since && (!p->until || g->version < p->until) &&
           step->scope->nesting >= p->deepest;
}

static const char *expand_symbol(tn_step *step, const char *name, const char *argument)
{
    for (int i = 0; i < TN_COUNT(placeholders); i++)
        if (tn_streq(placeholders[i].name, name))
            return placeholders[i].fill(step, argument);

    const char *picked = unparsable;
    int seen = 0;
    for (const tn_production *p = tn_productions; p->name; p++)
        if (tn_streq(p->name, name) && applies(step, p) && throw_for(step, ++seen) == 0)
            picked = p->text;
    tn_text text = {arena_of(step)};
    argument = tn_expand(step, argument);
    for (const char *at = picked; *at; at++)
        tn_text_bytes(&text, *at == '@' ? argument : at, *at == '@' ? strlen(argument) : 1);
    return tn_expand(step, tn_text_string(&text));
}

static const char *expand_bound(tn_step *step, const char *name)
{
    for (int i = 0; i < step->bindings.count; i++)
        if (tn_streq(step->bindings.at[i].name, name))
            return step->bindings.at[i].text;
    tn_binding binding = {name, expand_symbol(step, name, "")};
    TN_PUSH(arena_of(step), step->bindings, binding);
    return binding.text;
}

/* The | or > that ends an alternative. That of an arrow, ->, does not. */
static const char *end_of_alternative(const char *at)
{
    for (int depth = 0;; at++) {
        bool closes = *at == '>' && at[-1] != '-';
        if (depth == 0 && (closes || *at == '|'))
            return at;
        depth += (*at == '<') - closes;
    }
}

static const char *read_word(const tn_step *step, const char **at)
{
    const char *start = *at;
    while (isalnum((unsigned char)**at) || **at == '_')
        ++*at;
    return tn_strndup(arena_of(step), start, (size_t)(*at - start));
}

/* From after the < to after the >. */
static const char *expand_brackets(tn_step *step, const char **at)
{
    const char *picked = "";
    int seen = 0;
    do {
        const char *end = end_of_alternative(*at);
        if (throw_for(step, ++seen) == 0)
            picked = tn_strndup(arena_of(step), *at, (size_t)(end - *at));
        *at = end + 1;
    } while ((*at)[-1] == '|');
    if (seen > 1)
        return tn_expand(step, picked);
    const char *name = read_word(step, &picked);
    return expand_symbol(step, name, picked + (*picked == ' '));
}

const char *tn_expand(tn_step *step, const char *text)
{
    tn_text out = {arena_of(step)};
    while (*text) {
        char first = *text++;
        if (first == '<')
            tn_text_add(&out, expand_brackets(step, &text));
        else if (first == '$')
            tn_text_add(&out, expand_bound(step, read_word(step, &text)));
        else if (first == '%')
            tn_text_printf(&out, "s%d_", step->id);
        else
            tn_text_bytes(&out, &first, 1);
    }
    return tn_text_string(&out);
}
