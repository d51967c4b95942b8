/* Writing passes and rules. tenon/optimise.h runs them. */
#ifndef TENON_PASS_H
#define TENON_PASS_H

#include <tenon/match.h>
#include <tenon/target.h>

/* What a pass works through. Every edit made with it is a numbered patch. */
typedef struct tn_rewrite tn_rewrite;

typedef enum tn_match { TN_NO_MATCH, TN_MATCHED } tn_match;

#define TN_ANY_KIND TN_KIND_COUNT

/* A rule looks at a node and its producers, whose shapes are inferred. It returns TN_NO_MATCH,
 * or what tn_decline or tn_replace does. */
typedef struct tn_rule {
    const char *name;
    tn_kind kind; /* Of the nodes to try it on; or a family, or TN_ANY_KIND. */
    tn_match (*apply)(tn_rewrite *rw, tn_node *node);
    const char *help;
    const void *context; /* For tn_rule_context, so that one `apply` can serve many rules. */
} tn_rule;

typedef struct tn_option_spec {
    const char *name, *help;
} tn_option_spec;

/* A node pass has rules, a `visit`, or both; a whole-graph pass has a `run`. */
typedef struct tn_pass_spec {
    const char *name, *help;
    const tn_rule *rules; /* Ends with an empty row. The first that matches ends a node's turn. */
    tn_status (*visit)(tn_rewrite *rw, tn_node *node);
    tn_status (*run)(tn_rewrite *rw, tn_graph *graph);
    const tn_option_spec *options;        /* Ends with an empty row. */
    tn_status (*drained)(tn_rewrite *rw); /* Called when only suspended nodes are left. */
    /* One pass as in a .rules file, which gives the help and the options, and rules that are tried
     * before those above. It is parsed on first use. */
    const char *text;
} tn_pass_spec;

/* The spec, with its rules and options, is borrowed for as long as the context lives. */
TN_API tn_status tn_register_pass(tn_context *context, const tn_pass_spec *spec);
/* NULL past the last. */
TN_API const tn_pass_spec *tn_pass_at(const tn_context *context, int index);
TN_API tn_status tn_find_pass(const tn_context *context, const char *name,
                              const tn_pass_spec **spec);

/* Inside a pass. If memory runs out, these leave it by longjmp, so hold nothing across them that
 * needs releasing. */

/* Every pass takes this option. It is set for the second visit of a node with bodies. */
#define TN_AFTER_SUBGRAPH "after-subgraph"
/* A bool attribute that asks for a node to be inferred again. It never reaches a file. */
#define TN_NEED_INFER_AGAIN "_need_infer_again"

/* NULL if it is not set; "" if it is set without a value. */
TN_API const char *tn_option(const tn_rewrite *rw, const char *name);
TN_API const void *tn_rule_context(const tn_rewrite *rw);
TN_API tn_target tn_rewrite_target(const tn_rewrite *rw);
/* Zeroed memory: for as long as the pass runs, with the size of the first call; for this visit. */
TN_API void *tn_pass_state(tn_rewrite *rw, size_t size);
TN_API void *tn_scratch(tn_rewrite *rw, size_t count, size_t size);
/* A table for as long as the pass runs: the place for that key, where NULL is at first. */
TN_API void **tn_pass_slot(tn_rewrite *rw, uint64_t key);
/* Whether no patch made the node, and the worklist has not come to it before. */
TN_API bool tn_is_first_visit(const tn_node *node);

/* New nodes join the graph only if a replacement uses them. Each of these gives NULL if the node
 * cannot be made or an input is NULL, and tn_replace then declines with the reason. */
TN_API tn_value *tn_make_constant(tn_rewrite *rw, tn_dtype dtype, tn_shape shape,
                                  const void *elements);
/* One with the elements of a constant of the model, in another shape. Nothing is copied. */
TN_API tn_value *tn_share_constant(tn_rewrite *rw, const tn_tensor *constant, tn_shape shape);
/* A vector, in the dtype that the format gives to sizes and indices. */
TN_API tn_value *tn_make_indices(tn_rewrite *rw, const int64_t *indices, int count);
/* One real number throughout a shape of numbers. */
TN_API tn_value *tn_make_filled(tn_rewrite *rw, tn_dtype dtype, tn_shape shape, double element);
/* The format's op for a kind without parameters, such as TN_MUL. */
TN_API tn_value *tn_make(tn_rewrite *rw, tn_kind kind, tn_value *const *inputs, int count);
/* A kind with parameters, on its data operands. They start as those of `like`, unless that is NULL,
 * and `arguments`, which is NULL or ends with an empty row, changes them. The node is a public op
 * or else, if there is a target, one of the target's own. This gives its first output. */
TN_API tn_value *tn_make_kind(tn_rewrite *rw, tn_kind kind, const tn_node *like,
                              const tn_argument *arguments, tn_value *const *inputs, int count);
/* `x` in another shape, by at most one node with constant operands; NULL if there is no such. */
TN_API tn_value *tn_make_view(tn_rewrite *rw, tn_value *x, tn_shape shape);
/* The same, or else by a Reshape whose target is computed from the sizes of `x`, of what comes
 * shortly before it, and of the graph's inputs. */
