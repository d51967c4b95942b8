#include "api/stand_ins.h"

tn_status tn_copy_side(tn_stand_ins *s, int side)
{
    const tn_model *model = s->models[side];
    tn_model *copy = tn_model_like(side == TN_FIRST ? model->arena : s->runtime->arena, model);
    copy->origin = model->origin;
    tn_graph_copy(copy->graph, model->graph);
    s->models[side] = copy;
    TN_TRY_AT(tn_infer_with(s->runtime, copy, &(tn_inference *){NULL}), "%s",
              *model->path       ? model->path
              : side == TN_FIRST ? "the first model"
                                 : "the second model");
    return TN_OK;
}

tn_status tn_choose_stand_ins(tn_stand_ins *s)
{
    if (s->options->saved_count > 0)
        return tn_stand_in_for_saved(s);
    TN_TRY(tn_pair_boundaries(s));
    return tn_pin_random_ops(s);
}

tn_text *tn_next_clause(tn_text *text)
{
    tn_text_add(text, text->size > 0 ? "; " : "");
    return text;
}

void tn_add_notes(tn_stand_ins *s, tn_verification *verification)
{
    static const char output[] = "the output '"; /* Which a saved tensor is only in the copy. */
    tn_arena *arena = s->models[TN_FIRST]->arena;
    if (s->saved && verification->reason &&
        strncmp(verification->reason, output, strlen(output)) == 0)
        verification->reason =
            tn_format(arena, "the tensor '%s", verification->reason + strlen(output));
    if (verification->verdict == TN_FAILED && s->hints.size > 0)
        tn_text_add(tn_next_clause(&s->notes), tn_text_string(&s->hints));
    if (s->notes.size == 0)
        return;
    if (verification->warning)
        tn_text_add(tn_next_clause(&s->notes), verification->warning);
    verification->warning = tn_strdup(arena, tn_text_string(&s->notes));
}
