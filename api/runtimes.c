#include "api/runtimes.h"

#include <glob.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "graph/dialect.h"
#include "verify/runners/tenon.h"

/* A runtime that a worker loads. Its name is that of its Python package too. */
typedef struct external {
    const char *name, *title;
    tn_format_id format;
    const char *variable;   /* Of the environment, that may name its library. */
    const char *sonames[3]; /* For the loader. */
    const char *in_package; /* The library in its wheel, as a pattern. */
} external;

static const external externals[] = {
    {TN_RUNTIME_ONNXRUNTIME,
     "ONNX Runtime",
     TN_ONNX,
     "TENON_ONNXRUNTIME_LIBRARY",
     {"libonnxruntime.so.1", "libonnxruntime.so"},
     "capi/libonnxruntime.so.*"},
    {TN_RUNTIME_TENSORFLOW,
     "TensorFlow",
     TN_TENSORFLOW,
     "TENON_TENSORFLOW_LIBRARY",
     {"libtensorflow.so.2", "libtensorflow.so", "libtensorflow_cc.so.2"},
     "libtensorflow_cc.so.2"},
};

static const char *name_of(const tn_runtime_spec *spec)
{
    return spec && spec->name ? spec->name : spec && spec->function ? "function" : TN_RUNTIME_TENON;
}

bool tn_is_own_runtime(const tn_runtime_spec *spec)
{
    return !spec ||
           (!spec->function && !spec->is_optimised && tn_streq(name_of(spec), TN_RUNTIME_TENON));
}

bool tn_is_same_runtime(const tn_runtime_spec *a, const tn_runtime_spec *b)
{
    if (tn_is_own_runtime(a) || tn_is_own_runtime(b))
        return tn_is_own_runtime(a) == tn_is_own_runtime(b);
    return tn_streq(name_of(a), name_of(b)) && a->is_optimised == b->is_optimised &&
           tn_streq(a->library ? a->library : "", b->library ? b->library : "") &&
           a->function == b->function && a->context == b->context;
}

const char *tn_runtime_label(tn_arena *arena, const tn_runtime_spec *spec)
{
    return tn_format(arena, "%s%s", name_of(spec), spec && spec->is_optimised ? "=optimised" : "");
}

typedef struct search {
    tn_arena *arena;
    const external *runtime;
    TN_VEC(const char *) arguments; /* The worker's. */
} search;

static void add_matches(search *s, const char *folder, const char *inner, const char *file)
{
    tn_text pattern = {s->arena};
    for (const char *c = folder; *c; c++)
        tn_text_printf(&pattern, strchr("*?[\\", *c) ? "\\%c" : "%c", *c);
    tn_text_printf(&pattern, "/%s%s", inner, file);
    glob_t *found = TN_NEW(s->arena, glob_t);
    if (glob(tn_text_string(&pattern), 0, NULL, found) != 0)
        return;
    tn_arena_defer(s->arena, (void (*)(void *))globfree, found);
    char real[PATH_MAX]; /* A library finds its own beside its real name; conda's are links. */
    for (size_t i = 0; i < found->gl_pathc; i++)
        if (realpath(found->gl_pathv[i], real))
            TN_PUSH(s->arena, s->arguments, tn_strdup(s->arena, real));
}

/* The folder of the library, of an unpacked release, of the Python package or of an environment. */
static void search_folder(search *s, const char *folder)
{
    const external *r = s->runtime;
    for (int i = 0; i < TN_COUNT(r->sonames) && r->sonames[i]; i++) {
        const char *any_version = tn_format(s->arena, "%s*", r->sonames[i]);
        add_matches(s, folder, "", any_version);
        add_matches(s, folder, "lib/", any_version);
    }
    add_matches(s, folder, "", r->in_package);
    add_matches(s, folder, tn_format(s->arena, "lib/python3*/site-packages/%s/", r->name),
                r->in_package);
}

static tn_status search_given(search *s, const char *path)
{
    struct stat facts;
    int earlier = s->arguments.count;
    if (stat(path, &facts) != 0)
        return tn_fail(TN_IO_ERROR, "%s: cannot open it: %s", path, strerror(errno));
    char *whole = realpath(path, NULL); /* The loader would look elsewhere for a bare name. */
    tn_arena_defer(s->arena, free, whole);
    if (S_ISDIR(facts.st_mode))
        search_folder(s, whole ? whole : path);
    else
        TN_PUSH(s->arena, s->arguments, whole ? whole : path);
    return s->arguments.count > earlier
               ? TN_OK
               : tn_fail(TN_NOT_FOUND, "%s: the folder has no library of %s", path,
                         s->runtime->title);
}

