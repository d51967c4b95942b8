/* Makes symbols and interns expressions, working out their bounds on the way. */
#include "graph/dim.h"

#include <ctype.h>
#include <strings.h>

enum { HEAVIEST = 200 };

static const tn_range unbounded = {INT64_MIN, INT64_MAX};

static bool is_infinite(int64_t bound)
{
    return bound == INT64_MIN || bound == INT64_MAX;
}

static int64_t add_bounds(int64_t a, int64_t b, int64_t otherwise)
{
    int64_t sum;
    return a == otherwise || b == otherwise || __builtin_add_overflow(a, b, &sum) ? otherwise : sum;
}

static int64_t multiply_bounds(int64_t a, int64_t b)
{
    int64_t product;
    if (a == 0 || b == 0)
        return 0;
    if (is_infinite(a) || is_infinite(b) || __builtin_mul_overflow(a, b, &product))
        return (a < 0) == (b < 0) ? INT64_MAX : INT64_MIN;
    return product;
}

static int64_t divide_bound(int64_t a, int64_t b)
{
    return is_infinite(a) ? a : tn_floor_div(a, b);
}

static tn_range multiply_ranges(tn_range a, tn_range b)
{
    int64_t p = multiply_bounds(a.low, b.low), q = multiply_bounds(a.low, b.high);
    int64_t r = multiply_bounds(a.high, b.low), s = multiply_bounds(a.high, b.high);
    return (tn_range){tn_min(tn_min(p, q), tn_min(r, s)), tn_max(tn_max(p, q), tn_max(r, s))};
}

tn_range tn_combine_ranges(tn_form form, tn_range a, tn_range b)
{
    switch (form) {
    case TN_FORM_SUM:
        return (tn_range){add_bounds(a.low, b.low, INT64_MIN),
                          add_bounds(a.high, b.high, INT64_MAX)};
    case TN_FORM_PRODUCT:
        return multiply_ranges(a, b);
    case TN_FORM_QUOTIENT:
        if (b.low < 0)
            return unbounded;
        b = (tn_range){tn_max(b.low, 1), tn_max(b.high, 1)}; /* No valid run divides by zero. */
        return (tn_range){divide_bound(a.low, a.low < 0 ? b.low : b.high),
                          divide_bound(a.high, a.high < 0 ? b.high : b.low)};
    case TN_FORM_MIN:
        return (tn_range){tn_min(a.low, b.low), tn_min(a.high, b.high)};
    case TN_FORM_MAX:
        return (tn_range){tn_max(a.low, b.low), tn_max(a.high, b.high)};
    default:
        return (tn_range){tn_min(a.low, b.low), tn_max(a.high, b.high)};
    }
}

tn_range tn_dim_range(tn_dim dim)
{
    if (dim == TN_UNKNOWN)
        return unbounded;
    return tn_dim_is_number(dim) ? (tn_range){dim, dim} : tn_expr_of(dim)->range;
}

static tn_range own_range(const void *context, tn_dim dim)
{
    return tn_dim_range(dim);
}

tn_range tn_range_from_parts(const tn_expr *expr, tn_range (*range_of)(const void *, tn_dim),
                             const void *context)
{
    tn_range range = {expr->constant, expr->constant};
    for (int i = 0; i < expr->count; i++) {
        tn_term term = expr->terms[i];
        tn_range part = multiply_ranges(tn_dim_range(term.factor), range_of(context, term.operand));
        range =
            i == 0 && expr->form != TN_FORM_SUM ? part : tn_combine_ranges(expr->form, range, part);
    }
    return range;
}

tn_dim tn_intern(tn_form form, int64_t constant, const tn_term *terms, int count)
{
    tn_expr expr = {.form = form, .weight = 1, .count = count, .constant = constant};
    for (int i = 0; i < count; i++) {
        const tn_expr *operand = tn_expr_of(terms[i].operand);
        expr.weight += operand ? operand->weight : 1;
        if (!operand)
            continue;
        expr.table = operand->table;
        if (operand->inner_symbol && (!expr.inner_symbol || expr.inner_symbol->origin != TN_LOST))
            expr.inner_symbol = operand->inner_symbol;
    }
    if (!expr.table || expr.weight > HEAVIEST)
        return TN_UNKNOWN;

    tn_term key[HEAVIEST + 1]; /* Clearing it would cost more than the rest. */
    key[0] = (tn_term){form, constant};
    memcpy(key + 1, terms, (size_t)count * sizeof *terms);
    size_t key_size = (size_t)(count + 1) * sizeof *key;
    tn_dim_table *table = expr.table;
    const tn_expr *known = tn_map_get_bytes(&table->interned, key, key_size);
    if (known)
        return tn_dim_for(known);

    const tn_term *kept_key = tn_memdup(table->arena, key, 1, key_size);
    expr.terms = kept_key + 1;
    expr.id = table->count++;
    expr.range = tn_range_from_parts(&expr, own_range, NULL);
    tn_expr *kept = TN_DUP(table->arena, tn_expr, &expr, 1);
    *tn_map_slot_bytes(table->arena, &table->interned, kept_key, key_size) = kept;
    return tn_dim_for(kept);
}

