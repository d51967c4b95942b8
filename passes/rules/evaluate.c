/* A matched rule's guards, and its replacement. */
#include <math.h>

#include "graph/function.h"
#include "graph/params/movement.h"
#include "graph/schema.h"
#include "passes/rules/rules.h"

double tn_number_of(tn_datum datum)
{
    double number = datum.type == TN_NUMBER ? datum.number : NAN;
    if (datum.type == TN_INTEGER && tn_dim_is_number(datum.integer))
        return (double)datum.integer;
    return datum.type == TN_VALUE && !tn_is_uniform(datum.value, &number) ? NAN : number;
}

bool tn_holds(tn_datum datum)
{
    return datum.type == TN_LIST || islessgreater(tn_number_of(datum), 0);
}

/* A number of a few bits, such as 0.5 or 6, is never rounded. */
bool tn_is_near(double found, double wanted, tn_dtype dtype)
{
    enum { FEW_BITS = 8, EXPORTERS_SLACK = 16 };
    double bits = ldexp(frexp(wanted, &(int){0}), FEW_BITS), slack = tn_dtype_info(dtype)->epsilon;
    slack *= bits == floor(bits) ? 0 : tn_dtype_size(dtype) < sizeof(float) ? 1 : EXPORTERS_SLACK;
    return found == wanted || fabs(found - wanted) <= slack * fabs(wanted);
}

static tn_datum fail(tn_bindings *b, const char *reason)
{
    b->failure = b->failure ? b->failure : reason;
    return (tn_datum){0};
}

static tn_datum read_attr(const tn_attr *attr)
{
    if (attr && attr->is_list)
        return tn_attr_is(attr, TN_ATTR_INT, true)
                   ? (tn_datum){TN_LIST, .list = {attr->count, attr->ints}}
                   : (tn_datum){0};
    switch (attr ? attr->kind : TN_ATTR_OPAQUE) {
    case TN_ATTR_INT:
    case TN_ATTR_BOOL:
        return (tn_datum){TN_INTEGER, {attr->ints[0]}};
    case TN_ATTR_FLOAT:
        return (tn_datum){TN_NUMBER, .number = attr->floats[0]};
    case TN_ATTR_STRING:
        return (tn_datum){TN_WORD, .word = attr->strings[0].data};
    case TN_ATTR_DTYPE:
        return (tn_datum){TN_WORD, .word = tn_dtype_label((tn_dtype)attr->ints[0])};
    default:
        return (tn_datum){0};
    }
}

static tn_datum read_field(tn_bindings *b, const tn_name *name, const char *word)
{
    const tn_node *node = b->nodes[name->index];
    if (node && name->pattern->domain)
        return read_attr(tn_find_attr(node, word));
    const tn_field *field = node ? tn_find_field(node->kind, word) : NULL;
    return field ? tn_read_field(b->rw->scratch, node, field) : (tn_datum){0};
}

/* In a pattern, an axis may count from the end. */
static bool is_keyword_met(tn_bindings *b, const tn_name *name, const tn_ast *keyword)
{
    tn_datum found = read_field(b, name, keyword->keyword);
    if (keyword->form == TN_AST_NAME && !b->data[keyword->name->index].type)
        b->data[keyword->name->index] = found;
    if (keyword->form == TN_AST_ANY || !found.type)
        return keyword->form == TN_AST_ANY;
    const tn_node *node = b->nodes[name->index];
    const tn_field *field =
        name->pattern->domain ? NULL : tn_find_field(node->kind, keyword->keyword);
    bool has_axes = field && (field->type == TN_FIELD_AXIS || field->type == TN_FIELD_AXES);
    int rank = has_axes ? tn_value_shape(tn_data_input(node, 0)).rank : 0;
    tn_datum wanted = tn_evaluate_term(b, keyword);
    if (found.type == TN_NUMBER)
        return tn_is_near(found.number, tn_number_of(wanted), TN_FLOAT32);
    if (has_axes && wanted.type == TN_INTEGER && wanted.integer < 0)
        wanted.integer += rank;
    if (has_axes && wanted.type == TN_LIST) {
        tn_dim *axes = TN_DUP(b->rw->scratch, tn_dim, wanted.list.dims, wanted.list.rank);
        for (int i = 0; i < wanted.list.rank; i++)
            axes[i] += axes[i] < 0 ? rank : 0;
        wanted.list.dims = axes;
    }
    return tn_holds(tn_are_equal(b->rw, (tn_datum[]){found, wanted}));
}

