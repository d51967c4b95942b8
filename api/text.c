/* Models and nodes from and to text. */
#include "graph/text/text.h"

#include "api/context.h"
#include "proto/proto.h"

static tn_status parse(tn_context *context, const char *text, tn_model **model)
{
    TN_TRY(tn_text_read_model(context->arena, context->ops, text, strlen(text), model));
    (*model)->context = context;
    return TN_OK;
}

tn_status tn_model_parse(tn_context *context, const char *text, tn_model **model)
{
    TN_GUARDED(parse(context, text, model));
}

static tn_status print(const tn_model *model, unsigned flags, const char **text)
{
    tn_text out = {model->arena};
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
