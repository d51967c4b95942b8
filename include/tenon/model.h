/* Models: from and to files and text, and where their graphs start and end. */
#ifndef TENON_MODEL_H
#define TENON_MODEL_H

#include <tenon/graph.h>

typedef struct tn_load_options {
    const char *signature; /* Of a SavedModel; serving_default if NULL. */
    const char *tags; /* All those of its graph, as in "serve,gpu"; "" for none. May be NULL. */
    /* A model whose file of weights is absent loads, and can be inferred, checked and drawn. To
     * run, optimise, print or save it is TN_INVALID. */
    bool allows_absent_weights;
} tn_load_options;

typedef enum tn_file_contents {
    TN_GRAPHDEF = 1,
    TN_GRAPHDEF_TEXT = 2,
    TN_ONNX_MODEL = 4,
    TN_TEXT_FORM = 8,
    TN_ARRAYS = 16,
    TN_PICTURE = 32,
    TN_ONNX_TEXTPROTO = 64,
    TN_ONNX_JSON = 128,
    TN_ONNX_SYNTAX = 256,
    TN_ANY_ONNX = TN_ONNX_MODEL | TN_ONNX_TEXTPROTO | TN_ONNX_JSON | TN_ONNX_SYNTAX,
    TN_ANY_MODEL = TN_GRAPHDEF | TN_GRAPHDEF_TEXT | TN_ANY_ONNX | TN_TEXT_FORM,
} tn_file_contents;

/* Fails if the name, such as x.csv, promises none of `contents`, a sum of those above. Saving a
 * model or arrays checks the same; this lets a caller know before the work is done. */
TN_API tn_status tn_check_file_name(const char *path, unsigned contents);

/* An empty model. `opset` is ONNX's; 0 is 17. */
TN_API tn_status tn_model_create(tn_context *context, tn_format_id format, int opset,
                                 tn_model **model);
/* A GraphDef, a SavedModel, an ONNX model or a .tn file; "-" is the standard input. The file stays
 * mapped, and must not be changed in place, until the model and its clones are freed. */
TN_API tn_status tn_model_load(tn_context *context, const char *path, tn_model **model);
TN_API tn_status tn_model_load_with(tn_context *context, const char *path,
                                    const tn_load_options *options, tn_model **model);
/* What such a file would hold, which is borrowed until the model and its clones are freed. Weights
 * in other files count as absent. */
TN_API tn_status tn_model_load_bytes(tn_context *context, const void *bytes, size_t size,
                                     const tn_load_options *options, tn_model **model);
/* TN_INVALID, with the file's name, if the model was loaded without its weights. */
TN_API tn_status tn_model_check_weights(const tn_model *model);
/* In the model's own format, encoded as the path's ending says. A file that is there is replaced
 * only by a whole new one, and never if the context has read arrays from it. An ONNX model is
 * inferred first if that is needed for its outputs' types. */
TN_API tn_status tn_model_save(tn_model *model, const char *path);
/* The binary protobuf, with all weights inside, so at most 2 GB. `allocate` is called once, for the
 * caller's own buffer of just that size, and gives NULL if there is none. */
TN_API tn_status tn_model_save_bytes(tn_model *model,
                                     void *(*allocate)(void *allocator, size_t size),
                                     void *allocator);
/* The same as messages of about `size` bytes, or of one tensor, which give the model when they are
 * merged in order. Each is complete when `allocate` is next called, or at the end. */
TN_API tn_status tn_model_save_parts(tn_model *model, size_t size,
                                     void *(*allocate)(void *allocator, size_t size),
                                     void *allocator);
/* Cheap: the weights are shared. Either may be freed first. */
TN_API tn_status tn_model_clone(tn_model *model, tn_model **clone);
/* Free its sessions and kernels first. */
TN_API void tn_model_free(tn_model *model);

/* A model is one signature of a SavedModel. These see all of them. */

typedef struct tn_signature {
    const char *tags, *name; /* As tn_load_options takes them. No name if the graph has none. */
    bool is_loaded;          /* It is the one that the model was read from. */
} tn_signature;

/* All those in the model's file; none unless that is a SavedModel or a MetaGraphDef. */
TN_API int tn_model_signatures(const tn_model *model, const tn_signature **signatures);
/* A model for each signature under the tags, the default one first; or for those that
 * `options->signature` lists, as in "a,b". Passes leave these models all their inputs, and the
 * variables that any of them writes. The list belongs to the context. */
TN_API tn_status tn_signatures_load(tn_context *context, const char *path,
                                    const tn_load_options *options, tn_model ***models, int *count);
