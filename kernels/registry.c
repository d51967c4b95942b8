#include "kernels/registry.h"

#include "graph/dialect.h"
#include "graph/ports.h"

static void insert(tn_kernels *kernels, tn_kernel_entry entry)
{
    const tn_kernel_spec *spec = entry.spec;
    tn_kernel_entry **list =
        spec->op ? (tn_kernel_entry **)tn_map_slot(kernels->arena, &kernels->by_op, spec->op)
                 : &kernels->by_kind[spec->kind];
    entry.other = *list;
    *list = TN_DUP(kernels->arena, tn_kernel_entry, &entry, 1);
}

tn_kernels *tn_kernels_new(tn_arena *arena)
{
    tn_kernels *kernels = TN_NEW(arena, tn_kernels);
    kernels->arena = arena;
    TN_PUSH(arena, kernels->devices, &tn_cpu_device);
    for (const tn_kernel_spec *const *table = tn_cpu_device.builtins; *table; table++)
        for (const tn_kernel_spec *spec = *table; spec->run; spec++)
            insert(kernels, (tn_kernel_entry){spec});
    return kernels;
}

static tn_status parse_entry(tn_arena *arena, tn_kernel_entry *entry)
{
    TN_TRY_AT(tn_parse_attr_defs(arena, entry->spec->constraints, &entry->constraints),
              "constraints");
    for (int i = 0; i < entry->constraints.count; i++)
        if (entry->constraints.at[i].allowed.kind != TN_ATTR_DTYPE)
            return tn_fail(TN_INVALID, "a constraint lists dtypes, as in T: {float, double}");

    const char *names = entry->spec->host_memory;
    for (tn_scanner s = tn_scanner_of(arena, names ? names : ""); !tn_scan_done(&s);
         tn_scan_accept(&s, ",")) {
        const char *name;
        TN_TRY_AT(tn_scan_word(&s, &name), "host memory");
        TN_PUSH(arena, entry->host_arguments, name);
    }
    return TN_OK;
}

tn_status tn_kernels_add(tn_kernels *kernels, const tn_kernel_spec *spec)
{
    if (!spec->run || (!spec->op && (spec->kind <= TN_CUSTOM || spec->kind >= TN_KIND_COUNT)))
        return tn_fail(TN_INVALID, "a kernel needs a function to run, and an op or a kind");
    tn_kernel_spec *copy = TN_DUP(kernels->arena, tn_kernel_spec, spec, 1);
    const char **strings[] = {&copy->label, &copy->op, &copy->device, &copy->constraints,
                              &copy->host_memory};
    for (int i = 0; i < TN_COUNT(strings); i++)
        *strings[i] = *strings[i] ? tn_strdup(kernels->arena, *strings[i]) : NULL;

    tn_kernel_entry entry = {copy};
    TN_TRY_AT(parse_entry(kernels->arena, &entry), "kernel for %s", spec->op ? spec->op : "a kind");
    insert(kernels, entry);
    return TN_OK;
}

const tn_device *tn_kernels_device(const tn_kernels *kernels, const char *name)
{
    for (int i = 0; i < kernels->devices.count; i++)
        if (tn_streq(kernels->devices.at[i]->spec.name, name))
            return kernels->devices.at[i];
    return NULL;
}

tn_status tn_kernels_add_device(tn_kernels *kernels, const tn_device *device)
{
    if (!device->spec.name || tn_kernels_device(kernels, device->spec.name))
        return tn_fail(TN_INVALID, "a device needs a name of its own");
    tn_device *copy = TN_DUP(kernels->arena, tn_device, device, 1);
    copy->spec.name = tn_strdup(kernels->arena, device->spec.name);
    TN_PUSH(kernels->arena, kernels->devices, copy);
    return TN_OK;
}

static bool is_on(const tn_kernel_entry *entry, const char *device)
{
    return tn_streq(entry->spec->device ? entry->spec->device : TN_CPU, device);
}

