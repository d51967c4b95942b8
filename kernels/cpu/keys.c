#include "kernels/cpu/keys.h"

#include <math.h>

/* The bytes that stand for an element of `x` as a key. `room` holds those of a number. */
static tn_string key_at(tn_dtype dtype, const tn_tensor *x, int64_t index, double *room)
{
    const char *element = (const char *)tn_tensor_data(x) + index * tn_dtype_size(x->dtype);
    if (dtype == TN_STRING) {
        const tn_string *string = (const tn_string *)element;
        return (tn_string){string->size ? string->data : "", string->size};
    }
    tn_convert(dtype, room, x->dtype, element, 1);
    if (dtype == TN_FLOAT64)
        *room = isnan(*room) ? NAN : *room + 0.0; /* -0 + 0 is 0. */
    return (tn_string){(const char *)room, sizeof *room};
}

void tn_index_keys(tn_job *job, tn_key_index *index, const tn_tensor *keys)
{
    if (index->dtype)
        return;
    tn_arena *arena = job->kernel->runtime->arena;
    tn_key_index made = {keys->dtype == TN_STRING              ? TN_STRING
                         : tn_dtype_in(keys->dtype, TN_FLOATS) ? TN_FLOAT64
                                                               : TN_INT64};
    int64_t *positions = TN_ARRAY(arena, int64_t, keys->count);
    for (int64_t i = 0; i < keys->count; i++) {
        tn_string key = key_at(made.dtype, keys, i, &(double){0});
        positions[i] = i;
        *tn_map_slot_bytes(arena, &made.positions, tn_strndup(arena, key.data, key.size),
                           key.size) = &positions[i];
    }
    *index = made;
}

int64_t *tn_find_keys(tn_job *job, const tn_key_index *index, const tn_tensor *x)
{
    int64_t *positions = tn_temporary(job, TN_INT64, x->count);
    bool may_match =
        index->dtype == TN_STRING ? x->dtype == TN_STRING : tn_dtype_in(x->dtype, TN_REALS);
    for (int64_t i = 0; i < x->count; i++) {
        double room;
        tn_string key = may_match ? key_at(index->dtype, x, i, &room) : (tn_string){0};
        const int64_t *found =
            may_match ? tn_map_get_bytes(&index->positions, key.data, key.size) : NULL;
        positions[i] = found ? *found : TN_ABSENT;
    }
    return positions;
}

int64_t *tn_look_up(tn_job *job, const tn_tensor *keys, const tn_tensor *x)
{
    tn_key_index *index = tn_kernel_state(job->kernel, sizeof *index);
    tn_index_keys(job, index, keys);
    return tn_find_keys(job, index, x);
}