const char *tn_failed_guard(tn_bindings *b, const tn_text_rule *rule)
{
    for (int i = 0; i < rule->guards.count; i++) {
        const tn_guard_term *guard = &rule->guards.at[i];
        if (guard->node && !is_keyword_met(b, guard->node, guard->term))
            return "";
        tn_datum answer = guard->node ? tn_integer(true) : tn_evaluate_term(b, guard->term);
        bool defines = guard->term->form == TN_AST_CALL && guard->term->name;
        if (defines ? !answer.type || answer.type == TN_WORD : !tn_holds(answer))
            return answer.type == TN_WORD && !guard->has_else ? answer.word : guard->reason;
    }
    return NULL;
}

static tn_datum call(tn_bindings *b, const tn_ast *term)
{
    tn_datum arguments[TN_MOST_ARGUMENTS];
    for (int i = 0; i < term->arguments.count; i++) {
        char wanted = term->function->arguments[i];
        tn_datum *given = &arguments[i];
        *given = tn_evaluate_term(b, term->arguments.at[i]);
        if (wanted == 'n')
            *given = (tn_datum){TN_NUMBER, .number = tn_number_of(*given)};
        if ((wanted == 'v' && given->type != TN_VALUE) ||
            (wanted == 'l' && given->type != TN_LIST) || (wanted == 'n' && isnan(given->number)))
            return (tn_datum){0};
    }
    tn_datum result = term->function->call(b->rw, arguments);
    return result.type == TN_VALUE && !result.value ? (tn_datum){0} : result;
}

static tn_datum make_list(tn_bindings *b, const tn_ast *term)
{
    tn_dim *items = TN_ARRAY(b->rw->scratch, tn_dim, term->arguments.count);
    for (int i = 0; i < term->arguments.count; i++) {
        tn_datum item = tn_evaluate_term(b, term->arguments.at[i]);
        if (item.type != TN_INTEGER)
            return (tn_datum){0};
        items[i] = item.integer;
    }
    return (tn_datum){TN_LIST, .list = {term->arguments.count, items}};
}

/* A number becomes a scalar of that dtype, and a list a vector of sizes. */
static tn_value *make_operand(tn_bindings *b, tn_datum datum, tn_dtype dtype)
{
    if (datum.type == TN_VALUE)
        return datum.value;
    if (datum.type == TN_LIST && tn_shape_is_concrete(datum.list))
        return tn_build_list(&b->rw->builder, (tn_list){datum.list.rank, datum.list.dims});
    return tn_make_filled(b->rw, dtype, tn_scalar_shape(), tn_number_of(datum));
}

tn_status tn_put_datum(tn_node *node, const char *name, tn_datum datum)
{
    const tn_schema *schema = tn_schema_of(node);
    const tn_op *op = node->op ? node->op : schema ? &schema->signature : NULL;
    const tn_attr_def *def = op ? tn_find_attr_def(op, name) : NULL;
    tn_attr_kind kind = def ? def->value.kind : TN_ATTR_OPAQUE;
    bool is_type = datum.type == TN_WORD && tn_dtype_named(datum.word) &&
                   (def ? kind == TN_ATTR_DTYPE : node->graph->model->dialect->types_are_attrs);
    if (is_type)
        tn_put_dtype(node, name, tn_dtype_named(datum.word));
    else if (datum.type == TN_WORD)
        tn_put_word(node, name, tn_strdup(tn_arena_of(node), datum.word));
    else if (datum.type == TN_LIST && tn_shape_is_concrete(datum.list))
        tn_put_ints(node, name, datum.list.dims, datum.list.rank);
    else if (isnan(tn_number_of(datum)))
        return tn_fail(TN_INVALID, "the attribute '%s' is not a constant", name);
    else if (kind == TN_ATTR_BOOL)
        tn_put_bool(node, name, tn_number_of(datum) != 0);
    else if (datum.type == TN_INTEGER && kind != TN_ATTR_FLOAT)
        tn_put_int(node, name, datum.integer);
    else
        tn_put_float(node, name, (float)tn_number_of(datum));
    return TN_OK;
}

