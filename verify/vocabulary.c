/* One pass in dataflow order follows each column of each input through the ops that move it. */
#include "verify/vocabulary.h"

#include <tenon/param.h>

#include "graph/control.h"
#include "graph/params/movement.h"
#include "graph/params/text.h"
#include "graph/tensorflow/resources.h"
#include "verify/typical_features.h"

enum { MOST_COLUMNS = 1 << 16 };

/* The length of the last axis, or 0 if it is not fixed or too long to follow. */
static int width_of(const tn_value *value)
{
    tn_shape shape = value->desc.shape;
    tn_dim last = shape.rank > 0 ? shape.dims[shape.rank - 1] : TN_UNKNOWN;
    return tn_dim_is_number(last) && last <= MOST_COLUMNS ? (int)last : 0;
}

static bool is_last_axis(const tn_value *value, tn_dim axis)
{
    return axis == value->desc.shape.rank - 1;
}

static bool knows_each_column(tn_columns c)
{
    return c.is_aligned || c.origins.count <= 1;
}

static tn_vocabulary *origin_at(tn_columns c, int64_t column)
{
    if (!c.is_aligned)
        return c.origins.count ? c.origins.at[0] : NULL;
    column += column < 0 ? c.origins.count : 0;
    return column >= 0 && column < c.origins.count ? c.origins.at[column] : NULL;
}

static tn_columns own_columns(tn_arena *arena, const tn_value *input)
{
    tn_columns c = {.is_aligned = width_of(input) > 0};
    for (int i = 0; i < tn_max(width_of(input), 1); i++)
        TN_PUSH(arena, c.origins, TN_NEW(arena, tn_vocabulary));
    return c;
}

static tn_columns operand_columns(const tn_columns *all, const tn_node *node, int operand)
{
    const tn_value *value = tn_input(node, operand);
    return value ? all[value->id] : (tn_columns){0};
}

static tn_columns concatenated(tn_arena *arena, const tn_columns *all, const tn_node *node)
{
    const tn_concat_params *p = node->params;
    const tn_value *result = tn_output(node, 0);
    tn_columns joined = {.is_aligned = width_of(result) && is_last_axis(result, p->axis)};
    for (int i = p->first; i < p->first + p->count; i++) {
        tn_columns part = operand_columns(all, node, i);
        joined.is_aligned &= p->stacks ? part.origins.count <= 1 : knows_each_column(part);
    }
    for (int i = p->first; i < p->first + p->count; i++) {
        tn_columns part = operand_columns(all, node, i);
        int width = p->stacks ? 1 : width_of(tn_input(node, i));
        for (int k = 0; joined.is_aligned && k < width; k++)
            TN_PUSH(arena, joined.origins, origin_at(part, k));
        for (int k = 0; !joined.is_aligned && k < part.origins.count; k++)
            if (joined.origins.count < MOST_COLUMNS)
                TN_PUSH(arena, joined.origins, part.origins.at[k]);
    }
    return joined;
}

/* The columns start, start + step, and so on; or those that `indices` lists. */
static tn_columns picked(tn_arena *arena, tn_columns from, tn_slice_axis run,
                         const tn_tensor *indices, const tn_value *result)
{
    if (!from.is_aligned || !tn_dim_is_number(run.start) || !tn_dim_is_number(run.step) ||
        !tn_dim_is_number(run.size) || run.size > MOST_COLUMNS)
        return (tn_columns){from.origins};
    tn_columns c = {.is_aligned = run.size > 0 && run.size == width_of(result)};
    for (int64_t i = 0; i < run.size; i++)
        TN_PUSH(
            arena, c.origins,
            origin_at(from, indices ? tn_tensor_integer(indices, i) : run.start + i * run.step));
    return c;
}

/* Which operand's elements the first result has; -1 if none's. */
static int moved_operand(const tn_columns *all, const tn_node *node)
{
    if (node->kind == TN_SELECT)
        return operand_columns(all, node, 1).origins.count ? 1 : 2;
    bool keeps = node->kind == TN_IDENTITY || node->kind == TN_CAST || tn_is(node, TN_VIEW) ||
                 tn_has_trait(node, TN_TRAIT_MOVES) || node->kind == TN_IMPUTE ||
                 node->kind == TN_PICK_FEATURES;
    return keeps || tn_output(node, 0)->desc.dtype == TN_STRING ? 0 : -1;
}

