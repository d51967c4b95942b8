#include <tenon/pass.h>

static bool is_set(const tn_node *node, const char *name)
{
    bool value;
    return tn_has_attr(node, name) && tn_get_bool(node, name, &value) == TN_OK && value;
}

static tn_match inline_call(tn_rewrite *rw, tn_node *call)
{
    if (!tn_node_is_understood(call))
        return tn_decline(rw, "it does not fit its function");
    if (is_set(call, "_noinline") || is_set(call, "_XlaMustCompile"))
        return tn_decline(rw, "it is marked to stay a call");
    return tn_inline_body(rw, call, tn_node_body(call, 0));
}

const tn_pass_spec tn_inline_pass = {
    "inline",
    "Puts the bodies of functions in the place of their calls",
    (const tn_rule[]){{"inline-call", TN_CALL, inline_call, "Call(f, x) -> f's body on x"}, {0}},
};
