/* Draws sequences, maps and optionals. */
#include "graph/inputs.h"
#include "graph/params/classical_ml.h"
#include "kernels/resource.h"
#include "verify/inputs.h"

/* All sequences are equally long, as a SequenceMap needs them. */
enum { ITEMS = 4, UNNAMED_SIZE = 3, MOST_ELEMENTS = 1 << 24 };

typedef struct drawing {
    tn_arena *arena;
    tn_input_spec spec;
    tn_run_options options; /* The spec's, with another seed for each tensor. */
    const tn_value *input;
    tn_input_set *set;
} drawing;

tn_shape tn_leaf_shape(const tn_desc *desc)
{
    return !desc->contents            ? desc->shape
           : desc->contents->optional ? tn_leaf_shape(desc->contents->optional)
                                      : desc->contents->shape;
}

/* Strings are numerals, which a CastMap can read too. */
static tn_status draw_tensor(drawing *d, tn_dtype dtype, tn_shape declared, const tn_tensor **drawn)
{
    static const tn_string numerals[] = {{"1", 1}, {"-3", 2}, {"42", 2}, {"0.5", 3}};
    tn_dim dims[TN_MAX_RANK] = {UNNAMED_SIZE};
    tn_shape shape = {declared.rank < 0 ? 1 : declared.rank, dims};
    for (int i = 0; i < declared.rank; i++)
        dims[i] = declared.dims[i] == TN_UNKNOWN
                      ? UNNAMED_SIZE
                      : tn_dim_at_sizes(&d->set->sizes, declared.dims[i]);
    int64_t count;
    if (!tn_dtype_in(dtype, TN_NUMBERS | TN_ONLY(TN_STRING)) ||
        tn_count_elements(dtype, shape, &count) != TN_OK || count > MOST_ELEMENTS)
        return tn_fail(TN_UNSUPPORTED, "no items can be drawn for the input '%s'; give it a feed",
                       tn_value_stem(d->input));
    tn_tensor *tensor = tn_pool_tensor(d->spec.pool, dtype, shape);
    d->options.seed = tn_mix(d->options.seed);
    if (dtype != TN_STRING)
        tn_fill_random(&d->spec, d->input, (tn_input_usage){.bound = INT64_MAX}, tensor);
    for (int64_t i = 0; dtype == TN_STRING && i < count; i++)
        ((tn_string *)tensor->data)[i] = numerals[tn_mix(d->options.seed + i) % TN_COUNT(numerals)];
    d->set->generated += count;
    d->set->generated_dtypes |= TN_ONLY(dtype);
    *drawn = tensor;
    return TN_OK;
}

/* Those that a reader of the map has a column for, or else a few. */
static const tn_tensor *known_keys(const drawing *d, tn_dtype dtype)
{
    static const tn_string letters[] = {{"a", 1}, {"b", 1}, {"c", 1}, {"d", 1}};
    static const int64_t numbers[] = {0, 1, 2, 3};
    TN_EACH_USE (use, d->input) {
        const tn_dense_params *p = use->user->kind == TN_MAP_TO_DENSE ? use->user->params : NULL;
        if (p && p->keys && p->keys->dtype == dtype)
            return p->keys;
    }
    tn_tensor *few = tn_tensor_header(d->arena, dtype, TN_SHAPE_OF(TN_COUNT(numbers)));
    few->data = dtype == TN_STRING ? (void *)letters : (void *)numbers;
    return few;
}

/* Each round leaves out another of the keys. */
static tn_status draw_map(drawing *d, const tn_contents *map, const tn_tensor **drawn)
{
    const tn_tensor *known = known_keys(d, map->key_dtype), *values;
    int64_t count = tn_max(known->count - 1, 1), absent = d->spec.round % known->count;
    TN_TRY(draw_tensor(d, map->dtype, TN_SHAPE_OF(count), &values));
    tn_tensor *keys = tn_pool_tensor(d->spec.pool, known->dtype, values->shape);
    for (int64_t i = 0; i < count; i++)
        tn_tensor_read(known, (absent + 1 + i) % known->count, 1,
                       (char *)keys->data + i * tn_dtype_size(keys->dtype));
    *drawn =
        tn_pool_collection(d->spec.pool, TN_RESOURCE_MAP, (const tn_tensor *[]){keys, values}, 2);
    return TN_OK;
}

static tn_status draw(drawing *d, const tn_desc *desc, const tn_tensor **drawn)
{
    const tn_contents *contents = desc->contents;
    if (!contents)
        return draw_tensor(d, desc->dtype, desc->shape, drawn);
    tn_structure structure = tn_structure_of(desc);
    if (structure == TN_MAP)
        return draw_map(d, contents, drawn);
    const tn_tensor *items[ITEMS];
    tn_desc item = structure == TN_OPTIONAL ? *contents->optional
                                            : (tn_desc){contents->dtype, .shape = contents->shape};
    int count = structure == TN_SEQUENCE ? ITEMS : 1;
    for (int i = 0; i < count; i++)
        TN_TRY(draw(d, &item, &items[i]));
    *drawn = tn_pool_collection(d->spec.pool, (tn_resource_role)structure, items, count);
    return TN_OK;
}

tn_status tn_draw_collection(tn_arena *arena, const tn_input_spec *spec, const tn_value *input,
                             tn_input_set *set)
{
    drawing d = {arena, *spec, *spec->options, input, set};
    d.spec.options = &d.options;
    const tn_tensor *drawn;
    TN_TRY(draw(&d, input->declared, &drawn));
    TN_PUSH(arena, set->feeds, (tn_named_tensor){input->name, drawn});
    set->is_generated = set->has_flags = true;
    return TN_OK;
}
