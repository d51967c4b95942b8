/* Rules as text; docs/rule-language.md has the language. read.c parses a rule into terms, chains.c
 * flattens its sums and products, match.c finds it in a graph, and evaluate.c does the rest. */
#ifndef TN_PASSES_RULES_RULES_H
#define TN_PASSES_RULES_RULES_H

#include <tenon/rules.h>

#include "infer/kinds.h"
#include "passes/manager.h"

enum { TN_MOST_NAMES = 64, TN_MOST_ARGUMENTS = 32, TN_MOST_KEYWORDS = 16 };

typedef enum tn_ast_form {
    TN_AST_LITERAL,
    TN_AST_ANY,    /* _ */
    TN_AST_NAME,   /* x */
    TN_AST_FIELD,  /* mean.axes */
    TN_AST_OPTION, /* unsafe */
    TN_AST_LIST,   /* [0, 1] */
    TN_AST_CALL,   /* rank(x), a + b */
    TN_AST_OP,     /* Relu(x) */
    TN_AST_SUM,    /* In a flattened pattern: a sum of products, */
    TN_AST_PRODUCT /* and coefficient * factor ^ power * ... */
} tn_ast_form;

typedef struct tn_name {
    const char *word;
    int index;
    struct tn_ast *pattern, *flattened; /* NULL for a variable. */
    bool is_optional;                   /* x? */
    bool is_scalar;                     /* A guard says so, and it stands for the number. */
    bool is_kept;                       /* The replacement uses it. */
} tn_name;

typedef TN_VEC(struct tn_ast *) tn_asts;
typedef TN_VEC(tn_kind) tn_kind_list;

typedef struct tn_ast {
    tn_ast_form form;
    tn_name *name; /* What it reads, or for an op or a chain what it defines. */
    tn_asts arguments, keywords;
    const char *keyword; /* Under which it is an argument. */
    const char *word, *domain;
    tn_datum literal;
    const tn_rule_function *function;

    /* An op is one of `kinds`, or the native op `word`, or the same as the node `like`. */
    tn_kind_list kinds;
    const tn_name *like;
    tn_kind kind;  /* If there is just one. */
    bool has_rest; /* ... */

    double coefficient;
    int power;
} tn_ast;

typedef struct tn_guard_term {
    const tn_ast *term;
    const char *reason;
    const tn_name *node; /* For `term` as a keyword of this node's pattern. It has no reason. */
    bool has_else;
} tn_guard_term;

typedef struct tn_text_rule {
    TN_VEC(tn_name *) names;
    const tn_ast *written, *pattern;
    TN_VEC(tn_guard_term) guards;
    tn_asts results; /* Definitions, and last the replacement. */
    const char *help, *reason;
    tn_scanner place;                    /* After its name. */
    const struct tn_rule_reader *unread; /* It has been skimmed, for `roots` and `needs` alone. */
    bool is_verbatim, is_shared, makes_own;
    /* A match has a node of some kind from each list: its root; one behind the root's sums and
     * products; and others anywhere. An empty list asks for nothing. */
    tn_kind_list roots, anchor;
    TN_VEC(tn_kind_list) needs;
} tn_text_rule;

static inline bool tn_lists_kind(tn_kind_list list, tn_kind kind)
{
    for (int i = 0; i < list.count; i++)
        if (list.at[i] == kind)
            return true;
    return false;
}

/* What a match has found for each name. A node is as the pattern sees it: a Relu may be a Clamp. */
typedef struct tn_bindings {
    tn_rewrite *rw;
    const char *failure;
    bool makes_own;
    tn_datum data[TN_MOST_NAMES];
    const tn_node *nodes[TN_MOST_NAMES];
} tn_bindings;

/* Appends a spec for each pass of the text, whose rules have their tn_text_rule as `context`. Only
 * a built-in text may be skimmed: it is right, and each rule starts a line. */
tn_status tn_read_rules(tn_pass_registry *registry, tn_bytes text, bool skims,
                        tn_pass_specs *passes);
/* Reads a rule that has been skimmed. */
tn_status tn_finish_rule(tn_text_rule *rule);
/* Adds an op of the pattern to `roots` or `needs`, whatever its operands are. */
void tn_note_op(tn_arena *arena, tn_text_rule *rule, tn_ast op, bool is_root);
/* Sets `pattern`, `roots`, `anchor` and `needs`. */
tn_status tn_flatten_rule(tn_arena *arena, tn_text_rule *rule);
tn_match tn_apply_text_rule(tn_rewrite *rw, tn_node *node);

tn_datum tn_evaluate_term(tn_bindings *b, const tn_ast *term);
/* NULL if all hold, and "" if the pattern's keywords do not. */
const char *tn_failed_guard(tn_bindings *b, const tn_text_rule *rule);
tn_match tn_apply_result(tn_bindings *b, const tn_text_rule *rule, tn_node *root);

/* As an attribute, of the kind that the op declares. */
tn_status tn_put_datum(tn_node *node, const char *name, tn_datum datum);
/* An attribute may pick another kind of the family, as `approximate` does for a Gelu. */
static inline tn_kind tn_exact_kind(const tn_node *node)
{
    bool varies = node->params && (tn_is(node, TN_UNARY) || tn_is(node, TN_BINARY));
    return varies ? *(const tn_kind *)node->params : node->kind;
}

/* NaN unless it is a number, or a constant that repeats one. */
double tn_number_of(tn_datum datum);
/* The operator ==. */
tn_datum tn_are_equal(tn_rewrite *rw, const tn_datum *given);
/* Whether it is a list, or a number other than 0. */
bool tn_holds(tn_datum datum);
/* Whether a constant of that dtype is `wanted`, as exporters round it. */
bool tn_is_near(double found, double wanted, tn_dtype dtype);

/* NULL if there is none. */
const tn_rule_function *tn_find_rule_function(const tn_pass_registry *registry, const char *word);
/* Each ends with an empty row: operators and the like, and what the built-in passes add. */
extern const tn_rule_function tn_basic_functions[], tn_library_functions[];

#endif
