/* Models from text for the tests of the upper layers. A test's state is a context. */
#ifndef TN_TESTS_MODELS_H
#define TN_TESTS_MODELS_H

#include <tenon/tenon.h>

#include "unit.h"

int models_setup(void **state);
int models_teardown(void **state);

#define model_test(function) \
    cmocka_unit_test_setup_teardown(function, models_setup, models_teardown)

tn_model *model_from(void **state, const char *format, ...) TN_PRINTF(2, 3);
const tn_tensor *floats(void **state, tn_shape shape, const float *elements);
/* The first output of one run. It lives as long as the model. */
const tn_tensor *first_output(tn_model *model, const tn_run_options *options);

#endif
