/* One HTML file: the script and the style of browser/, and what a command found, as JSON. */
#include "page.h"

#include <libgen.h>
#include <math.h>
#include <strings.h>

enum { MOST_ELEMENTS_SHOWN = 48 };

extern const char tn_page_head[], tn_page_style[], tn_page_script[];

const option_spec report_options[] = {
    {"report", 0, ONE_VALUE, "Where to write a page that shows it all, and needs no network",
     "FILE.html"},
    {0},
};

bool names_page(const char *path)
{
    const char *ending = path ? strrchr(path, '.') : NULL;
    return ending && (strcasecmp(ending, ".html") == 0 || strcasecmp(ending, ".htm") == 0);
}

page *start_page(void)
{
    page *p = allocate(1, sizeof *p);
    *p = (page){json_object(), json_array(), json_object()};
    json_put(current->answer, "page",
             json_pack("[o, o, O?]", p->data, p->places, json_object_get(current->answer, "page")));
    json_put(p->data, "strings", p->strings);
    json_merge(p->data, json_pack("{s:s, s:s, s:i, s:[], s:[], s:[], s:[]}", "command",
                                  current->command->name, "version", tn_version(), "typical_size",
                                  TYPICAL_SIZE, "models", "patches", "errors", "counterexample"));
    return p;
}

void check_report(void)
{
    const char *path = given("report");
    if (!path || find_held(path))
        return;
    if (!names_page(path))
        die(EXIT_BAD_INPUT, "--report takes the name of an .html file, not '%s'", path);
    check_output("report", TN_PICTURE);
}

static void append(page *p, const char *list, json_t *item)
{
    json_array_append_new(json_object_get(p->data, list), item);
}

static const char *file_name(const char *path)
{
    return basename(formatted("%s", path));
}

/* Models */

static void add_model(page *p, tn_model *model, const tn_model *other, const tn_cost *cost)
{
    census c = take_census(model, false);
    json_t *record = json_census(&c);
    append(p, "models", record);
    json_merge(record, json_cost(cost));
    json_put(record, "cost_by_op", json_op_costs(cost));
    json_put(record, "graph", json_graph(p, model, other, cost));
}

/* A graph with a cycle has no cost, but is worth a look. */
static tn_cost cost_if_any(tn_model *model)
{
    tn_cost cost;
    return tn_model_cost(model, &cost) == TN_OK ? cost : (tn_cost){TN_UNKNOWN, TN_UNKNOWN};
}

void show_models(page *p, tn_model *a, tn_model *b)
{
    progress("drawing");
    tn_cost of_a = cost_if_any(a), of_b = b ? cost_if_any(b) : of_a;
    add_model(p, a, b, &of_a);
    if (b)
        add_model(p, b, a, &of_b);
}

void show_tensor(page *p, const char *name)
{
    json_put(p->data, "focus", json_text(name));
}

/* Patches */

static json_t *json_window(page *p, const tn_node *const *nodes, int count)
{
    json_t *window = json_array();
    for (int i = 0; i < count; i++)
        json_array_append_new(window, json_node(p, nodes[i]));
    return window;
}

static void add_patch(void *observer, const tn_event *e)
{
    page *p = observer;
    if (p->observe)
        p->observe(NULL, e);
    if (e->reason || (p->only_patch && e->number != p->only_patch))
        return;
    append(p, "patches",
           json_pack("[I, o, o, o, o, o, o, i]", (json_int_t)e->number, intern(p, e->pass),
                     intern(p, e->rule), intern(p, tn_node_name(e->node)),
                     intern(p, e->doubt ? e->doubt : ""),
                     json_window(p, e->removed, e->removed_count),
                     json_window(p, e->added, e->added_count), e->is_bounded));
}

tn_status optimise_and_show(page *p, tn_model *model, tn_optimise_options settings,
                            tn_optimisation *summary)
{
    if (p) {
        if (!p->only_patch)
            json_array_clear(json_object_get(p->data, "patches"));
        p->observe = settings.observe;
        settings.observe = add_patch;
        settings.observer = p;
    }
    return tn_optimise(model, &settings, summary);
}

void show_rejected_patch(page *p, tn_model *original, tn_optimise_options settings, int64_t number)
{
    tn_model *copy;
    settings.has_stop_after = true;
    settings.stop_after = p->only_patch = number;
    check(tn_model_clone(original, &copy), NULL);
    if (optimise_and_show(p, copy, settings, NULL) != TN_OK)
        warn("the page lacks the patch at fault: %s", printable(tn_error()));
}

/* Errors */

/* JSON has no infinity, but JavaScript reads these words as numbers. */
static json_t *json_number(double x)
{
    return isfinite(x) ? json_real(x)
                       : json_string(isnan(x) ? "NaN"
                                     : x > 0  ? "Infinity"
                                              : "-Infinity");
}

void show_error(page *p, const tn_tensor_error *e)
{
    json_t *row = json_pack("[o, I, I, o]", intern(p, e->name), (json_int_t)e->count,
                            (json_int_t)e->differing, json_number(e->largest_error));
    if (e->layer)
        json_array_append_new(row, json_pack("[o, o]", json_number(e->layer->accumulated.snr),
                                             json_number(e->layer->own.snr)));
    append(p, "errors", row);
}

static json_t *json_element(const tn_tensor *tensor, int64_t index)
{
    if (tn_tensor_dtype(tensor) != TN_STRING)
        return json_number(tn_tensor_real(tensor, index));
    tn_string string;
    tn_tensor_read(tensor, index, 1, &string);
    return json_text(printable(
        formatted("%.*s", (int)fmin((double)string.size, 40), string.size ? string.data : "")));
}

