/* Instances of its own pattern take a rule through the matcher, its guards and its replacement. */
#include "rules.h"

#include "testkit/rules/instance.h"
#include "testkit/test_file.h"

static tn_status try_rules(tn_arena *arena, const tn_context *context, tn_bytes input)
{
    enum { INSTANCES = 4 };
    tn_context *own = tn_context_within(arena, context);
    tn_pass_specs passes = {0};
    TN_TRY(tn_read_rules(own->passes, input, false, &passes));
    tn_subject subject = tn_subject_for(arena, own, passes.at[0], passes.at[0]->rules);
    tn_dice dice = {input.size};
    for (int i = 0; i < INSTANCES; i++) {
        tn_instance instance;
        if (tn_make_instance(arena, &subject, (tn_chooser){.dice = &dice, 0.1 * i}, &instance))
            tn_try_instance(arena, &instance);
    }
    return TN_OK;
}

tn_status read_and_try_rules(tn_arena *arena, const tn_context *context, tn_bytes input)
{
    TN_GUARDED(try_rules(arena, context, input));
}
