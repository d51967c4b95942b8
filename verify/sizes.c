#include "verify/sizes.h"

tn_size *tn_add_size(tn_arena *arena, tn_sizes *sizes, tn_dim symbol, tn_dim size)
{
    tn_size *added = TN_NEW(arena, tn_size);
    *added = (tn_size){symbol, size, .index = sizes->own.count};
    TN_PUSH(arena, sizes->own, added);
    *tn_map_slot_bytes(arena, &sizes->by_symbol, &added->symbol, sizeof symbol) = added;
    return added;
}

tn_size *tn_own_size(const tn_sizes *sizes, tn_dim symbol)
{
    return tn_map_get_bytes(&sizes->by_symbol, &symbol, sizeof symbol);
}

static const tn_size *find_size(const tn_sizes *sizes, tn_dim symbol)
{
    const tn_size *size = NULL;
    for (; sizes && !size; sizes = sizes->given)
        size = tn_own_size(sizes, symbol);
    return size;
}

static tn_dim size_for(void *context, tn_dim part)
{
    const tn_size *size = find_size(context, part);
    return size ? size->size : part;
}

tn_dim tn_dim_at_sizes(const tn_sizes *sizes, tn_dim dim)
{
    return tn_dim_substitute(dim, size_for, (void *)sizes);
}

/* An input may have any expression for a dim. */
static void note_dim(tn_arena *arena, tn_sizes *sizes, tn_dim dim)
{
    const tn_expr *expr = tn_expr_of(dim);
    if (expr && expr->form == TN_FORM_SYMBOL && !find_size(sizes, dim))
        tn_add_size(arena, sizes, dim, dim)->is_free = true;
    for (int i = 0; expr && i < expr->count; i++)
        note_dim(arena, sizes, expr->terms[i].operand);
}

void tn_note_symbols(tn_arena *arena, tn_sizes *sizes, tn_shape shape, const tn_tensor *fed)
{
    enum { MOST_LARGE_DIMS = 4 };
    int known = sizes->own.count;
    for (int i = 0; i < shape.rank; i++) {
        note_dim(arena, sizes, shape.dims[i]);
        tn_size *size = tn_own_size(sizes, shape.dims[i]);
        if (fed && tn_expr_of(shape.dims[i]) && tn_expr_of(shape.dims[i])->count > 0)
            TN_PUSH(arena, sizes->of_feeds,
                    (tn_constraint){TN_IS_EQUAL, shape.dims[i], fed->shape.dims[i]});
        if (!size)
            continue;
        tn_position position = i == shape.rank - 1 ? TN_AT_END
                               : i == 0            ? TN_IN_FRONT
                                                   : TN_IN_MIDDLE;
        size->position = position > size->position ? position : size->position;
        size->size = fed && size->is_free ? fed->shape.dims[i] : size->size;
        size->is_free &= !fed;
    }
    for (int i = known; i < sizes->own.count; i++)
        sizes->own.at[i]->is_crowded = sizes->own.count - known > MOST_LARGE_DIMS;
}

bool tn_may_hold(const tn_sizes *sizes, const tn_constraint *constraints, int count)
{
    for (const tn_constraint *c = constraints; count > 0; count--, c++)
        if (tn_is_broken((tn_constraint){c->relation, tn_dim_at_sizes(sizes, c->a),
                                         tn_dim_at_sizes(sizes, c->b)}))
            return false;
    return true;
}

static tn_dim pinned_or_small(void *context, tn_dim part)
{
    const tn_size_hint *hint = context;
    return part == hint->pinned ? hint->pinned_size : hint->by_position[TN_IN_MIDDLE];
}

bool tn_pin_size(tn_size_hint *hint, tn_dim dim, int64_t size)
{
    enum { LARGEST = 1 << 22 };
    for (hint->pinned = dim; tn_expr_of(hint->pinned) && tn_expr_of(hint->pinned)->count > 0;) {
        const tn_expr *expr = tn_expr_of(hint->pinned);
        int term = 0;
        while (term + 1 < expr->count && !tn_expr_of(expr->terms[term].operand))
            term++;
        hint->pinned = expr->terms[term].operand;
    }
    int64_t low = 0, high = LARGEST;
    while (tn_expr_of(hint->pinned) && low < high) {
        hint->pinned_size = (low + high) / 2;
        if (tn_dim_at_most(size, tn_dim_substitute(dim, pinned_or_small, hint)))
            high = hint->pinned_size;
        else
            low = hint->pinned_size + 1;
    }
    hint->pinned_size = low;
    return tn_expr_of(hint->pinned) && low < LARGEST;
}
