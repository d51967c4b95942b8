#include "unit_arena.h"

tn_arena *unit_arena;

int unit_arena_setup(void **state)
{
    unit_arena = tn_arena_new(NULL);
    return 0;
}

int unit_arena_teardown(void **state)
{
    tn_arena_free(unit_arena);
    return 0;
}

tn_status unit_read(const char *text, tn_model **model)
{
    return tn_text_read_model(unit_arena, tn_ops_new(unit_arena), text, strlen(text), model);
}

tn_model *unit_model(const char *text)
{
    tn_model *model = NULL;
    assert_ok(unit_read(text, &model));
    return model;
}

const char *unit_text(const tn_model *model)
{
    tn_text text = {unit_arena};
    assert_ok(tn_text_write_model(&text, model, (tn_print_options){.omit_header = true}));
    return tn_text_string(&text);
}

tn_value *unit_value(const tn_model *model, const char *name)
{
    tn_value *value = NULL;
    assert_ok(tn_graph_find_value(model->graph, name, &value));
    return value;
}
