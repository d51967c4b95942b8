/* The commands that see all of a SavedModel's signatures. */
#include "invocation.h"

static bool has_tensor(const tn_model *model, const char *text)
{
    const char *name = formatted("%.*s", (int)strcspn(text, ",="), text);
    return tn_graph_find_value(tn_model_graph(model), name, &(tn_value *){NULL}) == TN_OK;
}

/* An option that names tensors is for the signatures that have them. */
static bool is_meant_for(const setting *s, const tn_model *model)
{
    static const char *const naming[] = {"outputs", "drop-outputs", "inputs",
                                         "shape",   "const",        "range"};
    for (size_t i = 0; i < sizeof naming / sizeof *naming; i++)
        if (strcmp(s->option->name, naming[i]) == 0)
            return has_tensor(model, s->value);
    return strcmp(s->option->name, "feed") != 0 ||
           read_feed(model, s->value, &(tn_feed_set){0}) == TN_OK;
}

/* One that is meant for none stays, and so gets its usual message. */
static const setting *settings_for(const setting *all, const tn_model *model,
                                   tn_model *const *models, int count)
{
    const setting *first = NULL, **end = &first;
    for (const setting *s = all; s; s = s->earlier) {
        bool is_for_others = false, is_for_it = count == 1 || is_meant_for(s, model);
        for (int i = 0; i < count && !is_for_it && !is_for_others; i++)
            is_for_others = is_meant_for(s, models[i]);
        if (is_for_others)
            continue;
        setting *copy = allocate(1, sizeof *copy);
        *copy = (setting){NULL, s->option, s->value};
        *end = copy;
        end = &copy->earlier;
    }
    return first;
}

static tn_signature signature_of(const tn_model *model)
{
    const tn_signature *all;
    for (int i = tn_model_signatures(model, &all); i-- > 0;)
        if (all[i].is_loaded)
            return all[i];
    return (tn_signature){"", ""};
}

static const char *describe(tn_signature s, const char *usual_tags)
{
    if (strcmp(s.tags, usual_tags) == 0)
        return formatted("'%s'", s.name);
    return s.name ? formatted("'%s' under the tags '%s'", s.name, s.tags)
                  : formatted("the graph with the tags '%s'", s.tags);
}

void report_left_out(json_t *answer, tn_model *const *models, int count)
{
    const tn_signature *all;
    int total = tn_model_signatures(models[0], &all);
    const char *tags = signature_of(models[0]).tags, *list = NULL;
    json_t *left_out = json_array();
    for (int i = 0; i < total; i++) {
        bool is_written = false;
        for (int k = 0; k < count; k++) {
            const tn_signature *own;
            is_written |= tn_model_signatures(models[k], &own) == total && own[i].is_loaded;
        }
        if (is_written)
            continue;
        json_array_append_new(left_out, json_pack("{s:o, s:o}", "tags", json_text(all[i].tags),
                                                  "name", json_text(all[i].name)));
        list = list ? formatted("%s, %s", list, describe(all[i], tags)) : describe(all[i], tags);
    }
    if (total > 0)
        json_put(answer, "left_out", left_out);
    else
        json_decref(left_out);
    if (list)
        warn("the output leaves out %s%s", printable(list),
             tn_names_saved_model(given("output")) ? "" : "; -o FOLDER/ writes a SavedModel");
}

void warn_of_other_signatures(const tn_model *a, const tn_model *b)
{
    const tn_signature *all;
    tn_signature own = signature_of(a);
    int others = 0;
    for (int i = b && tn_model_signatures(b, &all) ? tn_model_signatures(a, &all) : 0; i-- > 0;)
        others += !all[i].is_loaded && strcmp(all[i].tags, own.tags) == 0;
    if (others > 0 && !is_given("signature"))
        warn("only the signature '%s' is compared; --signature names another", printable(own.name));
}

