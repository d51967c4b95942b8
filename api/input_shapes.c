/* Pinning and freeing the dims of the inputs. */
#include "api/literals.h"
#include "graph/inputs.h"
#include "graph/ports.h"

static tn_shape declared_shape(const tn_node *input)
{
    return tn_find_attr(input, "shape")->shapes[0];
}

static tn_status declare(tn_node *input, tn_shape shape)
{
    tn_model *model = input->graph->model;
    shape = tn_shape_copy(model->arena, shape);
    tn_put_attr(input, tn_attr_of(model->arena, "shape", TN_ATTR_SHAPE, &shape));
    model->shapes_stale = true;
    return tn_check_node(input);
}

/* Inference then refuses a graph that ties one of these down again. */
static void note_freed(tn_dim_table *table, tn_shape old, tn_shape fresh)
{
    for (int i = 0; old.rank == fresh.rank && i < old.rank; i++)
        if (old.dims[i] > 0 && old.dims[i] <= TN_LARGEST_SIZE && tn_expr_of(fresh.dims[i]))
            TN_PUSH(table->arena, table->made_dynamic,
                    (tn_dynamic_dim){fresh.dims[i], old.dims[i]});
}

static tn_status set_input_shape(tn_model *model, const char *name, const char *text)
{
    tn_value *input;
    TN_TRY(tn_find_input(model->graph, name, &input));
    if (tn_declared_collection(input))
        return tn_fail(
            TN_INVALID,
            "the input '%s' is a sequence, a map or an optional, and has no shape to set", name);
    tn_dim dims[TN_MAX_RANK];
    tn_shape old = declared_shape(input->node), shape = {0, dims};
    TN_TRY_AT(tn_parse_dims_literal(model, text, dims, &shape.rank), "the shape of '%s'", name);
    input->node->states_shape = true;
    TN_TRY(declare(input->node, shape));
    note_freed(model->dims, old, declared_shape(input->node));
    return TN_OK;
}

typedef struct pin {
    tn_dim symbol, size;
} pin;

static tn_dim put_size(void *context, tn_dim part)
{
    const pin *p = context;
    return part == p->symbol ? p->size : part;
}

static void state(tn_dim_table *table, pin p)
{
    pin *kept = TN_DUP(table->arena, pin, &p, 1);
    *tn_map_slot_bytes(table->arena, &table->stated, &kept->symbol, sizeof(tn_dim)) = &kept->size;
}

static tn_dim state_as_itself(void *table, tn_dim part)
{
    state(table, (pin){part, part});
    return part;
}

static tn_status pin_in_input(tn_node *input, pin p)
{
    tn_shape old = declared_shape(input), shape = tn_shape_copy(tn_arena_of(input), old);
    for (int i = 0; i < shape.rank; i++) {
        ((tn_dim *)shape.dims)[i] = tn_dim_substitute(old.dims[i], put_size, &p);
        TN_TRY_AT(tn_check_size(tn_arena_of(input), shape.dims[i]), "the shape of '%s'",
                  tn_value_stem(tn_output(input, 0)));
    }
    return tn_shape_same(old, shape) ? TN_OK : declare(input, shape);
}

static tn_status pin_dim(tn_model *model, tn_dim symbol, const char *name, const char *text)
{
    tn_dim sizes[TN_MAX_RANK];
    int count;
    TN_TRY_AT(tn_parse_dims_literal(model, text, sizes, &count), "the dim '%s'", name);
    if (count != 1 || *sizes == TN_UNKNOWN)
        return tn_fail(TN_INVALID, "'%s' is a dim, so it takes one number, name or expression",
                       name);
    const tn_dim *earlier = tn_map_get_bytes(&model->dims->stated, &symbol, sizeof symbol);
    if (earlier && *earlier != symbol && *earlier != *sizes)
        return tn_fail(TN_INVALID, "the dim '%s' is %s already", name,
                       tn_dim_text(model->arena, *earlier));
    if (*sizes != symbol && tn_dim_mentions(*sizes, symbol))
        return tn_fail(TN_INVALID, "the dim '%s' cannot be given in terms of itself", name);

    pin p = {symbol, *sizes};
    for (int i = 0; i < model->graph->inputs.count; i++)
        TN_TRY(pin_in_input(model->graph->inputs.at[i], p));
    tn_dim_substitute(p.size, state_as_itself, model->dims);
    state(model->dims, p);
    return TN_OK;
}

/* Fails if the name is close to a dim's. */
static tn_status check_not_misspelt(const tn_graph *graph, const char *name)
{
    tn_suggestions suggestions = {name};
    tn_map seen = {0};
    for (int i = 0; i < graph->inputs.count; i++) {
        tn_shape shape = declared_shape(graph->inputs.at[i]);
        for (int axis = 0; axis < shape.rank; axis++) {
            const tn_expr *dim = tn_expr_of(shape.dims[axis]);
            if (!dim || dim->origin != TN_NAMED || !dim->name || tn_map_get(&seen, dim->name))
                continue;
            *tn_map_slot(graph->model->arena, &seen, dim->name) = (void *)dim;
            tn_suggest(&suggestions, dim->name);
        }
    }
    return suggestions.count ? tn_fail_unknown("input or dim", &suggestions) : TN_OK;
}

/* An input's name comes before a dim's. That may be the file's, or the one that tenon prints. */
static tn_status set_shape(tn_model *model, const char *name, const char *text)
{
    const tn_value *value = tn_lookup_value(model->graph, name);
    const tn_expr *symbol = tn_map_get(&model->dims->by_name, name);
    symbol = symbol ? symbol : tn_map_get(&model->dims->by_identifier, name);
    if (!symbol && !value && !strchr(text, ','))
        TN_TRY(check_not_misspelt(model->graph, name));
    if (!symbol || symbol->inner_symbol || (value && value->node->kind == TN_INPUT))
        return set_input_shape(model, name, text);
    return pin_dim(model, tn_dim_for(symbol), name, text);
}

tn_status tn_model_set_shape(tn_model *model, const char *name, const char *dims)
{
    TN_GUARDED(set_shape(model, name, dims));
}
