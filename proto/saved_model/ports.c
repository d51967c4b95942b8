/* A sparse, ragged or other composite tensor in a signature is a dense one for each of its parts.
 */
#include "proto/saved_model/saved_model.h"

enum { SPARSE_PARTS = 3 };

static size_t part_count(const TnTf__SavedTensor *whole)
{
    return !whole                    ? 0
           : whole->coo_sparse       ? SPARSE_PARTS
           : whole->composite_tensor ? whole->composite_tensor->n_components
                                     : 0;
}

static char *part_key(tn_arena *arena, const TnTf__SavedPort *port, size_t index)
{
    static const char *const names[SPARSE_PARTS] = {"indices", "values", "dense_shape"};
    const char *key = tn_or_empty(port->key);
    return port->value->coo_sparse ? tn_format(arena, "%s/%s", key, names[index])
                                   : tn_format(arena, "%s/%zu", key, index);
}

static char **sparse_name(TnTf__SavedSparse *sparse, size_t index)
{
    return index == 0   ? &sparse->indices_tensor_name
           : index == 1 ? &sparse->values_tensor_name
                        : &sparse->dense_shape_tensor_name;
}

static TnTf__SavedTensor *part_of(tn_arena *arena, const TnTf__SavedTensor *whole, size_t index)
{
    if (!whole->coo_sparse)
        return whole->composite_tensor->components[index];
    const TnTf__Shape *dense = whole->tensor_shape;
    tn_dim dims[] = {TN_UNKNOWN, dense && !dense->unknown_rank ? (tn_dim)dense->n_dim : TN_UNKNOWN};
    TnTf__SavedTensor *part = TN_MESSAGE(arena, tn_tf__saved_tensor, NULL);
    part->name = *sparse_name(whole->coo_sparse, index);
    TN_SET(part, dtype, index == 1 ? whole->dtype : TN_TF__DATA_TYPE__DT_INT64);
    part->tensor_shape = tn_tf_write_shape(arena, (tn_shape){index ? 1 : 2, dims + (index == 2)});
    return part;
}

TnTf__SavedPort *tn_new_port(tn_arena *arena, const char *key, TnTf__SavedTensor *tensor)
{
    TnTf__SavedPort *port = TN_MESSAGE(arena, tn_tf__saved_port, NULL);
    port->key = (char *)key;
    port->value = tensor;
    return port;
}

tn_saved_ports tn_split_ports(tn_arena *arena, TnTf__SavedPort *const *ports, size_t count)
{
    tn_saved_ports dense = {0};
    for (size_t i = 0; i < count; i++) {
        if (part_count(ports[i]->value) == 0)
            TN_PUSH(arena, dense, ports[i]);
        for (size_t k = 0; k < part_count(ports[i]->value); k++)
            TN_PUSH(arena, dense,
                    tn_new_port(arena, part_key(arena, ports[i], k),
                                part_of(arena, ports[i]->value, k)));
    }
    return dense;
}

/* NULL unless all of its parts are there, which are then taken. */
static TnTf__SavedPort *joined(tn_arena *arena, const TnTf__SavedPort *old, tn_map *by_key)
{
    size_t count = part_count(old->value);
    for (size_t k = 0; k < count; k++)
        if (!tn_map_get(by_key, part_key(arena, old, k)))
            return NULL;
    TnTf__SavedPort *port = count ? tn_message_copy(arena, &old->base) : NULL;
    for (size_t k = 0; k < count; k++) {
        void **part = tn_map_slot(arena, by_key, part_key(arena, old, k));
        if (port->value->coo_sparse)
            *sparse_name(port->value->coo_sparse, k) = ((TnTf__SavedTensor *)*part)->name;
        else
            port->value->composite_tensor->components[k] = *part;
        *part = NULL;
    }
    return port;
}

tn_saved_ports tn_join_ports(tn_arena *arena, tn_saved_ports dense, TnTf__SavedPort *const *old,
                             size_t count)
{
    tn_map by_key = {0};
    for (int i = 0; i < dense.count; i++)
        *tn_map_slot(arena, &by_key, dense.at[i]->key) = dense.at[i]->value;
    tn_saved_ports ports = {0};
    for (size_t i = 0; i < count; i++) {
        TnTf__SavedPort *port = joined(arena, old[i], &by_key);
        if (port)
            TN_PUSH(arena, ports, port);
    }
    for (int i = 0; i < dense.count; i++)
        if (tn_map_get(&by_key, dense.at[i]->key))
            TN_PUSH(arena, ports, dense.at[i]);
    return ports;
}