static bool picks_columns(const tn_node *node)
{
    const tn_axis_params *gather = node->kind == TN_GATHER ? node->params : NULL;
    return node->kind == TN_PICK_FEATURES ||
           (gather && is_last_axis(tn_input(node, 0), gather->axis));
}

static tn_columns moved(tn_arena *arena, const tn_columns *all, const tn_node *node)
{
    int operand = moved_operand(all, node);
    tn_columns from = operand < 0 ? (tn_columns){0} : operand_columns(all, node, operand);
    if (!from.origins.count)
        return from;
    const tn_value *x = tn_input(node, operand), *result = tn_output(node, 0);
    const tn_tensor *indices = picks_columns(node) ? tn_value_constant(tn_input(node, 1)) : NULL;
    if (indices)
        return picked(arena, from, (tn_slice_axis){0, 1, indices->count}, indices, result);
    const tn_slice_params *slice = node->kind == TN_SLICE ? node->params : NULL;
    if (slice && slice->taken && from.is_aligned)
        return picked(arena, from, slice->taken[x->desc.shape.rank - 1], NULL, result);
    from.is_aligned &= width_of(result) == width_of(x) && node->kind != TN_TRANSPOSE;
    return from;
}

static void split(tn_arena *arena, tn_columns *all, const tn_node *node)
{
    const tn_split_params *p = node->params;
    tn_columns from = operand_columns(all, node, p->data);
    bool cuts_columns = is_last_axis(tn_input(node, p->data), p->axis);
    for (int i = 0, start = 0; i < node->outputs.count; i++) {
        const tn_value *part = tn_output(node, i);
        int width = p->unstacks ? 1 : width_of(part);
        all[part->id] =
            cuts_columns ? picked(arena, from, (tn_slice_axis){start, 1, width}, NULL, part) : from;
        start += width;
    }
}

static tn_words words_of_tensor(const tn_tensor *tensor)
{
    return (tn_words){tensor->dtype, tensor->count, tn_tensor_data(tensor)};
}

/* As ai.onnx.ml and TfIdfVectorizer call what they look their operand up in. */
static bool holds_keys(const tn_attr *attr)
{
    return !strncmp(attr->name, "cats_", 5) || !strncmp(attr->name, "keys_", 5) ||
           !strncmp(attr->name, "pool_", 5);
}

/* Keys that suit the operand, or any list of strings for a string. */
static tn_words words_of_attr(const tn_attr *attr, bool for_strings)
{
    tn_words words = {0};
    if (attr->kind == TN_ATTR_STRING && attr->is_list)
        words = (tn_words){TN_STRING, attr->count, attr->strings};
    else if (holds_keys(attr) && attr->kind == TN_ATTR_INT)
        words = (tn_words){TN_INT64, attr->count, attr->ints};
    else if (holds_keys(attr) && attr->kind == TN_ATTR_FLOAT)
        words = (tn_words){TN_FLOAT32, attr->count, attr->floats};
    else if (holds_keys(attr) && tn_attr_is(attr, TN_ATTR_TENSOR, false))
        words = words_of_tensor(attr->tensors[0]);
    return (words.dtype == TN_STRING) == for_strings ? words : (tn_words){0};
}

/* Strings, or integers that it is compared with. A mask has -1, 0 and 1, and is no category. */
static tn_words words_of_constant(const tn_node *node, const tn_tensor *constant, bool for_strings)
{
    if (!constant || (constant->dtype == TN_STRING) != for_strings)
        return (tn_words){0};
    bool is_category = (node->kind == TN_EQUAL || node->kind == TN_NOT_EQUAL) &&
                       tn_dtype_in(constant->dtype, TN_INTEGERS) && constant->count > 0 &&
                       constant->count <= MOST_COLUMNS &&
                       tn_tensor_integer(constant, constant->count - 1) > 1;
    return for_strings || is_category ? words_of_tensor(constant) : (tn_words){0};
}

/* What a Cast makes numbers of. */
static tn_words numerals_for(tn_dtype dtype)
{
    static const tn_string numerals[] = {{"0", 1},  {"1", 1},  {"2", 1},     {"7", 1},
                                         {"42", 2}, {"-3", 2}, {"-0.75", 5}, {"2.5e-1", 6}};
    return (tn_words){TN_STRING,
                      tn_dtype_in(dtype, TN_FLOATS)   ? TN_COUNT(numerals)
                      : tn_dtype_in(dtype, TN_SIGNED) ? 6
                                                      : 5,
                      numerals};
}

