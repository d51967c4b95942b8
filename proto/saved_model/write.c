/* The folder of a SavedModel: where it may go, and what it holds. */
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proto/encoding.h"
#include "proto/proto.h"
#include "proto/saved_model/writer.h"

#define BINARY_NAME "saved_model.pb"
#define TEXT_NAME "saved_model.pbtxt"

/* The place */

static bool is_folder(const char *path)
{
    struct stat facts;
    return stat(path, &facts) == 0 && S_ISDIR(facts.st_mode);
}

static bool names_graph_file(const char *path)
{
    return tn_streq(basename(path), BINARY_NAME) || tn_streq(basename(path), TEXT_NAME);
}

bool tn_names_saved_model(const char *path)
{
    return tn_has_ending(path, "/") || names_graph_file(path) || is_folder(path);
}

static const char *folder_named(tn_arena *arena, const char *path)
{
    path = names_graph_file(path) ? tn_folder_of(arena, path) : path;
    size_t size = strlen(path);
    while (size > 1 && path[size - 1] == '/')
        size--;
    return tn_strndup(arena, path, size);
}

static bool belongs_to_saved_model(const char *name)
{
    static const char *const parts[] = {BINARY_NAME,      TEXT_NAME,           "variables",
                                        "assets",         "assets.extra",      "debug",
                                        "fingerprint.pb", "keras_metadata.pb", "tfhub_module.pb"};
    for (int i = 0; i < TN_COUNT(parts); i++)
        if (tn_streq(name, parts[i]))
            return true;
    return false;
}

static bool lies_within(tn_arena *arena, const char *path, const char *folder)
{
    char inner[PATH_MAX], outer[PATH_MAX];
    return realpath(path, inner) && realpath(folder, outer) &&
           strncmp(tn_format(arena, "%s/", inner), tn_format(arena, "%s/", outer),
                   strlen(outer) + 1) == 0;
}

static tn_status check_old_folder(tn_arena *arena, const tn_model *model, const char *folder)
{
    const char **names, *stranger = NULL;
    bool has_graph = false;
    TN_TRY(tn_list_folder(arena, folder, &names));
    for (const char **name = names; *name; name++) {
        has_graph |= names_graph_file(*name);
        stranger = stranger || belongs_to_saved_model(*name) ? stranger : *name;
    }
    if (*names && !has_graph)
        return tn_fail(TN_INVALID, "the folder holds no SavedModel, and what it holds would be "
                                   "lost; name a new or empty folder");
    if (lies_within(arena, tn_folder_of(arena, model->path), folder) ||
        lies_within(arena, model->path, folder))
        return tn_fail(TN_INVALID, "it holds the input, whose checkpoint and objects would be "
                                   "lost; name another folder");
    if (stranger)
        return tn_fail(TN_INVALID, "'%s' in it is no part of a SavedModel, and would be lost",
                       stranger);
    if (*names && lies_within(arena, ".", folder))
        return tn_fail(TN_INVALID, "it holds the working folder, so it cannot be replaced");
    return TN_OK;
}

tn_status tn_check_folder_for(tn_arena *arena, const tn_model *model, const char *path)
{
    const char *folder = folder_named(arena, path), *parent = tn_folder_of(arena, folder);
    struct stat facts;
    if (lstat(folder, &facts) != 0)
        return is_folder(parent)
                   ? TN_OK
                   : tn_fail(TN_INVALID, "cannot write it: there is no folder '%s'", parent);
    return is_folder(folder) ? check_old_folder(arena, model, folder)
                             : tn_fail(TN_INVALID, "'%s' is there, and is no folder", folder);
}

/* The graph */

