/* The fuzz target for .rules files. */
#ifndef TN_TESTS_FUZZ_RULES_H
#define TN_TESTS_FUZZ_RULES_H

#include "api/context.h"

/* Parses the text, and runs its first rule on a few graphs. */
tn_status read_and_try_rules(tn_arena *arena, const tn_context *context, tn_bytes input);

#endif
