/* Usage: fuzz_seeds FOLDER TEST_FILE...
 * Writes the graph of each test in every encoding that it has, and prints the ops and their
 * attributes as a dictionary for libFuzzer. */
#include <stdio.h>

#include "testkit/test_file.h"

static tn_status write_seeds(tn_context *context, const char *folder, const char *path)
{
    static const char *const endings[] = {"tn", "bin", "pbtxt", "json", "onnxtxt"};
    tn_arena *arena = context->arena;
    tn_test_file file;
    tn_model *header, *model;
    TN_TRY(tn_open_test_file(arena, context, path, &file, &header));
    for (int i = 0; i < file.tests.count; i++) {
        tn_scanner graph = file.tests.at[i].graph;
        uint64_t hash = tn_hash(0, graph.next, graph.end ? (size_t)(graph.end - graph.next) : 0);
        if (!graph.end || tn_text_scan_model(arena, context->ops, &graph, (tn_read_options){header},
                                             &model) != TN_OK)
            continue; /* Some tests are of errors. */
        model->context = context;
        for (int e = 0; e < TN_COUNT(endings); e++)
            (void)tn_model_save(model,
                                tn_format(arena, "%s/%016" PRIx64 ".%s", folder, hash, endings[e]));
    }
    return TN_OK;
}

static void print_dictionary(const tn_context *context)
{
    const tn_op_spec *spec;
    for (tn_format_id format = 0; format < TN_FORMAT_COUNT; format++)
        for (int i = 0; (spec = tn_op_at(context, format, i)); i++) {
            printf("\"%s\"\n", spec->name);
            for (const char *attr = spec->attrs; attr && *attr; attr += strcspn(attr, ";")) {
                attr += strspn(attr, "; ");
                printf("\", %.*s=1\"\n", (int)strcspn(attr, ":"), attr);
            }
        }
}

int main(int argc, char **argv)
{
    tn_context *context;
    tn_status status = tn_context_create(&context);
    for (int i = 2; i < argc && status == TN_OK; i++)
        status = write_seeds(context, argv[1], argv[i]);
    if (status == TN_OK)
        print_dictionary(context);
    else
        fprintf(stderr, "%s\n", tn_error());
    tn_context_free(context);
    return status != TN_OK;
}
