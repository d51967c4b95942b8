/* For tests of the lower layers: an arena that lasts for one test, and models in it. */
#ifndef TN_TESTS_UNIT_ARENA_H
#define TN_TESTS_UNIT_ARENA_H

#include "unit.h"

#include "graph/text/text.h"

extern tn_arena *unit_arena;

int unit_arena_setup(void **state);
int unit_arena_teardown(void **state);

#define arena_test(test) \
    cmocka_unit_test_setup_teardown(test, unit_arena_setup, unit_arena_teardown)

tn_status unit_read(const char *text, tn_model **model);
/* Fail the test unless they succeed. The text has no header. */
tn_model *unit_model(const char *text);
const char *unit_text(const tn_model *model);
tn_value *unit_value(const tn_model *model, const char *name);

#endif
