/* The fuzz targets; $TENON_FUZZ_TARGET names the one to run. Any input may be refused. A finding is
 * a sanitizer's report, a hang, or a broken promise, which aborts. */
#include <ftw.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "libfuzzer.h"
#include "proto/saved_model/saved_model.h"
#include "proto/saved_model/sstable.h"
#include "rules.h"
#include "testkit/test_file.h"

enum { MEMORY_LIMIT = 4 << 20, STEP_LIMIT = 1 << 21 }; /* They keep each run short. */
enum { MOST_ITERATIONS = 50, DATA_SIZE = 4096 };

static tn_context *context; /* Kept between inputs, as it parses each op's signature only once. */
static tn_arena *lasting, *scratch;
static const char *folder;

static void promise(bool kept, const char *what)
{
    if (kept)
        return;
    fprintf(stderr, "Broken promise: %s. The last error: %s\n", what, tn_error());
    abort();
}

static bool accepted(tn_status status)
{
    promise(status == TN_OK || *tn_error(), "a refusal has a message");
    promise(status != TN_BAD_PATCH && status != TN_NOT_CONVERGED, "the built-in rules are sound");
    return status == TN_OK;
}

static const char *path_of(const char *name)
{
    return tn_format(scratch, "%s/%s", folder, name);
}

static const char *put(const char *name, tn_bytes contents)
{
    promise(tn_write_file(scratch, path_of(name), contents) == TN_OK, "there is room for files");
    return path_of(name);
}

/* A constant that repeats one element takes no memory, but ONNX writes it in full. */
static bool is_huge(const tn_graph *graph)
{
    TN_EACH_NODE (node, graph) {
        for (const tn_attr *a = node->attrs.at; a && a < node->attrs.at + node->attrs.count; a++)
            for (int i = 0; i < a->count; i++)
                if ((a->kind == TN_ATTR_TENSOR && tn_tensor_bytes(a->tensors[i]) > MEMORY_LIMIT) ||
                    (a->kind == TN_ATTR_GRAPH && is_huge(a->graphs[i])))
                    return true;
    }
    return false;
}

static void save_and_load(tn_model *model, const char *name)
{
    tn_model *again = NULL;
    if (is_huge(model->graph) || !accepted(tn_model_save(model, path_of(name))))
        return;
    tn_status status = tn_model_load(context, path_of(name), &again);
    promise(status == TN_OK || status == TN_NO_MEMORY, "what tenon writes, it reads");
    tn_model_free(again);
}

static void convert(tn_bytes input, const char *from, const char *to)
{
    tn_model *model;
    if (!accepted(tn_model_load(context, put(from, input), &model)))
        return;
    save_and_load(model, to);
    accepted(tn_model_print(model, TN_PRINT_ABBREVIATED, &(const char *){NULL}));
    accepted(tn_model_infer(model));
    tn_model_free(model);
}

static void fuzz_wire(tn_bytes input)
{
    convert(input, "in", "out");
}

static void fuzz_protobuf_text(tn_bytes input)
{
    convert(input, "in", "out.pbtxt");
}

static void fuzz_json(tn_bytes input)
{
    convert(input, "in", "out.json");
}

static void fuzz_onnx_syntax(tn_bytes input)
{
    convert(input, "in", "out.onnxtxt");
}

static void fuzz_text_form(tn_bytes input)
{
    convert(input, "in.tn", "out.tn");
    accepted(tn_read_test_file(tn_scanner_over(scratch, (const char *)input.data, input.size),
                               &(tn_test_file){0}));
}

static tn_status read_variables(tn_arena *arena, tn_bytes index)
{
    static const char *const slices[] = {"", "2 1,1", "4 2 1,2:-"};
    tn_checkpoint checkpoint;
    tn_sstable_rows rows = {0};
    TN_TRY(tn_open_checkpoint(arena, folder, TN_SAVED_VARIABLES, &checkpoint));
    TN_TRY(tn_read_sstable(arena, index, &rows));
    for (int i = 0; i < rows.count * TN_COUNT(slices); i++) {
        const tn_tensor *tensor;
        if (accepted(tn_checkpoint_read(&checkpoint, (const char *)rows.at[i % rows.count].key.data,
                                        slices[i / rows.count], &tensor)))
            tn_tensor_copy(arena, tensor);
    }
    return TN_OK;
}

static tn_status try_read_variables(tn_arena *arena, tn_bytes index)
{
    TN_GUARDED(read_variables(arena, index));
}

