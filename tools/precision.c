/* What is said of a second model that is coarser than the first. */
#include <math.h>

#include "command.h"

enum { MOST_SHOWN = 10 }; /* Layers, and outputs. */
enum { MOST_KEPT_SHOWN = 5 };

const option_spec precision_options[] = {
    {"precision", 0, ONE_VALUE, "Whether B is meant to be coarser; by default its graph decides",
     "same|lower"},
    {0},
};

tn_precision_mode given_precision(void)
{
    const char *word = given("precision");
    if (word && strcmp(word, "same") != 0 && strcmp(word, "lower") != 0)
        die(EXIT_BAD_INPUT, "--precision is same or lower, not '%s'", word);
    return !word ? TN_DETECT_PRECISION : *word == 's' ? TN_SAME_PRECISION : TN_LOWER_PRECISION;
}

static void print_deviation(tn_deviation d)
{
    if (isnan(d.snr))
        say("%7s %9s %10s  ", "-", "-", "-");
    else if (isnan(d.cosine))
        say("%7.1f %9s %10.3g  ", d.snr, "-", d.largest_error);
    else
        say("%7.1f %9.6f %10.3g  ", d.snr, d.cosine, d.largest_error);
}

void print_layer(const tn_layer_error *layer, bool is_first)
{
    if (is_first)
        say("%28s  %28s\n%7s %9s %10s  %7s %9s %10s  tensor\n", "------ on its own -------",
            "------ accumulated ------", "SNR/dB", "cosine", "max error", "SNR/dB", "cosine",
            "max error");
    print_deviation(layer->own);
    print_deviation(layer->accumulated);
    say("%s (%s)\n", printable(layer->name), printable(layer->op));
}

static json_t *json_finite(double number)
{
    return isfinite(number) ? json_real(number) : json_null();
}

static json_t *json_deviation(tn_deviation d)
{
    return isnan(d.snr)
               ? json_null()
               : json_pack("{s:o, s:o, s:o}", "largest_error", json_finite(d.largest_error),
                           "cosine", json_finite(d.cosine), "snr", json_finite(d.snr));
}

static json_t *json_layer(const tn_layer_error *e)
{
    return json_pack("{s:o, s:o, s:o, s:i, s:b, s:I, s:I, s:o, s:o}", "tensor", json_text(e->name),
                     "op", json_text(e->op), "node", json_text(e->node), "order", e->order,
                     "output", e->is_output, "elements", (json_int_t)e->count, "non_finite",
                     (json_int_t)e->non_finite, "own", json_deviation(e->own), "accumulated",
                     json_deviation(e->accumulated));
}

static void print_report(const tn_precision_report *r)
{
    say("the second model is %s; of %s, these lose the most on their own:\n", r->kind,
        counted(r->layer_count, "matched tensor", "s"));
    for (int i = 0; i < r->layer_count && i < MOST_SHOWN; i++)
        print_layer(&r->layers[i], i == 0);
    for (int i = 0, shown = 0; i < r->layer_count && shown < MOST_SHOWN; i++) {
        if (!r->layers[i].is_output)
            continue;
        if (shown++ == 0)
            say("and the outputs:\n");
        print_layer(&r->layers[i], false);
    }
    const tn_layer_error *e = r->first_non_finite;
    if (e)
        say("the first Inf or NaN is in '%s' (%s), in %" PRId64 " of %s\n", printable(e->name),
            printable(e->op), e->non_finite, counted(e->count, "element", "s"));
}

void report_precision(json_t *answer, const tn_precision_report *report)
{
    if (!report)
        return;
    json_t *layers = json_array();
    for (int i = 0; i < report->layer_count; i++)
        json_array_append_new(layers, json_layer(&report->layers[i]));
    const tn_layer_error *first = report->first_non_finite;
    json_put(answer, "precision",
             json_pack("{s:o, s:o, s:o}", "kind", json_text(report->kind), "first_non_finite",
                       json_text(first ? first->name : NULL), "layers", layers));
    print_report(report);
}

/* A few nodes for each cause; all of them with --explain. */
static void print_kept(json_t *by_cause)
{
    const char *cause;
    json_t *nodes;
    json_object_foreach (by_cause, cause, nodes) {
        size_t count = json_array_size(nodes),
               shown = is_given("explain") || count <= MOST_KEPT_SHOWN ? count : MOST_KEPT_SHOWN;
        say("  %s: %s\n", cause, counted((int64_t)count, "node", "s"));
        for (size_t i = 0; i < shown; i++) {
            const char *node, *op, *reason;
            json_unpack(json_array_get(nodes, i), "{s:s, s:s, s:s}", "node", &node, "op", &op,
                        "reason", &reason);
            say("    '%s' (%s): %s\n", printable(node), printable(op), printable(reason));
        }
        if (shown < count)
            say("    and %zu more, which --explain lists\n", count - shown);
    }
}

void report_mixed_precision(json_t *answer, const tn_mixed_precision *r)
{
    if (!r)
        return;
    json_t *kept = json_array(), *by_cause = json_object();
    for (const tn_kept_node *k = r->kept; k < r->kept + r->kept_count; k++) {
        json_t *node =
            json_pack("{s:o, s:o, s:s, s:o}", "node", json_text(k->node), "op", json_text(k->op),
                      "cause", k->cause, "reason", json_text(k->reason));
        if (!json_object_get(by_cause, k->cause))
            json_put(by_cause, k->cause, json_array());
        json_array_append(json_object_get(by_cause, k->cause), node);
        json_array_append_new(kept, node);
    }
    const char *dtype = tn_dtype_name(r->dtype);
    json_put(answer, "mixed_precision",
             json_pack("{s:s, s:i, s:i, s:i, s:I, s:I, s:o, s:b, s:o}", "dtype", dtype, "converted",
                       r->converted, "casts", r->casts, "masks", r->masks, "weight_bytes",
                       (json_int_t)r->weight_bytes, "converted_bytes",
                       (json_int_t)r->converted_bytes, "error", json_finite(r->error), "drawn",
                       r->is_drawn, "kept", kept));
    say("in %s: %s and %.1f%% of the weights' bytes, with %s; the outputs are off by %.2g\n", dtype,
        counted(r->converted, "node", "s"),
        r->weight_bytes ? 100.0 * (double)r->converted_bytes / (double)r->weight_bytes : 0,
        counted(r->casts, "cast", "s"), r->error);
    if (r->masks > 0)
        say("raised to fit: %s\n", counted(r->masks, "mask constant", "s"));
    if (r->kept_count > 0)
        say("kept in float32:\n");
    print_kept(by_cause);
    json_decref(by_cause);
    if (r->is_drawn)
        say("that is for drawn inputs; real ones may reach further, so give some with --feed\n");
    say("\n");
}
