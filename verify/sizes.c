#include "verify/sizes.h"

#include "verify/input_usage.h"

enum { LARGEST_TRIED = 2048, MOST_SYMBOLS = 256, MOST_TRIES = 3 * LARGEST_TRIED };

static tn_dim size_for(void *context, tn_dim part)
{
    const tn_sizes *sizes = context;
    for (int i = 0; i < sizes->count; i++)
        if (sizes->at[i].symbol == part)
            return sizes->at[i].size;
    return part;
}

tn_dim tn_dim_at_sizes(const tn_sizes *sizes, tn_dim dim)
{
    return tn_dim_substitute(dim, size_for, (void *)sizes);
}

static tn_size *size_of(tn_arena *arena, tn_sizes *sizes, tn_dim symbol)
{
    for (int i = 0; i < sizes->count; i++)
        if (sizes->at[i].symbol == symbol)
            return &sizes->at[i];
    TN_PUSH(arena, *sizes, (tn_size){symbol, symbol, .is_free = true});
    return &TN_LAST(*sizes);
}

/* The input of a patch's window may have any expression for a dim. */
static void note_dim(tn_arena *arena, tn_sizes *sizes, tn_dim dim)
{
    const tn_expr *expr = tn_expr_of(dim);
    if (expr && expr->form == TN_FORM_SYMBOL)
        size_of(arena, sizes, dim);
    for (int i = 0; expr && i < expr->count; i++)
        note_dim(arena, sizes, expr->terms[i].operand);
}

void tn_note_symbols(tn_arena *arena, tn_sizes *sizes, tn_shape shape, const tn_tensor *fed)
{
    enum { MOST_LARGE_DIMS = 4 };
    int known = sizes->count;
    for (int i = 0; i < shape.rank; i++) {
        const tn_expr *expr = tn_expr_of(shape.dims[i]);
        note_dim(arena, sizes, shape.dims[i]);
        if (!expr || expr->form != TN_FORM_SYMBOL)
            continue;
        tn_size *size = size_of(arena, sizes, shape.dims[i]);
        tn_position position = i == shape.rank - 1 ? TN_AT_END
                               : i == 0            ? TN_IN_FRONT
                                                   : TN_IN_MIDDLE;
        size->position = position > size->position ? position : size->position;
        if (fed && size->is_free)
            *size = (tn_size){size->symbol, fed->shape.dims[i]};
    }
    for (int i = known; i < sizes->count; i++)
        sizes->at[i].is_crowded = sizes->count - known > MOST_LARGE_DIMS;
}

typedef struct search {
    tn_size_hint hint;
    tn_sizes *sizes;
    TN_VEC(tn_constraint) constraints;
    int tries;
} search;

static bool is_broken(const tn_sizes *sizes, tn_constraint c)
{
    return tn_is_broken(
        (tn_constraint){c.relation, tn_dim_at_sizes(sizes, c.a), tn_dim_at_sizes(sizes, c.b)});
}

bool tn_may_hold(const tn_sizes *sizes, const tn_constraint *constraints, int count)
{
    for (int i = 0; i < count; i++)
        if (is_broken(sizes, constraints[i]))
            return false;
    return true;
}

/* Symbols start apart, so that a pass that confuses two of them is found out. */
static int64_t first_to_try(const tn_size_hint *hint, const tn_size *size, int index)
{
    tn_dim before = hint->earlier ? tn_dim_at_sizes(hint->earlier, size->symbol) : TN_UNKNOWN;
    if (tn_dim_is_number(before))
        return before * hint->times + hint->plus;
    if (size->is_crowded && hint->by_position[size->position] != 1)
        return 2 + index % 5;
    if (hint->by_position[size->position])
        return hint->by_position[size->position];
    return size->position == TN_IN_FRONT ? 1 : 16 + 3 * (index % 8);
}

/* The size of an earlier dim to which the file gives the same name, or 0. */
static int64_t size_of_namesake(const tn_sizes *sizes, int index)
{
    tn_dim name = tn_expr_of(sizes->at[index].symbol)->namesake;
    for (int i = 0; name && i < index; i++)
        if (sizes->at[i].symbol == name || tn_expr_of(sizes->at[i].symbol)->namesake == name)
            return sizes->at[i].size;
    return 0;
}

