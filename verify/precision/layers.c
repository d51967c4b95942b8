/* Matches the tensors of a graph with those of its conversion: by name, and else by place.
 *
 * A converter puts casts and quantisers behind a result, and gives the old name to any of them. So
 * what is matched is a chain: a result, and the conversions through which alone it is read. */
#include <math.h>

#include <tenon/param.h>

#include "graph/params/quantised.h"
#include "verify/precision/conversion.h"

/* Of one tensor that are looked through for a node in the same place. */
enum { MOST_USERS = 64 };

typedef struct matcher {
    tn_arena *arena;
    const tn_program *programs;
    tn_coding *codings[TN_SIDES]; /* By value id. */
    const tn_value **twins; /* By the second graph's value id: the end of the first one's chain. */
    bool *is_taken;         /* By the first graph's. */
    bool *is_seen;          /* By the second graph's: it lies in a chain that has had its turn. */
    tn_layers layers;
} matcher;

/* Codes */

static tn_coding coding_at(const tn_node *node, int scale_index)
{
    const tn_value *scale = tn_input(node, scale_index), *zero = tn_input(node, scale_index + 1);
    if (!scale || !scale->desc.constant || scale->desc.constant->count != 1 ||
        (zero && !zero->desc.constant) ||
        !tn_dtype_in(tn_output(node, 0)->desc.dtype, TN_INTEGERS | TN_NARROW_INTEGERS))
        return (tn_coding){0};
    return tn_coding_of(tn_output(node, 0)->desc.dtype, tn_tensor_real(scale->desc.constant, 0),
                        zero ? tn_tensor_real(zero->desc.constant, 0) : 0);
}

static const tn_coded_params *coded_params(const tn_node *node)
{
    return node->kind == TN_QUANTISED_PRODUCT || node->kind == TN_QUANTISED_OP ? node->params
                                                                               : NULL;
}

static tn_coding *codings_of(tn_arena *arena, const tn_program *program)
{
    tn_coding *codings = TN_ARRAY(arena, tn_coding, program->graph->value_ids);
    for (int n = 0; n < program->nodes.count; n++) {
        const tn_node *node = program->nodes.at[n];
        const tn_coded_params *coded = coded_params(node);
        const tn_value *operand = tn_input(node, 0);
        if (node->kind == TN_QUANTISE || (coded && coded->result_scale))
            codings[tn_output(node, 0)->id] = coding_at(node, coded ? coded->result_scale : 1);
        else if (node->kind == TN_DEQUANTISE)
            codings[tn_output(node, 0)->id] =
                (tn_coding){.low = codings[operand->id].low, .high = codings[operand->id].high};
        else if (operand && (node->kind == TN_MAX_POOL || tn_has_trait(node, TN_TRAIT_MOVES)))
            for (int i = 0; i < node->outputs.count; i++)
                if (node->outputs.at[i]->desc.dtype == operand->desc.dtype &&
                    codings[operand->id].scale != 0)
                    codings[node->outputs.at[i]->id] = codings[operand->id];
    }
    return codings;
}

/* Chains */

static bool is_float(const tn_value *value)
{
    return value && tn_dtype_in(value->desc.dtype, TN_FLOATS);
}

static bool is_conversion(const tn_node *node)
{
    return node->kind == TN_QUANTISE || node->kind == TN_DEQUANTISE ||
           node->kind == TN_FAKE_QUANTISE || node->kind == TN_RANGED_QUANTISE ||
           node->kind == TN_RANGED_DEQUANTISE ||
           (node->kind == TN_CAST && is_float(tn_input(node, 0)) && is_float(tn_output(node, 0)));
}

/* The only node that reads its elements, as its first operand; or NULL. */
static const tn_node *sole_reader(const tn_value *value)
{
    const tn_node *reader = NULL;
    TN_EACH_USE (use, value) {
        if (use->user->kind == TN_SHAPE || use->user->unneeded)
            continue;
        if (reader || tn_input(use->user, 0) != value)
            return NULL;
        reader = use->user;
    }
    return reader;
}

