/* What the first model of a comparison is held against, if not a model with the same names. */
#include <dirent.h>

#include "invocation.h"

const option_spec counterpart_options[] = {
    {"against", 0, ONE_VALUE, "Compare with saved outputs and inner tensors, in the place of B",
     "FILE.npz"},
    {"map", 0, MANY_VALUES, "Pair an input or output of A with one of B that has another name",
     "a=b"},
    {"transposed", 0, MANY_VALUES,
     "This input or output of A has its channels at the other end in B, as NHWC and NCHW", "NAME"},
    {0},
};

static size_t most_items(const char *const *lists)
{
    size_t most = 0;
    for (; *lists; lists++)
        most += strlen(*lists) + 1;
    return most;
}

static void add_pairs(tn_run_options *options)
{
    const char *const *maps = all_given("map"), *const *transposed = all_given("transposed");
    tn_name_pair *pairs = allocate(most_items(maps) + most_items(transposed), sizeof *pairs);
    for (; *maps; maps++) {
        for (char *rest = formatted("%s", *maps); rest;) {
            tn_name_pair *pair = &pairs[options->pair_count++];
            char *item = strsep(&rest, ",");
            pair->second = split_assignment(item + strspn(item, " "), &pair->first);
            if (!pair->first || !*pair->first || !*pair->second)
                die(EXIT_BAD_INPUT, "--map takes NAME_IN_A=NAME_IN_B, not '%s'", *maps);
        }
    }
    for (; *transposed; transposed++)
        for (char *rest = formatted("%s", *transposed); rest;)
            pairs[options->pair_count++] = (tn_name_pair){strsep(&rest, ","), NULL, true};
    options->pairs = pairs;
}

static int is_array_file(const struct dirent *entry)
{
    const char *ending = strrchr(entry->d_name, '.');
    return *entry->d_name != '.' && ending && (!strcmp(ending, ".pb") || !strcmp(ending, ".npy"));
}

/* For an array without one: input_N and output_N go by position, as in ONNX's tests. */
static const char *name_from_file(const tn_graph *graph, const char *file)
{
    char *stem = formatted("%.*s", (int)(strrchr(file, '.') - file), file),
         *digits = strrchr(stem, '_'), *end = NULL;
    long position = digits && digits[1] ? strtol(digits + 1, &end, 10) : -1;
    if (position < 0 || position > INT32_MAX || *end)
        return stem;
    const tn_value *value =
        !strncmp(stem, "input_", strlen("input_"))     ? tn_graph_input(graph, (int)position)
        : !strncmp(stem, "output_", strlen("output_")) ? tn_graph_output(graph, (int)position)
                                                       : NULL;
    return value && tn_graph_find_value(graph, stem, &(tn_value *){NULL}) != TN_OK
               ? tn_value_name(value)
               : stem;
}

/* Gives false if the path is no folder. */
static bool load_folder(tn_context *context, const tn_model *model, const char *path,
                        tn_run_options *options)
{
    struct dirent **entries;
    int count = scandir(path, &entries, is_array_file, versionsort);
    if (count < 0)
        return false;
    const char **files = allocate((size_t)count, sizeof *files);
    for (int i = 0; i < count; i++) {
        files[i] = formatted("%s", entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
    tn_named_tensor *all = allocate((size_t)count, sizeof *all);
    for (int i = 0; i < count; i++) {
        const char *file = formatted("%s/%s", path, files[i]);
        const tn_named_tensor *arrays;
        int held;
        check(tn_arrays_load(context, file, &arrays, &held), NULL);
        if (held != 1)
            die(EXIT_BAD_INPUT, "%s: it holds %d arrays, not one", file, held);
        all[i] = (tn_named_tensor){*arrays->name ? arrays->name
                                                 : name_from_file(tn_model_graph(model), files[i]),
                                   arrays->tensor};
    }
    options->saved = all;
    options->saved_count = count;
    return true;
}

void add_counterparts(tn_context *context, const tn_model *model, tn_run_options *options)
{
    add_pairs(options);
    const char *path = given("against");
    if (!path)
        return;
    const held_file *held = find_held(path);
    options->saved = held ? held->arrays : NULL;
    options->saved_count = held ? held->array_count : 0;
    if (!held && !load_folder(context, model, path, options))
        check(tn_arrays_load(context, path, &options->saved, &options->saved_count), NULL);
    if (options->saved_count == 0)
        die(EXIT_BAD_INPUT, "%s: it holds no arrays", path);
}
