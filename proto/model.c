/* Reading and writing model files, whatever their format. */
#include <sys/stat.h>

#include "graph/dialect.h"
#include "graph/text/text.h"
#include "proto/detect.h"
#include "proto/onnx/onnx.h"
#include "proto/proto.h"
#include "proto/saved_model/saved_model.h"

static tn_status read_graphdef(tn_model *model, tn_message *message, tn_load_options options)
{
    const TnTf__Graph *graph = (const TnTf__Graph *)message;
    if (graph->n_node == 0 && !graph->versions && !graph->library)
        return tn_fail(TN_INVALID, "it holds no graph");
    TN_TRY(tn_tf_read_graph(model, graph));
    tn_tf_declare_sinks(model->graph);
    return TN_OK;
}

static tn_status read_saved_model(tn_model *model, tn_message *message, tn_load_options options)
{
    return tn_read_saved_model(model, (const TnTf__SavedModel *)message, options);
}

static tn_status read_meta_graph(tn_model *model, tn_message *message, tn_load_options options)
{
    return tn_read_meta_graph(model, (const TnTf__SavedGraph *)message, options);
}

static tn_status read_onnx(tn_model *model, tn_message *message, tn_load_options options)
{
    model->dialect = tn_dialect_of(TN_ONNX);
    model->graph = tn_graph_new(model, NULL);
    TN_TRY(tn_onnx_load_external_data(model, (TnOnnx__Model *)message));
    return tn_onnx_read_model(model, (const TnOnnx__Model *)message);
}

typedef struct reader {
    const char *noun;
    const tn_schema *schema;
    tn_status (*read)(tn_model *model, tn_message *message, tn_load_options options);
} reader;

static const reader readers[] = {
    [TN_GRAPHDEF_FILE] = {"GraphDef", &tn_tf__graph__descriptor, read_graphdef},
    [TN_META_GRAPH_FILE] = {"MetaGraphDef", &tn_tf__saved_graph__descriptor, read_meta_graph},
    [TN_SAVED_MODEL_FILE] = {"SavedModel", &tn_tf__saved_model__descriptor, read_saved_model},
    [TN_ONNX_FILE] = {"ONNX model", &tn_onnx__model__descriptor, read_onnx},
};

/* A folder stands for the SavedModel in it. */
static tn_status find_file(tn_arena *arena, const char *path, const char **file)
{
    static const char *const names[] = {"saved_model.pb", "saved_model.pbtxt"};
    struct stat facts;
    *file = tn_resolve_input(arena, path);
    if (tn_is_piped(*file) || stat(*file, &facts) != 0 || !S_ISDIR(facts.st_mode))
        return TN_OK;
    for (int i = 0; i < TN_COUNT(names); i++) {
        *file = tn_format(arena, "%s/%s", path, names[i]);
        if (stat(*file, &facts) == 0)
            return TN_OK;
    }
    if (stat(tn_format(arena, "%s/saved_model.cpb", path), &facts) == 0)
        return tn_fail(TN_UNSUPPORTED, "it is a chunked SavedModel, which tenon does not read");
    return tn_fail(TN_INVALID, "it is a folder, but has no saved_model.pb");
}

/* The model is made first, to map the file that tells its format. The text form makes its own. */
static tn_status read_text_form(tn_arena *parent, tn_model **model, tn_bytes contents)
{
    tn_model *first = *model;
    TN_TRY(
        tn_text_read_model(parent, first->ops, (const char *)contents.data, contents.size, model));
    (*model)->original = first;
    (*model)->path = first->path;
    return TN_OK;
}