static const tn_value *next_in_chain(const tn_value *value)
{
    const tn_node *reader = sole_reader(value);
    return reader && is_conversion(reader) ? tn_output(reader, 0) : NULL;
}

bool tn_calibrated_range(const tn_value *input, tn_input_range *range)
{
    const tn_node *reader = sole_reader(input);
    while (reader && (reader->kind == TN_CAST || tn_has_trait(reader, TN_TRAIT_MOVES)))
        reader = sole_reader(tn_output(reader, 0));
    tn_coding coding =
        reader && reader->kind == TN_QUANTISE ? coding_at(reader, 1) : (tn_coding){0};
    double reach = fmax(1, fmax(-coding.low, coding.high) / 32);
    *range = (tn_input_range){input->name, fmax(coding.low, -reach), fmin(coding.high, reach)};
    return is_float(input) && range->low < range->high && isfinite(reach);
}

static const tn_value *chain_start(const tn_value *value)
{
    while (is_conversion(value->node) && next_in_chain(tn_input(value->node, 0)) == value)
        value = tn_input(value->node, 0);
    return value;
}

/* The last of the chain that has numbers of a known meaning. */
static const tn_value *chain_end(const matcher *m, int side, const tn_value *value)
{
    const tn_value *end = value;
    while ((value = next_in_chain(value)))
        if (is_float(value) || m->codings[side][value->id].scale != 0 || value->output_count > 0)
            end = value;
    return end;
}

static bool chain_quantises(const matcher *m, const tn_value *start)
{
    bool quantises = m->codings[TN_SECOND][start->id].scale != 0;
    for (const tn_value *value = start; value; value = next_in_chain(value))
        quantises |= is_conversion(value->node) && value->node->kind != TN_CAST;
    return quantises;
}

/* Matching */

static bool is_real(const matcher *m, int side, const tn_value *value)
{
    return is_float(value) || m->codings[side][value->id].scale != 0;
}

static bool may_match(const matcher *m, const tn_value *first, const tn_value *second)
{
    tn_shape a = first->desc.shape, b = second->desc.shape;
    bool fits = m->programs[TN_FIRST].is_needed[first->node->id] && !first->desc.constant &&
                !first->node->guarded && (a.rank == b.rank || a.rank < 0 || b.rank < 0);
    for (int i = 0; fits && i < tn_min(a.rank, b.rank); i++)
        fits =
            a.dims[i] == b.dims[i] || !tn_dim_is_number(a.dims[i]) || !tn_dim_is_number(b.dims[i]);
    return fits && (is_real(m, TN_FIRST, first) ? is_real(m, TN_SECOND, second)
                                                : first->desc.dtype == second->desc.dtype &&
                                                      !is_real(m, TN_SECOND, second));
}

static const tn_value *by_name(const matcher *m, const tn_value *start, const tn_value *end)
{
    const tn_value *match = NULL;
    for (const tn_value *value = start; value; value = next_in_chain(value)) {
        const tn_value *namesake =
            *value->name ? tn_lookup_value(m->programs[TN_FIRST].graph, value->name) : NULL;
        namesake = namesake ? chain_end(m, TN_FIRST, namesake) : NULL;
        match = namesake && may_match(m, namesake, end) ? namesake : match;
    }
    return match;
}

static tn_kind plain_kind(const tn_node *node)
{
    return coded_params(node)               ? coded_params(node)->kind
           : node->kind == TN_PACKED_MATMUL ? TN_MATMUL
           : node->kind == TN_PACKED_GATHER ? TN_GATHER
                                            : node->kind;
}

static bool reads(const matcher *m, const tn_node *first, const tn_value *twin)
{
    for (int i = 0; i < first->inputs.count; i++) {
        const tn_value *operand = tn_input(first, i);
        while (operand && operand != twin && is_conversion(operand->node))
            operand = tn_input(operand->node, 0);
        if (operand == twin)
            return true;
    }
    return false;
}

