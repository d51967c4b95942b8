/* A conversion is a second graph that computes more coarsely than the first on purpose. The
 * question is then not whether it differs, but how far, and whether its precision explains that. */
#ifndef TN_VERIFY_PRECISION_PRECISION_H
#define TN_VERIFY_PRECISION_PRECISION_H

#include "verify/verify.h"

/* tn_verify_graphs, but a conversion is judged as one, and gets a report. `own` is tenon's runner
 * for the CPU. */
tn_status tn_verify_precision(const tn_comparison *comparison, const tn_runner *own,
                              tn_verification *verification);

struct tn_verifier;
/* In the place of the comparison of the outputs, which are for the verifier's latest inputs. */
tn_status tn_judge_conversion(struct tn_verifier *v, const tn_tensor **const results[TN_SIDES],
                              tn_finding *finding);

#endif
