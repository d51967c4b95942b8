#include "verify/congruence.h"

#include <tenon/param.h>

enum { MOST_COLLISIONS = 16 }; /* Past that, equal values may get different leaders. */

static uint64_t mix_in(uint64_t hash, uint64_t more)
{
    return tn_mix(hash) + more;
}

/* Those of one hash lie under consecutive keys. */
static void **slot_at(tn_congruence *c, uint64_t key)
{
    return tn_map_slot_bytes(c->arena, &c->by_hash, TN_DUP(c->arena, uint64_t, &key, 1),
                             sizeof key);
}

typedef struct translation {
    tn_dim symbol, dim;
} translation;

static tn_dim translate(void *context, tn_dim part)
{
    const tn_congruence *c = context;
    const translation *known = tn_map_get_bytes(&c->symbols, &part, sizeof part);
    return known ? known->dim : tn_expr_of(part)->form == TN_FORM_SYMBOL ? TN_UNKNOWN : part;
}

tn_dim tn_common_dim(const tn_congruence *c, const tn_value *of, tn_dim dim)
{
    return of->node->graph->model == c->second ? tn_dim_substitute(dim, translate, (void *)c) : dim;
}

/* A symbol that two inputs share where the first model has two sizes stands for neither. */
static void pair_symbols(tn_congruence *c, const tn_value *value, tn_shape first)
{
    tn_shape shape = value->desc.shape;
    for (int i = 0; shape.rank == first.rank && i < shape.rank; i++) {
        if (!tn_expr_of(shape.dims[i]) || tn_expr_of(shape.dims[i])->form != TN_FORM_SYMBOL)
            continue;
        translation *known = tn_map_get_bytes(&c->symbols, &shape.dims[i], sizeof(tn_dim));
        if (known && value->node->kind == TN_INPUT && known->dim != first.dims[i])
            known->dim = TN_UNKNOWN;
        if (known)
            continue;
        known = TN_DUP(c->arena, translation, (&(translation){shape.dims[i], first.dims[i]}), 1);
        *tn_map_slot_bytes(c->arena, &c->symbols, &known->symbol, sizeof(tn_dim)) = known;
    }
}

void tn_merge(tn_congruence *c, const tn_value *value, const tn_value *into)
{
    tn_value *leader = tn_numbered_of(c, value)->leader = tn_numbered_of(c, into)->leader;
    if (value->node->graph->model == c->second && leader->node->graph->model != c->second)
        pair_symbols(c, value, leader->desc.shape);
}

/* What inference knows of all the elements, in the first model's symbols. */
typedef struct content {
    tn_value *value;
    const tn_dim *elements; /* NULL for a constant. */
    int64_t count;
} content;

static bool read_content(tn_congruence *c, tn_value *value, content *known)
{
    const tn_desc *desc = &value->desc;
    *known = (content){value};
    if (desc->constant || !desc->elements || !tn_shape_is_concrete(desc->shape))
        return desc->constant;
    known->count = tn_shape_span(desc->shape, 0, desc->shape.rank);
    tn_dim *elements = TN_ARRAY(c->arena, tn_dim, known->count + 1);
    for (int64_t i = 0; i < known->count; i++) {
        if ((elements[i] = tn_common_dim(c, value, desc->elements[i])) == TN_UNKNOWN)
            return false;
        elements[i] = c->equalities ? tn_simplify_dim(c->equalities, elements[i]) : elements[i];
    }
    known->elements = elements;
    return true;
}

static bool same_content(const content *a, const content *b)
{
    const tn_desc *x = &a->value->desc, *y = &b->value->desc;
    if (!a->elements || !b->elements)
        return !a->elements && !b->elements && tn_tensor_identical(x->constant, y->constant);
    return x->dtype == y->dtype && tn_shape_equal(x->shape, y->shape) &&
           memcmp(a->elements, b->elements, (size_t)a->count * sizeof(tn_dim)) == 0;
}

