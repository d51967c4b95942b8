/* The Python package's front end. tenon/_library.py declares these functions and structs again. */
#include <locale.h>
#include <setjmp.h>

#include "../invocation.h"

/* It lasts until tn_python_release, but for the model, which belongs to the context. */
typedef struct outcome {
    int exit_status;
    tn_status cause;
    char *error; /* NULL unless the command died. */
    char *answer, *report, *diagnostics;
    tn_model *model;
    const tn_named_tensor *arrays;
    int array_count;
    struct allocation *allocations;
} outcome;

/* `options` holds a name and a value for each. It ends with NULL, as `arguments` does. */
TN_API void tn_python_invoke(tn_context *context, const char *command_name,
                             const char *const *arguments, const char *const *options,
                             const held_file *held, outcome *result);
TN_API void tn_python_release(outcome *result);
/* Calls `observe` for each option of the command, if there is such a command. */
TN_API void tn_python_list_options(const char *command_name,
                                   void (*observe)(const char *name, option_kind kind));
/* For the rest of this thread's life, whatever locale the host has chosen. */
TN_API void tn_python_use_c_locale(void);

typedef struct call {
    invocation invocation; /* First, so that `current` leads here. */
    outcome *result;
    jmp_buf landing;
} call;

static _Noreturn void fail(int exit_status, tn_status cause, const char *message)
{
    call *c = (call *)current;
    *c->result = (outcome){exit_status, cause, strdup(message)};
    longjmp(c->landing, 1);
}

static void try_invoke(call *c, const char *const *arguments, const char *const *options)
{
    if (setjmp(c->landing))
        return;
    if (!current->report || !current->diagnostics)
        fail(EXIT_BEYOND_TENON, TN_NO_MEMORY, "out of memory");
    for (; *options; options += 2)
        give_option(options[0], options[1]);
    int exit_status = invoke(arguments);
    *c->result = (outcome){exit_status, .answer = json_dumps(current->answer, JSON_PRECISION),
                           .model = current->model, .arrays = current->arrays,
                           .array_count = current->array_count};
}

static void close_stream(FILE *stream)
{
    if (stream)
        fclose(stream);
}

void tn_python_invoke(tn_context *context, const char *command_name, const char *const *arguments,
                      const char *const *options, const held_file *held, outcome *result)
{
    char *report = NULL, *diagnostics = NULL;
    size_t sizes[2];
    call c = {{find_command(command_name), context, held, .wants_answer = true,
               .wants_arrays = true, .report = open_memstream(&report, &sizes[0]),
               .diagnostics = open_memstream(&diagnostics, &sizes[1]), .fail = fail},
              result};
    current = &c.invocation;
    try_invoke(&c, arguments, options);
    current = NULL;
    close_stream(c.invocation.report);
    close_stream(c.invocation.diagnostics);
    result->report = report;
    result->diagnostics = diagnostics;
    tn_context_stop_runtimes(context); /* A result may keep the context for long. */
    result->allocations = c.invocation.allocations;
    json_decref(c.invocation.answer);
}

void tn_python_release(outcome *result)
{
    free(result->error);
    free(result->answer);
    free(result->report);
    free(result->diagnostics);
    free_allocations(result->allocations);
}

static void list_table(const option_spec *table, void (*observe)(const char *, option_kind))
{
    EACH_OPTION (option, table)
        if (option->included)
            list_table(option->included, observe);
        else
            observe(option->name, option->kind);
}

void tn_python_list_options(const char *command_name,
                            void (*observe)(const char *name, option_kind kind))
{
    const command *c = find_command(command_name);
    if (!c)
        return;
    list_table(c->options, observe);
    list_table(general_options, observe);
}

void tn_python_use_c_locale(void)
{
    uselocale(newlocale(LC_ALL_MASK, "C", NULL)); /* glibc allocates nothing for this one. */
}
