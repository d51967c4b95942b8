/* The short way to write a function of rules. A, B and C are its arguments. */
#ifndef TN_PASSES_RULES_FUNCTIONS_H
#define TN_PASSES_RULES_FUNCTIONS_H

#include "passes/rules/rules.h"

#define FUNCTION(name, result)                                  \
    static tn_datum name(tn_rewrite *rw, const tn_datum *given) \
    {                                                           \
        return result;                                          \
    }
#define A (given[0])
#define B (given[1])
#define C (given[2])

#endif
