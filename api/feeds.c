/* Feeds from files and from arrays: which input each tensor is for, and its conversion to that
 * input's dtype. */
#include <ctype.h>
#include <dirent.h>
#include <math.h>
#include <stdlib.h>

#include "api/context.h"
#include "graph/inputs.h"
#include "proto/collections.h"

enum { NO_POSITION = -1, CHUNK = 256 };

static bool has_fractions(tn_dtype dtype)
{
    return tn_dtype_in(dtype, TN_FLOATS | TN_COMPLEX | TN_NARROW_FLOATS);
}

/* Floats are no ids or flags, however round they are. */
static bool keeps_meaning(tn_dtype to, tn_dtype from)
{
    return tn_dtype_in(to, TN_NUMBERS) && tn_dtype_in(from, TN_NUMBERS) &&
           (has_fractions(to) || !has_fractions(from)) &&
           (tn_dtype_in(to, TN_COMPLEX) || !tn_dtype_in(from, TN_COMPLEX));
}

/* With an epsilon of 0, equality. */
static bool is_rounding(double given, double result, double epsilon)
{
    if (!isfinite(given))
        return isnan(given) ? isnan(result) : result == given;
    return fabs(result - given) <= epsilon * fmax(fabs(given), 1);
}

/* The first of up to CHUNK elements that a conversion changed by more than rounding, or -1.
 * Integers must come back as they were, since a double cannot tell the large ones apart. */
static int64_t first_changed(const tn_tensor *given, const tn_tensor *result, int64_t first)
{
    int64_t count = tn_min(CHUNK, given->count - first), size = tn_dtype_info(given->dtype)->size;
    const char *old = (const char *)tn_tensor_data(given) + first * size,
               *new = (const char *)result->data + first *tn_dtype_info(result->dtype)->size;
    double before[CHUNK][2], after[CHUNK][2], back[CHUNK][2];
    tn_convert(TN_COMPLEX128, before, given->dtype, old, count);
    tn_convert(TN_COMPLEX128, after, result->dtype, new, count);
    tn_convert(given->dtype, back, result->dtype, new, count);
    double epsilon = has_fractions(given->dtype) ? tn_dtype_info(result->dtype)->epsilon : 0;
    for (int64_t i = 0; i < count; i++)
        if (!is_rounding(before[i][0], after[i][0], epsilon) ||
            !is_rounding(before[i][1], after[i][1], epsilon) ||
            (epsilon == 0 && memcmp((char *)back + i * size, old + i * size, (size_t)size) != 0))
            return first + i;
    return -1;
}

static tn_status convert(tn_arena *arena, const tn_value *input, tn_desc type,
                         const tn_tensor **tensor)
{
    const tn_tensor *given = *tensor;
    const void *elements = tn_tensor_data(given);
    tn_dtype wanted = tn_without_ref(type.dtype);
    if (!wanted || wanted == given->dtype || wanted == TN_VARIANT)
        return TN_OK;
    const char *mismatch = tn_format(arena, "the input '%s' is %s, but was fed %s",
                                     tn_value_stem(input), tn_type_text(arena, wanted, type.shape),
                                     tn_type_text(arena, given->dtype, given->shape));
    if (!keeps_meaning(wanted, given->dtype))
        return tn_fail(TN_INVALID, "%s, which is another kind of value; convert it first",
                       mismatch);
    TN_TRY(tn_count_elements(wanted, given->shape, &(int64_t){0}));
    *tensor = tn_tensor_from(arena, wanted, given->shape, given->dtype, elements);
    for (int64_t first = 0; first < given->count; first += CHUNK) {
        int64_t at = first_changed(given, *tensor, first);
        if (at >= 0)
            return tn_fail(TN_INVALID, "%s, whose element %" PRId64 ", %.16g, does not fit in %s",
                           mismatch, at, tn_tensor_real(given, at), tn_dtype_name(wanted));
    }
    return TN_OK;
}

/* N, if the file is called input_N.pb or input_N.npy. */
static int64_t position_in(const char *path)
{
    const char *name = basename(path), *digits = name + strlen("input_");
    if (strncmp(name, "input_", strlen("input_")) != 0 || !isdigit((unsigned char)*digits))
        return NO_POSITION;
    char *ending;
    int64_t position = strtoll(digits, &ending, 10);
    return tn_streq(ending, ".pb") || tn_streq(ending, ".npy") ? position : NO_POSITION;
}

