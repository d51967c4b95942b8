#include "proto/common.h"

#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "graph/params/state.h"
#include "proto/detect.h"

static bool lies_in(const char *real_path, const char *folder)
{
    char real[PATH_MAX];
    size_t size = realpath(folder, real) ? strlen(real) : 0;
    return size == 1 || (size && strncmp(real_path, real, size) == 0 && real_path[size] == '/');
}

tn_status tn_check_present(const char *path)
{
    return access(path, F_OK) != 0 && errno == ENOENT
               ? tn_fail(TN_NOT_FOUND, "cannot open it: %s", strerror(errno))
               : TN_OK;
}

tn_status tn_note_absence(tn_model *model, tn_status status)
{
    if (status == TN_NOT_FOUND && !model->absent_weights)
        model->absent_weights = tn_strdup(model->arena, tn_error());
    return status == TN_NOT_FOUND ? TN_OK : status;
}

tn_status tn_check_has_folder(const tn_model *model, const char *wanted)
{
    if (*model->path && !tn_is_piped(model->path))
        return TN_OK;
    return tn_fail(TN_NOT_FOUND, "a model from %s has no folder to find %s in",
                   *model->path ? "a pipe" : "memory", wanted);
}

/* Download caches link both a model and its data into one other folder, which counts as well. */
tn_status tn_map_part(tn_model *model, const char *location, tn_bytes *contents)
{
    TN_TRY(tn_check_has_folder(model, "it"));
    tn_arena *arena = model->arena;
    char data[PATH_MAX], own[PATH_MAX];
    bool climbs = *location == '/' || strstr(tn_format(arena, "/%s/", location), "/../");
    const char *path = tn_beside(arena, model->path, location);
    TN_TRY(climbs ? TN_OK : tn_check_present(path));
    if (!climbs && !realpath(path, data))
        return tn_fail(TN_INVALID, "cannot open it: %s", strerror(errno));
    if (climbs || !(lies_in(data, tn_folder_of(arena, model->path)) ||
                    (realpath(model->path, own) && lies_in(data, tn_folder_of(arena, own)))))
        return tn_fail(TN_INVALID, "it lies outside the model's folder");
    TN_TRY(tn_map_file(arena, data, contents));
    model->file_size += (int64_t)contents->size;
    return tn_refuse_lfs_pointer(*contents) == TN_OK ? TN_OK : TN_NOT_FOUND;
}

bool tn_is_source(const tn_model *model, const char *path)
{
    while (model && !tn_is_mapped(model->arena, path))
        model = model->original;
    return model != NULL;
}

tn_status tn_check_rank(size_t rank)
{
    return rank <= TN_MAX_RANK
               ? TN_OK
               : tn_fail(TN_INVALID, "a rank of %zu is above the limit of %d", rank, TN_MAX_RANK);
}

tn_status tn_check_attr_count(size_t count)
{
    return count <= TN_MAX_ATTRS
               ? TN_OK
               : tn_fail(TN_INVALID, "it has more attributes than the limit of %d", TN_MAX_ATTRS);
}

bool tn_shape_is_outdated(tn_shape declared, tn_shape inferred)
{
    if (declared.rank < 0 || inferred.rank < 0)
        return false;
    if (declared.rank != inferred.rank)
        return true;
    for (int i = 0; i < declared.rank; i++) {
        tn_dim dim = inferred.dims[i];
        const tn_expr *expr = tn_expr_of(dim);
        bool follows_from_inputs = tn_dim_is_number(dim) || (expr && !expr->inner_symbol);
        if (tn_dim_is_number(declared.dims[i]) && follows_from_inputs && dim != declared.dims[i])
            return true;
    }
    return false;
}

bool tn_attr_is_private(const tn_attr *attr)
{
    static const char *const notes[] = {"_need_infer_again", TN_INITIAL_VALUE,     TN_UNWRITABLE,
                                        TN_RUNS_ON_LOADING,  TN_WRITTEN_ELSEWHERE, TN_FROM_ASSET,
                                        TN_FROM_CHECKPOINT};
    for (int i = 0; *attr->name == '_' && i < TN_COUNT(notes); i++)
        if (tn_streq(attr->name, notes[i]))
            return true;
    return (attr->kind == TN_ATTR_GRAPH && tn_streq(attr->name, TN_BODY));
}

tn_status tn_check_connected(const tn_graph *graph)
{
    TN_EACH_NODE (node, graph) {
        const tn_use *use = node->kind == TN_UNCONNECTED ? tn_output(node, 0)->uses : NULL;
        if (use)
            return tn_fail(TN_INVALID, "node '%s' (%s): an input is not connected",
                           tn_node_label(use->user), use->user->op_name);
    }
    return TN_OK;
}

tn_status tn_check_acyclic(const tn_graph *graph)
{
    tn_arena *scratch = tn_arena_new(graph->model->arena);
    tn_status status = tn_sort_nodes(scratch, graph, &(tn_nodes){0});
    tn_arena_free(scratch);
    return status;
}