/* An input that has a default may be a weight. */
static bool may_be_shown(const tn_model *model, const tn_named_tensor *input)
{
    tn_value *value;
    return tn_graph_find_value(tn_model_graph(model), input->name, &value) == TN_OK &&
           !tn_input(tn_value_node(value), 0) &&
           !tn_dtype_in(tn_tensor_dtype(input->tensor), TN_COMPLEX);
}

static void show_counterexample(page *p, const tn_model *model, const tn_verification *v)
{
    for (int i = 0; i < v->counterexample_count; i++) {
        const tn_named_tensor *input = &v->counterexample[i];
        const tn_tensor *t = input->tensor;
        int64_t shown = may_be_shown(model, input) ? tn_tensor_count(t) : 0;
        json_t *elements = json_array();
        double least = NAN, most = NAN;
        for (int64_t k = 0; k < shown && k < MOST_ELEMENTS_SHOWN; k++)
            json_array_append_new(elements, json_element(t, k));
        for (int64_t k = 0; k < shown && tn_tensor_dtype(t) != TN_STRING; k++) {
            least = fmin(least, tn_tensor_real(t, k));
            most = fmax(most, tn_tensor_real(t, k));
        }
        append(p, "counterexample",
               json_pack("{s:o, s:o, s:I, s:o, s:[o, o]}", "name",
                         json_text(printable(input->name)), "type",
                         json_text(type_text(tn_tensor_dtype(t), tn_tensor_shape(t))), "count",
                         (json_int_t)tn_tensor_count(t), "elements", elements, "range",
                         json_number(least), json_number(most)));
    }
}

/* The verdict */

static const char *without_folder(const char *text, const char *path)
{
    const char *at = strchr(path, '/') ? strstr(text, path) : NULL;
    return at ? formatted("%.*s%s%s", (int)(at - text), text, file_name(path),
                          without_folder(at + strlen(path), path))
              : text;
}

/* A message may name the files that the command was given. */
static void remove_folders(json_t *object, const char *const *paths)
{
    static const char *const file_options[] = {"feed", "against", "runtime-library", "plugin",
                                               "rules"};
    const char *key, *name;
    json_t *value;
    json_object_foreach (object, key, value) {
        const char *text = json_string_value(value);
        remove_folders(json_is_object(value) ? value : NULL, paths);
        if (!text)
            continue;
        for (const char *const *path = paths; *path; path++)
            text = without_folder(text, *path);
        for (const setting *s = current->settings; s; s = s->earlier)
            for (size_t i = 0; i < sizeof file_options / sizeof *file_options; i++)
                if (strcmp(s->option->name, file_options[i]) == 0)
                    text = without_folder(without_folder(text, s->value),
                                          split_assignment(s->value, &name));
        json_string_set(value, formatted("%s", text));
    }
}

void show_comparison(page *p, tn_model *a, tn_model *b, const json_t *answer,
                     const tn_verification *v)
{
    static const char *const keys[] = {
        "verdict",        "proved",    "reason",         "warning",  "samples",
        "largest_error",  "sizes",     "basis",          "runtimes", "checked",
        "proved_patches", "unchecked", "bounded_proofs", "fault",    "first_divergence"};
    json_t *verdict = json_object();
    json_put(p->data, "verdict", verdict);
    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++)
        json_object_set_new(verdict, keys[i], json_deep_copy(json_object_get(answer, keys[i])));
    json_object_del(json_object_get(verdict, "fault"), "reproducer");
    json_object_del(json_object_get(verdict, "fault"), "nodes"); /* Their attributes are in full. */

    const char *name;
    json_t *part;
    json_object_foreach (json_object_get(current->answer, "signatures"), name, part)
        if (part == answer)
            json_put(p->data, "signature", json_text(name));
    show_models(p, a, b);
    show_counterexample(p, a, v);
    current->page = p;
}

/* The file */

/* With no "<", nothing in it can end the element that holds it. */
static const char *script_text(const json_t *data)
{
    char *json = json_dumps(data, JSON_COMPACT | JSON_PRECISION);
    if (!json)
        die(EXIT_BEYOND_TENON, "out of memory");
    size_t size = 1;
    for (const char *c = json; *c; c++)
        size += *c == '<' ? strlen("\\u003c") : 1;
    char *text = allocate(size, 1), *end = text;
    for (const char *c = json; *c; c++)
        end = *c == '<' ? stpcpy(end, "\\u003c") : mempcpy(end, c, 1);
    free(json);
    return text;
}

void write_page(page *p, const char *a, const char *b, const char *path)
{
    const char *files[] = {a, b, NULL};
    for (size_t i = 0; files[i]; i++)
        json_put(json_array_get(json_object_get(p->data, "models"), i), "file",
                 json_text(file_name(files[i])));
    remove_folders(json_object_get(p->data, "verdict"), files);
    const char *html = formatted("%s<style>%s</style>\n"
                                 "<script type=\"application/json\" id=\"data\">%s</script>\n"
                                 "<body><noscript>This page needs JavaScript.</noscript>\n"
                                 "<script>%s</script>\n",
                                 tn_page_head, tn_page_style, script_text(p->data), tn_page_script);
    json_object_del(current->answer, "page");
    progress(NULL);
    if (find_held(path))
        json_put(current->answer, "html", json_text(html));
    else
        check(tn_text_save(current->context, path, html), NULL);
}

void write_report(const char *a, const char *b)
{
    const char *path = given("report");
    if (!path)
        return;
    write_page(current->page, a, b, path);
    if (find_held(path))
        return;
    json_put(current->answer, "report", json_text(path));
    say("the report is in %s\n", printable(path));
}