static tn_status decode_into(tn_arena *parent, tn_model **made, tn_bytes contents,
                             tn_load_options options)
{
    tn_model *model = *made;
    TN_TRY(tn_refuse_foreign_file(contents));
    model->file_size = (int64_t)contents.size;

    tn_file_kind kind = tn_detect_model(model->path, contents);
    model->is_part_of_file =
        kind.container == TN_SAVED_MODEL_FILE || kind.container == TN_META_GRAPH_FILE;
    if (options.signature && !model->is_part_of_file)
        return tn_fail(TN_INVALID, "it is not a SavedModel, so it has no signature '%s'",
                       options.signature);
    if (options.tags && !model->is_part_of_file)
        return tn_fail(TN_INVALID, "it is not a SavedModel, so it has no tags");
    if (kind.container == TN_TEXT_FORM_FILE)
        return read_text_form(parent, made, contents);

    const reader *r = &readers[kind.container];
    tn_message *message;
    TN_TRY_AT(tn_decode_message(model->arena, r->schema, kind.encoding, contents, &message),
              "not a valid %s", r->noun);
    TN_TRY(r->read(model, message, options));
    return options.allows_absent_weights ? TN_OK : tn_model_check_weights(model);
}

static tn_status decode_guarded(tn_arena *parent, tn_model **model, tn_bytes contents,
                                tn_load_options options)
{
    TN_GUARDED(decode_into(parent, model, contents, options));
}

tn_status tn_decode_model(tn_arena *parent, tn_ops *ops, tn_bytes contents, tn_load_options options,
                          tn_model **model)
{
    *model = tn_model_new(parent, ops, TN_TENSORFLOW);
    tn_status status = decode_guarded(parent, model, contents, options);
    if (status != TN_OK)
        tn_model_release(*model);
    return status;
}

static tn_status read_into(tn_arena *parent, tn_model **model, const char *path,
                           tn_load_options options)
{
    tn_bytes contents;
    TN_TRY(find_file((*model)->arena, path, &(*model)->path));
    TN_TRY(tn_read_input((*model)->arena, (*model)->path, &contents));
    return decode_into(parent, model, contents, options);
}

static tn_status read_guarded(tn_arena *parent, tn_model **model, const char *path,
                              tn_load_options options)
{
    TN_GUARDED(read_into(parent, model, path, options));
}

/* A writer replaces a model before it touches the data, so data that was opened while the model
 * still had its name is the right one. */
static bool was_replaced(const tn_model *model)
{
    return tn_model_format(model) == TN_ONNX && !model->original && !tn_is_piped(model->path) &&
           !tn_is_mapped(model->arena, model->path);
}

tn_status tn_read_model(tn_arena *parent, tn_ops *ops, const char *path, tn_load_options options,
                        tn_model **model)
{
    enum { MOST_ATTEMPTS = 8 };
    for (int attempt = 1;; attempt++) {
        *model = tn_model_new(parent, ops, TN_TENSORFLOW);
        tn_status status = read_guarded(parent, model, path, options);
        bool is_stale = attempt < MOST_ATTEMPTS && was_replaced(*model);
        if (status != TN_OK || is_stale) {
            tn_model_release(*model);
            *model = NULL;
        }
        if (!is_stale)
            return status;
    }
}

static tn_status read_signature_names(tn_arena *arena, const char *path, tn_load_options options,
                                      tn_signature_names *names)
{
    const char *file;
    tn_bytes contents = {0};
    TN_TRY(find_file(arena, path, &file));
    TN_TRY(tn_is_piped(file) ? TN_OK : tn_map_file(arena, file, &contents));
    TN_TRY(contents.size ? tn_refuse_foreign_file(contents) : TN_OK);
    tn_file_kind kind = contents.size ? tn_detect_model(file, contents) : (tn_file_kind){0};
    if (kind.container != TN_SAVED_MODEL_FILE)
        return tn_fail(TN_INVALID, "it is no SavedModel, so it cannot be written as one; name a "
                                   "file for the output");
    tn_message *message;
    const TnTf__SavedGraph *graph;
    TN_TRY_AT(tn_decode_message(arena, &tn_tf__saved_model__descriptor, kind.encoding, contents,
                                &message),
              "not a valid SavedModel");
    TN_TRY(tn_choose_graph(arena, (const TnTf__SavedModel *)message, options.tags, &graph));
    if (!options.signature)
        *names = tn_signatures_of(arena, graph);
    else if (tn_find_signature(graph, options.signature))
        TN_PUSH(arena, *names, options.signature);
    else
        for (char *rest = tn_strdup(arena, options.signature); rest;)
            TN_PUSH(arena, *names, strsep(&rest, ","));
    return names->count ? TN_OK
                        : tn_fail(TN_INVALID, "it has no signature; save it again with one, or "
                                              "write a GraphDef of the --outputs that you want");
}