/* As in ONNX's tests, the inputs that have a default are not counted, unless all have one. */
static tn_status find_by_position(const tn_graph *graph, int64_t position, tn_value **input)
{
    int count = 0;
    for (int pass = 0; pass < 2 && count == 0; pass++)
        for (int i = 0; i < graph->inputs.count; i++)
            if ((pass || !tn_input(graph->inputs.at[i], 0)) && count++ == tn_max(position, 0))
                *input = tn_graph_input(graph, i);
    if (position == NO_POSITION && count != 1)
        return tn_fail(TN_INVALID,
                       "the model has %d inputs; say which one this is for, as in "
                       "--feed NAME=FILE",
                       count);
    if (position >= count || !*input)
        return tn_fail(TN_INVALID, "it is input %" PRId64 ", from 0, but the model takes %d",
                       position, count);
    return TN_OK;
}

typedef struct loader {
    tn_arena *arena;
    const tn_graph *graph;
    const char *input; /* That the caller names, or NULL. */
    tn_named_arrays feeds;
    bool is_set;
} loader;

/* The model need not have been inferred. */
static tn_desc type_of(const tn_value *input)
{
    return (tn_desc){tn_dtype_attr(input->node, "dtype"),
                     .shape = tn_find_attr(input->node, "shape")->shapes[0]};
}

static tn_status add_feed(loader *l, tn_named_tensor array, int64_t position)
{
    const char *name = l->input ? l->input : array.name;
    bool is_unnamed = /* numpy.savez(file, x) makes up the name. */
        !*name || (!l->input && tn_streq(name, "arr_0") && !tn_lookup_value(l->graph, name));
    tn_value *input = NULL;
    TN_TRY(is_unnamed ? find_by_position(l->graph, position, &input)
                      : tn_find_input(l->graph, name, &input));
    TN_TRY(convert(l->arena, input, type_of(input), &array.tensor));
    array.name = tn_strdup(l->arena, is_unnamed ? tn_value_name(input) : name);
    TN_PUSH(l->arena, l->feeds, array);
    return TN_OK;
}

/* Collections */

static const tn_desc *without_optional(const tn_desc *type)
{
    return tn_structure_of(type) == TN_OPTIONAL ? type->contents->optional : type;
}

static tn_status add_collection(loader *l, const tn_value *input, tn_named_arrays parts)
{
    const tn_desc *type = without_optional(input->declared);
    tn_desc leaf =
        type->contents ? (tn_desc){type->contents->dtype, .shape = type->contents->shape} : *type;
    for (int i = 0; i < parts.count; i++)
        if (!tn_has_ending(parts.at[i].name, "keys") && parts.at[i].tensor->dtype != TN_BOOL)
            TN_TRY(convert(l->arena, input, leaf, &parts.at[i].tensor));
    TN_PUSH(l->arena, l->feeds, (tn_named_tensor){tn_strdup(l->arena, input->name)});
    TN_TRY_AT(tn_gather_data(l->arena, parts, tn_structure_of(type), &TN_LAST(l->feeds).tensor),
              "the input '%s'", input->name);
    return TN_OK;
}

/* The collection that an array called NAME or NAME.PART belongs to, or NULL. */
static const tn_value *owner_of(const loader *l, const char *name)
{
    const tn_value *value = tn_lookup_value(l->graph, l->input ? l->input : name);
    const char *dot = strrchr(name, '.');
    if (dot && !(value && value->node->kind == TN_INPUT))
        value = tn_lookup_value(l->graph, tn_strndup(l->arena, name, (size_t)(dot - name)));
    return value && value->node->kind == TN_INPUT && tn_declared_collection(value) ? value : NULL;
}

static int by_name(const void *a, const void *b)
{
    return strverscmp(((const tn_named_tensor *)a)->name, ((const tn_named_tensor *)b)->name);
}

/* Leaves in `arrays` those that are tensors of their own. */
static tn_status add_collections(loader *l, tn_named_arrays *arrays)
{
    tn_named_arrays *parts = TN_ARRAY(l->arena, tn_named_arrays, l->graph->value_ids), rest = {0};
    for (int i = 0; i < arrays->count; i++) {
        const tn_value *owner = owner_of(l, arrays->at[i].name);
        tn_named_arrays *list = owner ? &parts[owner->id] : &rest;
        TN_PUSH(l->arena, *list, arrays->at[i]);
    }
    for (int i = 0; i < l->graph->inputs.count; i++) {
        const tn_value *input = tn_graph_input(l->graph, i);
        tn_named_arrays own = parts[input->id];
        if (own.count > 1 && !l->input)
            qsort(own.at, (size_t)own.count, sizeof *own.at, by_name);
        TN_TRY(own.count > 0 ? add_collection(l, input, own) : TN_OK);
    }
    *arrays = rest;
    return TN_OK;
}