static void fuzz_variables(tn_bytes input)
{
    tn_arena *arena = tn_arena_new(context->arena);
    put("variables/variables.index", input);
    accepted(try_read_variables(arena, input));
    tn_arena_free(arena);
}

static void fuzz_arrays(tn_bytes input)
{
    tn_context own = {tn_arena_new(context->arena)}; /* Arrays last as long as their context. */
    const tn_named_tensor *arrays;
    int count;
    if (accepted(tn_arrays_load(&own, put("in", input), &arrays, &count))) {
        const char *path = path_of(count == 1 && !*arrays[0].name ? "out.npy" : "out.npz");
        tn_status status = tn_arrays_save(&own, path, arrays, count);
        status = accepted(status) ? tn_arrays_load(&own, path, &arrays, &count) : TN_OK;
        promise(status == TN_OK || status == TN_NO_MEMORY, "what tenon writes, it reads");
    }
    tn_arena_free(own.arena);
}

/* Verification is what runs the two graphs. */
static void optimise(tn_model *original, tn_target target)
{
    static const tn_run_options run = {.threads = 1, .max_iterations = MOST_ITERATIONS};
    tn_model *model;
    if (!accepted(tn_model_clone(original, &model)))
        return;
    if (accepted(
            tn_optimise(model, &(tn_optimise_options){.target = target, .threads = 1}, NULL))) {
        accepted(tn_verify(original, model, &run, (tn_tolerance){0}, &(tn_verification){0}));
        save_and_load(model, "out");
    }
    tn_model_free(model);
}

static void fuzz_whole(tn_bytes input)
{
    tn_model *model;
    if (!accepted(tn_model_load(context, put("in.tn", input), &model)))
        return;
    if (accepted(tn_model_infer(model)))
        optimise(model, (tn_target)(input.size % TN_TARGET_COUNT));
    tn_model_free(model);
}

static void fuzz_rules(tn_bytes input)
{
    tn_arena *arena = tn_arena_new(context->arena);
    accepted(read_and_try_rules(arena, context, input));
    tn_arena_free(arena);
}

static const struct target {
    const char *name;
    void (*run)(tn_bytes input);
} targets[] =
    {
        {"wire", fuzz_wire},           {"protobuf_text", fuzz_protobuf_text},
        {"text_form", fuzz_text_form}, {"variables", fuzz_variables},
        {"arrays", fuzz_arrays},       {"whole", fuzz_whole},
        {"json", fuzz_json},           {"onnx_syntax", fuzz_onnx_syntax},
        {"rules", fuzz_rules},
},
  *target;

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *place)
{
    return remove(path);
}

static void remove_folder(void)
{
    nftw(folder, remove_entry, 2, FTW_DEPTH | FTW_PHYS);
}

/* With the files that the seeds refer to. */
static void make_folder(void)
{
    static const char *const names[] = {"variables/variables.data-00000-of-00002",
                                        "variables/variables.data-00001-of-00002", "weights"};
    const char *parent = getenv("TMPDIR");
    folder = mkdtemp(tn_format(lasting, "%s/tenon-XXXXXX", parent ? parent : "/tmp"));
    promise(folder && mkdir(path_of("variables"), S_IRWXU) == 0, "there is room for files");
    atexit(remove_folder);
    uint8_t *data = memset(tn_alloc_data(scratch, DATA_SIZE), 1, DATA_SIZE);
    for (int i = 0; i < TN_COUNT(names); i++)
        put(names[i], (tn_bytes){data, DATA_SIZE});
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    const char *name = getenv("TENON_FUZZ_TARGET");
    for (int i = 0; name && i < TN_COUNT(targets); i++)
        target = tn_streq(name, targets[i].name) ? &targets[i] : target;
    promise(target, "TENON_FUZZ_TARGET names a target");
    promise(tn_context_create(&context) == TN_OK, "a context can be made");
    tn_context_limit_steps(context, STEP_LIMIT);
    setenv("OPENBLAS_NUM_THREADS", "1", 1);
    lasting = tn_arena_new(NULL);
    scratch = tn_arena_new(lasting);
    make_folder();
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    tn_context_limit_memory(context, tn_arena_used(context->arena) + MEMORY_LIMIT);
    tn_set_error("%s", "");
    target->run((tn_bytes){data, size});
    tn_arena_clear(scratch);
    return 0;
}