static tn_status search_libraries(search *s, const char *given)
{
    static const char *const environments[] = {"VIRTUAL_ENV", "CONDA_PREFIX"};
    const char *variable = getenv(s->runtime->variable);
    if (given)
        return search_given(s, given);
    if (variable && *variable) {
        TN_TRY_AT(search_given(s, variable), "%s", s->runtime->variable);
        return TN_OK;
    }
    for (int i = 0; i < TN_COUNT(environments); i++) {
        const char *folder = getenv(environments[i]);
        if (folder && *folder)
            search_folder(s, folder);
    }
    for (int i = 0; i < TN_COUNT(s->runtime->sonames) && s->runtime->sonames[i]; i++)
        TN_PUSH(s->arena, s->arguments, s->runtime->sonames[i]);
    return TN_OK;
}

static bool has_arguments(const tn_worker *worker, const char *const *arguments)
{
    const char *const *own = worker->arguments;
    while (*own && *arguments && tn_streq(*own, *arguments))
        own++, arguments++;
    return !*own && !*arguments;
}

/* A runtime may take seconds to load, so its worker lasts as long as the context. */
static tn_worker *worker_for(tn_context *context, const search *s)
{
    for (int i = 0; i < context->workers.count; i++)
        if (has_arguments(context->workers.at[i], s->arguments.at))
            return context->workers.at[i];
    const char **arguments = TN_ARRAY(context->arena, const char *, s->arguments.count);
    for (int i = 0; s->arguments.at[i]; i++)
        arguments[i] = tn_strdup(context->arena, s->arguments.at[i]);
    TN_PUSH(context->arena, context->workers,
            tn_worker_new(context->arena, s->runtime->title, arguments));
    return TN_LAST(context->workers);
}

void tn_context_stop_runtimes(tn_context *context)
{
    for (int i = 0; i < context->workers.count; i++)
        tn_worker_stop(context->workers.at[i]);
}

static tn_status start_worker(tn_arena *arena, const tn_model *model, const external *runtime,
                              const char *library, tn_worker **worker)
{
    if (tn_model_format(model) != runtime->format)
        return tn_fail(TN_INVALID,
                       "the runtime '%s' does not read models of this format; '%s' does",
                       runtime->name, tn_target_name(model->dialect->own_runtime));
    search s = {arena, runtime};
    TN_PUSH(arena, s.arguments, "tenon-worker");
    TN_PUSH(arena, s.arguments, runtime->name);
    TN_TRY(search_libraries(&s, library));
    TN_PUSH(arena, s.arguments, NULL);
    *worker = worker_for(model->context, &s);
    if (tn_worker_start(*worker) == TN_OK)
        return TN_OK;
    return library ? TN_UNSUPPORTED
                   : tn_fail(TN_UNSUPPORTED,
                             "%s; `pip install %s` in an active environment gets it, or name it "
                             "with --runtime-library or %s",
                             tn_error(), runtime->name, runtime->variable);
}

tn_status tn_choose_runner(tn_runtime *runtime, const tn_runtime_spec *spec, const char *device,
                           int threads, tn_incident *incident, const tn_runner **runner)
{
    tn_arena *arena = runtime->arena;
    const char *name = name_of(spec);
    if (tn_is_own_runtime(spec)) {
        *runner = tn_tenon_runner(runtime, device);
        return TN_OK;
    }
    if (device && !tn_streq(device, TN_CPU))
        return tn_fail(TN_INVALID, "the runtime '%s' runs only on the CPU", name);
    if (spec->function) {
        *runner = tn_function_runner(arena, spec->function, spec->context, incident);
        return TN_OK;
    }
    for (int i = 0; i < TN_COUNT(externals); i++) {
        tn_external_options options = {NULL, spec->is_optimised, threads, spec->timeout, incident};
        if (!tn_streq(name, externals[i].name))
            continue;
        TN_TRY(start_worker(arena, incident->graph->model, &externals[i], spec->library,
                            &options.worker));
        incident->version = options.worker->version;
        *runner = tn_external_runner(arena, options);
        return TN_OK;
    }
    if (!tn_streq(name, TN_RUNTIME_FLOAT64) && !tn_streq(name, TN_RUNTIME_TENON))
        return tn_fail(TN_NOT_FOUND,
                       "no runtime is called '%s'; there are tenon, float64, onnxruntime and "
                       "tensorflow",
                       name);
    if (spec->is_optimised)
        return tn_fail(TN_INVALID, "the runtime '%s' has no optimiser to turn on", name);
    *runner = tn_float64_runner(arena, tn_tenon_runner(runtime, NULL), tn_evaluator_on(runtime));
    return TN_OK;
}
