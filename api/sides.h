/* A comparison whose two sides run where its options say. */
#ifndef TN_API_SIDES_H
#define TN_API_SIDES_H

#include "api/runtimes.h"
#include "verify/verify.h"

/* tn_verify_graphs, for a comparison that has no runners yet but that of saved tensors. What a
 * runtime does to a model, such as refuse it or crash, is part of the verdict. */
tn_status tn_verify_on_runtimes(tn_runtime *runtime, const tn_comparison *comparison,
                                tn_verification *verification);

#endif
