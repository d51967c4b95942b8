#include "gpu_cases.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A tenth of what verify allows a whole model. */
static const double float32_rtol = 1e-4;

TN_PRINTF(1, 2) static char *formatted(const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    if (vasprintf(&text, format, arguments) < 0)
        abort();
    va_end(arguments);
    return text;
}

/* The text has the shared lines, a line break, and the case. */
static void add_case(gpu_cases *cases, int line, const char *text)
{
    const char *own = strrchr(text, '\n') + 1, *equals = strstr(own, " == ");
    gpu_case *more = realloc(cases->at, (size_t)(cases->count + 1) * sizeof *more);
    if (!more)
        abort();
    more[cases->count++] = (gpu_case){
        line, formatted("%.*s; output y", (int)(equals ? equals - text : (int)strlen(text)), text),
        equals ? formatted("%.*s%s; output y", (int)(own - text), text, equals + 4) : NULL};
    cases->at = more;
}

/* Takes over the text. */
static char *replaced(char *text, const char *name, const char *by, int size)
{
    for (char *at; (at = strstr(text, name));) {
        char *next = formatted("%.*s%.*s%s", (int)(at - text), text, size, by, at + strlen(name));
        free(text);
        text = next;
    }
    return text;
}

static void expand(gpu_cases *cases, int line, const char *text)
{
    const char *open = strchr(text, '<'), *close = open ? strchr(open, '>') : NULL;
    if (!close) {
        add_case(cases, line, text);
        return;
    }
    bool is_named = open[1] >= 'A' && open[1] <= 'Z' && open[2] == ':';
    for (const char *choice = open + (is_named ? 3 : 1); choice <= close;) {
        int size = (int)strcspn(choice, "|>");
        char *chosen = formatted("%.*s%.*s%s", (int)(open - text), text, size, choice, close + 1);
        if (is_named)
            chosen = replaced(chosen, (char[]){'<', open[1], '>', 0}, choice, size);
        expand(cases, line, chosen);
        free(chosen);
        choice += size + 1;
    }
}

gpu_cases read_gpu_cases(const char *path)
{
    gpu_cases cases = {0};
    FILE *file = fopen(path, "r");
    char *text = NULL, *shared = formatted("%s", "");
    size_t room = 0;
    for (int line = 1; file && getline(&text, &room, file) > 0; line++) {
        text[strcspn(text, "#\n")] = 0;
        if (*text == ' ') {
            char *whole = formatted("%s\n%s", shared, text + strspn(text, " "));
            expand(&cases, line, whole);
            free(whole);
        } else if (*text) {
            free(shared);
            shared = formatted("%s", text);
        }
    }
    free(text);
    free(shared);
    if (file)
        fclose(file);
    return cases;
}

void free_gpu_cases(gpu_cases cases)
{
    for (int i = 0; i < cases.count; i++) {
        free(cases.at[i].graph);
        free(cases.at[i].twin);
    }
    free(cases.at);
}

static tn_status compare(tn_model *a, tn_model *b, const gpu_case *c, tn_placement *placement)
{
    tn_run_options options = {1, .device = c->twin ? TN_GPU : TN_CPU, .second_device = TN_GPU};
    tn_tolerance tolerance = {.has_rtol = !strstr(c->graph, "f16"), .rtol = float32_rtol};
    tn_verification v;
    TN_TRY(tn_verify(a, b, &options, tolerance, &v));
    *placement = v.placement;
    placement->cpu_ops = NULL; /* They go with the model. */
    return v.verdict == TN_PASSED ? TN_OK : tn_fail(TN_INVALID, "%s", v.reason);
}

tn_status run_gpu_case(tn_context *context, const gpu_case *c, tn_placement *placement)
{
    tn_model *a = NULL, *b = NULL;
    tn_status status = tn_model_parse(context, c->graph, &a);
    if (status == TN_OK)
        status = tn_model_parse(context, c->twin ? c->twin : c->graph, &b);
    if (status == TN_OK)
        status = compare(a, b, c, placement);
    tn_model_free(a);
    tn_model_free(b);
    return status;
}
