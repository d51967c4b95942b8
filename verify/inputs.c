#include "verify/inputs.h"

#include "graph/inputs.h"
#include "graph/ports.h"
#include "kernels/resource.h"

enum { MOST_GENERATED = 1 << 28 }; /* Elements of one input. */

#define DRAWN_DTYPES (TN_NUMBERS | TN_ONLY(TN_STRING))

static tn_status size_input(tn_arena *arena, const tn_sizes *sizes, const tn_value *input,
                            tn_shape *shape)
{
    tn_dtype dtype = input->desc.dtype;
    *shape = tn_shape_copy(arena, input->desc.shape);
    if (shape->rank < 0 || !tn_dtype_in(dtype, DRAWN_DTYPES))
        return tn_fail(TN_UNSUPPORTED,
                       "no data can be drawn for the input '%s', which is %s; give it a feed%s",
                       tn_value_stem(input), tn_type_text(arena, dtype, *shape),
                       shape->rank < 0 ? " or a shape" : "");
    for (int i = 0; i < shape->rank; i++)
        ((tn_dim *)shape->dims)[i] = tn_dim_at_sizes(sizes, shape->dims[i]);
    if (!tn_dim_at_most(tn_shape_span(*shape, 0, shape->rank), MOST_GENERATED) ||
        tn_count_elements(dtype, *shape, &(int64_t){0}) != TN_OK)
        return tn_fail(TN_UNSUPPORTED, "the input '%s' is too large to draw data for",
                       tn_value_stem(input));
    return TN_OK;
}

static tn_status generate_feed(tn_arena *arena, const tn_input_spec *spec, const tn_value *input,
                               tn_columns columns, tn_input_set *set)
{
    if (tn_declared_collection(input))
        return tn_draw_collection(arena, spec, input, set);
    tn_shape shape;
    TN_TRY(size_input(arena, &set->sizes, input, &shape));
    tn_dtype dtype = input->desc.dtype;
    tn_input_usage usage = tn_usage_of(&set->sizes, input);
    tn_tensor *tensor = tn_pool_tensor(spec->pool, dtype, shape);
    TN_PUSH(arena, set->feeds, (tn_named_tensor){input->name, tensor});
    tn_input_spec own = *spec;
    own.earlier_flags = set->flag_count;
    set->flag_count += usage.is_flag;
    if (dtype != TN_STRING)
        tn_fill_random(&own, input, usage, tensor);
    if (dtype == TN_STRING ||
        !(usage.is_flag || usage.is_index || tn_has_range(spec->options, input)))
        tn_fill_words(arena, spec, input, columns, tensor);
    set->is_generated = true;
    set->has_counts |= tn_is_count(usage, tensor);
    set->generated += usage.is_read ? tensor->count : 0;
    set->generated_dtypes |= usage.is_read ? TN_ONLY(tn_without_ref(dtype)) : 0;
    set->has_symbols |= spec->sizes && !tn_shape_is_concrete(input->desc.shape);
    return TN_OK;
}

static tn_status generate_feeds(tn_arena *arena, const tn_input_spec *spec, tn_values inputs,
                                tn_input_set *set)
{
    tn_arena *scratch = tn_arena_new(arena);
    const tn_columns *columns =
        spec->columns ? spec->columns : tn_find_vocabularies(scratch, inputs.at[0]->node->graph);
    tn_status status = TN_OK;
    for (int i = 0; i < inputs.count && status == TN_OK; i++)
        status = generate_feed(arena, spec, inputs.at[i], columns[inputs.at[i]->id], set);
    tn_arena_free(scratch);
    return status;
}

static tn_status take_feeds(tn_arena *arena, const tn_graph *graph, const tn_run_options *options,
                            bool *is_fed, tn_input_set *set)
{
    for (int i = 0; i < options->feed_count; i++) {
        tn_value *input;
        TN_TRY(tn_find_input(graph, options->feeds[i].name, &input));
        tn_note_symbols(arena, &set->sizes, input->desc.shape, options->feeds[i].tensor);
        TN_PUSH(arena, set->feeds, (tn_named_tensor){input->name, options->feeds[i].tensor});
        is_fed[input->id] = true;
    }
    return TN_OK;
}

static bool keeps_default(const tn_input_spec *spec, const tn_value *input, bool is_flag)
{
    if (!tn_input(input->node, 0) || tn_has_range(spec->options, input))
        return false;
    if (input->desc.shape.rank < 0 || !tn_dtype_in(input->desc.dtype, TN_NUMBERS))
        return true;
    return !spec->varies_defaults && !(is_flag && spec->round > 0);
}

