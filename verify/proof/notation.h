/* Formulas on whole tensors, for definitions whose prover is called `p`. */
#ifndef TN_VERIFY_PROOF_NOTATION_H
#define TN_VERIFY_PROOF_NOTATION_H

#include "verify/proof/prover.h"

#define ADD(x, y) tn_symbolic_binary(p, TN_ADD, x, y)
#define SUB(x, y) tn_symbolic_binary(p, TN_SUB, x, y)
#define MUL(x, y) tn_symbolic_binary(p, TN_MUL, x, y)
#define DIV(x, y) tn_symbolic_binary(p, TN_DIV, x, y)
#define OF(kind, x) tn_symbolic_unary(p, &(tn_unary_params){kind}, x)

#endif
