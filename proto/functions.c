/* Which functions a written file defines, and under what names. */
#include "proto/common.h"

bool tn_is_in_file(const tn_graph *body)
{
    return body->function && !body->function->text && tn_is_as_defined(body);
}

char *tn_name_function(tn_arena *arena, tn_function_names *names, const tn_graph *body)
{
    const tn_node *owner = body->owner;
    const char *stem = body->function             ? body->function->spec.name
                       : tn_is_direct_call(owner) ? owner->op_name
                                                  : tn_format(arena, "%s_body", owner->op_name);
    for (char *name = (char *)stem;; name = tn_format(arena, "%s_%d", stem, ++names->serial)) {
        const tn_function *namesake = tn_map_get(&body->model->library->by_name, name);
        bool is_free = !namesake || (namesake == body->function && namesake->text);
        if (is_free && !tn_map_get(&names->taken, name))
            return *tn_map_slot(arena, &names->taken, name) = name;
    }
}

typedef struct call_search {
    tn_arena *arena;
    tn_name_reader name_in;
    tn_map definitions; /* By name. */
    TN_VEC(tn_message *) pending;
} call_search;

typedef struct namesakes {
    TN_VEC(tn_message *) functions;
    bool are_called;
} namesakes;

static tn_status note_call(void *context, tn_message *message)
{
    call_search *search = context;
    const char *name = search->name_in(message);
    namesakes *callees = name ? tn_map_get(&search->definitions, name) : NULL;
    if (!callees || callees->are_called)
        return TN_OK;
    callees->are_called = true;
    for (int i = 0; i < callees->functions.count; i++)
        TN_PUSH(search->arena, search->pending, callees->functions.at[i]);
    return TN_OK;
}

static namesakes *namesakes_of(call_search *search, const tn_message *function)
{
    void **slot =
        tn_map_slot(search->arena, &search->definitions, tn_or_empty(search->name_in(function)));
    return *slot = *slot ? *slot : TN_NEW(search->arena, namesakes);
}

size_t tn_keep_called_functions(tn_arena *arena, tn_name_reader name_in, tn_message *caller,
                                tn_message **functions, size_t count)
{
    call_search search = {arena, name_in};
    for (size_t i = 0; i < count; i++) {
        namesakes *all = namesakes_of(&search, functions[i]);
        TN_PUSH(arena, all->functions, functions[i]);
    }
    if (count > 0)
        TN_PUSH(arena, search.pending, caller);
    while (search.pending.count > 0)
        (void)tn_visit_messages(TN_POP(search.pending), note_call, &search);

    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (namesakes_of(&search, functions[i])->are_called)
            functions[kept++] = functions[i];
    return kept;
}
