/* The grammar of random graphs. Its productions are statements in the text form, with:
 *
 *   <a|b|c>      one of these
 *   <name text>  a production of that name, with the text for each @, or a placeholder
 *   $name        the same, but drawn once for the whole step
 *   %name        a name that belongs to the step
 *
 * A step reads $x, perhaps also $z of the same dtype, and defines %y. One that is not valid for
 * those operands, or in the file's opset, is dropped, so a production need not say when it is. */
#ifndef TN_TESTKIT_FUZZ_GRAMMAR_H
#define TN_TESTKIT_FUZZ_GRAMMAR_H

#include "testkit/fuzz/fuzz.h"

enum { IN_TF = 1 << TN_TENSORFLOW, IN_ONNX = 1 << TN_ONNX, IN_BOTH = IN_TF | IN_ONNX };

typedef enum tn_nesting { TN_IN_FUNCTION, TN_IN_BODY, TN_AT_TOP } tn_nesting;

typedef struct tn_production {
    const char *name;
    unsigned formats;
    const char *text;
    tn_dtype_set dtypes;  /* Of $x, for which the runtimes have the kernels; 0 is any. */
    int64_t since, until; /* The opset or producer; `until` is the first without it. */
    tn_nesting deepest;
} tn_production;

/* The productions of one name that are whole steps. */
typedef struct tn_step_family {
    const char *name;
    int weight;
    bool keeps_type; /* %y is like $x, even if inference cannot tell. */
} tn_step_family;

/* Each ends with an empty row. */
extern const tn_production tn_productions[];
extern const tn_step_family tn_step_families[];

/* A graph is valid at two sizes: with every dynamic dim 1, and with 7 + 2 * axis. */
enum { TN_TRIAL_SIZES = 2 };

typedef struct tn_operand {
    const char *name;
    tn_dtype dtype;
    tn_shape shapes[TN_TRIAL_SIZES];
} tn_operand;

static inline bool tn_are_alike(const tn_operand *a, const tn_operand *b)
{
    return a->dtype == b->dtype && tn_shape_equal(a->shapes[0], b->shapes[0]) &&
           tn_shape_equal(a->shapes[1], b->shapes[1]);
}

typedef struct tn_scope {
    TN_VEC(tn_operand) operands;
    tn_nesting nesting;
    int depth;
} tn_scope;

typedef struct tn_generator {
    tn_arena *arena;
    tn_context *context;
    tn_dice *dice;
    tn_format_id format;
    int64_t version; /* The opset or producer. */
    const char *header;
    tn_text functions;
    int step_count;
} tn_generator;

typedef struct tn_binding {
    const char *name, *text;
} tn_binding;

typedef struct tn_step {
    tn_generator *generator;
    const tn_scope *scope;
    tn_operand x, z;
    int id;
    TN_VEC(tn_binding) bindings;
    const char *block_result; /* Of its latest block. */
} tn_step;

/* expand.c. What has no production gives text that does not parse. */
const char *tn_expand(tn_step *step, const char *text);

/* generate.c: appends some steps, and names a result that is like the scope's last operand. */
const char *tn_generate_block(tn_generator *g, tn_scope scope, tn_text *out);

#endif
