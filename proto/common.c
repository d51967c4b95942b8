#include "proto/common.h"

#include <libgen.h>

const char *tn_folder_of(tn_arena *arena, const char *path)
{
    return dirname(tn_strdup(arena, path));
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
    return tn_streq(attr->name, "_need_infer_again") ||
           (attr->kind == TN_ATTR_GRAPH && tn_streq(attr->name, TN_BODY));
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