/* The first closed list is all that a column may then hold. */
static void learn(tn_arena *arena, tn_columns columns, tn_words words, bool is_closed)
{
    for (int i = 0; words.count > 0 && i < columns.origins.count; i++) {
        tn_vocabulary *v = columns.origins.at[i];
        if (!v || v->is_closed)
            continue;
        v->is_closed = is_closed;
        v->lists.count = is_closed ? 0 : v->lists.count;
        TN_PUSH(arena, v->lists, words);
    }
}

static void learn_features(tn_arena *arena, const tn_node *node, tn_columns columns)
{
    const tn_words *lists =
        columns.is_aligned ? tn_typical_features(arena, node, columns.origins.count) : NULL;
    for (int i = 0; lists && i < columns.origins.count; i++)
        learn(arena, (tn_columns){{&columns.origins.at[i], 1}}, lists[i], false);
}

/* Returns whether the node looks the operand up, so that its results are other words. */
static bool learn_from(tn_arena *arena, const tn_node *node, int operand, tn_columns columns)
{
    const tn_value *x = tn_input(node, operand), *result = tn_output(node, 0);
    bool is_string = x->desc.dtype == TN_STRING, has_keys = false;
    if (is_string && (node->kind == TN_CAST || node->kind == TN_PARSE_NUMBER) &&
        result->desc.dtype != TN_STRING) {
        learn(arena, columns, numerals_for(result->desc.dtype), true);
        return true;
    }
    learn_features(arena, node, columns);
    const tn_attr *zeros = tn_find_attr(node, "zeros"); /* For a category that is not known. */
    bool is_closed = zeros && tn_attr_is(zeros, TN_ATTR_INT, false) && !zeros->ints[0];
    for (int i = 0; i < node->attrs.count; i++) {
        learn(arena, columns, words_of_attr(&node->attrs.at[i], is_string), is_closed);
        has_keys |= holds_keys(&node->attrs.at[i]);
    }
    for (int i = 0; i < node->inputs.count && node->kind != TN_SPARSE_SPLIT; i++)
        learn(arena, columns,
              words_of_constant(node, tn_value_constant(tn_input(node, i)), is_string), false);

    bool splits =
        node->kind == TN_TOKENISE || node->kind == TN_STRING_SPLIT || node->kind == TN_SPARSE_SPLIT;
    for (int i = 0; splits && i < columns.origins.count; i++)
        if (columns.origins.at[i])
            columns.origins.at[i]->is_text = true;
    return has_keys;
}

/* The values of each feature are a column of their own. */
static void parsed(tn_arena *arena, tn_columns *all, const tn_node *node)
{
    const tn_record_params *p = node->params;
    tn_vocabulary *features = TN_ARRAY(arena, tn_vocabulary, p->count);
    tn_columns from = operand_columns(all, node, 0);
    for (int i = 0; i < from.origins.count; i++) {
        if (from.origins.at[i] && !from.origins.at[i]->record) {
            from.origins.at[i]->record = p;
            from.origins.at[i]->features = features;
        }
    }
    for (int i = 0; i < p->count; i++)
        TN_PUSH(arena, all[tn_output(node, p->features[i].values)->id].origins, &features[i]);
}

static const char *table_of(tn_arena *arena, const tn_node *user)
{
    return tn_resource_identity(arena, tn_trace_source(tn_input(user, 0))->node);
}

/* From each table to the constant keys that it is filled with. */
static tn_map find_table_keys(tn_arena *arena, const tn_graph *graph)
{
    tn_map keys = {0};
    tn_nodes fills = {0};
    TN_EACH_NODE (node, graph)
        tn_find_within(arena, node, tn_fills_table, &fills);
    for (int i = 0; i < fills.count; i++) {
        const tn_value *given = tn_input(fills.at[i], 1);
        const tn_tensor *constant = tn_trace_constant(given);
        if (fills.at[i]->kind == TN_TABLE_UPDATE && (constant || tn_value_constant(given)))
            *tn_map_slot(arena, &keys, table_of(arena, fills.at[i])) =
                (void *)(constant ? constant : tn_value_constant(given));
    }
    return keys;
}

