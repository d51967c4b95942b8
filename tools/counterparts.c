/* What the first model of a comparison is held against, if not a model with the same names. */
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

void add_counterparts(tn_context *context, tn_run_options *options)
{
    add_pairs(options);
    if (!is_given("against"))
        return;
    const held_file *held = find_held(given("against"));
    options->saved = held ? held->arrays : NULL;
    options->saved_count = held ? held->array_count : 0;
    if (!held)
        check(tn_arrays_load(context, given("against"), &options->saved, &options->saved_count),
              NULL);
    if (options->saved_count == 0)
        die(EXIT_BAD_INPUT, "%s: it holds no arrays", given("against"));
}