/* Tries sizes upwards from the first, then those below it. */
static bool assign(search *s, int index)
{
    if (index == s->sizes->count)
        return true;
    tn_size *size = &s->sizes->at[index];
    if (!size->is_free)
        return assign(s, index + 1);

    int64_t first = size_of_namesake(s->sizes, index);
    first = first ? first : first_to_try(&s->hint, size, index);
    for (int64_t i = 0; i < LARGEST_TRIED && s->tries < MOST_TRIES; i++, s->tries++) {
        size->size = first + i <= LARGEST_TRIED ? first + i : LARGEST_TRIED - i;
        if (tn_may_hold(s->sizes, s->constraints.at, s->constraints.count) && assign(s, index + 1))
            return true;
    }
    size->size = size->symbol;
    return false;
}

/* An empty tensor is valid, but nothing after it would be tested. */
static void prefer_nonempty(tn_arena *arena, search *s, const tn_graph *graph)
{
    tn_map seen = {0};
    TN_EACH_NODE (node, graph) {
        tn_shape shape = node->outputs.count && !node->unneeded ? node->outputs.at[0]->desc.shape
                                                                : tn_scalar_shape();
        for (int i = 0; i < shape.rank; i++) {
            if (tn_dim_is_number(shape.dims[i]) ||
                tn_map_get_bytes(&seen, &shape.dims[i], sizeof(tn_dim)))
                continue;
            *tn_map_slot_bytes(arena, &seen, &shape.dims[i], sizeof(tn_dim)) = node;
            TN_PUSH(arena, s->constraints, (tn_constraint){TN_IS_AT_MOST, 1, shape.dims[i]});
        }
    }
}

static void make_room(tn_arena *arena, search *s, const tn_node *user, int operand)
{
    const tn_tensor *indices = tn_value_constant(tn_input(user, operand));
    tn_dim lengths[TN_MAX_RANK];
    int count = indices && tn_dtype_in(indices->dtype, TN_INTEGERS) && user->kind != TN_ONE_HOT
                    ? tn_indexed_lengths(user, operand, lengths)
                    : 0;
    for (int axis = 0; axis < count; axis++) {
        if (tn_dim_is_number(lengths[axis]) || lengths[axis] == TN_UNKNOWN)
            continue;
        int64_t last = 0;
        for (int64_t i = axis; i < indices->count; i += count) {
            int64_t index = tn_tensor_integer(indices, i);
            last = tn_max(last, index < 0 ? -(index + 1) : index);
        }
        if (last > 0 && last < LARGEST_TRIED)
            TN_PUSH(arena, s->constraints, (tn_constraint){TN_IS_AT_MOST, last + 1, lengths[axis]});
    }
}

/* Inference leaves it to the kernel to refuse a constant index that is out of range. */
static void prefer_room_for_indices(tn_arena *arena, search *s, const tn_graph *graph)
{
    TN_EACH_NODE (node, graph)
        for (int i = 0; i < node->inputs.count && !node->unneeded; i++)
            make_room(arena, s, node, i);
}

tn_status tn_choose_sizes(const tn_inference *inference, tn_size_hint hint, tn_sizes *sizes)
{
    tn_arena *arena = tn_arena_new(inference->arena);
    search s = {hint, sizes};
    for (int i = 0; i < inference->constraints.count; i++)
        TN_PUSH(arena, s.constraints, inference->constraints.at[i]);
    prefer_nonempty(arena, &s, inference->model->graph);
    prefer_room_for_indices(arena, &s, inference->model->graph);

    bool found = sizes->count <= MOST_SYMBOLS && assign(&s, 0);
    s.constraints.count = inference->constraints.count;
    s.tries = 0;
    found = found || (sizes->count <= MOST_SYMBOLS && assign(&s, 0));
    tn_arena_free(arena);
    return found ? TN_OK
                 : tn_fail(TN_UNSUPPORTED, "no sizes were found at which the graph is valid; give "
                                           "the inputs shapes or feeds");
}
