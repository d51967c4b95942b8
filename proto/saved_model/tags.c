/* A SavedModel may hold several graphs, each under a set of tags, and with its signatures. */
#include <stdlib.h>

#include "proto/saved_model/saved_model.h"

typedef struct tag_set {
    char **at;
    size_t count;
} tag_set;

static tag_set tags_of(const TnTf__SavedGraph *graph)
{
    const TnTf__SavedInfo *info = graph->meta_info_def;
    return info ? (tag_set){info->tags, info->n_tags} : (tag_set){0};
}

static tag_set parse_tags(tn_arena *arena, const char *text)
{
    tag_set tags = {TN_ARRAY(arena, char *, strlen(text))};
    for (char *rest = tn_strdup(arena, text), *tag; (tag = strsep(&rest, ", "));)
        if (*tag)
            tags.at[tags.count++] = tag;
    return tags;
}

static bool has(tag_set tags, const char *tag)
{
    for (size_t i = 0; i < tags.count; i++)
        if (tn_streq(tags.at[i], tag))
            return true;
    return false;
}

static bool includes(tag_set all, tag_set some)
{
    for (size_t i = 0; i < some.count; i++)
        if (!has(all, some.at[i]))
            return false;
    return true;
}

/* The lowest is taken: "serve" with the fewest other tags, such as "gpu"; then no tags at all, as
 * in TensorFlow Hub's modules; then the only graph. INT64_MAX is never taken. */
static int64_t rank_of(tag_set tags, bool is_alone)
{
    const int64_t tier = INT32_MAX;
    bool trains = has(tags, "train");
    if (has(tags, "serve"))
        return trains * tier + (int64_t)tags.count;
    return tags.count == 0 || (is_alone && !trains) ? 2 * tier : INT64_MAX;
}

const char *tn_tags_of(tn_arena *arena, const TnTf__SavedGraph *graph)
{
    tn_text text = {arena};
    tag_set tags = tags_of(graph);
    for (size_t i = 0; i < tags.count; i++)
        tn_text_printf(&text, "%s%s", i ? "," : "", tags.at[i]);
    return tn_strdup(arena, tn_text_string(&text));
}

static int by_precedence(const void *a, const void *b)
{
    const char *x = *(const char *const *)a, *y = *(const char *const *)b;
    int order = tn_streq(y, TN_DEFAULT_SIGNATURE) - tn_streq(x, TN_DEFAULT_SIGNATURE);
    return order ? order : strcmp(x, y);
}

tn_signature_names tn_signatures_of(tn_arena *arena, const TnTf__SavedGraph *graph)
{
    static const char internal[] = "__saved_model_";
    tn_signature_names names = {0};
    for (size_t i = 0; i < graph->n_signature_def; i++) {
        const char *key = tn_or_empty(graph->signature_def[i]->key);
        if (graph->signature_def[i]->value && strncmp(key, internal, strlen(internal)) != 0)
            TN_PUSH(arena, names, key);
    }
    if (names.count > 1)
        qsort(names.at, (size_t)names.count, sizeof *names.at, by_precedence);
    return names;
}

static const char *describe(tn_arena *arena, const TnTf__SavedModel *message)
{
    tn_text text = {arena};
    for (size_t i = 0; i < message->n_meta_graphs; i++)
        tn_text_printf(&text, "%s'%s'", i ? ", " : "", tn_tags_of(arena, message->meta_graphs[i]));
    return tn_text_string(&text);
}

tn_status tn_choose_graph(tn_arena *arena, const TnTf__SavedModel *message, const char *tags,
                          const TnTf__SavedGraph **graph)
{
    tag_set wanted = parse_tags(arena, tn_or_empty(tags));
    int64_t best = INT64_MAX;
    *graph = NULL;
    for (size_t i = 0; i < message->n_meta_graphs; i++) {
        tag_set own = tags_of(message->meta_graphs[i]);
        int64_t rank = !tags ? rank_of(own, message->n_meta_graphs == 1)
                       : includes(own, wanted) && includes(wanted, own) ? (int64_t)i
                                                                        : INT64_MAX;
        if (rank <= best)
            *graph = rank < best ? message->meta_graphs[i] : NULL; /* A tie is no choice. */
        best = tn_min(best, rank);
    }
    if (*graph)
        return TN_OK;
    if (message->n_meta_graphs == 0)
        return tn_fail(TN_INVALID, "it holds no graph");
    if (tags)
        return tn_fail(TN_INVALID, "it has no graph with the tags '%s', only %s", tags,
                       describe(arena, message));
    return tn_fail(TN_INVALID, "no one graph in it is for serving; choose with --tags from %s",
                   describe(arena, message));
}
