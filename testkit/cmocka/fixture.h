/* The cmocka helpers are a library of their own, built on the public API alone. */
#ifndef TN_TESTKIT_CMOCKA_FIXTURE_H
#define TN_TESTKIT_CMOCKA_FIXTURE_H

#include <stdio.h>
#include <string.h>

#include <tenon/test.h>

/* What `*state` points to. */
typedef struct tn_fixture {
    tn_context *context;
    struct tn_kept *kept;
    int rule_count;

    /* Of the latest run of passes. */
    tn_model *before, *after;
    const char *declines;
} tn_fixture;

tn_fixture *tn_fixture_of(void **state);
/* These last until the test ends. */
void *tn_fixture_alloc(void **state, size_t count, size_t size);
char *tn_fixture_format(void **state, const char *format, ...) TN_PRINTF(2, 3);
const char *tn_fixture_dim(void **state, tn_dim dim);

#endif