/* Contents have the even keys, and nodes the odd ones. */
static tn_value *leader_by_content(tn_congruence *c, tn_value *value)
{
    content own;
    if (!read_content(c, value, &own))
        return value;
    uint64_t hash = own.elements ? tn_hash(0, own.elements, (size_t)own.count * sizeof(tn_dim))
                                 : tn_tensor_hash(value->desc.constant);
    for (uint64_t i = 0; i < MOST_COLLISIONS; i++) {
        void **slot = slot_at(c, (hash + i) << 1);
        *slot = *slot ? *slot : TN_DUP(c->arena, content, &own, 1);
        const content *known = *slot;
        if (known->value == value || same_content(known, &own))
            return known->value;
    }
    return value;
}

/* A table by value id would be too large for a patch, and a map of single values too scattered for
 * a whole graph. */
typedef struct page {
    struct page_key {
        const tn_graph *graph;
        int64_t number;
    } key;
    tn_numbered entries[];
} page;

static tn_numbered *entry_for(tn_congruence *c, const tn_value *value)
{
    const tn_graph *graph = value->node->graph;
    int size = graph->owner ? 4 : 16;
    struct page_key key = {graph, value->id / size};
    page *p = tn_map_get_bytes(&c->pages, &key, sizeof key);
    if (!p) {
        p = tn_alloc(c->arena, 1, sizeof *p + (size_t)size * sizeof *p->entries);
        p->key = key;
        *tn_map_slot_bytes(c->arena, &c->pages, &p->key, sizeof key) = p;
    }
    return &p->entries[value->id % size];
}

tn_numbered *tn_numbered_of(tn_congruence *c, const tn_value *value)
{
    tn_numbered *n = entry_for(c, value);
    if (!n->value)
        *n = (tn_numbered){value, leader_by_content(c, (tn_value *)value), c->count++,
                           value->desc.constant != NULL};
    return n;
}

/* TensorFlow's notes to itself start with an underscore. How far iterations overlap changes
 * nothing. */
static bool is_meaningful(const tn_node *node, const tn_attr *attr)
{
    if (node->kind == TN_ENTER && tn_streq(attr->name, "parallel_iterations"))
        return false;
    return attr->kind != TN_ATTR_GRAPH && (attr->name[0] != '_' || tn_streq(attr->name, "_kernel"));
}

uint64_t tn_operation_hash(const tn_node *node)
{
    uint64_t hash = mix_in(node->kind, (uint64_t)node->inputs.count);
    for (int i = 0; node->op && node->kind != TN_CALL && i < node->op->attrs.count; i++) {
        const tn_attr *attr = tn_find_attr(node, node->op->attrs.at[i].value.name);
        hash = mix_in(hash, attr && is_meaningful(node, attr) ? tn_attr_hash(attr) : 0);
    }
    return hash;
}

static bool has_attrs_of(const tn_node *a, const tn_node *b)
{
    for (const tn_attr *attr = b->attrs.at; attr < b->attrs.at + b->attrs.count; attr++) {
        const tn_attr *other = is_meaningful(b, attr) ? tn_find_attr(a, attr->name) : attr;
        if (other != attr && !(other && tn_attr_equal(attr, other)))
            return false;
        if (attr->kind == TN_ATTR_FUNCTION && a->graph->model->library != b->graph->model->library)
            return false; /* Only its name is the same. */
    }
    return true;
}

/* An op that tenon does not know may change its meaning with the opset. */
static bool same_op(const tn_node *a, const tn_node *b)
{
    if (a->op || b->op)
        return a->op == b->op || (a->kind == TN_CALL && b->kind == TN_CALL);
    return tn_streq(a->op_name, b->op_name) && tn_streq(a->domain, b->domain) &&
           tn_model_opset(a->graph->model, a->domain) == tn_model_opset(b->graph->model, b->domain);
}

bool tn_same_operation(const tn_node *a, const tn_node *b)
{
    return same_op(a, b) && a->inputs.count == b->inputs.count &&
           a->outputs.count == b->outputs.count && tn_node_body_count(a) == tn_node_body_count(b) &&
           has_attrs_of(a, b) && has_attrs_of(b, a);
}

bool tn_starts_order(const tn_node *node)
{
    return node->guarded || tn_node_has_effects(node);
}

typedef struct ordering {
    const tn_graph *graph;
    const bool *follows_start; /* By node id. */
} ordering;

