/* The files in a SavedModel's folder `assets`. A GraphDef has no folder, so it gets their contents.
 */
#include <limits.h>
#include <stdlib.h>

#include "graph/builder.h"
#include "graph/params/state.h"
#include "graph/tensorflow/resources.h"
#include "proto/saved_model/saved_model.h"
#include "proto/wire.h"

static tn_status replace_by_string(tn_arena *arena, tn_node *old, const char *data, size_t size)
{
    tn_tensor *tensor = tn_tensor_new(tn_arena_of(old), TN_STRING, tn_scalar_shape());
    *(tn_string *)tensor->data = (tn_string){tn_strndup(tn_arena_of(old), data, size), size};
    tn_builder b = {old->graph, old, .scratch = arena};
    tn_value *fresh = tn_build_const(&b, tensor);
    TN_TRY(b.status);
    for (int i = 0; i < old->controls.count; i++)
        tn_node_push_control(fresh->node, old->controls.at[i]->value->node);
    if (old->done)
        tn_move_uses(old->done, tn_node_done(fresh->node));
    tn_move_uses(tn_output(old, 0), fresh);
    tn_take_name(fresh, tn_output(old, 0));
    tn_node_remove(old);
    return TN_OK;
}

static tn_status name_asset(tn_arena *arena, tn_graph *graph, const TnTf__SavedAsset *asset,
                            const tn_map *kept, tn_assets *assets)
{
    const char *name = tn_or_empty(asset->tensor_info ? asset->tensor_info->name : NULL);
    tn_node *node = tn_node_if_kept(graph, kept, name);
    if (!node || (node->kind != TN_INPUT && node->kind != TN_CONST))
        return TN_OK;
    char folder[PATH_MAX];
    if (!realpath(tn_folder_of(arena, graph->model->path), folder))
        return tn_fail_with_errno("open");
    assets->folder = tn_format(arena, "%s/assets/", folder);
    const char *path = tn_format(arena, "%s%s", assets->folder, tn_or_empty(asset->filename));
    *tn_map_slot(arena, &assets->files, path) = (char *)tn_or_empty(asset->filename);
    return replace_by_string(arena, node, path, strlen(path));
}

tn_status tn_name_assets(tn_arena *arena, tn_graph *graph, const TnTf__SavedGraph *message,
                         const tn_map *kept, tn_assets *assets)
{
    for (size_t i = 0; i < message->n_asset_file_def; i++)
        TN_TRY(name_asset(arena, graph, message->asset_file_def[i], kept, assets));

    const TnTf__SavedCollection *collection = tn_find_collection(message, "saved_model_assets");
    const TnTf__SavedAnys *list = collection ? collection->any_list : NULL; /* TensorFlow 1's. */
    for (size_t i = 0; list && i < list->n_value; i++) {
        const TnTf__SavedAny *any = list->value[i];
        tn_message *asset = (tn_message *)any->assetfiledef;
        if (!asset)
            TN_TRY_AT(tn_unpack(arena, &tn_tf__saved_asset__descriptor,
                                (tn_bytes){any->value.data, any->value.len}, &asset),
                      "asset %zu", i);
        TN_TRY(name_asset(arena, graph, (const TnTf__SavedAsset *)asset, kept, assets));
    }
    return TN_OK;
}

const char *tn_asset_at(const tn_assets *assets, const tn_value *value)
{
    const tn_tensor *tensor = assets->folder ? tn_trace_constant(value) : NULL;
    tn_string path;
    if (!tensor || tensor->dtype != TN_STRING || tensor->count != 1)
        return NULL;
    tn_tensor_read(tensor, 0, 1, &path);
    return path.size ? tn_map_get_bytes(&assets->files, path.data, path.size) : NULL;
}

static tn_status embed(tn_arena *arena, tn_node *reader, int operand, const char *file)
{
    bool is_whole = tn_streq(reader->op_name, "ReadFile") && reader->outputs.count == 1;
    bool is_vocabulary = operand == 1 && strstr(reader->op_name, "InitializeTableFromTextFile");
    if (!is_whole && !is_vocabulary)
        return tn_fail(TN_UNSUPPORTED,
                       "only a vocabulary, or what ReadFile reads, can be built in");
    tn_bytes contents;
    TN_TRY(tn_map_part(reader->graph->model, tn_format(arena, "assets/%s", file), &contents));
    if (is_whole)
        return replace_by_string(arena, reader, (const char *)contents.data, contents.size);
    TN_TRY(tn_embed_vocabulary(arena, reader, contents));
    tn_put_word(reader, TN_FROM_ASSET, file);
    return TN_OK;
}

/* Through the others a path only passes. */
static bool may_use_path(const tn_node *node)
{
    return node->inputs.count > 0 && node->kind != TN_IDENTITY && !tn_is(node, TN_CONTROL) &&
           node->kind != TN_VARIABLE_READ && node->kind != TN_VARIABLE_ASSIGN;
}

void tn_embed_assets(tn_arena *arena, tn_graph *graph, const tn_assets *assets)
{
    tn_nodes readers = {0};
    TN_EACH_NODE (node, graph)
        tn_find_within(arena, node, may_use_path, &readers);
    for (int n = 0; n < readers.count; n++) {
        tn_node *reader = readers.at[n];
        for (int i = 0; !reader->removed && i < reader->inputs.count; i++) {
            const char *file = tn_asset_at(assets, tn_input(reader, i));
            if (file && embed(arena, reader, i, file) != TN_OK) {
                tn_locate_error("assets/%s", file);
                tn_mark_unwritable(reader);
                tn_node_make_opaque(reader); /* So that it is not folded. */
            }
        }
        if (tn_fills_table(reader))
            tn_drop_repeated_entries(arena, reader);
    }
}
