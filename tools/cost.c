/* Multiply-adds, parameters and activation memory, for people and as JSON. */
#include <ctype.h>

#include "command.h"

enum { NODES_SHOWN = 20, WIDEST_COLUMN = 56 };

/* A node, or all those of one op. */
typedef struct row {
    const char *name;
    int64_t count;
    tn_node_cost cost;
    double weight; /* To sort by. */
} row;

static const char *short_count(int64_t number)
{
    if (number < 10000)
        return formatted("%" PRId64, number);
    double count = (double)number / 1000;
    const char *unit = "kMGTPE";
    for (; count >= 999.995; unit++)
        count /= 1000;
    return formatted("%.2f %c", count, *unit);
}

/* Such as "4.09 G * batch": each term's leading number goes through `shorten`. */
static const char *figure_text(tn_dim figure, const char *(*shorten)(int64_t))
{
    size_t size = tn_dim_print(NULL, 0, figure) + 1;
    char *exact = allocate(size, 1);
    tn_dim_print(exact, size, figure);
    const char *text = "", *rest = exact;
    int depth = 0, outermost = strncmp(exact, "max(", strlen("max(")) == 0;
    for (char *c = exact; *c; c++) {
        depth += (*c == '(') - (*c == ')');
        bool starts_term = c == exact || c[-1] == '(' || (c[-1] == ' ' && strchr("+-,", c[-2]));
        if (!starts_term || depth != outermost || !isdigit((unsigned char)*c))
            continue;
        const char *before = formatted("%s%.*s", text, (int)(c - rest), rest);
        text = formatted("%s%s", before, shorten(strtoll(c, (char **)&rest, 10)));
    }
    return formatted("%s", printable(formatted("%s%s", text, rest)));
}

static const char *count_text(tn_dim figure)
{
    return figure_text(figure, short_count);
}

static const char *bytes_text(tn_dim figure)
{
    return figure_text(figure, size_text);
}

static int by_cost(const void *a, const void *b)
{
    const row *x = a, *y = b;
    int64_t more = y->cost.parameters - x->cost.parameters;
    return x->weight < y->weight   ? 1
           : x->weight > y->weight ? -1
           : more                  ? (more > 0) - (more < 0)
                                   : strcmp(x->name, y->name);
}

static void sort_rows(row *rows, int count)
{
    for (int i = 0; i < count; i++)
        rows[i].weight = tn_cost_at(rows[i].cost.multiply_adds, TYPICAL_SIZE);
    qsort(rows, (size_t)count, sizeof *rows, by_cost);
}

static bool is_listed(const tn_node_cost *c)
{
    return c->parameters > 0 ||
           !(tn_is(c->node, TN_CONST) || tn_is(c->node, TN_INPUT) || tn_is(c->node, TN_CAPTURE));
}

static row *rows_by_op(const tn_cost *cost, int *count)
{
    row *rows = allocate((size_t)cost->node_count, sizeof *rows);
    json_t *places = json_object();
    *count = 0;
    for (const tn_node_cost *c = cost->nodes; c < cost->nodes + cost->node_count; c++) {
        const char *op = tn_node_op(c->node);
        if (!is_listed(c))
            continue;
        if (!json_object_get(places, op))
            json_object_set_new_nocheck(places, op, json_integer((*count)++));
        row *r = &rows[json_integer_value(json_object_get(places, op))];
        r->name = op;
        r->count++;
        r->cost.multiply_adds = tn_cost_sum(r->cost.multiply_adds, c->multiply_adds);
        r->cost.parameters += c->parameters;
        if (tn_cost_at(c->live_bytes, TYPICAL_SIZE) > tn_cost_at(r->cost.live_bytes, TYPICAL_SIZE))
            r->cost.live_bytes = c->live_bytes;
    }
    json_decref(places);
    sort_rows(rows, *count);
    return rows;
}

static json_t *json_figures(tn_dim multiply_adds, int64_t parameters, tn_dim bytes)
{
    return json_pack("{s:o, s:I, s:o}", "multiply_adds", json_dim(multiply_adds), "parameters",
                     (json_int_t)parameters, "peak_activation_bytes", json_dim(bytes));
}

static json_t *json_row(const tn_node_cost *c)
{
    return json_figures(c->multiply_adds, c->parameters, c->live_bytes);
}

json_t *json_cost(const tn_cost *cost)
{
    json_t *totals = json_figures(cost->multiply_adds, cost->parameters, cost->peak_bytes);
    json_put(totals, "uncounted_nodes", json_integer(cost->uncounted));
    return totals;
}

json_t *json_op_costs(const tn_cost *cost)
{
    int count;
    const row *rows = rows_by_op(cost, &count);
    json_t *ops = json_object();
    for (int i = 0; i < count; i++) {
        json_t *op = json_row(&rows[i].cost);
        json_put(op, "nodes", json_integer(rows[i].count));
        json_put(ops, rows[i].name, op);
    }
    return ops;
}

