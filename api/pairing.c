/* Which input and output of the second model goes with each of the first, and the nodes that make
 * up for another name, layout or integer dtype. */
#include "api/fault.h"
#include "api/runtimes.h"
#include "api/stand_ins.h"
#include "graph/dialect.h"
#include "graph/params/elementwise.h"
#include "graph/params/movement.h"
#include "graph/renaming.h"
#include "verify/layout.h"

typedef struct pair {
    tn_value *values[TN_SIDES];
    bool is_given, is_transposed;
    tn_channel_move move; /* From the first one's layout to the second one's. */
} pair;

typedef TN_VEC(pair) pairs;

typedef struct pairing {
    tn_stand_ins *s;
    tn_arena *arena;
    tn_graph *graphs[TN_SIDES];
    bool crosses_formats;
    pairs inputs, outputs;
    bool *is_taken; /* By the second graph's value id. */
    tn_builder builder;
} pairing;

static const char *const ordinals[] = {"first", "second"};

/* Converters add the ":0" of a GraphDef's tensors, or drop it. */
static tn_value *lookup(const pairing *p, const tn_graph *graph, const char *name)
{
    tn_value *value = tn_lookup_value(graph, name);
    for (int i = 0; !value && i < graph->outlets.count; i++)
        if (graph->outlets.at[i].label && tn_streq(graph->outlets.at[i].label, name))
            value = tn_graph_output(graph, i);
    if (value || !p->crosses_formats)
        return value;
    return tn_lookup_value(graph, tn_has_ending(name, ":0")
                                      ? tn_strndup(p->arena, name, strlen(name) - strlen(":0"))
                                      : tn_format(p->arena, "%s:0", name));
}

static pair *pair_of(const pairs *list, const tn_value *first)
{
    for (int i = 0; i < list->count; i++)
        if (list->at[i].values[TN_FIRST] == first)
            return &list->at[i];
    return NULL;
}

static tn_status find_side(const pairing *p, int side, const char *name, tn_value **value)
{
    *value = lookup(p, p->graphs[side], name);
    if (!*value)
        TN_TRY_AT(tn_graph_find_value(p->graphs[side], name, value), "the %s model",
                  ordinals[side]);
    return TN_OK;
}

static tn_status take_given(pairing *p, const tn_name_pair *given)
{
    tn_value *first, *second = NULL;
    TN_TRY(find_side(p, TN_FIRST, given->first, &first));
    TN_TRY(given->second ? find_side(p, TN_SECOND, given->second, &second) : TN_OK);
    bool is_input = first->node->kind == TN_INPUT;
    pair *own = pair_of(is_input ? &p->inputs : &p->outputs, first);
    if (!own)
        return tn_fail(TN_INVALID, "'%s' is neither an input nor an output of the first model",
                       given->first);
    if (second && is_input && second->node->kind != TN_INPUT)
        return tn_fail(TN_INVALID, "'%s' is an input, but '%s' is none", given->first,
                       given->second);
    if (second && (own->values[TN_SECOND] || (is_input && p->is_taken[second->id])))
        return tn_fail(TN_INVALID, "'%s' is paired twice",
                       own->values[TN_SECOND] ? given->first : given->second);
    own->is_given = true;
    own->is_transposed |= given->is_transposed;
    if (second) {
        own->values[TN_SECOND] = second;
        p->is_taken[second->id] = true;
    }
    return TN_OK;
}

static void pair_by_name(pairing *p, const pairs *list)
{
    for (pair *own = list->at; own < list->at + list->count; own++) {
        tn_value *second = lookup(p, p->graphs[TN_SECOND], own->values[TN_FIRST]->name);
        bool is_input = list == &p->inputs;
        if (own->values[TN_SECOND] || !second || p->is_taken[second->id] ||
            (is_input && second->node->kind != TN_INPUT))
            continue;
        own->values[TN_SECOND] = second;
        p->is_taken[second->id] = true;
    }
}

static bool must_be_fed(const tn_value *input)
{
    return input->use_count > input->output_count && !input->node->unneeded &&
           !tn_input(input->node, 0) && !input->is_optional;
}

static const char *names_of(tn_arena *arena, tn_values values)
{
    tn_text text = {arena};
    for (int i = 0; i < values.count; i++)
        tn_text_printf(&text, "%s'%s'", i ? ", " : "", values.at[i]->name);
    return values.count ? tn_text_string(&text) : "none";
}