/* Writes the models of one tn_signatures_load, or their clones, as a SavedModel. The folder appears
 * whole or not at all. One that is there must be empty, or hold another SavedModel and no more. */
TN_API tn_status tn_signatures_save(tn_model *const *models, int count, const char *path);
/* Whether it ends in a slash, is a folder, or is called saved_model.pb or saved_model.pbtxt. */
TN_API bool tn_names_saved_model(const char *path);
/* Fails if tn_signatures_save would refuse the place, so that a caller knows before the work. */
TN_API tn_status tn_check_saved_model_place(tn_model *model, const char *path);

/* The version of a domain that an ONNX model imports, or 0. "" is the default domain. */
TN_API int64_t tn_model_opset(const tn_model *model, const char *domain);
/* A GraphDef's producer, which is a number, or ONNX's IR version. */
TN_API int64_t tn_model_version(const tn_model *model);
/* The program that an ONNX file names as its producer, or "". */
TN_API const char *tn_model_producer(const tn_model *model);

/* The text form, as in a .tn file. */

enum {
    TN_PRINT_ABBREVIATED = 1, /* Large constants are elided, so that it does not parse back. */
    TN_PRINT_TYPES = 2,       /* Each line ends with a comment on what inference last found. */
};

TN_API tn_status tn_model_parse(tn_context *context, const char *text, tn_model **model);
/* `flags` is a sum of those above. The text belongs to the model. */
TN_API tn_status tn_model_print(const tn_model *model, unsigned flags, const char **text);
/* Adds a NodeDef, given in protobuf text. Inputs that the graph lacks are left unconnected. */
TN_API tn_status tn_graph_parse_node(tn_graph *graph, const char *node_def, tn_node **node);

/* Pictures */

typedef struct tn_draw_options {
    tn_model *changed;  /* It is shown too, and what differs is coloured. */
    const char *around; /* Only nodes within `radius` edges of this tensor are shown. */
    int radius;
} tn_draw_options;

/* Infers the model, and gives Graphviz DOT with shapes on the edges. That belongs to the model. */
TN_API tn_status tn_model_draw(tn_model *model, const tn_draw_options *options, const char **dot);
/* Replaces a file by the whole text, or not at all. It refuses one that the context has open. */
TN_API tn_status tn_text_save(tn_context *context, const char *path, const char *text);

/* Where the graph starts and ends. After a failure, the names before the bad one may have had their
 * effect. */

/* These tensors take the place of the outputs that the model has. */
TN_API tn_status tn_model_set_outputs(tn_model *model, const char *const *names, int count);
/* Cuts the graph: these tensors become inputs, under their own names. What reads an input that the
 * outputs then do not need goes, so set the outputs first. Optimising or saving drops that input.
 */
TN_API tn_status tn_model_set_inputs(tn_model *model, const char *const *names, int count);
/* `dims` is such as "1,past+seq,?": numbers, names, expressions, and ? for a dim without a name. ""
 * is a scalar. If `name` is no input's but a dim's, `dims` is what that is in all inputs. */
TN_API tn_status tn_model_set_shape(tn_model *model, const char *name, const char *dims);
/* After the shapes are set: if the first dim that they made dynamic has its old size baked into the
 * graph, gives the model a new graph that does not. TN_INVALID names a node that forbids it. */
TN_API tn_status tn_model_free_batch(tn_model *model);
/* Turns an input into a constant. `value` is such as "false", "0.5" or "1,2,3". */
TN_API tn_status tn_model_set_constant(tn_model *model, const char *input, const char *value);
/* Turns each input that has a default into that, as old exporters' weights need. */
TN_API tn_status tn_model_freeze_defaults(tn_model *model);

/* Validity */

typedef struct tn_violation {
    const tn_node *node; /* NULL for a fault of the whole graph, such as a cycle. */
    const char *message;
} tn_violation;

/* Infers the model, and lists each node that breaks its format's schema or cannot run on its
 * operands. The list belongs to the model. TN_UNSUPPORTED if its opset is newer than tenon. */
TN_API tn_status tn_model_check(tn_model *model, const tn_violation **found, int *count);
/* TN_INVALID for the first node that no release of the format's runtime would load. Once passes
 * have run on such a model, tn_model_save writes it only in the text form. */
TN_API tn_status tn_model_validate(const tn_model *model);

/* Inference and execution */

/* Describes every value. TN_INFERSHAPE_FAILED if a node that the outputs need cannot run. */
TN_API tn_status tn_model_infer(tn_model *model);

/* Whether the CPU has a kernel for the node, or needs none. */
TN_API bool tn_node_can_run(const tn_node *node);

#endif
