#include "graph/op.h"

#include "graph/dialect.h"

static const tn_op_spec structure_ops[] = {
    {"input", TN_INPUT, "default?: any", "output: any", "dtype: type; shape: shape",
     .domain = TN_STRUCTURE_DOMAIN},
    {"const", TN_CONST, "", "output: any", "value: tensor", .domain = TN_STRUCTURE_DOMAIN},
    {"capture", TN_CAPTURE, "", "output: any", "index: int", .domain = TN_STRUCTURE_DOMAIN},
    {"output", TN_OUTPUT, "values?: any...", "", .domain = TN_STRUCTURE_DOMAIN},
    {"call", TN_CALL, "arguments?: any...", "results?: any...", .domain = TN_STRUCTURE_DOMAIN},
    {"unconnected", TN_UNCONNECTED, "", "output: any", .domain = TN_STRUCTURE_DOMAIN},
    {0},
};

const tn_dialect *tn_dialect_of(tn_format_id format)
{
    return format == TN_ONNX ? &tn_onnx_dialect : &tn_tensorflow_dialect;
}

tn_kind tn_kind_family(tn_kind kind)
{
#define FAMILY(kind, family) TN_##family,
    static const tn_kind families[] = {TN_KINDS(FAMILY)};
    return families[kind];
}

const char *tn_plain_domain(const char *domain)
{
    return !domain || tn_streq(domain, "ai.onnx") ? "" : domain;
}

static void insert(tn_ops *ops, tn_format_id format, tn_op op)
{
    void **slot = tn_map_slot(ops->arena, &ops->by_name[format], op.spec->name);
    op.other = *slot;
    *slot = TN_DUP(ops->arena, tn_op, &op, 1);
    TN_PUSH(ops->arena, ops->all[format], *slot);
}

static void insert_table(tn_ops *ops, tn_format_id format, const tn_op_spec *rows)
{
    for (; rows->name; rows++)
        insert(ops, format, (tn_op){rows});
}

tn_ops *tn_ops_new(tn_arena *arena)
{
    tn_ops *ops = TN_NEW(arena, tn_ops);
    ops->arena = arena;
    for (tn_format_id format = 0; format < TN_FORMAT_COUNT; format++) {
        insert_table(ops, format, structure_ops);
        for (const tn_op_spec *const *table = tn_dialect_of(format)->op_tables; *table; table++)
            insert_table(ops, format, *table);
    }
    return ops;
}

static tn_op *find_row(const tn_ops *ops, tn_format_id format, const char *domain, const char *name,
                       int64_t opset)
{
    tn_op *best = NULL;
    for (tn_op *op = tn_map_get(&ops->by_name[format], name); op; op = op->other) {
        bool holds = op->spec->since <= opset &&
                     tn_streq(tn_plain_domain(op->spec->domain), tn_plain_domain(domain));
        if (holds && (!best || op->spec->since > best->spec->since))
            best = op;
    }
    return best;
}

const tn_op *tn_ops_find(tn_ops *ops, tn_format_id format, const char *domain, const char *name,
                         int64_t opset)
{
    /* Built-in rows are parsed on first use, which keeps start-up short. A test parses them all. */
    tn_op *op = find_row(ops, format, domain, name, opset);
    if (op && op->spec->kind == TN_OPAQUE) /* Such a row only ends the one before it. */
        return NULL;
    return op && (op->parsed || tn_parse_signature(ops->arena, op) == TN_OK) ? op : NULL;
}

static bool is_built_in(tn_format_id format, const tn_op_spec *spec)
{
    for (const tn_op_spec *const *table = tn_dialect_of(format)->op_tables; *table; table++)
        for (const tn_op_spec *row = *table; row->name; row++)
            if (row == spec)
                return true;
    return false;
}

/* It may take a built-in row's place, so that a plugin goes on working once tenon learns its op. */
tn_status tn_ops_add(tn_ops *ops, tn_format_id format, const tn_op_spec *spec)
{
    if (!spec->name || !*spec->name || format >= TN_FORMAT_COUNT || spec->kind >= TN_KIND_COUNT)
        return tn_fail(TN_INVALID, "an op needs a name, a format and a kind");
    const tn_op *same = find_row(ops, format, spec->domain, spec->name, spec->since);
    if (same && same->spec->since == spec->since && !is_built_in(format, same->spec))
        return tn_fail(TN_INVALID, "the op %s is already registered", spec->name);

    tn_op_spec *copy = TN_DUP(ops->arena, tn_op_spec, spec, 1);
    const char **strings[] = {&copy->name, &copy->domain, &copy->inputs, &copy->outputs,
                              &copy->attrs};
    for (int i = 0; i < TN_COUNT(strings); i++)
        *strings[i] = tn_strdup(ops->arena, *strings[i] ? *strings[i] : "");
    if (copy->kind == TN_OPAQUE)
        copy->kind = TN_CUSTOM;

    tn_op op = {copy};
    TN_TRY_AT(tn_parse_signature(ops->arena, &op), "op %s", spec->name);
    insert(ops, format, op);
    return TN_OK;
}
