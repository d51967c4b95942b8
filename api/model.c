/* Making, loading, saving and inferring models. */
#include "api/context.h"
#include "api/cut.h"
#include "base/file.h"
#include "proto/proto.h"

tn_model *tn_empty_model(tn_arena *parent, tn_context *context, tn_format_id format, int opset)
{
    tn_model *model = tn_model_new(parent, context->ops, format);
    model->context = context;
    if (model->dialect->default_opset)
        tn_model_import(model, "", opset ? opset : model->dialect->default_opset);
    return model;
}

static tn_status create(tn_context *context, tn_format_id format, int opset, tn_model **model)
{
    if (format >= TN_FORMAT_COUNT || opset < 0)
        return tn_fail(TN_INVALID, "there is no such format or opset");
    *model = tn_empty_model(context->arena, context, format, opset);
    return TN_OK;
}

tn_status tn_model_create(tn_context *context, tn_format_id format, int opset, tn_model **model)
{
    TN_GUARDED(create(context, format, opset, model));
}

static tn_status load(tn_context *context, const char *path, tn_load_options options,
                      tn_model **model)
{
    TN_TRY_AT(tn_read_model(context->arena, context->ops, path, options, model), "%s",
              tn_streq(path, "-") ? "standard input" : path);
    (*model)->context = context;
    return TN_OK;
}

tn_status tn_model_load_with(tn_context *context, const char *path, const tn_load_options *options,
                             tn_model **model)
{
    TN_GUARDED(load(context, path, options ? *options : (tn_load_options){0}, model));
}

tn_status tn_model_load(tn_context *context, const char *path, tn_model **model)
{
    return tn_model_load_with(context, path, NULL, model);
}

static tn_status decode(tn_context *context, tn_bytes contents, tn_load_options options,
                        tn_model **model)
{
    TN_TRY(tn_decode_model(context->arena, context->ops, contents, options, model));
    (*model)->context = context;
    return TN_OK;
}

tn_status tn_model_load_bytes(tn_context *context, const void *bytes, size_t size,
                              const tn_load_options *options, tn_model **model)
{
    TN_GUARDED(
        decode(context, (tn_bytes){bytes, size}, options ? *options : (tn_load_options){0}, model));
}

/* Where nodes state no types, a file must give each output's. A text need not, and a new boundary
 * may change them. */
static bool lacks_output_types(const tn_model *model)
{
    const tn_graph *graph = model->graph;
    bool lacks = model->shapes_stale;
    for (int i = 0; i < graph->outlets.count; i++)
        lacks |= !graph->outlets.at[i].origin && !tn_value_dtype(tn_graph_output(graph, i));
    return lacks && !model->dialect->types_are_attrs;
}

tn_status tn_check_file_name(const char *path, unsigned contents)
{
    TN_TRY_AT(tn_choose_contents(path, contents, &(tn_file_contents){0}), "%s", path);
    return TN_OK;
}

static tn_status check_sources(const tn_model *model)
{
    TN_TRY(tn_check_unchanged(model->arena));
    return model->original ? check_sources(model->original) : TN_OK;
}

tn_status tn_prepare_to_save(tn_model *model, bool is_for_runtime)
{
    TN_TRY(check_sources(model));
    tn_drop_cut_off_inputs(model->graph);
    if (lacks_output_types(model)) {
        tn_model_distrust(model); /* A runtime acts on the shapes that are written. */
        tn_status status = tn_model_infer(model);
        if (status == TN_INFERSHAPE_FAILED) /* A check goes on past the node at fault. */
            status = tn_model_check(model, &(const tn_violation *){NULL}, &(int){0});
        if (status == TN_NO_MEMORY)
            return status;
    }
    if (model->is_optimised && is_for_runtime)
        TN_TRY_AT(tn_model_validate(model), "the model would not load");
    return TN_OK;
}

static tn_status save(tn_model *model, const char *path)
{
    tn_arena *arena = model->context->arena;
    if (tn_is_mapped(arena, path) && tn_is_array_file(arena, path))
        return tn_spare_inputs(model->context, path);
    TN_TRY_AT(tn_prepare_to_save(model, !tn_has_ending(path, ".tn")), "%s", path);
    TN_TRY_AT(tn_write_model(model, path), "%s", path);
    return TN_OK;
}

tn_status tn_model_save(tn_model *model, const char *path)
{
    TN_GUARDED(save(model, path));
}

static tn_status encode(tn_arena **scratch, tn_model *model, tn_buffers buffers)
{
    const tn_encoded_model *encoded;
    size_t sizes[TN_MODEL_PARTS];
    TN_TRY(tn_model_check_weights(model));
    TN_TRY(tn_prepare_to_save(model, true));
    *scratch = tn_arena_new(model->arena);
    TN_TRY(tn_encode_model(*scratch, model, "", &encoded, sizes));
    if (sizes[TN_DATA_PART] > 0)
        return tn_fail(TN_INVALID, "it is over 2 GB, which only files can hold; save it to a path");
    return tn_pack_model(encoded, buffers);
}

static tn_status try_encode(tn_arena **scratch, tn_model *model, tn_buffers buffers)
{
    TN_GUARDED(encode(scratch, model, buffers));
}

tn_status tn_model_save_parts(tn_model *model, size_t size,
                              void *(*allocate)(void *allocator, size_t size), void *allocator)
{
    tn_arena *scratch = NULL;
    tn_status status = try_encode(&scratch, model, (tn_buffers){size, allocate, allocator});
    tn_arena_free(scratch);
    return status;
}

tn_status tn_model_save_bytes(tn_model *model, void *(*allocate)(void *allocator, size_t size),
                              void *allocator)
{
    return tn_model_save_parts(model, SIZE_MAX, allocate, allocator);
}

static tn_status copy(tn_model *model, tn_model **clone)
{
    *clone = tn_model_copy(model->context->arena, model);
    return TN_OK;
}

tn_status tn_model_clone(tn_model *model, tn_model **clone)
{
    TN_GUARDED(copy(model, clone));
}

void tn_model_free(tn_model *model)
{
    tn_model_release(model);
}

static tn_status infer(tn_model *model)
{
    tn_runtime *runtime = tn_runtime_for(model, 1);
    tn_status status = tn_infer_with(runtime, model, &(tn_inference *){NULL});
    tn_arena_free(runtime->arena);
    return status;
}

tn_status tn_model_infer(tn_model *model)
{
    TN_GUARDED(infer(model));
}
