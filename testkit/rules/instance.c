/* Builds a rule's pattern as a graph, from the root's wish for a type down to the leaves. */
#include <math.h>

#include "graph/schema.h"
#include "graph/text/text.h"
#include "testkit/rules/instance.h"

static tn_value *instantiate(tn_generation *g, const tn_ast *term, tn_wish wish);

static bool is_left_out(tn_generation *g, const tn_ast *term)
{
    const tn_name *name = term->form == TN_AST_NAME ? term->name : NULL;
    return name && name->is_optional && !g->bindings.data[name->index].type &&
           tn_choose((tn_site){g, term}, "is left out", 2);
}

static bool is_leaf(const tn_ast *term)
{
    const tn_ast *op = term->name ? term->name->pattern : term;
    return !op || op->form != TN_AST_OP || op->kind == TN_CONST;
}

/* Operands that broadcast: leaves can fit the shape of an op's result, so they come last. */
static bool make_broadcast_operands(tn_draft *d)
{
    tn_generation *g = d->at.g;
    const tn_asts *terms = &d->at.term->arguments;
    tn_wish wish = tn_wish_for_first(d);
    for (int leaves = 0; leaves < 2; leaves++) {
        for (int i = 0; i < terms->count; i++) {
            if (is_leaf(terms->at[i]) != leaves || is_left_out(g, terms->at[i]))
                continue;
            if (!(d->operands[i] = instantiate(g, terms->at[i], wish)))
                return false;
            wish.dtype = tn_value_dtype(d->operands[i]);
            if (!leaves && tn_value_shape(d->operands[i]).rank >= 0)
                wish.shape = tn_value_shape(d->operands[i]);
        }
    }
    return true;
}

/* An operand past those of the pattern is one that `...` allows, or that spells a parameter. */
static bool make_operands(tn_draft *d, int count)
{
    tn_generation *g = d->at.g;
    const tn_asts *terms = &d->at.term->arguments;
    if (tn_kind_family(d->kind) == TN_BINARY)
        return make_broadcast_operands(d);
    for (int i = 0; i < count; i++) {
        const tn_ast *term = i < terms->count ? terms->at[i] : NULL;
        if (i > 0 && term && is_left_out(g, term))
            continue;
        tn_wish wish = i ? tn_wish_for_operand(d, i) : tn_wish_for_first(d);
        d->operands[i] = term ? instantiate(g, term, wish) : tn_make_leaf(tn_nth(d->at, i), wish);
        if (!d->operands[i])
            return false;
        if (i == 0) {
            g->rw->node = d->operands[0]->node; /* The functions of a keyword may look at it. */
            tn_draw_parameters(d, tn_spacious(g, tn_value_shape(d->operands[0])));
        }
    }
    return true;
}

static int count_with_rest(const tn_draft *d, int count)
{
    int more = d->at.term->has_rest ? tn_choose(d->at, "more operands", 3) : 0;
    return (int)tn_min(count + more, TN_MOST_ARGUMENTS);
}

/* Exporters compute a target or the ends of a slice from a Shape. */
static tn_value *maybe_compute_sizes(tn_draft *d, tn_value *made)
{
    bool slices = d->kind == TN_SLICE;
    int index = slices ? 2 : 1;
    if (!made || !(slices || d->kind == TN_RESHAPE || d->kind == TN_EXPAND) ||
        d->at.term->kind != d->kind || made->node->kind != d->kind ||
        !tn_input(made->node, index) || !tn_choose_rarely(d->at, "has computed sizes", 4))
        return made;
    tn_rewrite *rw = d->at.g->rw;
    tn_value *sizes = tn_make_op(rw, "Shape", "", slices ? d->operands : &made, 1);
    return tn_rebuild_with(rw, made->node, index, sizes);
}

