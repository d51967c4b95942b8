/* What the files of the text form share. Each piece is read and written in the same file. */
#ifndef TN_GRAPH_TEXT_SYNTAX_H
#define TN_GRAPH_TEXT_SYNTAX_H

#include "graph/dialect.h"
#include "graph/function.h"
#include "graph/text/text.h"

enum { TN_DEEPEST_TEXT = 100 };

/* An edge whose source is known by name alone, until the graph's end. */
typedef struct tn_reference {
    const char *name, *at;
    tn_node *user;
    tn_use *use; /* NULL for a control edge. */
} tn_reference;

/* A node that was written as an operand. It is named once all other names are known. */
typedef struct tn_operand_node {
    tn_node *node;
    tn_use *use;
    const char *name;
    const tn_desc *declared;
} tn_operand_node;

/* A graph that is being read. */
typedef struct tn_scope {
    tn_graph *graph;
    struct tn_scope *outer;
    TN_VEC(tn_reference) references;
    TN_VEC(tn_operand_node) operands;
    TN_VEC(const char *) places; /* Of nodes, by id. */
    tn_map captured;             /* By name: the latest capture of a value by a node's bodies. */
    bool has_outputs;
} tn_scope;

typedef struct tn_reader {
    tn_scanner *s; /* Its arena is the model's. */
    tn_model *model;
    tn_arena *scratch;
    tn_scope *scope;
    int depth;
    bool allows_elided;
    const tn_node *bindings; /* In a function's body. */
    bool knows_identifiers;  /* A dim may name a symbol as inference prints it. */
} tn_reader;

typedef struct tn_writer {
    tn_text *out;
    tn_print_options options;
    bool one_line;
    int depth;
    tn_status status; /* The first refusal. */
} tn_writer;

/* words.c */

/* Whether the next piece is on the line of the one before. */
bool tn_line_goes_on(tn_scanner *s);
bool tn_accept_on_line(tn_scanner *s, const char *token);
/* Consumes a word unless it is the start of a longer name, or a name that is being defined. */
bool tn_accept_keyword(tn_scanner *s, const char *keyword);
/* The length of the bare name that comes next, or 0. */
size_t tn_bare_name_size(tn_scanner *s);
/* The character after the name that comes next, or 0 if no name does. */
char tn_peek_past_name(const tn_scanner *s);
/* Between the items of a list: passes over the comma, and says whether `closing` ended it. */
tn_status tn_scan_list_end(tn_scanner *s, const char *closing, bool is_first, bool *ended);
/* Counts a level of nesting, which the caller takes off again. */
tn_status tn_descend(tn_reader *r);
/* A scanner that stands at an earlier place, to complain of it. */
tn_scanner *tn_scanner_at(tn_reader *r, const char *place);
bool tn_is_bare_name(const char *name);
void tn_write_name(tn_text *out, const char *name);

/* types.c */

/* The dtype whose name comes next, which is then consumed; or TN_UNTYPED. */
tn_dtype tn_accept_dtype(tn_scanner *s);
tn_status tn_read_dtype(tn_scanner *s, tn_dtype *dtype);
tn_status tn_read_shape(tn_reader *r, tn_shape *shape);
tn_status tn_read_type(tn_reader *r, tn_desc *type);
void tn_write_dtype(tn_text *out, tn_dtype dtype);
void tn_write_shape(tn_text *out, tn_shape shape);
void tn_write_type(tn_text *out, const tn_desc *type);

/* elements.c */

/* `element` is aligned, with room for any dtype. */
tn_status tn_read_element(tn_scanner *s, tn_dtype dtype, void *element);
void tn_write_element(tn_writer *w, tn_dtype dtype, const void *element);

/* constants.c and random.c. `name` seeds a random constant. */

bool tn_constant_follows(const tn_scanner *s);
tn_status tn_read_constant(tn_reader *r, const char *name, const tn_tensor **tensor);
void tn_write_constant(tn_writer *w, const char *name, const tn_tensor *tensor);
/* Whether abbreviating leaves it whole. */
bool tn_is_short_constant(const tn_tensor *tensor);
bool tn_is_random_constant(const tn_tensor *tensor);
/* From after the word `random`. */
tn_status tn_read_random(tn_reader *r, const char *name, const tn_tensor **tensor);
void tn_write_random(tn_text *out, const char *name, const tn_tensor *tensor);

/* attrs.c. `owner` is NULL for the attributes of a function reference. */

bool tn_attr_follows(const tn_scanner *s);
tn_status tn_read_attr(tn_reader *r, tn_node *owner, tn_attr *attr);
void tn_write_attr(tn_writer *w, const tn_node *owner, const tn_attr *attr);

/* function.c */

/* The definitions that come next, if any. */
tn_status tn_read_functions(tn_reader *r);
void tn_write_functions(tn_writer *w, const tn_model *model);
/* Whether the body is written as a reference to its function, rather than in place. */
bool tn_is_written_by_name(const tn_graph *body);
/* Refuses a reference to a function that the text will not define. */
void tn_check_written(tn_writer *w, const tn_model *model, const char *domain, const char *name);

/* implied.c */

/* Fills in what a node's text may leave out, once its producers have been through this. */
tn_status tn_complete_node(tn_node *node);
/* Whether tn_complete_node would restore the attribute. */
bool tn_attr_is_implied(const tn_node *node, const tn_attr *attr);
/* What an operand that is written in place is called. */
const char *tn_operand_name(tn_arena *arena, const tn_node *user, int index);

/* read.c, read_node.c and link.c */

/* Statements, up to a closing brace or the end. */
tn_status tn_read_graph(tn_reader *r, tn_graph *graph);
tn_status tn_read_node(tn_reader *r);
/* `Op`, `some.domain.Op`, `"Op"` or `"some.domain"."Op"`. */
tn_status tn_read_op(tn_reader *r, const char **op, const char **domain);
/* Appends a node to the graph that is being read, and notes where its text is. */
tn_node *tn_start_node(tn_reader *r, const char *at, const char *name, const char *op,
                       const char *domain);
/* Gives `user` an input or, after `^`, a control edge. */
tn_status tn_read_edge(tn_reader *r, tn_node *user);
/* Makes `node`, a capture in a body, stand for the outer value of that name. */
void tn_capture_outer(tn_reader *r, tn_node *node, const char *name, const char *at);
/* Connects the edges, and completes and checks the nodes. */
tn_status tn_link_graph(tn_reader *r);

/* write.c and write_node.c */

void tn_write_body(tn_writer *w, const tn_graph *body);
void tn_write_node(tn_writer *w, const tn_node *node);
/* Whether the node needs no line, since the text of its users implies it. */
bool tn_node_is_implied(const tn_writer *w, const tn_node *node);
/* Stands in for something that has no text, and fails the writing unless it abbreviates. */
void tn_write_refusal(tn_writer *w, const char *what, const char *name);

#endif
