#include "passes/verify_each.h"

#include "graph/text/text.h"

enum { MOST_NODES_SHOWN = 20, HEAVY_WEIGHTS = 1 << 15 };

static void count_unchecked(const tn_rewrite *rw, const char *reason)
{
    tn_verify_each *verify_each = rw->verify_each;
    for (int i = 0; i < verify_each->unchecked.count; i++) {
        if (tn_streq(verify_each->unchecked.at[i].reason, reason)) {
            verify_each->unchecked.at[i].count++;
            return;
        }
    }
    TN_PUSH(rw->model->arena, verify_each->unchecked, (tn_unchecked){reason, 1});
}

void tn_count_unverified_patch(tn_rewrite *rw, const tn_node *node, const tn_nodes *added)
{
    if (rw->verify_each->last_seen == rw->patches)
        return;
    bool is_structural = tn_is(node, TN_CONTROL) || (added->count > 0 && added->at[0] != node);
    count_unchecked(rw, is_structural  ? "they change control flow, calls or variables"
                        : added->count ? "they change a node's edges or attributes in place"
                                       : "they only remove nodes");
}

/* A set that is not found is the first again. Without that one, each window chooses its own. */
static void choose_sizes(const tn_rewrite *rw, tn_size_hint first, tn_sizes *sets)
{
    const tn_graph *graph = rw->model->graph;
    const tn_run_options *options = &rw->verify_each->options;
    for (int set = 0; set < TN_SIZE_SETS; set++) {
        tn_sizes sizes = {0};
        for (int i = 0; i < options->feed_count && set == TN_FIRST_SIZES; i++) {
            const tn_value *input = tn_lookup_value(graph, options->feeds[i].name);
            if (input && input->desc.shape.rank == options->feeds[i].tensor->shape.rank)
                tn_note_symbols(rw->arena, &sizes, input->desc.shape, options->feeds[i].tensor);
        }
        for (int i = 0; i < graph->inputs.count; i++)
            tn_note_symbols(rw->arena, &sizes, tn_graph_input(graph, i)->desc.shape, NULL);
        tn_size_hint hint = set == TN_FIRST_SIZES ? first : tn_hint_for(set, &sets[TN_FIRST_SIZES]);
        bool is_found = tn_choose_sizes(rw->inference, hint, &sizes) == TN_OK;
        sets[set] = is_found ? sizes : sets[TN_FIRST_SIZES];
    }
}

static bool is_heavy(const tn_graph *graph)
{
    TN_EACH_NODE (node, graph) {
        const tn_tensor *weights =
            node->kind == TN_MATMUL ? tn_value_constant(tn_input(node, 1)) : NULL;
        bool loops = node->kind == TN_WHILE || node->kind == TN_LOOP || node->kind == TN_SCAN_LOOP;
        if (loops || (weights && weights->count > HEAVY_WEIGHTS))
            return true;
    }
    return false;
}

/* A size that is no input's of the whole model is chosen for each window, and what the model
 * demands of it elsewhere holds here too. */
static void inherit_constraints(const tn_inference *whole, tn_inference *window)
{
    const tn_graph *graph = window->model->graph;
    bool has_inner_sizes = false;
    for (int i = 0; i < graph->inputs.count; i++) {
        tn_shape shape = tn_graph_input(graph, i)->desc.shape;
        for (int axis = 0; axis < shape.rank; axis++)
            has_inner_sizes |= tn_dim_lost_at(shape.dims[axis]) != NULL;
    }
    for (int i = 0; has_inner_sizes && i < whole->constraints.count; i++)
        TN_PUSH(window->arena, window->constraints, whole->constraints.at[i]);
}

/* Of all but sizes and weights, which is what probes are about. */
static uint64_t likeness_of(uint64_t hash, const tn_graph *graph)
{
    TN_EACH_NODE (node, graph) {
        const tn_desc *desc = node->outputs.count ? &node->outputs.at[0]->desc : &(tn_desc){0};
        bool is_source = node->kind == TN_CONST || node->kind == TN_INPUT;
        hash = tn_hash(hash + desc->dtype, node->op_name, strlen(node->op_name));
        hash += desc->constant && desc->constant->count == 1 && tn_dtype_in(desc->dtype, TN_FLOATS)
                    ? tn_tensor_hash(desc->constant)
                    : (uint64_t)desc->shape.rank;
        for (int i = 0; i < node->inputs.count; i++)
            hash = tn_mix(hash + (tn_input(node, i) ? (uint64_t)tn_input(node, i)->id : 0));
        for (int i = 0; i < node->attrs.count && !is_source; i++)
            hash = tn_mix(hash + tn_attr_hash(&node->attrs.at[i]));
    }
    return hash;
}