/* Such as the entries of a vocabulary, once its table reads the file again. */
static tn_status drop_unneeded_nodes(tn_saved_writer *w)
{
    TnTf__Graph *graph = w->message->graph_def;
    tn_raw_graph raw;
    tn_map needed = {0};
    TN_TRY(tn_index_raw_graph(w->arena, graph, &raw));
    for (size_t i = 0; i < w->message->n_asset_file_def; i++)
        TN_PUSH(w->arena, w->roots,
                tn_raw_source(&raw, w->message->asset_file_def[i]->tensor_info->name, &(int){0}));
    tn_add_dependencies(&raw, &(tn_map){0}, &w->roots, &needed);

    TnTf__Node **all = graph->node;
    size_t count = graph->n_node;
    graph->n_node = 0;
    for (size_t i = 0; i < count; i++) {
        if (tn_map_get(&needed, all[i]->name))
            TN_APPEND(w->arena, graph, node, all[i]);
        else
            all[i]->name = NULL;
    }
    int kept = 0;
    for (int i = 0; i < w->restored.count; i++)
        if (w->restored.at[i].node->name)
            w->restored.at[kept++] = w->restored.at[i];
    w->restored.count = kept;
    for (size_t i = 0; i < graph->n_node; i++)
        tn_drop_missing_classes(graph->node[i], &needed);
    return TN_OK;
}

static void add_init_op(tn_saved_writer *w)
{
    TnTf__Node *init = tn_saved_node(w, tn_saved_name(w, "init_all_tables"), "NoOp", NULL);
    for (int i = 0; i < w->setup.count; i++)
        TN_APPEND(w->arena, init, input, tn_format(w->arena, "^%s", w->setup.at[i]->name));
    TN_PUSH(w->arena, w->roots, init);
    TnTf__SavedNames *names = TN_MESSAGE(w->arena, tn_tf__saved_names, NULL);
    TN_APPEND(w->arena, names, value, init->name);
    tn_add_collection(w, "saved_model_main_op")->node_list = names;
}

/* The list of ops and the aliases of functions would be out of date. */
static TnTf__SavedInfo *info_like(tn_arena *arena, const TnTf__SavedInfo *old)
{
    TnTf__SavedInfo *info = TN_MESSAGE(arena, tn_tf__saved_info, old);
    info->base.n_unknown_fields = 0;
    TN_SET(info, stripped_default_attrs, true);
    return info;
}

static tn_status check_string(const tn_saved_source *source, const void *bytes, size_t size)
{
    const char *folder = source->assets.folder;
    return folder && size && memmem(bytes, size, folder, strlen(folder))
               ? tn_fail(TN_UNSUPPORTED,
                         "it needs the path of an asset outside its init op, which only the "
                         "input's folder would serve: %.*s",
                         (int)tn_min((int64_t)size, PATH_MAX), (const char *)bytes)
               : TN_OK;
}

static tn_status check_message(void *source, tn_message *message)
{
    const TnTf__Tensor *tensor = TN_ORIGIN(tn_tf__tensor, message);
    for (size_t i = 0; tensor && i < tensor->n_string_val; i++)
        TN_TRY(check_string(source, tensor->string_val[i].data, tensor->string_val[i].len));
    const TnTf__SavedComposite *composite = TN_ORIGIN(tn_tf__saved_composite, message);
    if (composite && !(composite->type_spec && composite->type_spec->base.n_unknown_fields))
        return tn_fail(TN_UNSUPPORTED, "tenon keeps the type of a composite tensor only from a "
                                       "binary file");
    return TN_OK;
}

static tn_status check_faithful(const tn_saved_writer *w, const tn_saved_source *source)
{
    for (int i = 0; i < w->restored.count; i++) {
        const tn_tensor *value = w->restored.at[i].tensor;
        const tn_string *strings = value->dtype == TN_STRING ? tn_tensor_data(value) : NULL;
        for (int64_t k = 0; strings && k < value->count; k++)
            TN_TRY(check_string(source, strings[k].data, strings[k].size));
    }
    return tn_visit_messages(&w->message->base, check_message, (void *)source);
}