/* Which operand has the values of a sparse or ragged tensor that the node passes on, or -1. They
 * are its second result, if it has several. */
static int values_operand(const tn_node *node)
{
    return node->kind == TN_SPARSE_SPLIT      ? 0
           : node->kind == TN_SPARSE_TO_DENSE ? 2
           : node->kind == TN_FILL_EMPTY_ROWS || node->kind == TN_SPARSE_REORDER ||
                   node->kind == TN_RAGGED_TO_DENSE
               ? 1
               : -1;
}

static void follow_node(tn_arena *arena, const tn_map *table_keys, tn_columns *all,
                        const tn_node *node)
{
    bool is_resolved = node->params || !tn_has_trait(node, TN_TRAIT_MOVES);
    if (node->kind == TN_CONCAT && node->params) {
        all[tn_output(node, 0)->id] = concatenated(arena, all, node);
    } else if (node->kind == TN_SPLIT && node->params) {
        split(arena, all, node);
    } else if (node->kind == TN_PARSE_RECORDS && node->params) {
        parsed(arena, all, node);
    } else if (node->kind == TN_TABLE_FIND) {
        const tn_tensor *keys = tn_map_get(table_keys, table_of(arena, node));
        if (keys)
            learn(arena, operand_columns(all, node, 1), words_of_tensor(keys), false);
    } else if (values_operand(node) >= 0) {
        tn_columns from = operand_columns(all, node, values_operand(node));
        if (node->kind == TN_SPARSE_SPLIT)
            learn_from(arena, node, 0, from);
        all[tn_output(node, node->outputs.count > 1)->id] = (tn_columns){from.origins};
    } else if (is_resolved) {
        bool looks_up = false;
        for (int i = 0; i < tn_min(node->inputs.count, 3) && !tn_has_trait(node, TN_TRAIT_MOVES);
             i++)
            if (operand_columns(all, node, i).origins.count)
                looks_up |= learn_from(arena, node, i, operand_columns(all, node, i));
        if (!looks_up)
            all[tn_output(node, 0)->id] = moved(arena, all, node);
    }
}

/* Of an input or a capture of a body. */
static tn_columns passed_in(const tn_columns *outer, const tn_node *owner, int edge)
{
    bool is_there =
        edge < owner->inputs.count + owner->captures.count && tn_edge(owner, edge)->value;
    return is_there ? outer[tn_edge(owner, edge)->value->id] : (tn_columns){0};
}

static tn_columns *follow_graph(tn_arena *arena, const tn_map *table_keys, const tn_graph *graph,
                                const tn_columns *outer)
{
    const tn_node *owner = graph->owner;
    tn_columns *all = TN_ARRAY(arena, tn_columns, graph->value_ids);
    for (int i = 0; i < graph->inputs.count; i++) {
        const tn_value *input = tn_graph_input(graph, i);
        if (!outer)
            all[input->id] = own_columns(arena, input);
        else if (owner->kind == TN_CALL || owner->kind == TN_IF || owner->kind == TN_CASE)
            all[input->id] = passed_in(outer, owner, tn_first_argument(owner) + i);
    }
    tn_nodes sorted = {0};
    if (tn_sort_nodes(arena, graph, &sorted) != TN_OK)
        return all;
    for (int i = 0; i < sorted.count; i++) {
        const tn_node *node = sorted.at[i];
        for (int b = 0; b < tn_node_body_count(node); b++) {
            const tn_graph *body = tn_node_body(node, b);
            const tn_columns *inner = follow_graph(arena, table_keys, body, all);
            for (int k = 0;
                 node->kind == TN_CALL && k < tn_min(node->outputs.count, body->outlets.count); k++)
                all[tn_output(node, k)->id] = inner[tn_graph_output(body, k)->id];
        }
        if (node->kind == TN_CAPTURE && outer)
            all[tn_output(node, 0)->id] =
                passed_in(outer, owner, owner->inputs.count + (int)tn_int(node, "index"));
        else if (node->kind != TN_INPUT && node->outputs.count > 0 && !tn_is(node, TN_CONTROL))
            follow_node(arena, table_keys, all, node);
    }
    return all;
}

const tn_columns *tn_find_vocabularies(tn_arena *arena, const tn_graph *graph)
{
    tn_map table_keys = graph->owner ? (tn_map){0} : find_table_keys(arena, graph);
    return follow_graph(arena, &table_keys, graph, NULL);
}