/* By the recipes, as a rule would make it. Mul(a, b, c) is two nodes. */
static tn_value *make_by_kind(tn_draft *d)
{
    tn_generation *g = d->at.g;
    tn_kind_row row = tn_kind_row_of(d->kind);
    int count = count_with_rest(d, d->at.term->arguments.count);
    count = d->at.term->domain && row.data ? (int)tn_min(count, row.data) : count;
    if (!make_operands(d, count))
        return NULL;
    if (row.traits & TN_TRAIT_ASSOCIATIVE && !d->at.term->domain) {
        tn_value *result = NULL;
        for (int i = 0; i < count && g->rw->builder.status == TN_OK; i++)
            if (d->operands[i])
                result = result ? tn_make(g->rw, d->kind, TN_INPUTS(result, d->operands[i]))
                                : d->operands[i];
        return result;
    }
    int first = count == 2 && !d->operands[0] && d->kind == TN_SUB; /* Sub(a?, b) is -b. */
    while (count > 0 && !d->operands[count - 1])
        count--;
    if (count - first == 1 && tn_kind_family(d->kind) == TN_BINARY)
        return first ? tn_make(g->rw, TN_NEG, &d->operands[1], 1) : d->operands[0];
    if (count == 2 && !d->operands[0] && d->kind == TN_DIV)
        return tn_make(g->rw, TN_RECIPROCAL, &d->operands[1], 1);
    TN_PUSH(g->arena, d->parameters, (tn_argument){0});
    return count ? tn_make_kind(g->rw, d->kind, NULL, d->parameters.at, d->operands, count) : NULL;
}

/* By its signature. `op` is NULL for one that tenon does not know. */
static tn_value *make_by_name(tn_draft *d, const char *domain, const char *name, const tn_op *op)
{
    tn_builder *builder = &d->at.g->rw->builder;
    tn_model *model = builder->graph->model;
    int count = d->at.term->arguments.count;
    for (int i = count; op && i < op->inputs.count && !d->at.term->domain; i++) {
        bool is_wanted =
            !op->inputs.at[i].optional ||
            (tn_kind_row_of(d->kind).data && !tn_choose(tn_nth(d->at, i), "is absent", 2));
        count = is_wanted ? i + 1 : count;
    }
    count = count_with_rest(d, count);
    if (!make_operands(d, count) ||
        (*domain && !tn_model_opset(model, domain) && tn_model_import(model, domain, 1) != TN_OK))
        return NULL;
    tn_node *node = tn_build_start(builder, name, domain, d->operands, count);
    return tn_draw_attributes(d, node, op) == TN_OK ? tn_build_end(builder, node, 1) : NULL;
}

static const tn_op *find_op(const tn_model *model, const char *domain, const char *name)
{
    return tn_ops_find(model->ops, model->dialect->format, domain, name,
                       tn_max(tn_model_opset(model, domain), 1));
}

static bool has_recipe(const tn_model *model, tn_kind kind)
{
    bool has = false;
    for (const tn_recipe *const *table = model->dialect->recipes; *table; table++)
        for (const tn_recipe *recipe = *table; recipe->kind; recipe++)
            has |= recipe->kind == kind;
    return has;
}

/* Any of the format's ops of that kind; or NULL, which stands for the recipe. */
static const tn_op *choose_spelling(const tn_draft *d)
{
    const tn_model *model = d->at.g->rw->model;
    TN_VEC(const tn_op *) spellings = {0};
    if (tn_choose(d->at, "is spelled otherwise", 2) != has_recipe(model, d->kind))
        return NULL;
    for (int i = 0; i < model->ops->all[model->dialect->format].count; i++) {
        const tn_op *op = model->ops->all[model->dialect->format].at[i];
        if (op->spec->kind == d->kind && !op->spec->domain && *op->spec->name != '_' &&
            find_op(model, "", op->spec->name) == op)
            TN_PUSH(d->at.g->arena, spellings, op);
    }
    return spellings.count ? spellings.at[tn_choose(d->at, "spelling", spellings.count)] : NULL;
}

static tn_value *make_native(tn_draft *d)
{
    const tn_ast *term = d->at.term;
    const tn_model *model = d->at.g->rw->model;
    const tn_op *op = find_op(model, term->domain, term->word);
    const tn_schema *schema = op ? NULL : tn_find_schema(model, term->domain, term->word);
    d->kind = op ? op->spec->kind : TN_OPAQUE;
    if (*term->domain && model->dialect->names_nodes)
        return NULL;
    if (op && tn_choose(d->at, "follows a recipe", 2))
        return make_by_kind(d);
    return make_by_name(d, term->domain, term->word, schema ? &schema->signature : op);
}

/* As View is, but not LayerNorm. */
static bool is_mere_family(const tn_ops *ops, tn_kind kind)
{
    bool is = tn_kind_family(kind) == kind;
    for (int format = 0; is && format < TN_FORMAT_COUNT; format++)
        for (int i = 0; is && i < ops->all[format].count; i++)
            is = ops->all[format].at[i]->spec->kind != kind;
    return is;
}