static bool stands_in_place(const matcher *m, const tn_node *first, const tn_node *second)
{
    bool is_alike = plain_kind(first) == plain_kind(second);
    for (int i = 0; is_alike && i < second->inputs.count; i++)
        if (tn_input(second, i) && m->twins[tn_input(second, i)->id])
            is_alike = reads(m, first, m->twins[tn_input(second, i)->id]);
    return is_alike;
}

/* Among several, one whose name the converter has added to; or else the earliest. */
static const tn_value *by_place(const matcher *m, const tn_value *start, const tn_value *end)
{
    const tn_value *anchor = NULL, *best = NULL;
    for (int i = 0; i < start->node->inputs.count && !anchor; i++)
        anchor = tn_input(start->node, i) ? m->twins[tn_input(start->node, i)->id] : NULL;
    size_t best_stem = 0;
    int users = 0;
    for (const tn_use *use = anchor ? anchor->uses : NULL; use && users++ < MOST_USERS;
         use = use->next) {
        const tn_value *own = tn_output(use->user, start->index);
        if (!own || !stands_in_place(m, use->user, start->node))
            continue;
        size_t size = strlen(own->name), stem = strncmp(start->name, own->name, size) ? 0 : size;
        bool has_namesake = tn_lookup_value(m->programs[TN_SECOND].graph, own->name);
        own = chain_end(m, TN_FIRST, own);
        if (m->is_taken[own->id] || !may_match(m, own, end) || (has_namesake && !stem))
            continue;
        if (!best || stem > best_stem || (stem == best_stem && own->node->id < best->node->id)) {
            best = own;
            best_stem = stem;
        }
    }
    return best;
}

static bool is_clamp(const tn_node *node)
{
    return node && (node->kind == TN_RELU || node->kind == TN_CLAMP || node->kind == TN_CLIP);
}

/* A quantiser whose range starts at 0 does the work of the Relu that followed, which then goes. */
static const tn_value *past_dropped_clamp(const matcher *m, const tn_value *first,
                                          const tn_value *start, const tn_value *end)
{
    const tn_node *clamp = sole_reader(first), *next = sole_reader(end);
    return is_clamp(clamp) && !is_clamp(next) && !is_clamp(start->node) && chain_quantises(m, start)
               ? chain_end(m, TN_FIRST, tn_output(clamp, 0))
               : first;
}

static int output_index(const matcher *m, const tn_value *second)
{
    tn_values fetches = m->programs[TN_SECOND].fetches;
    for (int i = 0; i < fetches.count && second->output_count > 0; i++)
        if (fetches.at[i] == second)
            return i;
    return -1;
}

static void add_layer(matcher *m, const tn_value *first, const tn_value *second, int output)
{
    const tn_value *own = chain_start(first), *start = chain_start(second);
    bool is_branch = is_conversion(start->node) && m->twins[tn_input(start->node, 0)->id],
         takes_op = is_branch || is_clamp(own->node) || own->node->kind == TN_INPUT;
    const tn_value *next = start->node->kind == TN_INPUT ? next_in_chain(start) : NULL;
    const tn_node *node = next ? next->node : start->node;
    TN_PUSH(m->arena, m->layers,
            (tn_layer){{first, second},
                       {m->codings[TN_FIRST][first->id], m->codings[TN_SECOND][second->id]},
                       (is_branch     ? second
                        : output >= 0 ? first
                                      : own)
                           ->name,
                       (takes_op ? node : own->node)->op_name,
                       tn_node_label(node),
                       .output = output});
}