/* One on each side go together. More would be a guess. */
static tn_status pair_the_rest(pairing *p, const pairs *list)
{
    bool are_inputs = list == &p->inputs;
    const tn_graph *second = p->graphs[TN_SECOND];
    tn_values left[TN_SIDES] = {0};
    for (const pair *own = list->at; own < list->at + list->count; own++)
        if (!own->values[TN_SECOND] && (!are_inputs || must_be_fed(own->values[TN_FIRST])))
            TN_PUSH(p->arena, left[TN_FIRST], own->values[TN_FIRST]);
    for (int i = 0; i < (are_inputs ? second->inputs.count : second->outlets.count); i++) {
        tn_value *value = are_inputs ? tn_graph_input(second, i) : tn_graph_output(second, i);
        if (!p->is_taken[value->id] &&
            (are_inputs ? must_be_fed(value) : value->node->kind != TN_INPUT))
            TN_PUSH(p->arena, left[TN_SECOND], value);
    }
    if (left[TN_FIRST].count == 1 && left[TN_SECOND].count == 1)
        pair_of(list, left[TN_FIRST].at[0])->values[TN_SECOND] = left[TN_SECOND].at[0];
    else if (left[TN_FIRST].count > 0 && left[TN_SECOND].count > 0)
        return tn_fail(TN_INVALID,
                       "say which %s go together, as in --map %s=%s: the first model has %s, and "
                       "the second %s",
                       are_inputs ? "inputs" : "outputs", left[TN_FIRST].at[0]->name,
                       left[TN_SECOND].at[0]->name, names_of(p->arena, left[TN_FIRST]),
                       names_of(p->arena, left[TN_SECOND]));
    return TN_OK;
}

/* The sizes decide. Where they cannot, the layouts count as equal unless the caller says otherwise.
 */
static tn_status choose_layout(const pairing *p, pair *own)
{
    const tn_value *first = own->values[TN_FIRST];
    tn_shape from = first->desc.shape, to = own->values[TN_SECOND]->desc.shape;
    if (own->is_transposed && from.rank < 0)
        from = tn_shape_of_rank(p->arena, to.rank);
    tn_channel_move usual =
        p->crosses_formats && p->graphs[TN_SECOND]->model->dialect->has_both_layouts
            ? TN_CHANNELS_TO_LAST
            : TN_CHANNELS_TO_FIRST;
    int as_is = tn_layout_fit(from, TN_CHANNELS_STAY, to),
        as_usual = tn_layout_fit(from, usual, to),
        otherwise = tn_layout_fit(from, tn_opposite_move(usual), to);
    int best = (int)tn_max(as_usual, otherwise);
    if (own->is_transposed && best < 0)
        return tn_fail(TN_INVALID, "'%s' is %s, and no move of its channels makes that %s",
                       first->name, tn_type_text(p->arena, first->desc.dtype, from),
                       tn_type_text(p->arena, own->values[TN_SECOND]->desc.dtype, to));
    if (own->is_transposed || best > as_is)
        own->move = as_usual == best ? usual : tn_opposite_move(usual);
    if (own->move)
        tn_text_printf(tn_next_clause(&p->s->notes),
                       "the second model has '%s' with its channels %s", tn_value_stem(first),
                       own->move == TN_CHANNELS_TO_FIRST ? "first" : "last");
    else if (best == as_is && best >= 0)
        tn_text_printf(tn_next_clause(&p->s->hints),
                       "if the layouts of '%s' differ, which its sizes do not show, give "
                       "--transposed %s",
                       tn_value_stem(first), first->name);
    return TN_OK;
}

static tn_status make_pairs(pairing *p)
{
    const tn_graph *first = p->graphs[TN_FIRST];
    for (int i = 0; i < first->inputs.count; i++)
        TN_PUSH(p->arena, p->inputs, (pair){{tn_graph_input(first, i)}});
    for (int i = 0; i < first->outlets.count; i++) {
        tn_value *output = tn_graph_output(first, i);
        if (output->node->kind != TN_INPUT && !pair_of(&p->outputs, output))
            TN_PUSH(p->arena, p->outputs, (pair){{output}});
    }
    for (int i = 0; i < p->s->options->pair_count; i++)
        TN_TRY(take_given(p, &p->s->options->pairs[i]));
    const pairs *const lists[] = {&p->inputs, &p->outputs};
    for (int i = 0; i < TN_COUNT(lists); i++) {
        pair_by_name(p, lists[i]);
        TN_TRY(p->crosses_formats ? pair_the_rest(p, lists[i]) : TN_OK);
        for (pair *own = lists[i]->at; own < lists[i]->at + lists[i]->count; own++)
            if (own->values[TN_SECOND] && (p->crosses_formats || own->is_given))
                TN_TRY(choose_layout(p, own));
    }
    return TN_OK;
}

