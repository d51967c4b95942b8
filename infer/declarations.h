/* What inference takes from a file's declarations, by the model's `trust`. */
#ifndef TN_INFER_DECLARATIONS_H
#define TN_INFER_DECLARATIONS_H

#include "infer/infer.h"

/* Of a call to one of the model's inputs. */
tn_shape tn_shape_of_input(const tn_call *call);
/* The same of an input that is declared a collection. */
tn_desc tn_collection_of_input(const tn_call *call);
/* Of a result of an op that has no shape function. */
tn_shape tn_recorded_shape(const tn_call *call, int index);

/* Whether dims that share a name can be equal only by being 0, as when seq + seq must be seq. */
bool tn_names_force_zero(tn_inference *inference);

#endif
