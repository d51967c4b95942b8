#include "graph/params/state.h"

#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})

static int port_named(const tn_args *args, const char *const *names)
{
    int index = TN_NO_PORT;
    for (; *names && index == TN_NO_PORT; names++)
        index = tn_find_arg(args, *names);
    return index;
}

static int operand_named(const tn_call *call, const char *const *names)
{
    int index = port_named(&call->node->op->inputs, names);
    return tn_has_operand(call, index) ? index : TN_NO_PORT;
}

/* A scalar stands for an unknown rank, and -1 for any size. */
static void read_item_shape(tn_call *call, int operand, tn_list_params *p)
{
    int rank = tn_operand_shape(call, operand).rank;
    tn_list sizes = rank == 1 ? tn_operand_list(call, operand) : tn_no_list();
    p->is_vague = rank != 0 && sizes.count < 0;
    if (sizes.count < 0)
        return;
    tn_dim *dims = TN_ARRAY(call->arena, tn_dim, sizes.count);
    for (int i = 0; i < sizes.count; i++) {
        dims[i] = tn_dim_at_most(0, sizes.at[i]) ? sizes.at[i] : TN_UNKNOWN;
        p->is_vague |= dims[i] == TN_UNKNOWN && !tn_dim_below(sizes.at[i], 0);
    }
    p->promised = (tn_shape){sizes.count, dims};
}

static tn_status decode_item_type(tn_call *call, tn_list_params *p)
{
    for (const char *const *name = NAMES("element_dtype", "dtype", "elem_type"); *name; name++)
        p->dtype = p->dtype ? p->dtype : tn_dtype_attr(call->node, *name);
    int operand = operand_named(call, NAMES("element_shape"));
    if (operand >= 0)
        read_item_shape(call, operand, p);
    else if (tn_find_attr_def(call->node->op, "element_shape"))
        p->promised = tn_find_attr(call->node, "element_shape")->shapes[0];
    return p->promised.rank < TN_MAX_RANK
               ? TN_OK
               : tn_fail(TN_INVALID, "the items' rank is over the limit of %d", TN_MAX_RANK - 1);
}

tn_status tn_decode_list(tn_call *call)
{
    const tn_op *op = call->node->op;
    tn_list_params *p = TN_PARAMS(call, tn_list_params);
    *p = (tn_list_params){
        .list = operand_named(call, NAMES("input_handle", "handle", "optional")),
        .flow = operand_named(call, NAMES("flow_in")),
        .position = operand_named(call, NAMES("index", "indices")),
        .item = operand_named(call, NAMES("item", "tensor", "value", "elem", "components")),
        .length = operand_named(call, NAMES("num_elements", "size")),
        .limit = operand_named(call, NAMES("max_num_elements", "max_size")),
        .lengths = operand_named(call, NAMES("lengths", "leading_dims")),
        .list_result = port_named(&op->outputs, NAMES("output_handle", "handle", "optional")),
        .flow_result = port_named(&op->outputs, NAMES("flow_out", "flow")),
        .item_result =
            port_named(&op->outputs, NAMES("item", "tensor", "value", "values", "elem", "output")),
        .promised = tn_unknown_shape(),
        .count = TN_UNKNOWN,
        .is_shared = op->spec->flags & TN_STATEFUL,
    };
    return decode_item_type(call, p);
}

tn_status tn_decode_optional(tn_call *call)
{
    TN_TRY(tn_decode_list(call));
    tn_list_params *p = call->params;
    p->is_optional = true;
    p->query = TN_ASK_ANY;
    return TN_OK;
}

const char *tn_variable_name(const tn_node *node)
{
    static const char anonymous[] = "cd2c89b7-88b7-44c8-ad83-06c2a9158347";
    const char *shared = tn_word(node, "shared_name");
    return *shared && !tn_streq(shared, anonymous) ? shared : node->name;
}