static json_t *json_node_costs(const tn_cost *cost)
{
    json_t *nodes = json_array();
    for (const tn_node_cost *c = cost->nodes; c < cost->nodes + cost->node_count; c++) {
        if (!is_listed(c))
            continue;
        json_t *node = json_pack("{s:o, s:o, s:b}", "node", json_text(tn_node_name(c->node)), "op",
                                 json_text(tn_node_op(c->node)), "counted", !c->is_uncounted);
        json_merge(node, json_row(c));
        json_array_append_new(nodes, node);
    }
    return nodes;
}

static int widen(int width, const char *text)
{
    return strlen(text) > (size_t)width && strlen(text) <= WIDEST_COLUMN ? (int)strlen(text)
                                                                         : width;
}

static void print_table(const char *noun, const row *rows, int count)
{
    int first = (int)strlen("multiply-adds"), third = (int)strlen("activations");
    for (const row *r = rows; r < rows + count; r++) {
        first = widen(first, count_text(r->cost.multiply_adds));
        third = widen(third, bytes_text(r->cost.live_bytes));
    }
    if (count > 0)
        say("\n%*s  parameters  %*s  %s\n", first, "multiply-adds", third, "activations", noun);
    for (const row *r = rows; r < rows + count; r++)
        say("%*s  %10s  %*s  %s (%s)\n", first, count_text(r->cost.multiply_adds),
            count_text(r->cost.parameters), third, bytes_text(r->cost.live_bytes),
            printable(r->name),
            r->cost.node ? printable(tn_node_op(r->cost.node)) : counted(r->count, "node", "s"));
}

static void print_ops(const tn_cost *cost)
{
    int count;
    const row *rows = rows_by_op(cost, &count);
    print_table("op", rows, count);
}

static void print_nodes(const tn_cost *cost)
{
    row *rows = allocate((size_t)cost->node_count, sizeof *rows);
    int count = 0;
    for (const tn_node_cost *c = cost->nodes; c < cost->nodes + cost->node_count; c++)
        if (c->multiply_adds != 0 || c->parameters > 0)
            rows[count++] = (row){tn_node_name(c->node), 1, *c};
    sort_rows(rows, count);
    print_table("node", rows, count < NODES_SHOWN ? count : NODES_SHOWN);
    if (count > NODES_SHOWN)
        say("and %d cheaper ones, which --json lists\n", count - NODES_SHOWN);
}

static void print_totals(const tn_cost *cost)
{
    const char *bound = cost->uncounted ? "at least " : "";
    say("\nmultiply-adds: %s%s\nparameters: %s\npeak activations: %s%s\n", bound,
        count_text(cost->multiply_adds), count_text(cost->parameters), bound,
        bytes_text(cost->peak_bytes));
    const tn_node_cost *first = cost->nodes;
    while (cost->uncounted && !first->is_uncounted)
        first++;
    if (cost->uncounted)
        say("the op or a size is unknown at %s, first at '%s' (%s)\n",
            counted(cost->uncounted, "node", "s"), printable(tn_node_name(first->node)),
            printable(tn_node_op(first->node)));
    if (cost->multiply_adds == TN_UNKNOWN || cost->peak_bytes == TN_UNKNOWN)
        say("? stands for a figure that is too large or too long; give the sizes with --shape\n");
}

void report_cost(json_t *answer, tn_model *model)
{
    tn_cost cost;
    check(tn_model_cost(model, &cost), NULL);
    json_merge(answer, json_cost(&cost));
    json_put(answer, "cost_by_op", json_op_costs(&cost));
    json_put(answer, "cost_by_node", json_node_costs(&cost));
    print_ops(&cost);
    print_nodes(&cost);
    print_totals(&cost);
}

static void print_change(const char *label, const char *before, const char *after)
{
    if (strlen(before) <= 10 && strlen(after) <= 10)
        say("%-30s %10s %10s\n", label, before, after);
    else if (strcmp(before, after) == 0)
        say("%-25s both %s\n", label, before);
    else
        say("%-23s before %s\n%30s %s\n", label, before, "after", after);
}

void report_cost_changes(json_t *answer, const tn_cost *before, const tn_cost *after)
{
    json_merge(json_object_get(answer, "before"), json_cost(before));
    json_merge(json_object_get(answer, "after"), json_cost(after));
    print_change("parameters", count_text(before->parameters), count_text(after->parameters));
    print_change("multiply-adds", count_text(before->multiply_adds),
                 count_text(after->multiply_adds));
    print_change("peak activations", bytes_text(before->peak_bytes), bytes_text(after->peak_bytes));
    if (before->uncounted || after->uncounted)
        say("%-30s %10d %10d\n", "nodes of unknown cost", before->uncounted, after->uncounted);
}
