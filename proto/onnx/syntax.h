/* ONNX's own text syntax, as in an .onnxtxt file:
 *
 *   <ir_version: 10, opset_import: ["": 21]>
 *   scale (float[N] x) => (float[N] y) <float k = {2}> { y = Mul(x, k) }
 *
 * It has no place for most doc strings and metadata, nor for every name. Those go into notes:
 * comments before the thing that they belong to, which hold its fields in protobuf text. */
#ifndef TN_PROTO_ONNX_SYNTAX_H
#define TN_PROTO_ONNX_SYNTAX_H

#include <schema/onnx.pb-c.h>

#include "base/scanner.h"
#include "proto/serialiser.h"

#define TN_NOTE "# tenon: "

/* syntax_words.c */

typedef struct tn_element_type {
    const char *name;
    const char *list; /* The field of a Tensor that lists such elements. */
    int bits;         /* That one item of the list takes in raw data. */
    bool is_signed;
} tn_element_type;

/* Both give NULL, or -1, for one that ONNX does not have. Code 0 is "undefined". */
const tn_element_type *tn_onnx_element_type(int code);
int tn_onnx_element_code(const char *name);
bool tn_onnx_starts_type(const char *word);
/* Such as inf or NaN. ONNX's parser looks only at the letters that a word starts with. */
bool tn_onnx_starts_real(const char *word);

typedef struct tn_attr_type {
    const char *name, *field;
} tn_attr_type;

enum { TN_ATTR_TYPE_COUNT = TN_ONNX__ATTR_TYPE__TYPE_PROTOS + 1 };
extern const tn_attr_type tn_onnx_attr_types[TN_ATTR_TYPE_COUNT];
/* The one that it states, else that of its value. NULL if it lacks either. */
const tn_attr_type *tn_onnx_type_of_attr(const TnOnnx__Attr *attr);

/* The fields that stand between < and > before a model or a function. Ends with NULL. */
const char *const *tn_onnx_header_of(const tn_message *message);

/* syntax_parse_values.c */

typedef struct tn_syntax_parser {
    tn_scanner scanner; /* Its arena is a scratch one. */
    tn_arena *arena;
    tn_text string;
    const char *unread; /* Notes lie behind this. No string does. */
    int depth;
} tn_syntax_parser;

/* The identifier that comes next, or "". It lasts until the next call of any of these. */
const char *tn_syntax_peek_word(tn_syntax_parser *p);
/* An identifier or a string. */
tn_status tn_syntax_name(tn_syntax_parser *p, char **name);
/* Names with dots between them. */
tn_status tn_syntax_dotted_name(tn_syntax_parser *p, char **prefix, char **last);
/* Adds a number or a string to the field. */
tn_status tn_syntax_scalar(tn_syntax_parser *p, tn_message *message, const tn_proto_field *field);
/* ["key": value, ...], for a list of messages that have two fields. */
tn_status tn_syntax_pairs(tn_syntax_parser *p, tn_message *message, const tn_proto_field *field);
tn_status tn_syntax_type(tn_syntax_parser *p, TnOnnx__Type **made);
/* The elements of a tensor of that type, or where they lie. */
tn_status tn_syntax_tensor(tn_syntax_parser *p, const TnOnnx__Type *type, TnOnnx__Tensor **made);
/* Counts the levels of messages that a construct opens; the caller takes them off again. */
tn_status tn_syntax_nest(tn_syntax_parser *p, int levels);

/* Makes the call `item` for each item of a list with commas, and consumes `closing`. */
#define TN_SYNTAX_LIST(p, closing, item)                                                          \
    do {                                                                                          \
        while (!tn_scan_accept(&(p)->scanner, closing)) {                                         \
            TN_TRY(item);                                                                         \
            if (tn_scan_peek(&(p)->scanner) != *(closing) && !tn_scan_accept(&(p)->scanner, ",")) \
                return tn_scan_fail(&(p)->scanner, "expected ',' or '%s'", closing);              \
        }                                                                                         \
    } while (0)

/* syntax_parse.c and syntax_print.c. The message is a Model. */

tn_status tn_onnx_parse_syntax(tn_arena *arena, const tn_schema *schema, tn_bytes text,
                               tn_message **message);
/* Refuses a model that ONNX's parser would not get back whole, but for the notes. */
tn_status tn_onnx_serialise_syntax(const tn_serialiser *serialiser, const char *path,
                                   const tn_message *message);

/* syntax_limits.c */

tn_status tn_onnx_check_syntax_holds(const tn_message *model);

#endif
