/* The text form, `.tn`: a line per node. docs/text-form.md has the syntax. */
#ifndef TN_GRAPH_TEXT_TEXT_H
#define TN_GRAPH_TEXT_TEXT_H

#include "graph/graph.h"

#define TN_TEXT_VERSION 1

/* The model lives in a child of `parent`, and does not refer to `text`. */
tn_status tn_text_read_model(tn_arena *parent, tn_ops *ops, const char *text, size_t size,
                             tn_model **model);

/* Refuses UTF-16, which some editors and shells write. */
tn_status tn_text_check_encoding(const char *text, size_t size);

typedef struct tn_read_options {
    const tn_model *like; /* Its format and opsets hold if the text names no format. */
    bool allows_elided;   /* `f32[8,8]{...}` is then a tensor for which tn_text_is_elided holds. */
} tn_read_options;

/* Reads up to the scanner's end, which may be that of one section of a file. */
tn_status tn_text_scan_model(tn_arena *parent, tn_ops *ops, tn_scanner *scanner,
                             tn_read_options options, tn_model **model);
bool tn_text_is_elided(const tn_tensor *tensor);

/* Such as `f32[N,(H + 1) // 2]`, one of its dims, and a constant such as `i64[0,1]`, in the model's
 * arena. */
tn_status tn_text_scan_type(tn_model *model, tn_scanner *scanner, tn_desc *type);
tn_status tn_text_scan_dim(tn_model *model, tn_scanner *scanner, tn_dim *dim);
tn_status tn_text_scan_constant(tn_model *model, tn_scanner *scanner, const tn_tensor **tensor);
/* Bare or in quotes. */
tn_status tn_text_scan_name(tn_scanner *scanner, const char **name);

/* With all of these off, the text parses back to the same graph. */
typedef struct tn_print_options {
    bool abbreviate;       /* Elides large constants, and whatever has no text. */
    bool show_types;       /* Ends each line with a comment on what inference found. */
    bool inline_constants; /* Small ones with one use become operands, and lose their names. */
    bool omit_header;
} tn_print_options;

/* Unless it abbreviates, it refuses what has no text. */
tn_status tn_text_write_model(tn_text *out, const tn_model *model, tn_print_options options);
/* One abbreviated line without its newline. The node may have been removed. */
void tn_text_node(tn_text *out, const tn_node *node);
/* Such as `f32[N,3]`, with dims as inference has them. */
void tn_text_type(tn_text *out, tn_dtype dtype, tn_shape shape);
/* Abbreviated. */
void tn_text_constant(tn_text *out, const tn_tensor *tensor);
/* On one line. It refuses a dtype that has no text. */
tn_status tn_text_whole_constant(tn_text *out, const tn_tensor *tensor);

#endif