/* A tuned kernel's rounding may explain that much. The plain ones, which sum in float64, decide. */
static bool is_slight(const tn_verification *result, tn_finding finding)
{
    enum { SLIGHT = 16 };
    return (finding == TN_DIFFER || finding == TN_NOISY) && result->largest_error > 1 &&
           result->largest_error < SLIGHT;
}

static tn_verification compare(const tn_rewrite *rw, const tn_patch_window *extracted,
                               bool is_suspect, tn_finding *finding)
{
    tn_verify_each *verify_each = rw->verify_each;
    tn_arena *arena = rw->scratch;
    tn_runtime runtime = *verify_each->runtime; /* What its kernels keep goes with the arena. */
    runtime.arena = arena;
    runtime.temporaries = (tn_tensors){0};
    runtime.seed = verify_each->options.seed;
    runtime.max_iterations = verify_each->options.max_iterations;
    tn_inference *before = tn_inference_new(arena, extracted->before, rw->inference->evaluator),
                 *after = tn_inference_new(arena, extracted->after, rw->inference->evaluator);
    tn_verification result = {TN_UNVERIFIED};
    *finding = TN_CANNOT_RUN;
    if (tn_infer_graph(before, extracted->before->graph) != TN_OK)
        return result;
    if (tn_infer_graph(after, extracted->after->graph) != TN_OK)
        return (tn_verification){TN_FAILED, tn_strdup(arena, tn_error())};

    inherit_constraints(rw->inference, before);
    uint64_t likeness =
        likeness_of(likeness_of(0, extracted->before->graph), extracted->after->graph);
    bool is_known = tn_map_get_bytes(&verify_each->probed, &likeness, sizeof likeness);
    tn_comparison comparison = {
        &runtime,
        before,
        extracted->after->graph,
        &(tn_run_options){.seed = verify_each->options.seed,
                          .max_iterations = verify_each->options.max_iterations,
                          .device = verify_each->options.device},
        .is_window = true,
        .whole = rw->inference,
        .originals = {extracted->originals[0], extracted->originals[1]},
        .sizes = is_heavy(extracted->before->graph) ? verify_each->small_sizes : verify_each->sizes,
        .probing = is_suspect ? TN_PROBE_ALWAYS
                   : is_known ? TN_PROBE_NEVER
                              : TN_PROBE_IF_CHEAP,
        .finding = finding};
    tn_status status = tn_verify_graphs(&comparison, &result);
    if (status == TN_OK && is_slight(&result, *finding)) {
        runtime.preferred_label = TN_REFERENCE;
        status = tn_verify_graphs(&comparison, &result);
    }
    if (status != TN_OK)
        return (tn_verification){TN_UNVERIFIED};
    if (result.verdict == TN_PASSED && result.samples > 2 && !is_known)
        *tn_map_slot_bytes(rw->arena, &verify_each->probed,
                           TN_DUP(rw->arena, uint64_t, &likeness, 1), sizeof likeness) =
            verify_each;
    return result;
}

static void list_nodes(tn_text *text, char sign, const tn_node *const *nodes, int count)
{
    for (int i = 0; i < tn_min(count, MOST_NODES_SHOWN); i++) {
        tn_text_printf(text, "%c ", sign);
        tn_text_node(text, nodes[i]);
        tn_text_add(text, i == MOST_NODES_SHOWN - 1 && count > MOST_NODES_SHOWN ? " ...\n" : "\n");
    }
}

tn_fault *tn_fault_of(tn_arena *arena, const tn_event *patch)
{
    tn_text nodes = {arena};
    list_nodes(&nodes, '-', patch->removed, patch->removed_count);
    list_nodes(&nodes, '+', patch->added, patch->added_count);
    tn_fault fault = {patch->number, patch->pass, patch->rule,
                      tn_strdup(arena, tn_node_label(patch->node)), tn_text_string(&nodes)};
    return TN_DUP(arena, tn_fault, &fault, 1);
}

void tn_reject_patch(tn_rewrite *rw, const tn_proposal *p, const char *difference)
{
    tn_arena *arena = rw->model->arena;
    tn_verify_each *verify_each = rw->verify_each;
    tn_event patch = {rw->patches + 1,
                      rw->pass->spec->name,
                      rw->rule,
                      NULL,
                      p->root,
                      (const tn_node *const *)p->removed.at,
                      (const tn_node *const *)p->added.at,
                      p->removed.count,
                      p->added.count};
    difference = tn_strdup(arena, difference);
    verify_each->fault = tn_fault_of(arena, &patch);
    verify_each->fault->difference = difference;
    for (int i = 0; i < p->removed.count; i++)
        TN_PUSH(arena, verify_each->site, p->removed.at[i]);
    if (rw->node->graph == p->root->graph && rw->node->kind != TN_OUTPUT && !rw->node->removed)
        TN_PUSH(arena, verify_each->site, rw->node);
}

