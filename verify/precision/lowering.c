/* Whether one graph is a coarser form of another, and how coarse its tensors are. */
#include <math.h>

#include <tenon/param.h>

#include "graph/params/quantised.h"
#include "verify/precision/conversion.h"

/* Scales that must differ before a quantised graph counts as calibrated anew. */
enum { LEAST_NEW_SCALES = 3 };
/* The error allowed to a Floor or a comparison, whose operand is rounded across its steps. */
#define AT_STEPS 0.3

bool tn_is_quantiser(const tn_node *node)
{
    static const tn_kind kinds[] = {
        TN_QUANTISE,          TN_DEQUANTISE,    TN_DYNAMIC_QUANTISE,    TN_FAKE_QUANTISE,
        TN_QUANTISED_PRODUCT, TN_QUANTISED_OP,  TN_QUANTISED_ATTENTION, TN_QUANTISED_LSTM,
        TN_PACKED_GATHER,     TN_PACKED_MATMUL, TN_DEQUANTISE_BLOCKS,   TN_RANGED_QUANTISE,
        TN_RANGED_DEQUANTISE, TN_RANGED_OP,     TN_REQUANTISE};
    for (int i = 0; i < TN_COUNT(kinds); i++)
        if (node->kind == kinds[i])
            return true;
    return node->kind == TN_EMBED_LAYER_NORM && node->inputs.count == TN_EMBED_CODED_OPERANDS;
}

static bool is_half(const tn_value *value)
{
    return tn_dtype_in(value->desc.dtype, TN_ONLY(TN_FLOAT16) | TN_ONLY(TN_BFLOAT16));
}

/* What a graph's floats are spent on. */
typedef enum use { ARITHMETIC, PRODUCTS, WEIGHTS, BOUNDARY, USES } use;

typedef struct census {
    tn_arena *arena;
    double all[USES], in_halves[USES]; /* Tensors; or for the weights, elements. */
    tn_dtype half;
    tn_nodes quantisers, constants;
    bool is_dynamic; /* A quantiser finds its own scale. */
} census;

static void count_use(census *c, use what, const tn_value *value, double amount)
{
    c->all[what] += amount;
    c->in_halves[what] += is_half(value) ? amount : 0;
    c->half = is_half(value) ? value->desc.dtype : c->half;
}

static void count_node(census *c, tn_node *node)
{
    const tn_value *value = tn_output(node, 0);
    const tn_coded_params *coded = node->kind == TN_QUANTISED_PRODUCT ? node->params : NULL;
    if (tn_is_quantiser(node))
        TN_PUSH(c->arena, c->quantisers, node);
    c->is_dynamic |= node->kind == TN_DYNAMIC_QUANTISE || (coded && coded->quantises_first);
    if (!value || !tn_dtype_in(value->desc.dtype, TN_FLOATS))
        return;
    if (value->desc.constant)
        TN_PUSH(c->arena, c->constants, node);
    if (!node->graph->owner && (node->kind == TN_INPUT || value->output_count > 0))
        count_use(c, BOUNDARY, value, 1);
    if (node->kind == TN_CONST && value->desc.constant && value->desc.constant->count > 1)
        count_use(c, WEIGHTS, value, (double)value->desc.constant->count);
    if (node->inputs.count == 0 || node->kind == TN_CAST || node->kind == TN_IDENTITY ||
        node->kind == TN_INPUT || value->desc.constant)
        return;
    count_use(c, ARITHMETIC, value, 1);
    if (node->kind == TN_MATMUL || node->kind == TN_CONV || node->kind == TN_CONV_TRANSPOSE ||
        node->kind == TN_EINSUM)
        count_use(c, PRODUCTS, value, 1);
}

static void count_graph(census *c, const tn_graph *graph)
{
    TN_EACH_NODE (node, graph) {
        if (!node->unneeded)
            count_node(c, node);
        for (int i = 0; i < tn_node_body_count(node) && !node->unneeded; i++)
            count_graph(c, tn_node_body(node, i));
    }
}

static bool has_few_halves(const census *c, use what)
{
    return 4 * c->in_halves[what] <= c->all[what];
}

/* A cast there and back, or a few nodes between two, is none; nor is it one to fold the casts of a
 * graph that computes in halves. From float16 to bfloat16 is one. */
