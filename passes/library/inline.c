#include "passes/library/library.h"
#include "passes/splice.h"

static bool is_set(const tn_node *node, const char *name)
{
    const tn_attr *attr = tn_own_attr(node, name);
    return tn_attr_is(attr, TN_ATTR_BOOL, false) && attr->ints[0];
}

static tn_match inline_call(tn_rewrite *rw, tn_node *call)
{
    if (!call->understood)
        return tn_decline(rw, "it does not fit its function");
    if (is_set(call, "_noinline") || is_set(call, "_XlaMustCompile"))
        return tn_decline(rw, "it is marked to stay a call");
    return tn_inline_body(rw, call, tn_node_body(call, 0));
}

const tn_pass_spec tn_inline_pass = {
    "inline",
    "Puts the bodies of functions in the place of their calls",
    (const tn_rule[]){
        {"inline-call", TN_CALL, inline_call, "A direct or partitioned call, or one of ONNX"},
        {0},
    },
};