static tn_status meets(const tn_node *node, const tn_attr_def *constraint, bool *met)
{
    const char *name = constraint->value.name;
    const tn_attr *attr = tn_find_attr(node, name);
    int64_t bound = attr || node->graph->model->dialect->types_are_attrs
                        ? TN_UNTYPED
                        : tn_variable_dtype(node, name, NULL);
    if (!attr && !bound)
        return tn_fail(TN_INVALID,
                       "a kernel for %s constrains the attribute '%s', which the node lacks",
                       node->op_name, name);
    if (attr && attr->count > 0 && attr->kind != TN_ATTR_DTYPE)
        return tn_fail(TN_INVALID,
                       "a kernel for %s constrains the attribute '%s', which is no dtype",
                       node->op_name, name);
    *met &= tn_attr_allowed(
        constraint, attr ? attr : &(tn_attr){.kind = TN_ATTR_DTYPE, .count = 1, .ints = &bound});
    return TN_OK;
}

static tn_status match(const tn_kernel_entry *list, const tn_node *node, const char *device,
                       const char *label, const tn_kernel_entry **found)
{
    for (const tn_kernel_entry *entry = list; entry; entry = entry->other) {
        if (!is_on(entry, device) || !tn_streq(entry->spec->label ? entry->spec->label : "", label))
            continue;
        bool met = true;
        for (int i = 0; i < entry->constraints.count; i++)
            TN_TRY(meets(node, &entry->constraints.at[i], &met));
        if (met && *found)
            return tn_fail(TN_INVALID, "two kernels for %s on %s match the node", node->op_name,
                           device);
        *found = met ? entry : *found;
    }
    return TN_OK;
}

/* The most specific list that has anything for the device. */
static const tn_kernel_entry *candidates(const tn_kernels *kernels, const tn_node *node,
                                         const char *device)
{
    const tn_kernel_entry *lists[] = {tn_map_get(&kernels->by_op, node->op_name),
                                      kernels->by_kind[node->kind],
                                      kernels->by_kind[tn_kind_family(node->kind)]};
    for (int i = 0; i < TN_COUNT(lists); i++)
        for (const tn_kernel_entry *entry = lists[i]; entry; entry = entry->other)
            if (is_on(entry, device))
                return lists[i];
    return NULL;
}

/* A known op too is opaque if it has a dtype or a tensor of a type that tenon lacks. */
static tn_status refuse_opaque(const tn_node *node)
{
    if (tn_check_opset(node) != TN_OK)
        return TN_NOT_FOUND;
    for (int i = 0; i < node->attrs.count; i++) {
        const tn_attr *attr = &node->attrs.at[i];
        if (attr->name[0] != '_' && (tn_attr_is(attr, TN_ATTR_OPAQUE, false) ||
                                     (tn_attr_is(attr, TN_ATTR_DTYPE, false) && !attr->ints[0])))
            return tn_fail(TN_NOT_FOUND,
                           "its '%s' is of a type or size that tenon keeps but cannot compute with",
                           attr->name);
    }
    return tn_fail(TN_NOT_FOUND, "tenon does not know the op %s%s%s in this form", node->domain,
                   *node->domain ? "." : "", node->op_name);
}

tn_status tn_kernels_find(const tn_kernels *kernels, const tn_node *node, const char *device,
                          const char *preferred_label, const tn_kernel_entry **found)
{
    *found = NULL;
    if (!node->op)
        return refuse_opaque(node);
    const tn_kernel_entry *list = candidates(kernels, node, device);
    if (!list)
        return tn_fail(TN_NOT_FOUND, "there is no kernel for %s on %s", node->op_name, device);

    const tn_attr *attr = tn_find_attr(node, "_kernel");
    const char *label = tn_attr_is(attr, TN_ATTR_STRING, false) ? attr->strings[0].data : "";
    if (!*label && preferred_label)
        TN_TRY(match(list, node, device, preferred_label, found));
    if (!*found)
        TN_TRY(match(list, node, device, label, found));
    if (!*found)
        return tn_fail(TN_NOT_FOUND, "no kernel for %s on %s takes these dtypes%s%s", node->op_name,
                       device, *label ? " and has the label " : "", label);
    return TN_OK;
}
