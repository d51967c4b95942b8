/* A context holds the registered ops, kernels and passes, and owns everything made from it. */
#ifndef TENON_CONTEXT_H
#define TENON_CONTEXT_H

#include <stddef.h>
#include <stdint.h>

#include <tenon/status.h>

/* It serves one thread at a time. Separate ones are independent, and their objects do not mix. */
typedef struct tn_context tn_context;

/* With the built-in ops, kernels and passes. */
TN_API tn_status tn_context_create(tn_context **context);
/* Also frees the models, tensors, sessions and the like that are left. */
TN_API void tn_context_free(tn_context *context);
/* A call that would take the context past this is TN_NO_MEMORY. Mapped files do not count. 0 is the
 * default: nine tenths of the memory of the machine, or of its container. */
TN_API void tn_context_limit_memory(tn_context *context, size_t bytes);
/* A run that would take more steps is TN_UNSUPPORTED, and such a node is not folded. A step is
 * about one element, or one product in a sum. 0 is the default, 2^46. A session keeps its limit. */
TN_API void tn_context_limit_steps(tn_context *context, int64_t steps);
/* Makes the call that is working in the context return TN_INTERRUPTED, at its next node. Later
 * calls may do so too. Unlike all others, this one is safe in any thread and in a signal handler.
 */
TN_API void tn_context_interrupt(tn_context *context);

#endif