static tn_kind choose_kind(tn_site at)
{
    if (at.term->like && at.g->kinds[at.term->like->index])
        return at.g->kinds[at.term->like->index];
    TN_VEC(tn_kind) kinds = {0};
    for (tn_kind kind = 0; kind < TN_KIND_COUNT; kind++)
        if (tn_lists_kind(at.term->kinds, kind) && !is_mere_family(at.g->rw->model->ops, kind))
            TN_PUSH(at.g->arena, kinds, kind);
    return kinds.count ? kinds.at[tn_choose(at, "kind", kinds.count)] : TN_OPAQUE;
}

static tn_value *instantiate_op(tn_site at, tn_wish wish)
{
    tn_generation *g = at.g;
    const tn_name *name = at.term->name;
    tn_draft d = {at, choose_kind(at), {wish.dtype, wish.shape}};
    if (name)
        g->kinds[name->index] = d.kind;
    const tn_op *op = at.term->domain ? NULL : choose_spelling(&d);
    int first_id = g->rw->model->graph->node_ids;
    tn_value *value = at.term->domain ? make_native(&d)
                      : op            ? make_by_name(&d, "", op->spec->name, op)
                                      : maybe_compute_sizes(&d, make_by_kind(&d));
    if (value && tn_is_empty_layer(value->node))
        return NULL;
    if (!value || value->node->id < first_id || value->node->inputs.count == 0)
        return value;
    if (name)
        g->bindings.nodes[name->index] = value->node;
    if (name && *name->word)
        tn_label(value, name->word);
    TN_PUSH(g->arena, g->inner, value);
    return value;
}

/* A name that stands for a parameter may be an operand too. */
static tn_value *instantiate(tn_generation *g, const tn_ast *term, tn_wish wish)
{
    tn_datum *bound = term->name ? &g->bindings.data[term->name->index] : &(tn_datum){0};
    if (bound->type)
        return bound->type == TN_VALUE
                   ? bound->value
                   : tn_make_filled(g->rw, wish.dtype, tn_scalar_shape(), tn_number_of(*bound));
    tn_site at = {g, term->name && term->name->pattern ? term->name->pattern : term};
    *bound = tn_datum_of(is_leaf(term) ? tn_make_leaf(at, wish) : instantiate_op(at, wish));
    return bound->value;
}

static void note_mentions(tn_generation *g, const tn_ast *term)
{
    enum { LARGEST_NUMBER = 1 << 16 }; /* A larger one would swallow the other terms of a sum. */
    bool is_word = term->literal.type == TN_WORD && term->form == TN_AST_LITERAL;
    if (is_word && tn_kind_named(term->literal.word))
        TN_PUSH(g->arena, g->producers, tn_kind_named(term->literal.word));
    if (term->form == TN_AST_LITERAL && fabs(tn_number_of(term->literal)) <= LARGEST_NUMBER)
        TN_PUSH(g->arena, g->rule_numbers, tn_number_of(term->literal));
    for (int i = 0; i < term->arguments.count; i++)
        note_mentions(g, term->arguments.at[i]);
}

/* A guard may name a size, as in shape(x)[0] > 8. Equal sizes let any axes be mixed up. */
static tn_shape choose_shape(tn_generation *g)
{
    static const int ranks[] = {2, 1, 3, 4, 0, 3, 4, 5};
    static const char *const symbols[] = {"N", "M"};
    enum { LARGEST_SIZE = 128 };
    tn_site at = {g};
    tn_shape shape = tn_spacious(g, tn_scalar_shape());
    bool is_cube = !tn_choose(at, "has unequal sizes", 3);
    for (int i = 0, rank = TN_CHOOSE(at, "rank", ranks), dynamic = 0; i < rank; i++) {
        tn_dim size = tn_choose_size(at, "size");
        if (!is_cube)
            size = 1 + (size + i + tn_choose(tn_nth(at, i), "size", 4)) % 5;
        if (tn_choose_rarely(tn_nth(at, i), "has a number for size", 3)) {
            double number = tn_choose_number(tn_nth(at, i), "number");
            size = number >= 1 && number <= LARGEST_SIZE ? (tn_dim)number : size;
        }
        size = tn_choose_rarely(tn_nth(at, i), "is empty", 12) ? 0 : size;
        TN_PUSH(g->arena, g->own_numbers, (double)size);
        if (tn_choose(tn_nth(at, i), "is dynamic", 2) && dynamic < TN_COUNT(symbols))
            size = tn_dim_named(g->rw->model->dims, symbols[dynamic++]);
        tn_insert_axis(&shape, i, size);
    }
    return shape;
}