tn_status tn_list_signatures(tn_arena *arena, const char *path, tn_load_options options,
                             const char *const **names)
{
    tn_signature_names found = {0};
    TN_TRY(read_signature_names(arena, path, options, &found));
    TN_PUSH(arena, found, NULL);
    *names = found.at;
    return TN_OK;
}

/* Text has no data file beside it. */
static tn_status write_onnx(tn_serialiser *serialiser, const tn_model *model, const char *path,
                            tn_encoding encoding)
{
    TnOnnx__Model *message;
    TN_TRY(tn_onnx_write_model(serialiser, model, &message));
    if (encoding == TN_WIRE)
        return tn_onnx_save(serialiser, model, message, path);
    TN_TRY(tn_check_spellable(&message->base));
    bool had_data = tn_onnx_data_files(serialiser->arena, model->path, model->origin).count > 0;
    return tn_encode_message(serialiser, path, encoding,
                             had_data ? tn_onnx_lay_out(serialiser, message, false).message
                                      : &message->base);
}

static tn_status write_graphdef(tn_serialiser *serialiser, const tn_model *model, const char *path,
                                tn_encoding encoding)
{
    TnTf__Graph *message;
    TN_TRY(tn_tf_write_graph(serialiser, model, &message));
    return tn_encode_message(serialiser, path, encoding, &message->base);
}

static tn_status write_text_form(tn_arena *arena, const tn_model *model, const char *path)
{
    tn_text text = {arena};
    TN_TRY(tn_text_write_model(&text, model, (tn_print_options){0}));
    return tn_write_file(arena, path, (tn_bytes){(const uint8_t *)text.data, text.size});
}

/* A model may take the place of its own file, but of no other that it was read from. */
static tn_status spare_sources(const tn_model *model, const char *path)
{
    bool is_own = !model->is_part_of_file && model->path && tn_is_same_file(path, model->path);
    if (!is_own && tn_is_source(model, path))
        return tn_fail(TN_INVALID, "it is a part of the input, and would be lost; name another "
                                   "file for the output");
    return TN_OK;
}

static tn_status choose_contents(const tn_model *model, const char *path, tn_file_contents *chosen)
{
    if (tn_model_format(model) != TN_ONNX)
        return tn_choose_contents(path, TN_GRAPHDEF | TN_GRAPHDEF_TEXT | TN_TEXT_FORM, chosen);
    *chosen = TN_ONNX_MODEL; /* Its first tools named it .pb, and some users still do. */
    if (model->path && tn_has_ending(model->path, ".pb") &&
        tn_choose_contents(path, TN_GRAPHDEF, &(tn_file_contents){0}) == TN_OK)
        return TN_OK;
    return tn_choose_contents(path, TN_ANY_ONNX | TN_TEXT_FORM, chosen);
}

static tn_status write_model(tn_arena *arena, const tn_model *model, const char *path)
{
    tn_serialiser serialiser = {arena, model};
    tn_file_contents contents;
    TN_TRY(choose_contents(model, path, &contents));
    if (contents == TN_TEXT_FORM)
        return write_text_form(arena, model, path);
    tn_encoding encoding = contents & (TN_GRAPHDEF_TEXT | TN_ONNX_TEXTPROTO) ? TN_PROTOBUF_TEXT
                           : contents == TN_ONNX_JSON                        ? TN_JSON
                           : contents == TN_ONNX_SYNTAX                      ? TN_ONNX_TEXT
                                                                             : TN_WIRE;
    return (contents & TN_ANY_ONNX ? write_onnx : write_graphdef)(&serialiser, model, path,
                                                                  encoding);
}

static tn_status write_guarded(tn_arena *arena, const tn_model *model, const char *path)
{
    TN_GUARDED(write_model(arena, model, path));
}

tn_status tn_write_model(const tn_model *model, const char *path)
{
    TN_TRY(tn_model_check_weights(model));
    TN_TRY(spare_sources(model, path));
    tn_arena *scratch = tn_arena_new(model->arena);
    tn_status status = write_guarded(scratch, model, path);
    tn_arena_free(scratch);
    return status;
}