TN_API tn_value *tn_make_reshape(tn_rewrite *rw, tn_value *x, tn_shape shape);
/* A native op with one output. `attrs` is NULL, or as in tn_node_spec. */
TN_API tn_value *tn_make_op(tn_rewrite *rw, const char *op, const char *attrs,
                            tn_value *const *inputs, int count);
/* The same with several outputs, or in one of ONNX's domains, which the model then imports. */
TN_API tn_node *tn_make_node(tn_rewrite *rw, const char *domain, const char *op, const char *attrs,
                             int output_count, tn_value *const *inputs, int count);
/* For those two: an optional input that is left out. */
TN_API tn_value *tn_no_input(void);
/* A public op like `node`, with other parameters; the data operands past `count` stay. */
TN_API tn_value *tn_remake(tn_rewrite *rw, const tn_node *node, const tn_argument *arguments,
                           tn_value *const *inputs, int count);
/* The same as one of the target's own ops or, for the portable target, of the format's runtime. */
TN_API tn_value *tn_remake_as_own(tn_rewrite *rw, const tn_node *node, const tn_argument *arguments,
                                  tn_value *const *inputs, int count);
/* A node like `node` on other operands, of any dtype; those past `count` stay. */
TN_API tn_value *tn_rebuild(tn_rewrite *rw, const tn_node *node, tn_value *const *inputs,
                            int count);
/* The same with one operand changed. */
TN_API tn_value *tn_rebuild_with(tn_rewrite *rw, const tn_node *node, int index, tn_value *input);
/* A copy to change with tn_set_input and tn_node_parse_attr. */
TN_API tn_node *tn_clone(tn_rewrite *rw, const tn_node *node);
TN_API void tn_set_input(tn_rewrite *rw, tn_node *clone, int index, tn_value *value);

/* In C, the last two arguments of those: `tn_make(rw, TN_MUL, TN_INPUTS(a, b))`. */
#define TN_INPUTS(...) \
    (tn_value *[]){__VA_ARGS__}, (int)(sizeof((tn_value *[]){__VA_ARGS__}) / sizeof(tn_value *))
/* In C: `TN_ARGUMENTS({"axis", tn_integer(1)}, {"epsilon", tn_number(1e-5)})`. */
#define TN_ARGUMENTS(...) ((const tn_argument[]){__VA_ARGS__, {0}})

/* Says, for --explain, why a rule that fits does not apply. */
TN_API tn_match tn_decline(tn_rewrite *rw, const char *format, ...) TN_PRINTF(2, 3);
/* Puts `value` in the place of the node's first output, and removes the node and what only it
 * used. Names of outputs and control edges are kept; where they cannot be, this declines. */
TN_API tn_match tn_replace(tn_rewrite *rw, tn_node *node, tn_value *value);
/* The same with a value for each output; NULL will do for one that is not used. */
TN_API tn_match tn_replace_all(tn_rewrite *rw, tn_node *node, tn_value *const *values);
/* tn_replace with a value that is there already. It declines for a variable's reference, which the
 * node's users would read later than the node did. */
TN_API tn_match tn_bypass(tn_rewrite *rw, tn_node *node, tn_value *value);
/* Removes a node without outputs, effects and all. What waited for it then waits for a NoOp. */
TN_API tn_match tn_silence(tn_rewrite *rw, tn_node *node);
/* Puts the nodes of one of its bodies in the place of a call or a branch, or declines. */
TN_API tn_match tn_inline_body(tn_rewrite *rw, tn_node *node, const tn_graph *body);
/* Puts a node on a device, or with "" on any, and drops its request to share another's. */
TN_API tn_match tn_set_device(tn_rewrite *rw, tn_node *node, const char *device);

/* What a pass can ask of the worklist. */
typedef enum tn_request {
    TN_NO_REQUEST,
    TN_VISIT_LATER,
    TN_VISIT_NOW, /* It goes to the front of the queue. */
    TN_SUSPEND,   /* Neither it nor its consumers are visited until it is resumed. */
    TN_RESUME,
} tn_request;

TN_API void tn_ask(tn_rewrite *rw, tn_node *node, tn_request request);
/* Removes a node. The users of output i get input `input_for_output[i]`; with NULL there must be
 * none. */
TN_API tn_status tn_delete_node(tn_rewrite *rw, tn_node *node, const int *input_for_output);

/* One pass on one node, with no manager. Inputs are taken as they are described. */

typedef struct tn_pass tn_pass;

TN_API tn_status tn_pass_create(tn_context *context, const char *name, tn_pass **pass);
TN_API void tn_pass_free(tn_pass *pass);
TN_API tn_status tn_pass_set_option(tn_pass *pass, const char *name, const char *value);
TN_API tn_status tn_pass_run_on_node(tn_pass *pass, tn_node *node);
/* The last thing that its latest run asked for that node. */
TN_API tn_request tn_pass_request_for(const tn_pass *pass, const tn_node *node);

#endif