/* Python's keywords, and the functions that printed dims call. */
static bool is_reserved(tn_arena *arena, const char *word)
{
    return strstr(" False None True and as assert async await break broadcast class continue def "
                  "del elif else except finally for from global if import in is lambda max min "
                  "nonlocal not or pass raise return try while with yield ",
                  tn_format(arena, " %s ", word));
}

static const char *claim_identifier(tn_dim_table *table, const char *hint, tn_expr *symbol)
{
    char *identifier =
        tn_format(table->arena, "%s%s", isdigit((unsigned char)*hint) ? "_" : "", hint);
    for (char *c = identifier; *c; c++)
        if (!isalnum((unsigned char)*c))
            *c = '_';

    const char *stem = identifier;
    if (tn_map_get(&table->by_identifier, identifier) || is_reserved(table->arena, identifier))
        identifier = tn_format(table->arena, "%s_%d", stem, symbol->id);
    while (tn_map_get(&table->by_identifier, identifier))
        identifier = tn_format(table->arena, "%s_", identifier);
    *tn_map_slot(table->arena, &table->by_identifier, identifier) = symbol;
    return identifier;
}

tn_dim tn_dim_fresh(tn_dim_table *table, tn_symbol_origin origin, const char *hint,
                    const tn_node *node)
{
    tn_expr *symbol = TN_NEW(table->arena, tn_expr);
    *symbol = (tn_expr){table,       TN_FORM_SYMBOL,       table->count++,
                        1,           {0, TN_LARGEST_SIZE}, .origin = origin,
                        .node = node};
    symbol->inner_symbol = origin == TN_NAMED || origin == TN_ANONYMOUS ? NULL : symbol;
    symbol->identifier = origin == TN_LOST ? "?" : claim_identifier(table, hint, symbol);
    symbol->name = origin == TN_NAMED ? tn_strdup(table->arena, hint) : symbol->identifier;
    return tn_dim_for(symbol);
}

tn_dim tn_dim_named(tn_dim_table *table, const char *name)
{
    const tn_expr *symbol = tn_map_get(&table->by_name, name);
    if (!symbol) {
        symbol = tn_expr_of(tn_dim_fresh(table, TN_NAMED, name, NULL));
        *tn_map_slot(table->arena, &table->by_name, symbol->name) = (void *)symbol;
    }
    return tn_dim_for(symbol);
}

bool tn_is_placeholder(const char *name)
{
    static const char *const words[] = {"None", "null",    "nil", "NaN",     "N/A",      "any",
                                        "unk",  "unknown", "dyn", "dynamic", "undefined"};
    for (int i = 0; i < TN_COUNT(words); i++)
        if (strcasecmp(name, words[i]) == 0)
            return true;
    return name[strspn(name, " ?*_-.0123456789")] == '\0';
}

tn_dim tn_dim_own(tn_dim_table *table, const char *hint)
{
    tn_expr *symbol = (tn_expr *)tn_expr_of(tn_dim_fresh(table, TN_NAMED, hint, NULL));
    symbol->name = symbol->identifier;
    return tn_dim_for(symbol);
}

tn_dim tn_dim_namesake(tn_dim named, const char *input, int axis)
{
    const tn_expr *shared = tn_expr_of(named);
    tn_dim_table *table = shared->table;
    const char *place = tn_format(table->arena, "%d %d %s", shared->id, axis, input);
    tn_expr **symbol = (tn_expr **)tn_map_slot(table->arena, &table->by_place, place);
    if (!*symbol) {
        const char *hint = tn_format(table->arena, "%s_of_%s", shared->identifier, input);
        *symbol = (tn_expr *)tn_expr_of(tn_dim_own(table, hint));
        (*symbol)->namesake = named;
    }
    return tn_dim_for(*symbol);
}

tn_dim tn_dim_chosen(tn_dim_table *table, const char *hint, const tn_node *node, int ordinal)
{
    const intptr_t key[] = {(intptr_t)node, ordinal};
    const tn_expr *symbol = tn_map_get_bytes(&table->by_chooser, key, sizeof key);
    if (!symbol) {
        symbol = tn_expr_of(tn_dim_fresh(table, TN_DATA_DEPENDENT, hint, node));
        const void *kept = tn_memdup(table->arena, key, 1, sizeof key);
        *tn_map_slot_bytes(table->arena, &table->by_chooser, kept, sizeof key) = (void *)symbol;
    }
    return tn_dim_for(symbol);
}

bool tn_dim_mentions(tn_dim dim, tn_dim symbol)
{
    const tn_expr *expr = tn_expr_of(dim);
    for (int i = 0; expr && i < expr->count; i++)
        if (tn_dim_mentions(expr->terms[i].operand, symbol))
            return true;
    return expr && dim == symbol;
}

const tn_node *tn_dim_lost_at(tn_dim dim)
{
    const tn_expr *expr = tn_expr_of(dim);
    return expr && expr->inner_symbol ? expr->inner_symbol->node : NULL;
}

static tn_dim as_named(void *context, tn_dim part)
{
    return tn_expr_of(part)->namesake ? tn_expr_of(part)->namesake : part;
}

tn_dim tn_dim_as_named(tn_dim dim)
{
    return tn_dim_substitute(dim, as_named, NULL);
}