static tn_status make_message(tn_saved_writer *w, tn_model *const *models, int count,
                              TnTf__SavedModel **file)
{
    tn_arena *arena = w->arena;
    const TnTf__SavedGraph *old = models[0]->saved->graph;
    TnTf__SavedGraph *message = w->message = TN_MESSAGE(arena, tn_tf__saved_graph, NULL);
    TnTf__Graph *graph = message->graph_def = TN_MESSAGE(arena, tn_tf__graph, NULL);
    *file = TN_MESSAGE(arena, tn_tf__saved_model, NULL);
    TN_SET(*file, saved_model_schema_version, 1);
    TN_APPEND(arena, *file, meta_graphs, message);
    message->meta_info_def = info_like(arena, old->meta_info_def);
    graph->versions = old->graph_def->versions;

    TN_TRY(tn_merge_signatures(w, models, count));
    if (w->setup.count > 0)
        add_init_op(w);
    TN_TRY(drop_unneeded_nodes(w));
    graph->library = old->graph_def->library;
    tn_tf_write_library(&w->functions, models[0], graph);
    graph->library = tn_tf_library_for(arena, graph->library, graph);
    TN_TRY(check_faithful(w, models[0]->saved));

    enum { ROOM_FOR_SAVER = 16 << 20 };
    size_t limit = TN_MAX_MESSAGE_BYTES - w->functions.serialiser->reserved;
    if (protobuf_c_message_get_packed_size(&(*file)->base) + ROOM_FOR_SAVER > limit)
        tn_spill_constants(w);
    if (w->restored.count > 0)
        tn_add_saver(w);
    return TN_OK;
}

/* The files */

typedef struct contents {
    tn_saved_writer *w;
    tn_model *source;
    const TnTf__SavedModel *message;
    const char *name;
} contents;

static tn_status make_folder(const char *path)
{
    return mkdir(path, ACCESSPERMS) == 0 ? TN_OK : tn_fail_with_errno("write");
}

/* A file or a folder, by its place in the input. */
static tn_status copy_part(const contents *c, const char *location, const char *folder)
{
    tn_arena *arena = c->w->arena;
    const char *from = tn_beside(arena, c->source->path, location),
               *to = tn_format(arena, "%s/%s", folder, location);
    if (!is_folder(from)) {
        tn_bytes bytes;
        TN_TRY_AT(tn_map_part(c->source, location, &bytes), "%s", location);
        return tn_serialise_bytes(c->w->functions.serialiser, to, bytes);
    }
    if (tn_is_same_file(from, folder))
        return tn_fail(TN_INVALID, "it lies among the input's assets");
    const char **names;
    TN_TRY_AT(tn_list_folder(arena, from, &names), "%s", location);
    TN_TRY(make_folder(to));
    for (; *names; names++)
        TN_TRY(copy_part(c, tn_format(arena, "%s/%s", location, *names), folder));
    tn_sync_folder(to);
    return TN_OK;
}

static tn_status fill_folder(const char *folder, void *argument)
{
    static const char *const copied[] = {"assets", "assets.extra", "tfhub_module.pb"};
    const contents *c = argument;
    tn_arena *arena = c->w->arena;
    tn_serialiser *serialiser = c->w->functions.serialiser;
    for (int i = 0; i < TN_COUNT(copied); i++)
        if (access(tn_beside(arena, c->source->path, copied[i]), F_OK) == 0)
            TN_TRY(copy_part(c, copied[i], folder));
    const char *variables = tn_format(arena, "%s/variables", folder);
    TN_TRY(make_folder(variables));
    if (c->w->restored.count > 0)
        TN_TRY(tn_write_checkpoint(serialiser, tn_format(arena, "%s/" TN_SAVED_VARIABLES, folder),
                                   c->w->restored));
    tn_sync_folder(variables);
    return tn_encode_message(serialiser, tn_format(arena, "%s/%s", folder, c->name),
                             tn_streq(c->name, TEXT_NAME) ? TN_PROTOBUF_TEXT : TN_WIRE,
                             &c->message->base);
}

tn_status tn_write_saved_model(tn_arena *arena, tn_model *const *models, int count,
                               const char *path, size_t reserved)
{
    tn_serialiser serialiser = {arena, models[0], {.is_synced = true}, .reserved = reserved};
    tn_saved_writer w = {arena, {&serialiser, .has_loader = true}};
    TnTf__SavedModel *message;
    TN_TRY(make_message(&w, models, count, &message));
    contents c = {&w, models[0], message, names_graph_file(path) ? basename(path) : BINARY_NAME};
    TN_TRY(tn_streq(c.name, TEXT_NAME) ? tn_check_spellable(&message->base) : TN_OK);
    TN_TRY(tn_check_folder_for(arena, models[0], path));
    return tn_replace_folder(arena, folder_named(arena, path), c.name, fill_folder, &c);
}
