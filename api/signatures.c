/* A SavedModel as a whole: a model for each of its signatures. */
#include "api/context.h"
#include "graph/params/state.h"
#include "graph/tensorflow/resources.h"
#include "passes/library/aliases.h"
#include "proto/proto.h"

typedef TN_VEC(tn_model *) model_list;

static tn_status add_model(tn_context *context, const char *path, tn_load_options options,
                           const char *name, model_list *models)
{
    tn_model *model;
    for (int i = 0; i < models->count; i++)
        if (tn_streq(name, tn_signature_name(models->at[i])))
            return TN_OK;
    options.signature = name;
    TN_TRY_AT(tn_model_load_with(context, path, &options, &model), "signature '%s'", name);
    TN_PUSH(context->arena, *models, model);
    model->stays_signature = true;
    TN_TRY_AT(tn_check_is_signature(model), "%s", path);
    return TN_OK;
}

static tn_status add_models(tn_arena *scratch, tn_context *context, const char *path,
                            tn_load_options options, model_list *models)
{
    const char *const *names;
    TN_TRY_AT(tn_list_signatures(scratch, path, options, &names), "%s", path);
    for (; *names; names++)
        TN_TRY(add_model(context, path, options, *names, models));
    return TN_OK;
}

static tn_status find_written(tn_arena *arena, tn_model *model, tn_map *writers)
{
    if (!tn_may_have(model->graph, TN_VARIABLE))
        return TN_OK;
    tn_model *copy = tn_model_copy(arena, model);
    tn_status status = tn_model_infer(copy);
    tn_alias_table aliases = tn_find_aliases(arena, copy->graph);
    TN_EACH_NODE (node, copy->graph) {
        const tn_aliases *set =
            node->kind == TN_VARIABLE ? tn_aliases_of(&aliases, tn_output(node, 0)) : NULL;
        if (node->kind == TN_VARIABLE && (status != TN_OK || !set || set->obstacle))
            *tn_map_slot(arena, writers, tn_resource_identity(arena, node)) = model;
    }
    tn_model_release(copy);
    return status == TN_INFERSHAPE_FAILED ? TN_OK : status;
}

/* What one signature writes, the others must go on reading. */
static tn_status share_variables(tn_arena *arena, model_list models)
{
    tn_map writers = {0};
    for (int i = 0; i < models.count; i++)
        TN_TRY(find_written(arena, models.at[i], &writers));
    for (int i = 0; i < models.count; i++)
        TN_EACH_NODE (node, models.at[i]->graph)
            if (node->kind == TN_VARIABLE &&
                tn_map_get(&writers, tn_resource_identity(arena, node)))
                tn_put_bool(node, TN_WRITTEN_ELSEWHERE, true);
    return TN_OK;
}

static tn_status load_all(tn_arena **scratch, tn_context *context, const char *path,
                          tn_load_options options, model_list *models)
{
    *scratch = tn_arena_new(context->arena);
    TN_TRY(add_models(*scratch, context, path, options, models));
    return models->count > 1 ? share_variables(*scratch, *models) : TN_OK;
}

static tn_status try_load(tn_arena **scratch, tn_context *context, const char *path,
                          tn_load_options options, model_list *models)
{
    TN_GUARDED(load_all(scratch, context, path, options, models));
}

tn_status tn_signatures_load(tn_context *context, const char *path, const tn_load_options *options,
                             tn_model ***models, int *count)
{
    tn_arena *scratch = NULL;
    model_list all = {0};
    tn_status status =
        try_load(&scratch, context, path, options ? *options : (tn_load_options){0}, &all);
    tn_arena_free(scratch);
    while (status != TN_OK && all.count > 0)
        tn_model_free(TN_POP(all));
    *models = all.at;
    *count = all.count;
    return status;
}

static tn_status check_place(tn_model *model, const char *path)
{
    TN_TRY_AT(tn_check_folder_for(model->arena, model, path), "%s", path);
    return TN_OK;
}

tn_status tn_check_saved_model_place(tn_model *model, const char *path)
{
    TN_GUARDED(check_place(model, path));
}

static tn_status save_all(tn_arena **scratch, tn_model *const *models, int count, const char *path)
{
    if (count < 1)
        return tn_fail(TN_INVALID, "a SavedModel needs a signature");
    for (int i = 0; i < count; i++) {
        bool fits = models[i]->stays_signature && tn_streq(models[i]->path, models[0]->path);
        for (int k = 0; fits && k < i; k++)
            fits = !tn_streq(tn_signature_name(models[i]), tn_signature_name(models[k]));
        if (!fits)
            return tn_fail(TN_INVALID, "the models must be those of one tn_signatures_load");
        TN_TRY(tn_model_check_weights(models[i]));
        TN_TRY_AT(tn_prepare_to_save(models[i], true), "%s", path);
        TN_TRY(models[i]->shapes_stale ? tn_model_infer(models[i]) : TN_OK);
    }
    *scratch = tn_arena_new(models[0]->context->arena);
    TN_TRY_AT(tn_write_saved_model(*scratch, models, count, path, 0), "%s", path);
    return TN_OK;
}

static tn_status try_save(tn_arena **scratch, tn_model *const *models, int count, const char *path)
{
    TN_GUARDED(save_all(scratch, models, count, path));
}

tn_status tn_signatures_save(tn_model *const *models, int count, const char *path)
{
    tn_arena *scratch = NULL;
    tn_status status = try_save(&scratch, models, count, path);
    tn_arena_free(scratch);
    return status;
}
