#include "fixture.h"

#include <stdlib.h>

typedef struct tn_kept {
    struct tn_kept *earlier;
    max_align_t items[];
} tn_kept;

int tn_test_setup(void **state)
{
    tn_fixture *fixture = calloc(1, sizeof *fixture);
    *state = fixture;
    return fixture && tn_context_create(&fixture->context) == TN_OK ? 0 : -1;
}

int tn_test_teardown(void **state)
{
    tn_fixture *fixture = *state;
    tn_context_free(fixture->context);
    for (tn_kept *kept = fixture->kept, *earlier; kept; kept = earlier) {
        earlier = kept->earlier;
        free(kept);
    }
    free(fixture);
    return 0;
}

static _Noreturn void give_up(const char *reason)
{
    TN_ASSERT(reason);
    abort(); /* cmocka does not come back from a failure. */
}

tn_fixture *tn_fixture_of(void **state)
{
    if (!*state)
        give_up("list the test with tn_test(), which gives it a context");
    return *state;
}

tn_context *tn_test_context(void **state)
{
    return tn_fixture_of(state)->context;
}

void *tn_fixture_alloc(void **state, size_t count, size_t size)
{
    tn_fixture *fixture = tn_fixture_of(state);
    tn_kept *kept = calloc(1, sizeof *kept + count * size);
    if (!kept)
        give_up("out of memory");
    kept->earlier = fixture->kept;
    fixture->kept = kept;
    return kept->items;
}

char *tn_fixture_format(void **state, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *text = tn_fixture_alloc(state, size, 1);
    va_start(arguments, format);
    vsnprintf(text, size, format, arguments);
    va_end(arguments);
    return text;
}

const char *tn_fixture_dim(void **state, tn_dim dim)
{
    size_t size = tn_dim_print(NULL, 0, dim) + 1;
    char *text = tn_fixture_alloc(state, size, 1);
    tn_dim_print(text, size, dim);
    return text;
}

const char *tn_test_judge_status(tn_status status, tn_status wanted, const char *part)
{
    static _Thread_local char fault[4096];
    if (status == wanted && (status == TN_OK || strstr(tn_error(), part)))
        return NULL;
    if (wanted == TN_OK)
        return tn_error();
    snprintf(fault, sizeof fault, "it should fail with status %u and '%s', but gave %u: %s", wanted,
             part, status, status == TN_OK ? "success" : tn_error());
    return fault;
}

void tn_test_fail_on(const char *fault, const char *file, int line)
{
    if (!fault)
        return;
    fprintf(stderr, "%s\n", fault); /* cmocka's print_error would cut a graph short. */
    _fail(file, line);
}