/* Whether the file is for a collection, and holds ONNX's message for one. */
static bool add_message(loader *l, const char *path)
{
    tn_value *input = NULL;
    tn_status status = l->input ? tn_find_input(l->graph, l->input, &input)
                                : find_by_position(l->graph, position_in(path), &input);
    tn_bytes contents;
    const tn_tensor *collection;
    if (status != TN_OK || !tn_declared_collection(input) || !tn_has_ending(path, ".pb") ||
        tn_map_file(l->arena, path, &contents) != TN_OK ||
        tn_decode_collection(l->arena, contents, tn_structure_of(input->declared), &collection))
        return false;
    TN_PUSH(l->arena, l->feeds, (tn_named_tensor){tn_strdup(l->arena, input->name), collection});
    return true;
}

/* Archives, files and folders */

static tn_status add_arrays(loader *l, tn_named_arrays arrays, int64_t position)
{
    TN_TRY(add_collections(l, &arrays));
    if (l->input && l->feeds.count + arrays.count > 1)
        return tn_fail(TN_INVALID, "it holds %d arrays, so it cannot feed the one input '%s'",
                       l->feeds.count + arrays.count, l->input);
    for (int i = 0; i < arrays.count; i++)
        TN_TRY(add_feed(l, arrays.at[i], position));
    return TN_OK;
}

static tn_status add_file(loader *l, const char *path)
{
    tn_named_arrays arrays = {0};
    if (add_message(l, path))
        return TN_OK;
    TN_TRY(tn_read_arrays(l->arena, path, &arrays, &l->is_set));
    if (arrays.count == 0 && l->graph->inputs.count > 0)
        return tn_fail(TN_INVALID, "it holds no arrays");
    return add_arrays(l, arrays, position_in(path));
}

static int is_input_file(const struct dirent *entry)
{
    return position_in(entry->d_name) != NO_POSITION;
}

typedef struct listing {
    struct dirent **entries;
    int count; /* Negative if the path is no folder. */
} listing;

static void free_listing(void *resource)
{
    const listing *files = resource;
    for (int i = 0; i < files->count; i++)
        free(files->entries[i]);
    free(files->entries);
}

static tn_status add_path(loader *l, const char *path)
{
    listing *files = TN_NEW(l->arena, listing);
    files->count = scandir(path, &files->entries, is_input_file, versionsort);
    tn_arena_defer(l->arena, free_listing, files);
    if (files->count < 0)
        return add_file(l, path);
    if (files->count == 0)
        return tn_fail(TN_INVALID, "it is a folder without input_0.pb; name one such as "
                                   "test_data_set_0");
    for (int i = 0; i < files->count; i++) {
        const char *name = files->entries[i]->d_name;
        TN_TRY_AT(add_file(l, tn_format(l->arena, "%s/%s", path, name)), "%s", name);
    }
    l->is_set = true;
    return TN_OK;
}

static tn_status load(const tn_model *model, const char *path, const char *input, tn_feed_set *set)
{
    loader l = {tn_arena_new(model->context->arena), model->graph, input};
    tn_status status = add_path(&l, path);
    if (status != TN_OK)
        tn_arena_free(l.arena);
    TN_TRY_AT(status, "%s", path);
    *set = (tn_feed_set){l.is_set && !input ? tn_strdup(l.arena, path) : NULL, l.feeds.at,
                         l.feeds.count};
    return TN_OK;
}

tn_status tn_feeds_load(const tn_model *model, const char *path, const char *input,
                        tn_feed_set *set)
{
    TN_GUARDED(load(model, path, input, set));
}

static tn_status convert_all(const tn_model *model, const tn_named_tensor *arrays, int count,
                             tn_feed_set *set)
{
    loader l = {tn_arena_new(model->context->arena), model->graph};
    tn_named_arrays all = {.at = (tn_named_tensor *)arrays, .count = count};
    tn_status status = add_arrays(&l, all, NO_POSITION);
    if (status != TN_OK)
        tn_arena_free(l.arena);
    *set = (tn_feed_set){NULL, l.feeds.at, l.feeds.count};
    return status;
}

tn_status tn_feeds_convert(const tn_model *model, const tn_named_tensor *arrays, int count,
                           tn_feed_set *set)
{
    TN_GUARDED(convert_all(model, arrays, count, set));
}