static bool lowers_floats(const census *first, const census *second)
{
    bool coarsens = first->half == TN_FLOAT16 && second->half == TN_BFLOAT16;
    for (use what = 0; what < USES; what++)
        if (2 * second->in_halves[what] > second->all[what] &&
            (coarsens || (has_few_halves(first, what) && has_few_halves(first, ARITHMETIC))))
            return true;
    return false;
}

typedef struct scale {
    const tn_tensor *tensor;
    bool is_of_weights;
} scale;

typedef TN_VEC(scale) scales;

/* The float constants of the quantisers, each once. Weights' codes come just before their scale. */
static scales scales_in(const census *c)
{
    scales found = {0};
    tn_map seen = {0};
    for (int n = 0; n < c->quantisers.count; n++) {
        const tn_node *node = c->quantisers.at[n];
        for (int i = 1; i < node->inputs.count; i++) {
            const tn_value *operand = tn_input(node, i), *before = tn_input(node, i - 1);
            if (!operand || !operand->desc.constant || !tn_dtype_in(operand->desc.dtype, TN_FLOATS))
                continue;
            void **slot = tn_map_slot(c->arena, &seen, operand->name);
            if (!*slot)
                TN_PUSH(c->arena, found,
                        (scale){operand->desc.constant,
                                before && before->desc.constant && before->desc.shape.rank > 1});
            *slot = &seen;
        }
    }
    return found;
}

/* A rewrite may move a scale to another node, or transpose it. So the order does not count. */
static void **slot_for_elements(tn_arena *arena, tn_map *map, const tn_tensor *tensor)
{
    uint64_t *hash = TN_NEW(arena, uint64_t);
    for (int64_t i = 0; i < tensor->count; i++)
        *hash += tn_hash(0, &(double){tn_tensor_real(tensor, i)}, sizeof(double));
    return tn_map_slot_bytes(arena, map, hash, sizeof *hash);
}

/* Of weights and of activations apart, since a calibration changes only the latter. */
static tn_lowering compare_scales(const census *first, const census *second)
{
    tn_arena *arena = second->arena;
    scales own = scales_in(second);
    tn_map counts = {0}, known = {0};
    for (int i = 0; i < own.count; i++)
        *tn_map_slot_bytes(arena, &counts, &own.at[i].tensor->count, sizeof(int64_t)) = &counts;
    for (int i = 0; i < first->constants.count; i++) {
        const tn_tensor *tensor = tn_output(first->constants.at[i], 0)->desc.constant;
        if (tn_map_get_bytes(&counts, &tensor->count, sizeof(int64_t)))
            *slot_for_elements(arena, &known, tensor) = &known;
    }
    int all[2] = {0}, fresh[2] = {0};
    for (int i = 0; i < own.count; i++) {
        all[own.at[i].is_of_weights]++;
        fresh[own.at[i].is_of_weights] += !*slot_for_elements(arena, &known, own.at[i].tensor);
    }
    bool is_throughout = second->is_dynamic && !first->is_dynamic;
    for (int i = 0; i < 2; i++)
        is_throughout |= fresh[i] >= LEAST_NEW_SCALES && 2 * fresh[i] > all[i];
    return (tn_lowering){is_throughout || fresh[0] + fresh[1] > 0 ? "quantised otherwise" : NULL,
                         is_throughout};
}

tn_lowering tn_lowering_of(tn_arena *arena, const tn_graph *first, const tn_graph *second)
{
    census a = {arena}, b = {arena};
    count_graph(&b, second);
    if (!b.half && b.quantisers.count == 0)
        return (tn_lowering){0};
    count_graph(&a, first);
    if (b.quantisers.count > 0 && a.quantisers.count == 0)
        return (tn_lowering){"quantised", true};
    if (lowers_floats(&a, &b))
        return (tn_lowering){tn_dtype_name(b.half), true};
    return compare_scales(&a, &b);
}

/* Grains */

int tn_bits_in(tn_dtype codes)
{
    const tn_dtype_facts *facts = tn_dtype_info(codes);
    return facts->packed_bits ? facts->packed_bits : 8 * facts->size;
}

