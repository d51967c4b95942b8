/* Checks for tests, tied to no framework. tenon/test.h has them for cmocka. */
#ifndef TENON_CHECK_H
#define TENON_CHECK_H

#include <tenon/run.h>

/* Sets `diff` to NULL if the model has the graph that `expected` gives in the text form, and else
 * to lines that show how it differs, which belong to the model. The order of lines does not
 * matter, nor do names other than those of inputs and outputs. */
TN_API tn_status tn_model_diff(tn_model *model, const char *expected, const char **diff);

/* TN_INVALID, with the first index at which they differ, unless the tensors have one type and
 * |expected - actual| <= atol + rtol * |expected| throughout. NaN equals NaN. */
TN_API tn_status tn_tensor_check(const tn_tensor *expected, const tn_tensor *actual, double rtol,
                                 double atol);

/* Stands for one argument of an op. What is zero follows from the attributes and the signature. */
typedef struct tn_fake_input {
    tn_dtype dtype;
    int count; /* Of a list argument. */
} tn_fake_input;

/* Adds a node with unconnected inputs, and fills in attributes such as `T` and `N` from them.
 * `attrs` is NULL, or as in tn_node_spec. */
TN_API tn_status tn_graph_add_fake_node(tn_graph *graph, const char *name, const char *op,
                                        const char *attrs, const tn_fake_input *inputs, int count,
                                        tn_node **node);

typedef enum tn_test_status {
    TN_TEST_PASSED,
    TN_TEST_FAILED,
    TN_TEST_UPDATED,
    TN_TEST_UNVERIFIED, /* A rule that never fired, or none of whose patches could be checked. */
} tn_test_status;

/* It is valid during the callback. */
typedef struct tn_test_outcome {
    const char *name;
    int line;
    tn_test_status status;
    const char *message;    /* Why it did not pass; if it did, what was proved, or NULL. */
    const char *diff;       /* Lines, or NULL. */
    const char *reproducer; /* For a wrong rule: a `.tn` file on which it goes wrong. */
} tn_test_outcome;

typedef struct tn_test_options {
    bool update; /* A test whose only fault is its expected graph has that rewritten in the file. */
    const char *rules; /* The text of a `.rules` file, which the path then only names. */
} tn_test_options;

/* Runs the tests of a `.tn` test file, and calls `observe` for each. In a `.rules` file each rule
 * is a test: it is tried on instances of its own pattern. One that fails is an outcome, not a
 * failure of the call. */
TN_API tn_status tn_run_test_file(tn_context *context, const char *path,
                                  const tn_test_options *options,
                                  void (*observe)(void *observer, const tn_test_outcome *outcome),
                                  void *observer);

#endif
