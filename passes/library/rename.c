/* rename=a=x:b=y. Names have colons too, as in "input:0" and "onnx::Gemm_0", so a colon parts two
 * pairs only before the name of an input or an output. */
#include "graph/renaming.h"
#include "passes/library/library.h"

static char *settings_as_written(const tn_rewrite *rw)
{
    tn_text text = {rw->scratch};
    for (int i = 0; i < rw->pass->settings.count; i++) {
        tn_setting s = rw->pass->settings.at[i];
        tn_text_printf(&text, "%s%s%s%s", i ? ":" : "", s.name, *s.value ? "=" : "", s.value);
    }
    return tn_strdup(rw->model->arena, tn_text_string(&text));
}

/* Cuts "new:old" in two, and returns the second part. If no colon fits, the last one serves. */
static char *split_off_old_name(const tn_graph *graph, char *text)
{
    char *colon = strchr(text, ':');
    while (colon && !tn_lookup_boundary(graph, colon + 1) && strchr(colon + 1, ':'))
        colon = strchr(colon + 1, ':');
    if (colon)
        *colon = '\0';
    return colon ? colon + 1 : NULL;
}

static tn_status rename_boundary(tn_rewrite *rw, tn_graph *graph)
{
    if (graph->owner || tn_is_stopped(rw))
        return TN_OK;
    if (rw->model->stays_signature)
        return tn_fail(TN_UNSUPPORTED, "a SavedModel's callers go by the keys of its signatures, "
                                       "which cannot be renamed; write a GraphDef");
    tn_new_names names = {0};
    char *rest = settings_as_written(rw);
    const char *last = "";
    for (char *old = strsep(&rest, "="), *next; old; old = next) {
        char *fresh = strsep(&rest, "=");
        next = rest ? split_off_old_name(graph, fresh) : NULL;
        if (!*old || !fresh || !*fresh || (rest && !next))
            return tn_fail(TN_INVALID, "give pairs of names, as in rename=old=new:old2=new2");
        TN_PUSH(rw->scratch, names, (tn_new_name){old, last = fresh});
    }
    TN_TRY(tn_rename_boundary(rw->model, names));
    TN_TRY(tn_infer_graph(rw->inference, graph));
    tn_record_patch(rw, tn_lookup_boundary(graph, last)->node, (tn_nodes){0}, (tn_nodes){0});
    return TN_OK;
}

const tn_pass_spec tn_rename_pass = {
    "rename", "Renames inputs and outputs, after all other passes", .run = rename_boundary,
    .options = (const tn_option_spec[]){
        {"<OLD>", "An input or an output, and after = its new name"}, {0}}};
