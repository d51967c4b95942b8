#include "command.h"

static const char *const format_names[] = {[TN_TENSORFLOW] = "tensorflow", [TN_ONNX] = "onnx"};

static const char *or_empty(const char *text)
{
    return text ? text : "";
}

static int by_name(const void *a, const void *b)
{
    const tn_op_spec *x = *(const tn_op_spec *const *)a, *y = *(const tn_op_spec *const *)b;
    int order = strcmp(x->name, y->name);
    return order ? order : x->since - y->since;
}

static const tn_op_spec **sorted_ops(const tn_context *context, tn_format_id format)
{
    size_t count = 0;
    while (tn_op_at(context, format, (int)count))
        count++;
    const tn_op_spec **specs = allocate(count + 1, sizeof *specs);
    for (size_t i = 0; i < count; i++)
        specs[i] = tn_op_at(context, format, (int)i);
    qsort((void *)specs, count, sizeof *specs, by_name);
    return specs;
}

static void print_op(tn_format_id format, const tn_op_spec *spec, bool with_attrs)
{
    const char *domain = or_empty(spec->domain);
    const char *name = formatted("%s%s%s%s", domain, *domain ? "." : "", spec->name,
                                 spec->since ? formatted(" (%d)", spec->since) : "");
    say("%-10s %-30s (%s) -> (%s)\n", format_names[format], name, or_empty(spec->inputs),
        or_empty(spec->outputs));
    if (with_attrs && *or_empty(spec->attrs))
        say("%10s %s\n", "", spec->attrs);
}

static json_t *json_op(tn_format_id format, const tn_op_spec *spec)
{
    return json_pack("{s:s, s:o, s:o, s:i, s:o, s:o, s:o}", "format", format_names[format], "name",
                     json_text(spec->name), "domain", json_text(or_empty(spec->domain)), "since",
                     spec->since, "inputs", json_text(or_empty(spec->inputs)), "outputs",
                     json_text(or_empty(spec->outputs)), "attrs", json_text(or_empty(spec->attrs)));
}

/* Rows that only end an older one, and tenon's stand-ins for inputs and the like, are no ops. */
static bool is_listed(const tn_op_spec *spec, const char *wanted)
{
    return spec->kind != TN_OPAQUE && strcmp(or_empty(spec->domain), "tenon.structure") != 0 &&
           (!wanted || strcasestr(spec->name, wanted));
}

static int list_ops(tn_context *context, const char *const *names, json_t *answer)
{
    json_t *ops = json_array();
    json_put(answer, "ops", ops);
    for (tn_format_id format = 0; format < TN_FORMAT_COUNT; format++) {
        for (const tn_op_spec **spec = sorted_ops(context, format); *spec; spec++) {
            if (!is_listed(*spec, names[0]))
                continue;
            json_array_append_new(ops, json_op(format, *spec));
            print_op(format, *spec, names[0]);
        }
    }
    if (json_array_size(ops) == 0)
        die(EXIT_BAD_INPUT, "no op has '%s' in its name", names[0]);
    return 0;
}

const command ops_command = {
    .name = "ops",
    .arguments = "[NAME]",
    .help = "Lists the ops that tenon knows, or the signatures of those with NAME in theirs",
    .example = "tenon ops conv",
    .most_arguments = 1,
    .run = list_ops,
};
