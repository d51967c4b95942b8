#include "exec/inputs.h"

#include <math.h>

#include "graph/params/movement.h"

/* How many nodes are searched for the table that an integer input indexes. */
enum { SEARCH_BUDGET = 256 };
enum { MOST_DRAWN = 1 << 28 }; /* Elements of one input. */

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
    if (suggestions.count == 0 && graph->inputs.count > 0)
        return tn_fail(TN_NOT_FOUND, "no input is called '%s'; %s is '%s'", name,
                       graph->inputs.count == 1 ? "the only one" : "the first",
                       tn_value_stem(tn_graph_input(graph, 0)));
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

/* The input of a patch's window may have any expression for a dim. */
static void note_dim(tn_arena *arena, tn_sizes *sizes, tn_dim dim)
{
    const tn_expr *expr = tn_expr_of(dim);
    if (expr && expr->form == TN_FORM_SYMBOL)
        size_of(arena, sizes, dim);
    for (int i = 0; expr && i < expr->count; i++)
        note_dim(arena, sizes, expr->terms[i].operand);
}

/* `fed` is NULL for an input that is to be drawn. */
static void note_symbols(tn_arena *arena, tn_sizes *sizes, tn_shape shape, const tn_tensor *fed)
{
    for (int i = 0; i < shape.rank; i++) {
        const tn_expr *expr = tn_expr_of(shape.dims[i]);
        note_dim(arena, sizes, shape.dims[i]);
        if (!expr || expr->form != TN_FORM_SYMBOL)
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

typedef enum distribution { UNIFORM, MOSTLY_SMALL, WHOLE_NUMBERS, MASK } distribution;

typedef struct source {
    distribution distribution;
    double low, high;
} source;

static bool is_flag(const tn_desc *desc)
{
    return desc->dtype == TN_BOOL && desc->shape.rank >= 0 &&
           tn_shape_span(desc->shape, 0, desc->shape.rank) == 1;
}

/* Integers are indices if anything is indexed by them, pixels if they are bytes, and else masks.
 * A flag is true and then false, so that both sides of a branch on it run. */
static source source_for(const tn_drawing *how, const tn_sizes *sizes, const tn_value *input)
{
    tn_dtype dtype = input->desc.dtype;
    bool is_real = tn_dtype_in(dtype, TN_FLOATS | TN_COMPLEX);
    for (int i = how->options->range_count - 1; i >= 0; i--) {
        const tn_input_range *range = &how->options->ranges[i];
        if (tn_lookup_value(input->node->graph, range->name) == input)
            return is_real ? (source){UNIFORM, range->low, range->high}
                           : (source){WHOLE_NUMBERS, ceil(range->low), floor(range->high)};
    }
    if (is_real)
        return how->wide ? (source){MOSTLY_SMALL, -8, 8} : (source){UNIFORM, -1, 1};
    if (is_flag(&input->desc))
        return (source){WHOLE_NUMBERS, !how->earlier, !how->earlier};
    int64_t bound = tn_dtype_in(dtype, TN_INTEGERS) ? index_bound(sizes, input) : INT64_MAX;
    if (bound != INT64_MAX)
        return (source){
            WHOLE_NUMBERS, 0,
            (double)tn_min(bound - 1, tn_dtype_size(dtype) == 1 ? INT8_MAX : INT16_MAX)};
    if (dtype == TN_UINT8 || dtype == TN_INT8)
        return (source){WHOLE_NUMBERS, 0, UINT8_MAX};
    if (how->wide && dtype != TN_BOOL)
        return (source){WHOLE_NUMBERS, tn_dtype_in(dtype, TN_SIGNED) ? -8 : 0, 8};
    return (source){MASK};
}

static double draw_element(source s, double uniform)
{
    double centred = 2 * uniform - 1;
    if (s.distribution == MASK)
        return uniform > 0.25;
    if (s.distribution == WHOLE_NUMBERS)
        return s.low + floor(uniform * (s.high - s.low + 1));
    return s.distribution == UNIFORM ? s.low + uniform * (s.high - s.low)
                                     : s.high * centred * centred * centred;
}

static tn_status draw_tensor(tn_arena *arena, const tn_sizes *sizes, const tn_value *input,
                             const tn_drawing *how, const tn_tensor **drawn)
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
    if (!tn_dim_at_most(tn_shape_span(shape, 0, shape.rank), MOST_DRAWN) ||
        tn_count_elements(dtype, shape, &(int64_t){0}) != TN_OK)
        return tn_fail(TN_UNSUPPORTED, "the input '%s' is too large to draw data for",
                       tn_value_stem(input));

    tn_tensor *tensor = tn_tensor_new(arena, dtype, shape);
    source from = source_for(how, sizes, input);
    uint64_t seed = tn_hash(how->earlier ? ~how->options->seed : how->options->seed, input->name,
                            strlen(input->name));
    double chunk[256];
    for (int64_t done = 0; done < tensor->count; done += TN_COUNT(chunk)) {
        int64_t count = tn_min(TN_COUNT(chunk), tensor->count - done);
        for (int64_t i = 0; i < count; i++)
            chunk[i] = draw_element(from, tn_uniform(seed, (uint64_t)(done + i)));
        tn_convert(dtype, (char *)tensor->data + done * tn_dtype_info(dtype)->size, TN_FLOAT64,
                   chunk, count);
    }
    *drawn = tensor;
    return TN_OK;
}

static tn_status check_range(const tn_graph *graph, const tn_input_range *range)
{
    if (!(range->low <= range->high) || !isfinite(range->high - range->low))
        return tn_fail(TN_INVALID, "the range of '%s' is empty or endless", range->name);
    return tn_find_input(graph, range->name, &(tn_value *){NULL});
}

tn_status tn_draw_sample(tn_arena *arena, const tn_inference *inference, const tn_nodes *inputs,
                         const tn_drawing *how, tn_sample *sample)
{
    const tn_graph *graph = inference->model->graph;
    bool *is_fed = TN_ARRAY(arena, bool, graph->value_ids);
    const tn_run_options *options = how->options;
    *sample = (tn_sample){0};
    for (int i = 0; how->sizes && i < how->sizes->count; i++)
        TN_PUSH(arena, sample->sizes, (tn_size){how->sizes->at[i].symbol, how->sizes->at[i].size});
    for (int i = 0; i < options->range_count; i++)
        TN_TRY(check_range(graph, &options->ranges[i]));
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
        sample->has_flags |= is_flag(&input->desc);
        note_symbols(arena, &sample->sizes, input->desc.shape, NULL);
    }
    for (int i = 0; i < sample->sizes.count; i++)
        sample->has_free_sizes |= sample->sizes.at[i].is_free;
    if (sample->has_free_sizes)
        TN_TRY(
            tn_choose_sizes(inference, how->earlier ? &how->earlier->sizes : NULL, &sample->sizes));

    for (int i = 0; i < missing.count; i++) {
        tn_named_tensor feed = {missing.at[i]->name};
        TN_TRY(draw_tensor(arena, &sample->sizes, missing.at[i], how, &feed.tensor));
        TN_PUSH(arena, sample->feeds, feed);
    }
    return TN_OK;
}