static tn_value *make_native(tn_bindings *b, const tn_ast *op, const tn_argument *keywords,
                             tn_value *const *operands, int count)
{
    tn_builder *builder = &b->rw->builder;
    const tn_node *like = op->like ? b->nodes[op->like->index] : NULL;
    if (*op->domain &&
        (builder->graph->model->dialect->names_nodes || tn_lies_in_function(builder->graph)))
        return fail(b, "a GraphDef has no domains, and a function has imports of its own").value;
    tn_node *node = like ? tn_build_start_copy(builder, like)
                         : tn_build_start(builder, op->word, op->domain, operands, count);
    for (int i = 0; like && i < count; i++)
        tn_set_input(b->rw, node, i, operands[i]);
    for (; keywords->name && builder->status == TN_OK; keywords++)
        builder->status = tn_put_datum(node, keywords->name, keywords->datum);
    return tn_build_end(builder, node, 1);
}

/* The op that the file had is kept, unless it takes any number of operands, as AddN does. */
static tn_value *make_kind(tn_bindings *b, const tn_ast *op, const tn_argument *keywords,
                           tn_value **operands, int count)
{
    const tn_node *like = op->like ? b->nodes[op->like->index] : NULL;
    tn_kind kind = like ? like->kind : op->kind;
    if (like && like->op && (keywords->name || b->makes_own)) {
        while (count > 0 && !operands[count - 1])
            count--;
        return (b->makes_own ? tn_remake_as_own : tn_remake)(b->rw, like, keywords, operands,
                                                             count);
    }
    if (like && like->op && like->op->inputs.count >= like->inputs.count &&
        tn_data_input(like, 0) == tn_input(like, 0) && kind != TN_CONCAT)
        return tn_rebuild(b->rw, like, operands, count);
    if (!(tn_kind_row_of(kind).traits & TN_TRAIT_ASSOCIATIVE) && !(kind == TN_DIV && count == 1))
        return tn_make_kind(b->rw, kind, like, keywords, operands, count);
    tn_value *result = operands[0];
    for (int i = 1; i < count; i++)
        result = tn_make(b->rw, kind, TN_INPUTS(result, operands[i]));
    return result;
}

static bool is_left_out(tn_bindings *b, const tn_ast *term)
{
    return term->form == TN_AST_ANY || (term->form == TN_AST_NAME && term->name->is_optional &&
                                        !b->data[term->name->index].type);
}

static tn_datum make_op(tn_bindings *b, const tn_ast *op)
{
    tn_datum given[TN_MOST_ARGUMENTS];
    tn_dtype dtype = TN_UNTYPED;
    for (int i = 0; i < op->arguments.count; i++) {
        given[i] = tn_evaluate_term(b, op->arguments.at[i]);
        if (given[i].type == TN_VALUE && (!dtype || dtype == TN_BOOL))
            dtype = tn_value_dtype(given[i].value);
    }
    if (!dtype || (dtype == TN_BOOL && op->kind == TN_SELECT))
        dtype = tn_value_dtype(tn_output(b->rw->node, 0));

    tn_value *operands[TN_MOST_ARGUMENTS] = {0};
    int count = 0;
    for (int i = 0; i < op->arguments.count; i++) {
        bool is_factor = op->kind == TN_MUL || (op->kind == TN_DIV && i == 1);
        if (is_factor && given[i].type == TN_NUMBER && given[i].number == 1 &&
            (count || i + 1 < op->arguments.count))
            continue; /* The match had no number there, and would be found again. */
        if (is_left_out(b, op->arguments.at[i]))
            count += !(tn_kind_row_of(op->kind).traits & TN_TRAIT_ASSOCIATIVE);
        else if (!(operands[count++] = make_operand(b, given[i], dtype)))
            return (tn_datum){0};
    }
    while (count > 0 && !operands[count - 1] && !op->like)
        count--;

    tn_argument keywords[TN_MOST_KEYWORDS + 1] = {0};
    for (int i = 0; i < op->keywords.count; i++) {
        tn_datum datum = tn_evaluate_term(b, op->keywords.at[i]);
        if (datum.type == TN_NUMBER && dtype == TN_FLOAT64 && (float)datum.number != datum.number)
            return fail(b, "an attribute holds only a float32, which would round the number");
        keywords[i] = (tn_argument){op->keywords.at[i]->keyword, datum};
    }
    tn_value *made = (op->domain ? make_native(b, op, keywords, operands, count)
                                 : make_kind(b, op, keywords, operands, count));
    return made ? (tn_datum){TN_VALUE, .value = made} : (tn_datum){0};
}