bool tn_follows_order(tn_congruence *c, const tn_node *source)
{
    ordering *o = tn_map_get_bytes(&c->orderings, &source->graph, sizeof(void *));
    if (!o) {
        o = TN_NEW(c->arena, ordering);
        *o =
            (ordering){source->graph, tn_mark_dependants(c->arena, source->graph, tn_starts_order)};
        *tn_map_slot_bytes(c->arena, &c->orderings, &o->graph, sizeof(void *)) = o;
    }
    return o->follows_start[source->id];
}

bool tn_is_ordered(tn_congruence *c, const tn_node *node)
{
    for (int i = 0; i < node->controls.count && !c->ignores_order; i++)
        if (tn_follows_order(c, node->controls.at[i]->value->node))
            return true;
    return false;
}

static uint64_t order_hash(tn_congruence *c, const tn_node *node)
{
    uint64_t hash = 0;
    for (int i = 0; i < node->controls.count; i++) {
        const tn_value *done = node->controls.at[i]->value;
        hash += tn_follows_order(c, done->node) ? tn_mix((uintptr_t)tn_leader(c, done)) : 0;
    }
    return hash;
}

bool tn_same_order(tn_congruence *c, const tn_node *a, const tn_node *b)
{
    return c->ignores_order || order_hash(c, a) == order_hash(c, b);
}

bool tn_commutes(const tn_node *node)
{
    return node->inputs.count == 2 && tn_has_trait(node, TN_TRAIT_COMMUTATIVE);
}

static bool same_operands(tn_congruence *c, const tn_node *a, const tn_node *b, int swap)
{
    for (int i = 0; i < a->inputs.count; i++)
        if (tn_leader(c, tn_input(a, i)) != tn_leader(c, tn_input(b, i ^ swap)))
            return false;
    return true;
}

static bool are_congruent(tn_congruence *c, const tn_node *a, const tn_node *b)
{
    return tn_same_operation(a, b) && tn_same_order(c, a, b) &&
           (same_operands(c, a, b, 0) || (tn_commutes(a) && same_operands(c, a, b, 1)));
}

static const tn_node *first_like(tn_congruence *c, tn_node *node)
{
    uint64_t hash = tn_operation_hash(node);
    for (int i = 0, ordered = !tn_commutes(node); i < node->inputs.count; i++)
        hash += tn_mix((uintptr_t)tn_leader(c, tn_input(node, i)) + (uint64_t)(ordered * i));
    for (uint64_t i = 0; i < MOST_COLLISIONS; i++) {
        void **slot = slot_at(c, (hash + i) << 1 | 1);
        *slot = *slot ? *slot : node;
        if (*slot == node || are_congruent(c, *slot, node))
            return *slot;
    }
    return node;
}

static bool is_copy(const tn_node *node)
{
    const tn_value *operand = tn_input(node, 0), *result = tn_output(node, 0);
    bool casts_to_same = node->kind == TN_CAST && node->understood && operand->desc.dtype &&
                         operand->desc.dtype == result->desc.dtype &&
                         !tn_dtype_in(operand->desc.dtype, TN_NARROW);
    return node->kind == TN_IDENTITY || casts_to_same;
}

void tn_number_node(tn_congruence *c, tn_node *node)
{
    bool is_source = node->kind == TN_INPUT || node->kind == TN_CAPTURE || node->kind == TN_CONST ||
                     node->kind == TN_UNCONNECTED;
    bool is_plain = !is_source && tn_node_is_pure(node) && tn_node_body_count(node) == 0 &&
                    !tn_is(node, TN_CONTROL),
         is_fixed = is_plain;
    for (int i = 0; is_fixed && i < node->inputs.count; i++)
        is_fixed = !tn_input(node, i) || tn_numbered_of(c, tn_input(node, i))->is_fixed;
    bool copies = is_plain && is_copy(node) && !tn_is_ordered(c, node);
    const tn_node *first = is_plain ? first_like(c, node) : node;
    for (int i = 0; i < node->outputs.count; i++) {
        tn_numbered *n = tn_numbered_of(c, node->outputs.at[i]);
        n->is_fixed |= is_fixed;
        if (n->leader == n->value && (copies || first != node))
            tn_merge(c, n->value, copies ? tn_input(node, i) : first->outputs.at[i]);
    }
    if (node->done && first != node && first->done)
        tn_merge(c, node->done, first->done);
}
