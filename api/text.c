/* Models and nodes from and to text, pictures included. */
#include "graph/text/text.h"

#include "api/context.h"
#include "api/cut.h"
#include "base/file.h"
#include "graph/dot.h"
#include "proto/proto.h"

static tn_status parse(tn_context *context, const char *text, tn_model **model)
{
    TN_TRY(tn_text_read_model(context->arena, context->ops, text, strlen(text), model));
    (*model)->context = context;
    (*model)->trust = TN_TRUST_ALL;
    return TN_OK;
}

tn_status tn_model_parse(tn_context *context, const char *text, tn_model **model)
{
    TN_GUARDED(parse(context, text, model));
}

static tn_status print(const tn_model *model, unsigned flags, const char **text)
{
    TN_TRY(tn_model_check_weights(model));
    tn_text out = {model->arena, .is_unshared = true};
    if (tn_has_cut_off_inputs(model->graph)) { /* The copy goes with the model, as the text does. */
        tn_model *copy = tn_model_like(model->arena, model);
        tn_graph_copy(copy->graph, model->graph);
        tn_drop_cut_off_inputs(copy->graph);
        model = copy;
    }
    TN_TRY(tn_text_write_model(&out, model,
                               (tn_print_options){.abbreviate = flags & TN_PRINT_ABBREVIATED,
                                                  .show_types = flags & TN_PRINT_TYPES}));
    *text = tn_text_string(&out);
    return TN_OK;
}

tn_status tn_model_print(const tn_model *model, unsigned flags, const char **text)
{
    TN_GUARDED(print(model, flags, text));
}

tn_status tn_graph_parse_node(tn_graph *graph, const char *node_def, tn_node **node)
{
    TN_GUARDED(tn_read_node_text(graph, node_def, node));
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
    tn_status status = model ? tn_model_infer(model) : TN_OK;
    return status == TN_INFERSHAPE_FAILED ? TN_OK : status;
}

static tn_status draw(tn_model *model, const tn_draw_options *options, const char **dot)
{
    tn_text text = {model->arena, .is_unshared = true};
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