/* A conversion that only some readers go through is a layer if it quantises. */
static void match_chain(matcher *m, const tn_value *start)
{
    const tn_value *end = chain_end(m, TN_SECOND, start), *first = NULL;
    const tn_value *converted =
        is_conversion(start->node) ? m->twins[tn_input(start->node, 0)->id] : NULL;
    int output = output_index(m, end);
    first = output >= 0 ? m->programs[TN_FIRST].fetches.at[output] : by_name(m, start, end);
    first = first ? first : converted ? converted : by_place(m, start, end);
    if (first && output < 0 && !converted) {
        m->is_taken[first->id] = true;
        first = past_dropped_clamp(m, first, start, end);
    }
    for (const tn_value *value = start; value; value = next_in_chain(value)) {
        m->is_seen[value->id] = true;
        m->twins[value->id] = first;
    }
    if (!first || (end->node->kind == TN_INPUT && output < 0) || end->desc.elements)
        return;
    m->is_taken[first->id] = true;
    bool quantises = start->node->kind != TN_DEQUANTISE && chain_quantises(m, start);
    if (output >= 0 || first != converted || (quantises && is_real(m, TN_SECOND, end)))
        add_layer(m, first, end, output);
}

static void add_grains(matcher *m)
{
    for (int side = 0; side < TN_SIDES; side++) {
        const tn_program *program = &m->programs[side];
        bool *is_cut = TN_ARRAY(m->arena, bool, program->graph->value_ids);
        for (int i = 0; i < m->layers.count; i++)
            is_cut[m->layers.at[i].values[side]->id] = true;
        const tn_grain *own = tn_grains_of(m->arena, program->nodes, is_cut),
                       *whole = tn_grains_of(m->arena, program->nodes, NULL);
        for (tn_layer *layer = m->layers.at; layer < m->layers.at + m->layers.count; layer++) {
            layer->own_grain = tn_coarser_grain(layer->own_grain, own[layer->values[side]->id]);
            layer->whole_grain =
                tn_coarser_grain(layer->whole_grain, whole[layer->values[side]->id]);
        }
    }
}

/* By node id: whether its results change with the inputs. Weights belong to the layer that reads
 * them. */
static bool *mark_varying(tn_arena *arena, const tn_program *program)
{
    bool *varies = TN_ARRAY(arena, bool, program->graph->node_ids);
    for (int n = 0; n < program->nodes.count; n++) {
        const tn_node *node = program->nodes.at[n];
        varies[node->id] = node->kind == TN_INPUT;
        for (int i = 0; i < node->inputs.count + node->captures.count; i++)
            varies[node->id] |= tn_edge_source(node, i) && varies[tn_edge_source(node, i)->id];
    }
    return varies;
}

tn_layers tn_match_layers(tn_arena *arena, const tn_program programs[TN_SIDES])
{
    const tn_program *second = &programs[TN_SECOND];
    matcher m = {arena,
                 programs,
                 {codings_of(arena, &programs[TN_FIRST]), codings_of(arena, second)},
                 TN_ARRAY(arena, const tn_value *, second->graph->value_ids),
                 TN_ARRAY(arena, bool, programs[TN_FIRST].graph->value_ids),
                 TN_ARRAY(arena, bool, second->graph->value_ids)};
    const bool *varies = mark_varying(arena, second);
    for (int n = 0; n < second->nodes.count; n++) {
        const tn_node *node = second->nodes.at[n];
        for (int i = 0; i < node->outputs.count && varies[node->id] && !node->guarded; i++)
            if (!m.is_seen[node->outputs.at[i]->id] && node->outputs.at[i]->use_count > 0)
                match_chain(&m, node->outputs.at[i]);
    }
    bool *has_layer = TN_ARRAY(arena, bool, second->fetches.count);
    for (int i = 0; i < m.layers.count; i++)
        if (m.layers.at[i].output >= 0)
            has_layer[m.layers.at[i].output] = true;
    for (int i = 0; i < second->fetches.count; i++)
        if (!has_layer[i])
            add_layer(&m, programs[TN_FIRST].fetches.at[i], second->fetches.at[i], i);
    add_grains(&m);
    return m.layers;
}