tn_status tn_generate_inputs(tn_arena *arena, const tn_inference *inference, const tn_nodes *inputs,
                             const tn_input_spec *spec, tn_input_set *set)
{
    const tn_graph *graph = inference->model->graph;
    bool *is_fed = TN_ARRAY(arena, bool, graph->value_ids);
    *set = (tn_input_set){.sizes.given = spec->sizes};
    TN_TRY(take_feeds(arena, graph, spec->options, is_fed, set));

    tn_values missing = {0};
    for (int i = 0; i < inputs->count; i++) {
        tn_value *input = tn_output(inputs->at[i], 0);
        if (is_fed[input->id])
            continue;
        bool may_be_empty = input->is_optional && !tn_input(input->node, 0);
        set->has_flags |= may_be_empty && !spec->omits_optionals;
        if (may_be_empty && (spec->omits_optionals || spec->round % 2 == 1)) {
            set->is_generated |= !spec->omits_optionals;
            tn_tensor *none =
                tn_handle_new(spec->pool, TN_VARIANT, tn_scalar_shape(), TN_RESOURCE_OPTIONAL);
            TN_PUSH(arena, set->feeds, (tn_named_tensor){input->name, none});
            continue;
        }
        bool is_flag = tn_usage_of(&set->sizes, input).is_flag;
        set->has_flags |= is_flag;
        if (keeps_default(spec, input, is_flag)) {
            set->has_defaults = true;
            continue;
        }
        TN_PUSH(arena, missing, input);
        tn_note_symbols(arena, &set->sizes,
                        tn_declared_collection(input) ? tn_leaf_shape(input->declared)
                                                      : input->desc.shape,
                        NULL);
    }
    for (int i = 0; i < set->sizes.own.count; i++)
        set->has_free_sizes |= set->sizes.own.at[i]->is_free;
    set->has_symbols = set->has_free_sizes;
    if (set->has_free_sizes)
        TN_TRY(tn_choose_sizes(inference, spec->hint, &set->sizes));
    return missing.count ? generate_feeds(arena, spec, missing, set) : TN_OK;
}

void tn_note_inputs(tn_arena *arena, tn_sizes *sizes, const tn_graph *graph,
                    const tn_run_options *options)
{
    for (int i = 0; i < options->feed_count; i++) {
        const tn_value *input = tn_lookup_value(graph, options->feeds[i].name);
        if (input && input->desc.shape.rank == options->feeds[i].tensor->shape.rank)
            tn_note_symbols(arena, sizes, input->desc.shape, options->feeds[i].tensor);
    }
    for (int i = 0; i < graph->inputs.count; i++)
        tn_note_symbols(arena, sizes, tn_graph_input(graph, i)->desc.shape, NULL);
}

static bool needs_rank(const tn_run_options *options, const tn_node *input)
{
    const tn_value *value = tn_output(input, 0);
    for (int i = 0; i < options->feed_count; i++)
        if (tn_lookup_value(input->graph, options->feeds[i].name) == value)
            return false;
    return value->desc.shape.rank < 0 && !tn_input(input, 0) &&
           tn_dtype_in(value->desc.dtype, DRAWN_DTYPES);
}

/* The first guesses give all inputs one rank; the rest count through those of the first two. */
static const int guessed_ranks[] = {2, 4, 3, 1, 0, 5};
enum { RANKS = TN_COUNT(guessed_ranks), RANK_GUESSES = RANKS * RANKS };

static tn_status give_rank(tn_node *input, int guess, int ordinal)
{
    int rank = guessed_ranks[(guess + (ordinal > 0 ? guess / RANKS : 0)) % RANKS];
    tn_shape shape =
        tn_shape_from_sizes(tn_arena_of(input), rank, (const int64_t[]){-1, -1, -1, -1, -1});
    tn_put_attr(input, tn_attr_of(tn_arena_of(input), "shape", TN_ATTR_SHAPE, &shape));
    return tn_check_node(input);
}

tn_status tn_guess_ranks(tn_arena *arena, const tn_run_options *options, int guess,
                         const tn_inference **inference, tn_nodes *inputs)
{
    int unranked = 0;
    for (int i = 0; i < inputs->count; i++)
        unranked += needs_rank(options, inputs->at[i]);
    if (unranked == 0 || guess >= (unranked == 1 ? RANKS : RANK_GUESSES))
        return TN_NOT_FOUND;

    tn_model *ranked = tn_model_like(arena, (*inference)->model);
    tn_graph_copy(ranked->graph, (*inference)->model->graph);
    tn_nodes twins = {0};
    for (int i = 0, ordinal = 0; i < inputs->count; i++) {
        TN_PUSH(arena, twins,
                tn_lookup_value(ranked->graph, tn_output(inputs->at[i], 0)->name)->node);
        if (needs_rank(options, inputs->at[i]))
            TN_TRY(give_rank(TN_LAST(twins), guess, ordinal++));
    }
    tn_inference *of_ranked = tn_inference_new(arena, ranked, (*inference)->evaluator);
    *inference = of_ranked;
    *inputs = twins;
    return tn_infer_graph(of_ranked, ranked->graph);
}