tn_datum tn_evaluate_term(tn_bindings *b, const tn_ast *term)
{
    switch (term->form) {
    case TN_AST_NAME:
        return b->data[term->name->index];
    case TN_AST_FIELD:
        return read_field(b, term->name, term->word);
    case TN_AST_OPTION:
        return (tn_datum){TN_INTEGER, {tn_option(b->rw, term->word) != NULL}};
    case TN_AST_LIST:
        return make_list(b, term);
    case TN_AST_CALL:
    case TN_AST_OP: {
        tn_datum result = term->form == TN_AST_OP ? make_op(b, term) : call(b, term);
        if (!result.type && term->function && term->function->reason)
            fail(b, term->function->reason);
        return term->name ? b->data[term->name->index] = result : result;
    }
    default:
        return term->literal;
    }
}

/* Under dynamic dims that takes two nodes, which pay only where they then drop out of a sum. */
static tn_value *make_uniform(tn_bindings *b, const tn_node *root, double number)
{
    tn_shape shape = tn_output_shape(root);
    tn_dtype dtype = tn_value_dtype(tn_output(root, 0));
    if (tn_shape_is_concrete(shape))
        return tn_make_filled(b->rw, dtype, shape, number);
    const tn_tensor *one =
        tn_value_constant(tn_make_filled(b->rw, dtype, tn_scalar_shape(), number));
    for (int i = 0; one && i < root->inputs.count && tn_is(tn_sole_user(root), TN_ADD); i++)
        if (tn_shape_equal(tn_input_shape(root, i), shape))
            return tn_build(&b->rw->builder, TN_FILL_LIKE, &(tn_fill_params){.value = one},
                            TN_INPUTS(tn_input(root, i)));
    return fail(b, "its shape is dynamic, and costs as much to make").value;
}

/* A replacement may spell its match again: Mul(x, Reciprocal(y)) also matches Div(x, y), and an old
 * opset has no other way to write a Gemm than a MatMul and an Add. */
static bool is_same_node(const tn_nodes *fresh, const tn_node *made, const tn_node *root)
{
    bool same = made->op == root->op && tn_streq(made->op_name, root->op_name) &&
                made->inputs.count == root->inputs.count && fresh->count > 0 &&
                made->id >= fresh->at[0]->id;
    for (int i = 0; same && i < made->inputs.count; i++) {
        const tn_value *x = tn_input(made, i), *y = tn_input(root, i);
        const tn_tensor *a = tn_constant_input(made, i), *b = tn_constant_input(root, i);
        same = x == y || (a && b && tn_tensor_identical(a, b)) ||
               (x && y && x->index == y->index && is_same_node(fresh, x->node, y->node));
    }
    return same && tn_have_same_attrs(root, made, false);
}

tn_match tn_apply_result(tn_bindings *b, const tn_text_rule *rule, tn_node *root)
{
    tn_rewrite *rw = b->rw;
    tn_datum result = {0};
    const char *passed_over = b->failure; /* Why an earlier way to match was not taken. */
    b->failure = NULL;
    b->makes_own = rule->makes_own;
    for (int i = 0; i < rule->results.count; i++)
        result = tn_evaluate_term(b, rule->results.at[i]);
    tn_value *value = result.type == TN_VALUE       ? result.value
                      : isnan(tn_number_of(result)) ? NULL
                                                    : make_uniform(b, root, tn_number_of(result));
    const char *reason = rule->reason ? rule->reason : b->failure;
    if (!value && rw->builder.status == TN_OK)
        return tn_decline(rw, "%s",
                          reason ? reason
                          : rule->makes_own
                              ? "the target has no fused op for it"
                              : "neither the file's version nor the target has an op for it");
    if (value && is_same_node(&rw->builder.made, value->node, root))
        return passed_over ? tn_decline(rw, "%s", passed_over) : TN_NO_MATCH;
    bool is_like_root = value && value->node->id > root->id && value->node->op == root->op &&
                        root->outputs.count > 1 &&
                        value->node->outputs.count == root->outputs.count &&
                        TN_LAST(rule->results)->like;
    return is_like_root ? tn_replace_all(rw, root, value->node->outputs.at)
                        : tn_bypass(rw, root, value);
}
