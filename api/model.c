/* Making, loading, saving and inferring models. */
#include "api/context.h"
#include "base/file.h"
#include "graph/dot.h"
#include "graph/text/text.h"
#include "proto/proto.h"

static tn_status create(tn_context *context, tn_format_id format, int opset, tn_model **model)
{
    if (format >= TN_FORMAT_COUNT || opset < 0)
        return tn_fail(TN_INVALID, "there is no such format or opset");
    *model = tn_model_new(context->arena, context->ops, format);
    (*model)->context = context;
    if ((*model)->dialect->default_opset)
        tn_model_import(*model, "", opset ? opset : (*model)->dialect->default_opset);
    return TN_OK;
}

tn_status tn_model_create(tn_context *context, tn_format_id format, int opset, tn_model **model)
{
    TN_GUARDED(create(context, format, opset, model));
}

static tn_status load(tn_context *context, const char *path, const char *signature,
                      tn_model **model)
{
    TN_TRY_AT(tn_read_model(context->arena, context->ops, path, signature, model), "%s", path);
    (*model)->context = context;
    return TN_OK;
}

tn_status tn_model_load_with(tn_context *context, const char *path, const tn_load_options *options,
                             tn_model **model)
{
    TN_GUARDED(load(context, path, options ? options->signature : NULL, model));
}

tn_status tn_model_load(tn_context *context, const char *path, tn_model **model)
{
    return tn_model_load_with(context, path, NULL, model);
}

static tn_status save(const tn_model *model, const char *path)
{
    tn_arena *arena = model->context->arena;
    if (tn_is_mapped(arena, path) && tn_is_array_file(arena, path))
        return tn_spare_inputs(model->context, path);
    TN_TRY_AT(tn_write_model(model, path), "%s", path);
    return TN_OK;
}

tn_status tn_model_save(const tn_model *model, const char *path)
{
    TN_GUARDED(save(model, path));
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

static tn_status describe(const tn_node *node, char *buffer, size_t size, size_t *length)
{
    tn_text text = {tn_arena_new(tn_arena_of(node))};
    tn_text_node(&text, node);
    *length = (size_t)snprintf(buffer, size, "%s", tn_text_string(&text));
    tn_arena_free(text.arena);
    return TN_OK;
}

static tn_status try_describe(const tn_node *node, char *buffer, size_t size, size_t *length)
{
    TN_GUARDED(describe(node, buffer, size, length));
}

size_t tn_node_print(char *buffer, size_t size, const tn_node *node)
{
    size_t length = 0;
    return try_describe(node, buffer, size, &length) == TN_OK ? length
                                                              : (size_t)snprintf(buffer, size, "?");
}

/* A model that cannot be inferred is worth a picture too. */
static tn_status infer_for_picture(tn_model *model)
{
    tn_status status = model ? infer(model) : TN_OK;
    return status == TN_INFERSHAPE_FAILED ? TN_OK : status;
}

static tn_status draw(tn_model *model, const tn_draw_options *options, const char **dot)
{
    tn_text text = {model->arena};
    TN_TRY(infer_for_picture(model));
    TN_TRY(infer_for_picture(options->changed));
    TN_TRY(tn_write_dot(&text, model, options->changed, options->around, options->radius));
    *dot = tn_text_string(&text);
    return TN_OK;
}

tn_status tn_model_draw(tn_model *model, const tn_draw_options *options, const char **dot)
{
    TN_GUARDED(draw(model, options ? options : &(tn_draw_options){0}, dot));
}

static tn_status save_text(tn_context *context, const char *path, const char *string)
{
    TN_TRY(tn_spare_inputs(context, path));
    TN_TRY_AT(
        tn_write_file(context->arena, path, (tn_bytes){(const uint8_t *)string, strlen(string)}),
        "%s", path);
    return TN_OK;
}

tn_status tn_text_save(tn_context *context, const char *path, const char *text)
{
    TN_GUARDED(save_text(context, path, text));
}
