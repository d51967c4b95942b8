#include "exec/inputs.h"

#include <math.h>

#include "graph/params/movement.h"

/* How many nodes are searched for the table that an integer input indexes. */
enum { SEARCH_BUDGET = 256 };

tn_status tn_find_input(const tn_graph *graph, const char *name, tn_value **input)
{
    *input = tn_lookup_value(graph, name);
    if (*input)
        return (*input)->node->kind == TN_INPUT
                   ? TN_OK
                   : tn_fail(TN_INVALID, "'%s' is not an input; cut the graph there to make it one",
                             name);
    tn_suggestions suggestions = {name};
    for (int i = 0; i < graph->inputs.count; i++)
        tn_suggest(&suggestions, tn_value_stem(tn_graph_input(graph, i)));
    return tn_fail_unknown("input", &suggestions);
}

tn_status tn_check_feed(tn_arena *arena, const tn_value *input, const tn_tensor *tensor)
{
    const tn_desc *wanted = &input->desc;
    if ((!wanted->dtype || wanted->dtype == tensor->dtype) &&
        !tn_shape_differs(wanted->shape, tensor->shape))
        return TN_OK;
    return tn_fail(TN_INVALID, "the input '%s' is %s, but was fed %s", tn_value_stem(input),
                   tn_type_text(arena, wanted->dtype, wanted->shape),
                   tn_type_text(arena, tensor->dtype, tensor->shape));
}

static tn_size *size_of(tn_arena *arena, tn_sizes *sizes, tn_dim symbol)
{
    for (int i = 0; i < sizes->count; i++)
        if (sizes->at[i].symbol == symbol)
            return &sizes->at[i];
    TN_PUSH(arena, *sizes, (tn_size){symbol, symbol, .is_free = true});
    return &TN_LAST(*sizes);
}

/* `fed` is NULL for an input that is to be drawn. */
static void note_symbols(tn_arena *arena, tn_sizes *sizes, tn_shape shape, const tn_tensor *fed)
{
    for (int i = 0; i < shape.rank; i++) {
        if (tn_dim_is_number(shape.dims[i]))
            continue;
        tn_size *size = size_of(arena, sizes, shape.dims[i]);
        size->is_leading |= i == 0 && shape.rank > 1;
        if (fed && size->is_free)
            *size = (tn_size){size->symbol, fed->shape.dims[i]};
    }
}

/* The length of the shortest axis that the value, or something computed from it, indexes. */
static int64_t index_bound(const tn_sizes *sizes, const tn_value *input)
{
    const tn_value *pending[SEARCH_BUDGET] = {input};
    int64_t bound = INT64_MAX;
    for (int next = 0, count = 1; next < count; next++) {
        TN_EACH_USE (use, pending[next]) {
            const tn_node *user = use->user;
            const tn_value *result = tn_output(user, 0);
            bool indexes = (user->kind == TN_GATHER || user->kind == TN_GATHER_ELEMENTS) &&
                           user->params && use == user->inputs.at[1];
            if (indexes) {
                tn_dim length = tn_dim_at_sizes(
                    sizes, tn_input(user, 0)
                               ->desc.shape.dims[((const tn_axis_params *)user->params)->axis]);
                bound = tn_dim_is_number(length) ? tn_min(bound, length) : bound;
            } else if (result && user->kind != TN_SHAPE &&
                       tn_dtype_in(result->desc.dtype, TN_INTEGERS) && count < SEARCH_BUDGET) {
                pending[count++] = result;
            }
        }
    }
    return bound;
}

/* Integers are indices if anything is indexed by them, pixels if they are bytes, and else masks. */
static double draw_element(tn_dtype dtype, int64_t bound, double uniform)
{
    if (tn_dtype_in(dtype, TN_FLOATS | TN_COMPLEX))
        return 2 * uniform - 1;
    if (bound != INT64_MAX)
        return floor(uniform *
                     (double)tn_min(bound, tn_dtype_size(dtype) == 1 ? INT8_MAX : INT16_MAX));
    return dtype == TN_UINT8 || dtype == TN_INT8 ? floor(uniform * 256) : uniform > 0.25;
}