/* Adapting the second graph */

/* Whoever has the name gives it up. */
static tn_status take_name(const pairing *p, tn_value *value, const char *name)
{
    tn_graph *graph = p->graphs[TN_SECOND];
    const tn_run_options *options = p->s->options;
    if (tn_lookup_value(graph, name) == value)
        return TN_OK;
    if (graph->model->dialect->names_nodes) {
        int index;
        const char *stem = tn_strndup(graph->model->arena, name, tn_split_port(name, &index));
        if (index > 0 || (!tn_suits_tensorflow(stem) &&
                          !tn_is_own_runtime(tn_runtime_of_side(options, TN_SECOND))))
            return tn_fail(TN_UNSUPPORTED,
                           "a node of the second model cannot be called '%s'; give the models in "
                           "the other order",
                           name);
        name = stem;
    }
    tn_value *holder = tn_lookup_value(graph, name);
    if (holder)
        tn_rename_value(holder, tn_unused_name(graph, name));
    tn_rename_value(value, name);
    return TN_OK;
}

static bool needs_cast(const pairing *p, const pair *own)
{
    tn_dtype first = own->values[TN_FIRST]->desc.dtype, second = own->values[TN_SECOND]->desc.dtype;
    return p->crosses_formats && first != second && tn_dtype_in(first, TN_INDICES) &&
           tn_dtype_in(second, TN_INDICES);
}

/* NULL if the builder fails. */
static tn_value *converted(pairing *p, tn_value *value, tn_channel_move move, int rank,
                           tn_dtype dtype)
{
    tn_dtype given = value->desc.dtype;
    tn_dim *axes = TN_ARRAY(p->graphs[TN_SECOND]->model->arena, tn_dim, TN_MAX_RANK);
    for (int i = 0; i < rank; i++)
        axes[i] = tn_moved_axis(move, rank, i);
    if (move)
        value = tn_build(&p->builder, TN_TRANSPOSE, &(tn_axes_params){{rank, axes}}, &value, 1);
    if (value)
        value->desc.dtype = given;
    return dtype == given ? value
                          : tn_build(&p->builder, TN_CAST, &(tn_cast_params){dtype}, &value, 1);
}

static tn_status adapt_input(pairing *p, pair *own)
{
    tn_graph *graph = p->graphs[TN_SECOND];
    tn_value *old = own->values[TN_SECOND], *fresh = old;
    if (own->move || needs_cast(p, own)) {
        tn_shape shape = tn_find_attr(old->node, "shape")->shapes[0],
                 moved = tn_shape_copy(graph->model->arena, shape);
        for (int i = 0; i < shape.rank; i++)
            ((tn_dim *)moved.dims)[tn_moved_axis(own->move, shape.rank, i)] = shape.dims[i];
        TN_TRY(tn_add_input(graph, tn_unused_name(graph, "input"),
                            own->values[needs_cast(p, own) ? TN_FIRST : TN_SECOND]->desc.dtype,
                            moved, &fresh));
        tn_node_move_before(fresh->node, old->node);
        p->builder.like = old->node;
        tn_value *value = converted(p, fresh, own->move, old->desc.shape.rank, old->desc.dtype);
        TN_TRY(p->builder.status);
        tn_move_uses(old, value);
        if (old->node->done)
            tn_move_uses(old->node->done, tn_node_done(value->node));
        for (pair *output = p->outputs.at; output < p->outputs.at + p->outputs.count; output++)
            output->values[TN_SECOND] =
                output->values[TN_SECOND] == old ? value : output->values[TN_SECOND];
        tn_node_remove(old->node);
    }
    own->values[TN_SECOND] = fresh;
    return take_name(p, fresh, own->values[TN_FIRST]->name);
}

/* A value may serve twice, and the outputs of a GraphDef's node share its name. */
static tn_status adapt_output(pairing *p, const pair *own)
{
    tn_graph *graph = p->graphs[TN_SECOND];
    tn_value *old = own->values[TN_SECOND];
    const char *name = own->values[TN_FIRST]->name;
    p->builder.like = graph->result;
    tn_value *value = converted(p, old, tn_opposite_move(own->move), old->desc.shape.rank,
                                own->values[needs_cast(p, own) ? TN_FIRST : TN_SECOND]->desc.dtype);
    if (value == old && tn_lookup_value(graph, name) != old)
        value = tn_build(&p->builder, TN_IDENTITY, NULL, &old, 1);
    TN_TRY(p->builder.status);
    tn_graph_push_output(graph, value, (tn_outlet){0});
    return take_name(p, value, name);
}