static tn_model *choose_model(tn_generation *g, tn_context *context)
{
    static const int opsets[] = {24, 13, 18, 11, 20, 9}, producers[] = {1882, 716, 1882, 24};
    tn_site at = {g};
    if (!tn_choose(at, "format", 2))
        return tn_empty_model(g->arena, context, TN_ONNX, TN_CHOOSE(at, "opset", opsets));
    tn_model *model = tn_empty_model(g->arena, context, TN_TENSORFLOW, 0);
    model->version = TN_CHOOSE(at, "producer", producers);
    return model;
}

static const char *choose_options(tn_generation *g, const tn_pass_spec *pass)
{
    tn_text text = {g->arena};
    tn_text_add(&text, pass->name);
    char separator = '=';
    for (const tn_option_spec *option = pass->options; option && option->name; option++) {
        if (tn_choose((tn_site){g}, option->name, 2)) {
            tn_text_printf(&text, "%c%s", separator, option->name);
            separator = ':';
        }
    }
    return tn_text_string(&text);
}

/* Guards may ask what reads the result, and whether anything else reads an inner one. */
static bool add_outputs(tn_generation *g, tn_site at, tn_value *root)
{
    tn_graph *graph = g->rw->model->graph;
    if (tn_choose_rarely(at, "is viewed", 3)) {
        tn_argument flat[] = {{"sizes", tn_integers((tn_dim[]){-1}, 1)}, {0}};
        root = tn_make_kind(g->rw, TN_RESHAPE, NULL, flat, &root, 1);
    }
    if (!root)
        return false;
    for (int i = 0; i < g->inner.count; i++)
        if (strchr(g->inner.at[i]->name, '/'))
            tn_label(g->inner.at[i], g->inner.at[i] == root ? "y" : "t");
    tn_value *shared = g->inner.count > 1 && tn_choose_rarely(at, "shares a node", 4)
                           ? g->inner.at[tn_choose(at, "shared node", g->inner.count - 1)]
                           : root;
    return tn_graph_add_output(graph, root) == TN_OK &&
           (shared == root || tn_graph_add_output(graph, shared) == TN_OK);
}

/* Through its text, so that a counterexample is just what a user can run again. */
static bool read_back(tn_generation *g, tn_context *context, tn_instance *instance)
{
    tn_text text = {g->arena};
    if (tn_text_write_model(&text, g->rw->model, (tn_print_options){.inline_constants = true}) !=
        TN_OK)
        return false;
    instance->text = tn_text_string(&text);
    if (tn_text_read_model(g->arena, context->ops, instance->text, text.size, &instance->model) !=
        TN_OK)
        return false;
    instance->model->context = context;
    instance->model->trust = TN_TRUST_ALL;
    return tn_is_valid_model(instance->model);
}

bool tn_make_instance(tn_arena *arena, const tn_subject *subject, tn_chooser chooser,
                      tn_instance *instance)
{
    const tn_text_rule *rule = subject->rule->context;
    tn_generation g = {arena, chooser};
    tn_site whole = {&g};
    TN_PUSH(arena, g.producers, TN_RELU); /* It is never negative. */
    for (int i = 0; i < rule->guards.count; i++)
        note_mentions(&g, rule->guards.at[i].term);
    note_mentions(&g, rule->written);

    tn_model *model = choose_model(&g, subject->context);
    const tn_target targets[] = {TN_TARGET_PORTABLE, model->dialect->own_runtime, TN_TARGET_TENON};
    *instance = (tn_instance){.passes = choose_options(&g, subject->pass),
                              .target = TN_CHOOSE(whole, "target", targets)};
    g.rw = g.bindings.rw = tn_rewrite_new(arena, model, tn_evaluator_on(tn_runtime_for(model, 1)),
                                          &(tn_optimise_options){.target = instance->target});
    tn_start_afresh(g.rw, model->graph->result);
    g.rw->pass = tn_pass_new(arena, subject->pass);
    g.dtype = tn_choose_dtype(whole, "dtype");

    tn_value *root = instantiate(&g, rule->written, (tn_wish){g.dtype, choose_shape(&g)});
    bool is_valid = root && add_outputs(&g, (tn_site){&g, rule->written}, root) &&
                    read_back(&g, subject->context, instance);
    instance->choices = g.choices;
    instance->nodes = g.inner.count;
    return is_valid;
}
