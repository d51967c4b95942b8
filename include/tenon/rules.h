/* Passes that are written as text, and the C functions that their rules may call. */
#ifndef TENON_RULES_H
#define TENON_RULES_H

#include <tenon/pass.h>

/* Each registers the passes of a .rules file, which then also run in the default pipeline. An
 * error gives the line and the column. */
TN_API tn_status tn_load_rules(tn_context *context, const char *path);
TN_API tn_status tn_parse_rules(tn_context *context, const char *text);

/* It may make nodes with the functions of tenon/pass.h, and gives TN_NOTHING if it has no answer.
 */
typedef struct tn_rule_function {
    const char *name;
    /* A letter for each argument: v for a value, l a list, n a number, which comes as TN_NUMBER,
     * and ? anything. With an argument of another type it is not called, and gives TN_NOTHING. */
    const char *arguments;
    tn_datum (*call)(tn_rewrite *rw, const tn_datum *arguments);
    const char *reason; /* Why a rule declines if it fails there; by default the guard's text. */
} tn_rule_function;

/* Borrowed for as long as the context lives. Register it before the rules that call it. */
TN_API tn_status tn_register_rule_function(tn_context *context, const tn_rule_function *function);

#endif
