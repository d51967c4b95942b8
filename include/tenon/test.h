/* Helpers for cmocka tests of passes and kernels. Link with tenon::test, or tenon-test.pc.
 *
 * `state` is the argument of a test that was listed with tn_test. What a helper returns lasts until
 * that test ends, and a helper that cannot do its job fails the test. */
#ifndef TENON_TEST_H
#define TENON_TEST_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <tenon/tenon.h>

#ifdef __cplusplus
extern "C" {
#endif

int tn_test_setup(void **state);
int tn_test_teardown(void **state);

/* In place of cmocka_unit_test: gives the test a context of its own. */
#define tn_test(function) cmocka_unit_test_setup_teardown(function, tn_test_setup, tn_test_teardown)

tn_context *tn_test_context(void **state);

/* Graphs */

/* From the text form. */
tn_model *tn_test_parse(void **state, const char *text);
/* The definition of a TensorFlow function. Its signature is as in tn_op_spec, and its body is in
 * the text form. */
const char *tn_test_function(void **state, const char *name, const char *inputs,
                             const char *outputs, const char *attrs, const char *body);
/* A GraphDef from such definitions, which end with NULL, and from nodes in the text form. */
tn_model *tn_test_graph(void **state, const char *const *functions, const char *nodes);
/* The definitions of the functions that docs/testing.md lists, for tn_test_graph. */
const char *tn_test_library(void);
/* Adds a node. `inputs` is such as "a, b:1, ^c" and `attrs` is as in tn_node_spec; they and
 * `device` may be NULL. */
tn_node *tn_test_add_node(void **state, tn_model *model, const char *name, const char *op,
                          const char *inputs, const char *attrs, const char *device);
/* The node that computes a tensor or, in a GraphDef, has that name. */
tn_node *tn_test_node(const tn_model *model, const char *name);
/* Bodies included. */
int tn_count_ops(const tn_model *model, const char *op);
/* As inferred now, such as "f32[N,4]". */
const char *tn_test_type_of(void **state, tn_model *model, const char *tensor);

/* Passes. These leave `before` as it is, and run on a copy until nothing more changes. */

tn_model *tn_test_apply(void **state, tn_model *before, const tn_rule *rule);
/* `passes` is as in tn_optimise_options. */
tn_model *tn_test_run_passes(void **state, tn_model *before, const char *passes);

/* Tensors and kernels */

#define TN_DIMS(...) \
    ((tn_shape){sizeof((tn_dim[]){__VA_ARGS__}) / sizeof(tn_dim), (tn_dim[]){__VA_ARGS__}})

/* From the text form, such as "f32[[1,2],[3,4]]" or "random f32[8,8]". */
const tn_tensor *tn_test_tensor(void **state, const char *text);
const tn_tensor *tn_test_array(void **state, tn_dtype dtype, tn_shape shape, const void *elements);

#define TN_FAKES(...)               \
    (tn_fake_input[]){__VA_ARGS__}, \
        (int)(sizeof((tn_fake_input[]){__VA_ARGS__}) / sizeof(tn_fake_input))

/* A TensorFlow node on its own: `tn_test_fake_node(state, "AddN", NULL, TN_FAKES({TN_INT32, 3}))`.
 */
tn_node *tn_test_fake_node(void **state, const char *op, const char *attrs,
                           const tn_fake_input *inputs, int count);
/* Makes the node's kernel and runs it on a tensor for each input. Returns one for each output. */
const tn_tensor *const *tn_test_run_kernel(void **state, tn_node *node, const char *device,
                                           const tn_tensor *const *inputs);

/* "GPU" if that is allowed and registered, else TN_CPU. */
const char *tn_test_device(void **state, bool allow_gpu);
/* Runs the graph exactly as it is, with all nodes on one device. `extra_node` is NULL, or a NodeDef
 * in protobuf text that is added for this run. */
const tn_tensor *tn_test_fetch(void **state, tn_model *model, const char *extra_node,
                               const char *tensor, bool allow_gpu);

/* Assertions. One on a pass's result prints the graphs before and after when it fails. */

#define TN_ASSERT(fault) tn_test_fail_on(fault, __FILE__, __LINE__)

#define tn_assert_ok(call) TN_ASSERT(tn_test_judge_status(call, TN_OK, ""))
/* It fails with that code, and with a message that holds `part`. */
#define tn_assert_fails(call, code, part) TN_ASSERT(tn_test_judge_status(call, code, part))
/* Structure, attributes and constants, as tn_model_diff compares them. */
#define tn_assert_graph(state, model, expected) \
    TN_ASSERT(tn_test_judge_graph(state, model, expected))
#define tn_assert_type(state, model, tensor, type) \
    TN_ASSERT(tn_test_judge_type(state, model, tensor, type))
/* In the latest run of passes, some "pass/rule: reason" held `part`. */
#define tn_assert_declined(state, part) TN_ASSERT(tn_test_judge_decline(state, part))
/* `sizes` is such as "N=3,M=0", or NULL to have them chosen. */
#define tn_assert_same_outputs(state, before, after, sizes) \
    TN_ASSERT(tn_test_judge_outputs(state, before, after, sizes))
#define tn_assert_tensors_close(expected, actual, rtol, atol) \
    TN_ASSERT(tn_tensor_check(expected, actual, rtol, atol) == TN_OK ? NULL : tn_error())
#define tn_assert_tensors_equal(expected, actual) tn_assert_tensors_close(expected, actual, 0, 0)

/* Behind those: each gives NULL, or the text with which the test fails. */
const char *tn_test_judge_status(tn_status status, tn_status wanted, const char *part);
const char *tn_test_judge_graph(void **state, tn_model *model, const char *expected);
const char *tn_test_judge_type(void **state, tn_model *model, const char *tensor, const char *type);
const char *tn_test_judge_decline(void **state, const char *part);
const char *tn_test_judge_outputs(void **state, tn_model *before, tn_model *after,
                                  const char *sizes);
void tn_test_fail_on(const char *fault, const char *file, int line);

#ifdef __cplusplus
}
#endif

#endif