/* A random op draws by its name, which only an old one has yet. */
static bool has_effects(const tn_nodes *nodes, bool are_old)
{
    for (int i = 0; i < nodes->count; i++) {
        tn_kind kind = nodes->at[i]->kind;
        bool draws = kind == TN_RANDOM || kind == TN_DROPOUT || kind == TN_MULTINOMIAL;
        if (draws ? !are_old : tn_node_has_effects(nodes->at[i]))
            return true;
    }
    return false;
}

/* Only a window at its real sizes can fail. */
static tn_verification try_window(tn_rewrite *rw, const tn_proposal *p, tn_patch_window *extracted,
                                  tn_finding *finding)
{
    *finding = TN_CANNOT_RUN;
    bool is_suspect = false;
    for (extracted->is_downscaled = true;; extracted->is_downscaled = false) {
        if (tn_extract_window(rw->scratch, p, extracted) != TN_OK)
            return (tn_verification){TN_UNVERIFIED};
        if (extracted->margin == 0 && extracted->lacks_context && !extracted->is_complete &&
            p->added.count == 0) /* Nothing but its producer says what the replacement is. */
            return (tn_verification){TN_FAILED};
        tn_verification result = compare(rw, extracted, is_suspect, finding);
        if (!extracted->is_downscaled || (result.verdict == TN_PASSED && !result.warning))
            return result;
        is_suspect = result.verdict == TN_FAILED;
    }
}

static const char *const why_unchecked[] = {
    [TN_NOISY] = "their windows amplify rounding too much",
    [TN_ALL_NAN] = "their windows give only NaN",
    [TN_REFUSED] = "their windows do not run on drawn inputs",
    [TN_NO_INPUTS] = "their windows pass lists, strings or tensors of unknown type",
    [TN_EMPTY] = "their windows give only empty tensors",
    [TN_CANNOT_RUN] = "their windows hold an op that tenon cannot run, or are too large",
};

/* A rule may rely on what produces its operands, as Relu(Relu(x)) does, and so may the window. So
 * one that does not pass is widened. Returns NULL if the patch was checked, and else why not. */
static const char *check(tn_rewrite *rw, const tn_proposal *p)
{
    if (has_effects(&p->removed, true) || has_effects(&p->added, false))
        return "they change control flow, calls or variables";
    static const int margins[] = {0, 1, 2, 4, 64};
    const char *difference = NULL; /* In the narrowest window that has its context. */
    tn_patch_window extracted = {0};
    tn_verification result = {TN_UNVERIFIED};
    tn_finding finding = TN_AGREE;
    for (int i = 0; i < TN_COUNT(margins) && !extracted.is_complete; i++) {
        if (i == TN_COUNT(margins) - 1 && result.verdict != TN_FAILED)
            break;
        extracted.margin = margins[i];
        extracted.free_levels = difference ? extracted.free_levels : margins[i];
        result = try_window(rw, p, &extracted, &finding);
        if (result.verdict == TN_PASSED)
            return NULL;
        if (result.verdict != TN_FAILED && !tn_is_worth_retrying(finding))
            break;
        if (!difference && result.verdict == TN_FAILED && !extracted.lacks_context)
            difference = result.reason;
    }
    if (result.verdict == TN_UNVERIFIED)
        return why_unchecked[finding >= TN_NOISY ? finding : TN_CANNOT_RUN];
    if (extracted.lacks_context && !extracted.is_complete)
        return "they rely on nodes far outside their windows";
    tn_reject_patch(rw, p, difference ? difference : result.reason);
    return NULL;
}

bool tn_verify_patch(tn_rewrite *rw, const tn_proposal *proposal)
{
    tn_verify_each *verify_each = rw->verify_each;
    if (!verify_each->has_sizes) {
        choose_sizes(rw, (tn_size_hint){0}, verify_each->sizes);
        choose_sizes(rw, (tn_size_hint){{[TN_IN_MIDDLE] = 2, [TN_AT_END] = 3}},
                     verify_each->small_sizes);
    }
    verify_each->has_sizes = true;
    verify_each->last_seen = rw->patches + 1;
    const char *reason = check(rw, proposal);
    if (reason)
        count_unchecked(rw, reason);
    verify_each->checked += !reason && !verify_each->fault;
    return !verify_each->fault;
}
