/* Why a dim is unknown, and why one cannot be made dynamic. */
#include <string.h>

#include "models.h"

static tn_value *found(const tn_model *model, const char *name)
{
    tn_value *value = NULL;
    assert_ok(tn_graph_find_value(tn_model_graph(model), name, &value));
    return value;
}

static void check_cause(tn_model *model, const char *tensor, int axis, const char *op,
                        const char *part)
{
    tn_cause cause;
    assert_ok(tn_model_infer(model));
    assert_ok(tn_value_explain(found(model, tensor), axis, &cause));
    assert_string_equal(cause.node ? tn_node_op(cause.node) : "", op);
    if (!strstr(cause.reason, part))
        fail_msg("\"%s\" does not say \"%s\"", cause.reason, part);
}

static void a_lost_dim_is_traced_to_the_input_that_decides_it(void **state)
{
    tn_model *model =
        model_from(state, "x = input f32[N,8]; k = input i64[1]\n"
                          "end = Add(k, i64[1]); cut = Slice(x, i64[0], end, i64[1])\n"
                          "y = Relu(cut)");
    check_cause(model, "y", 0, "", "N is dim 0 of 'x'");
    check_cause(model, "y", 1, "Slice", "'end', and so of 'k', which is an input");
    assert_fails(tn_value_explain(found(model, "y"), 2, &(tn_cause){0}), TN_INVALID,
                 "has no axis 2");
}

static void each_kind_of_cause_is_named(void **state)
{
    tn_model *model =
        model_from(state, "x = input f32[N]; found = NonZero(x); odd = my.Odd(x); y = Relu(odd)\n"
                          "flat = Flatten(y); padded = Pad(x, i64[1,1], mode=\"spiral\")\n"
                          "any = input f32[*]; z = Neg(any)");
    check_cause(model, "found", 1, "NonZero", "depends on the data");
    check_cause(model, "y", -1, "Odd", "does not know this op");
    check_cause(model, "flat", 0, "Flatten", "goes back to 'odd' (Odd)");
    check_cause(model, "padded", -1, "Pad", "no mode 'spiral'");
    check_cause(model, "z", -1, "input", "--shape");
}

static tn_status free_batch(void **state, const char *nodes)
{
    tn_model *model = model_from(state, "x = input f32[4,2,3]\n%s", nodes);
    assert_ok(tn_model_set_shape(model, "x", "batch,2,3"));
    return tn_model_infer(model);
}

static void a_fixed_dim_is_freed_only_where_the_graph_allows(void **state)
{
    assert_ok(free_batch(state, "flat = Reshape(x, i64[-1,6]); y = MatMul(flat, f32[6,1]{1})"));
    assert_fails(free_batch(state, "y = Reshape(x, i64[24])"), TN_INFERSHAPE_FAILED,
                 "batch cannot be dynamic: this node needs it to be 4");
    assert_fails(free_batch(state, "y = Add(x, f32[4,1,1]{1})"), TN_INFERSHAPE_FAILED,
                 "batch cannot be dynamic");
    assert_fails(free_batch(state, "flat = Reshape(x, i64[4,-1])"), TN_INFERSHAPE_FAILED,
                 "node 'flat' (Reshape): infershape failed: batch cannot be dynamic");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        model_test(a_lost_dim_is_traced_to_the_input_that_decides_it),
        model_test(each_kind_of_cause_is_named),
        model_test(a_fixed_dim_is_freed_only_where_the_graph_allows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
