/* Reading and writing model files, whatever their format. */
#include "graph/dialect.h"
#include "proto/detect.h"
#include "proto/onnx/onnx.h"
#include "proto/proto.h"
#include "proto/tensorflow/graphdef.h"
#include "proto/text.h"
#include "proto/wire.h"

static tn_status read_graphdef(tn_model *model, tn_message *message)
{
    const TnTf__Graph *graph = (const TnTf__Graph *)message;
    if (graph->n_node == 0 && !graph->versions && !graph->library)
        return tn_fail(TN_INVALID, "it holds no graph");
    TN_TRY(tn_tf_read_graph(model, graph));
    tn_tf_declare_sinks(model->graph);
    return TN_OK;
}

static tn_status read_onnx(tn_model *model, tn_message *message)
{
    return tn_onnx_read_model(model, (const TnOnnx__Model *)message);
}

typedef struct reader {
    const char *noun;
    tn_format_id format;
    const tn_schema *schema;
    tn_status (*read)(tn_model *model, tn_message *message);
} reader;

static const reader readers[] = {
    [TN_GRAPHDEF_FILE] = {"GraphDef", TN_TENSORFLOW, &tn_tf__graph__descriptor, read_graphdef},
    [TN_ONNX_FILE] = {"ONNX model", TN_ONNX, &tn_onnx__model__descriptor, read_onnx},
};

static tn_status read_into(tn_model *model, const char *path)
{
    tn_bytes contents;
    TN_TRY(tn_map_file(model->arena, path, &contents));
    TN_TRY(tn_refuse_foreign_file(contents));
    tn_file_kind kind = tn_detect_model(path, contents);
    const reader *r = &readers[kind.container];
    if (!r->read)
        return tn_fail(TN_UNSUPPORTED, "SavedModels are not supported");

    tn_message *message;
    TN_TRY_AT(
        (kind.is_text ? tn_parse_message : tn_unpack)(model->arena, r->schema, contents, &message),
        "not a valid %s", r->noun);
    model->path = tn_strdup(model->arena, path);
    model->file_size = (int64_t)contents.size;
    if (r->format != tn_model_format(model)) {
        model->dialect = tn_dialect_of(r->format);
        model->graph = tn_graph_new(model, NULL);
    }
    return r->read(model, message);
}

static tn_status read_guarded(tn_model *model, const char *path)
{
    TN_GUARDED(read_into(model, path));
}

tn_status tn_read_model(tn_arena *parent, tn_ops *ops, const char *path, tn_model **model)
{
    *model = tn_model_new(parent, ops, TN_TENSORFLOW); /* It maps the file that tells its format. */
    tn_status status = read_guarded(*model, path);
    if (status != TN_OK) {
        tn_model_release(*model);
        *model = NULL;
    }
    return status;
}

static tn_status write_draft(tn_draft *draft, const tn_model *model, const char *path)
{
    bool as_text = tn_has_ending(path, ".pbtxt");
    if (tn_model_format(model) == TN_ONNX) {
        TnOnnx__Model *message;
        if (as_text)
            return tn_fail(TN_INVALID, "an ONNX model cannot be written as a .pbtxt GraphDef");
        TN_TRY(tn_onnx_write_model(draft, model, &message));
        return tn_draft_save_message(draft, path, &message->base);
    }
    TnTf__Graph *message;
    if (tn_has_ending(path, ".onnx"))
        return tn_fail(TN_INVALID, "a TensorFlow model cannot be written as ONNX");
    TN_TRY(tn_tf_write_graph(draft, model, &message));
    return (as_text ? tn_draft_save_text : tn_draft_save_message)(draft, path, &message->base);
}

tn_status tn_write_model(const tn_model *model, const char *path)
{
    tn_draft draft = {tn_arena_new(model->arena)};
    tn_status status = write_draft(&draft, model, path);
    tn_arena_free(draft.arena);
    return status;
}