void list_signatures(json_t *answer, const tn_model *model)
{
    const tn_signature *all;
    int count = tn_model_signatures(model, &all);
    if (count == 0)
        return;
    json_t *by_tags = json_object();
    json_put(answer, "tag_sets", by_tags);
    json_put(answer, "tags", json_text(signature_of(model).tags));
    json_put(answer, "signature", json_text(signature_of(model).name));
    json_t *names = NULL;
    for (int i = 0; i < count; i++) {
        if (i == 0 || all[i].tags != all[i - 1].tags) {
            json_put(by_tags, all[i].tags, names = json_array());
            say("signatures under the tags '%s':%s\n", printable(all[i].tags),
                all[i].name ? "" : " none");
        }
        if (!all[i].name)
            continue;
        json_array_append_new(names, json_text(all[i].name));
        say("  %s%s\n", printable(all[i].name), all[i].is_loaded && count > 1 ? "  (shown)" : "");
    }
}

static int rank_of_verdict(const json_t *answer)
{
    const char *verdict = json_string_value(json_object_get(answer, "verdict"));
    return strcmp(verdict, "passed") == 0 ? 0 : strcmp(verdict, "failed") == 0 ? 2 : 1;
}

bool is_worst_so_far(const json_t *answer)
{
    const char *name;
    json_t *part;
    json_object_foreach (json_object_get(current->answer, "signatures"), name, part)
        if (part != answer && rank_of_verdict(part) >= rank_of_verdict(answer))
            return false;
    return true;
}

/* The answer is that for the first signature with the worst verdict, and then those for all. */
static void sum_up(json_t *answer)
{
    const char *name;
    json_t *part, *worst = NULL;
    json_int_t patches = 0;
    bool is_proved = true;
    json_object_foreach (json_object_get(answer, "signatures"), name, part) {
        worst = !worst || rank_of_verdict(part) > rank_of_verdict(worst) ? part : worst;
        is_proved &= json_is_true(json_object_get(part, "proved"));
        patches += json_integer_value(json_object_get(part, "patches"));
    }
    json_object_update(answer, worst);
    json_put(answer, "proved", json_boolean(is_proved));
    if (json_object_get(answer, "patches"))
        json_put(answer, "patches", json_integer(patches));
}

int optimise_signatures(tn_context *context, const char *path, json_t *answer,
                        model_optimiser optimise)
{
    const char *output = given("output");
    const setting *all = current->settings;
    tn_model **models;
    int count, status = 0;
    if (find_held(path))
        die(EXIT_BAD_INPUT, "%s: a SavedModel is written only from the folder of one", output);
    progress("reading");
    check(tn_signatures_load(context, path, &(tn_load_options){given("signature"), given("tags")},
                             &models, &count),
          NULL);
    check(tn_check_saved_model_place(models[0], output), NULL);

    const setting **own = allocate((size_t)count, sizeof(setting *));
    for (int i = 0; i < count; i++)
        own[i] = settings_for(all, models[i], models, count);
    for (int i = 0; i < count; i++) {
        current->settings = own[i];
        shape_model(models[i], path);
    }
    for (int i = 0; i < count; i++) /* A feed may be for an input that a cut has made. */
        own[i] = settings_for(all, models[i], models, count);

    json_t *parts = json_object();
    json_put(answer, "signatures", parts);
    for (int i = 0; i < count && status == 0; i++) {
        const char *name = signature_of(models[i]).name;
        json_t *part = json_object();
        json_put(parts, name, part);
        progress(NULL);
        say("signature '%s'\n", printable(name));
        current->settings = own[i];
        status = optimise(context, &models[i], formatted("%s: signature '%s'", path, name), part);
        say("\n");
    }
    current->settings = all;
    sum_up(answer);
    current->model = status == 0 ? models[0] : NULL;
    if (status == 0) {
        progress("writing");
        check(tn_signatures_save(models, count, output), NULL);
        progress(NULL);
        report_left_out(answer, models, count);
    }
    return status;
}