/* One scale often serves a tensor with outliers, which leaves most elements a few of the bits. */
static double error_of_codes(const tn_node *node)
{
    const tn_value *result = tn_output(node, 0), *operand = tn_input(node, 0);
    const tn_packing *packing =
        node->kind == TN_PACKED_MATMUL || node->kind == TN_PACKED_GATHER ? node->params : NULL;
    int64_t bits = packing                       ? packing->bits
                   : node->kind == TN_QUANTISE   ? tn_bits_in(result->desc.dtype)
                   : node->kind == TN_DEQUANTISE ? tn_bits_in(operand->desc.dtype)
                                                 : 8;
    return bits >= 16 ? 0.01 : bits >= 4 ? 0.4 : 0.7;
}

tn_grain tn_coarser_grain(tn_grain a, tn_grain b)
{
    return (tn_grain){fmax(a.of_floats, b.of_floats), fmax(a.of_codes, b.of_codes),
                      (int)tn_max(a.quantisers, b.quantisers)};
}

static tn_grain grain_of_dtype(const tn_value *value)
{
    return (tn_grain){tn_default_rtol(value->desc.dtype)};
}

/* An exact tensor is rounded once more when it is put there. */
static tn_grain grain_at_cut(const tn_value *value, tn_grain its)
{
    if (tn_dtype_in(value->desc.dtype, TN_HANDLES))
        return its; /* A list is not put back. */
    bool has_codes = its.quantisers > 0 && tn_bits_in(value->desc.dtype) <= 16 &&
                     tn_dtype_in(value->desc.dtype, TN_INTEGERS | TN_NARROW);
    return has_codes ? (tn_grain){0, its.of_codes, 1} : grain_of_dtype(value);
}

static tn_grain grain_of_node(const tn_node *node)
{
    tn_grain grain = {0};
    for (int i = 0; i < node->outputs.count; i++)
        grain = tn_coarser_grain(grain, grain_of_dtype(node->outputs.at[i]));
    for (int i = 0; i < tn_node_body_count(node); i++) {
        int quantisers = grain.quantisers;
        TN_EACH_NODE (inner, tn_node_body(node, i)) {
            tn_grain its = grain_of_node(inner);
            quantisers += its.quantisers;
            grain = tn_coarser_grain(grain, its);
        }
        grain.quantisers = quantisers;
    }
    return tn_is_quantiser(node) ? (tn_grain){grain.of_floats, error_of_codes(node), 1} : grain;
}

/* Returns whether the back edge of a TensorFlow 1 loop became coarser. */
static bool spread_grains(tn_nodes sorted, const bool *is_cut, tn_grain *grains)
{
    bool goes_round = false;
    for (int n = 0; n < sorted.count; n++) {
        const tn_node *node = sorted.at[n];
        tn_grain before = {0}, own = grain_of_node(node);
        for (int i = 0; i < node->inputs.count + node->captures.count; i++) {
            const tn_value *operand = tn_edge(node, i)->value;
            if (operand)
                before = tn_coarser_grain(before, is_cut && is_cut[operand->id]
                                                      ? grain_at_cut(operand, grains[operand->id])
                                                      : grains[operand->id]);
        }
        if (is_cut && tn_has_trait(node, TN_TRAIT_STEPPED) && !tn_is_quantiser(node) &&
            before.of_floats > tn_default_rtol(TN_FLOAT32))
            own.of_floats = AT_STEPS;
        own.quantisers += before.quantisers;
        own = tn_coarser_grain(before, own);
        goes_round |= node->kind == TN_NEXT_ITERATION &&
                      own.of_floats > grains[node->outputs.at[0]->id].of_floats;
        for (int i = 0; i < node->outputs.count; i++)
            grains[node->outputs.at[i]->id] = own;
    }
    return goes_round;
}

tn_grain *tn_grains_of(tn_arena *arena, tn_nodes sorted, const bool *is_cut)
{
    tn_grain *grains = TN_ARRAY(arena, tn_grain, sorted.at[0]->graph->value_ids);
    for (bool again = true; again;)
        again = spread_grains(sorted, is_cut, grains);
    return grains;
}

/* Independent errors add in their squares. The allowance is for one quantised layer. */
double tn_allowed_error(tn_grain grain)
{
    enum { QUANTISERS_IN_LAYER = 4 };
    double layers = fmax(1, (double)grain.quantisers / QUANTISERS_IN_LAYER);
    return fmax(grain.of_floats, fmin(grain.of_codes * sqrt(layers), 0.9));
}