/* An input that the first model hands on as an output, as a GraphDef's unused Placeholder. */
static tn_status pass_on_input(const pairing *p, const pair *own)
{
    tn_graph *graph = p->graphs[TN_SECOND];
    const tn_value *first = own->values[TN_FIRST];
    tn_value *value = own->values[TN_SECOND];
    if (!value && (first->use_count > first->output_count || !p->crosses_formats))
        return TN_OK;
    if (!value) {
        TN_TRY(tn_add_input(graph, tn_unused_name(graph, "input"), first->desc.dtype,
                            tn_unknown_shape(), &value));
        TN_TRY(take_name(p, value, first->name));
    }
    tn_graph_push_output(graph, value, (tn_outlet){0});
    return TN_OK;
}

static tn_status adapt(pairing *p)
{
    tn_graph *graph = p->graphs[TN_SECOND];
    p->builder = (tn_builder){graph, .scratch = p->arena};
    tn_graph_clear_outputs(graph);
    for (pair *own = p->inputs.at; own < p->inputs.at + p->inputs.count; own++)
        TN_TRY(own->values[TN_SECOND] ? adapt_input(p, own) : TN_OK);
    for (pair *own = p->inputs.at; own < p->inputs.at + p->inputs.count; own++)
        TN_TRY(own->values[TN_FIRST]->output_count > 0 ? pass_on_input(p, own) : TN_OK);
    for (const pair *own = p->outputs.at; own < p->outputs.at + p->outputs.count; own++) {
        const char *name = own->values[TN_FIRST]->name;
        tn_value *namesake = tn_lookup_value(graph, name);
        if (own->values[TN_SECOND])
            TN_TRY(adapt_output(p, own));
        else if (namesake) /* It is paired with another. */
            tn_rename_value(namesake, tn_unused_name(graph, tn_value_stem(namesake)));
    }
    return TN_OK;
}

/* A converter starts from within the signature's call, so its names lack that outermost scope. */
static void match_inlined_names(const pairing *p, int inlined)
{
    const tn_graph *other = p->graphs[TN_SECOND - inlined];
    TN_EACH_NODE (node, p->graphs[inlined]) {
        tn_value *value = node->outputs.count == 1 ? tn_output(node, 0) : NULL;
        const char *slash = value ? strchr(value->name, '/') : NULL;
        tn_value *namesake = slash ? tn_lookup_value(other, slash + 1) : NULL;
        if (!namesake || namesake->output_count + value->output_count > 0 ||
            namesake->node->kind == TN_INPUT || node->kind == TN_INPUT ||
            tn_lookup_value(other, value->name) || tn_lookup_value(p->graphs[inlined], slash + 1))
            continue;
        if (inlined == TN_FIRST)
            tn_rename_value(namesake, value->name);
        else
            tn_rename_value(value, strchr(node->name, '/') + 1);
    }
}

/* A SavedModel is one call, and all its inner tensors lie in there. */
static tn_status inline_calls(const tn_stand_ins *s, tn_model *model)
{
    TN_TRY(tn_run_passes(model, &(tn_optimise_options){"inline", .threads = 1},
                         &(tn_optimisation){0}, NULL));
    return tn_infer_with(s->runtime, model, &(tn_inference *){NULL});
}

tn_status tn_pair_boundaries(tn_stand_ins *s)
{
    bool crosses_formats = s->models[TN_FIRST]->dialect != s->models[TN_SECOND]->dialect;
    if (!crosses_formats && s->options->pair_count == 0)
        return TN_OK;
    for (int side = 0; side < TN_SIDES; side++)
        TN_TRY(tn_copy_side(s, side));
    int graphdef = tn_model_format(s->models[TN_FIRST]) == TN_TENSORFLOW ? TN_FIRST : TN_SECOND;
    bool inlines = crosses_formats && tn_may_have(s->models[graphdef]->graph, TN_CALL);
    TN_TRY(inlines ? inline_calls(s, s->models[graphdef]) : TN_OK);
    tn_arena *arena = s->runtime->arena;
    tn_graph *second = s->models[TN_SECOND]->graph;
    pairing p = {s,
                 arena,
                 {s->models[TN_FIRST]->graph, second},
                 crosses_formats,
                 .is_taken = TN_ARRAY(arena, bool, second->value_ids)};
    TN_TRY(make_pairs(&p));
    TN_TRY(adapt(&p));
    if (inlines)
        match_inlined_names(&p, graphdef);
    return TN_OK;
}