static tn_status draw_tensor(tn_arena *arena, const tn_sizes *sizes, const tn_value *input,
                             uint64_t seed, const tn_tensor **drawn)
{
    tn_dtype dtype = input->desc.dtype;
    tn_shape shape = tn_shape_copy(arena, input->desc.shape);
    if (shape.rank < 0 || !tn_dtype_in(dtype, TN_NUMBERS))
        return tn_fail(TN_UNSUPPORTED,
                       "no data can be drawn for the input '%s', which is %s; give it a feed%s",
                       tn_value_stem(input), tn_type_text(arena, dtype, shape),
                       shape.rank < 0 ? " or a shape" : "");
    for (int i = 0; i < shape.rank; i++)
        ((tn_dim *)shape.dims)[i] = tn_dim_at_sizes(sizes, shape.dims[i]);
    TN_TRY_AT(tn_count_elements(dtype, shape, &(int64_t){0}), "input '%s'", tn_value_stem(input));

    tn_tensor *tensor = tn_tensor_new(arena, dtype, shape);
    int64_t bound = tn_dtype_in(dtype, TN_INTEGERS) ? index_bound(sizes, input) : INT64_MAX;
    seed = tn_hash(seed, input->name, strlen(input->name));
    double chunk[256];
    for (int64_t done = 0; done < tensor->count; done += TN_COUNT(chunk)) {
        int64_t count = tn_min(TN_COUNT(chunk), tensor->count - done);
        for (int64_t i = 0; i < count; i++)
            chunk[i] = draw_element(dtype, bound, tn_uniform(seed, (uint64_t)(done + i)));
        tn_convert(dtype, (char *)tensor->data + done * tn_dtype_info(dtype)->size, TN_FLOAT64,
                   chunk, count);
    }
    *drawn = tensor;
    return TN_OK;
}

tn_status tn_draw_sample(tn_arena *arena, const tn_inference *inference, const tn_nodes *inputs,
                         const tn_run_options *options, const tn_sample *earlier, tn_sample *sample)
{
    const tn_graph *graph = inference->model->graph;
    bool *is_fed = TN_ARRAY(arena, bool, graph->value_ids);
    *sample = (tn_sample){0};
    for (int i = 0; i < options->feed_count; i++) {
        tn_value *input;
        TN_TRY(tn_find_input(graph, options->feeds[i].name, &input));
        TN_TRY(tn_check_feed(arena, input, options->feeds[i].tensor));
        note_symbols(arena, &sample->sizes, input->desc.shape, options->feeds[i].tensor);
        TN_PUSH(arena, sample->feeds, (tn_named_tensor){input->name, options->feeds[i].tensor});
        is_fed[input->id] = true;
    }

    tn_values missing = {0};
    for (int i = 0; i < inputs->count; i++) {
        tn_value *input = tn_output(inputs->at[i], 0);
        if (is_fed[input->id] || tn_input(input->node, 0))
            continue;
        TN_PUSH(arena, missing, input);
        note_symbols(arena, &sample->sizes, input->desc.shape, NULL);
    }
    for (int i = 0; i < sample->sizes.count; i++)
        sample->has_free_sizes |= sample->sizes.at[i].is_free;
    if (sample->has_free_sizes)
        TN_TRY(tn_choose_sizes(inference, earlier ? &earlier->sizes : NULL, &sample->sizes));

    for (int i = 0; i < missing.count; i++) {
        tn_named_tensor feed = {missing.at[i]->name};
        TN_TRY(draw_tensor(arena, &sample->sizes, missing.at[i],
                           earlier ? tn_mix(options->seed) : options->seed, &feed.tensor));
        TN_PUSH(arena, sample->feeds, feed);
    }
    return TN_OK;
}
