#include "passes/audit.h"

#include "graph/text/text.h"
#include "passes/library/library.h"
#include "passes/manager.h"

/* A rule may rely on what produces its operands, as Relu(Relu(x)) does. So a window that fails is
 * widened, and the patch is wrong only if it fails at every width. */
enum { WIDEST_MARGIN = 4, MOST_NODES_SHOWN = 20, HEAVY_WEIGHTS = 1 << 12 };

static void count_unchecked(const tn_rewrite *rw, const char *reason)
{
    tn_audit *audit = rw->audit;
    for (int i = 0; i < audit->unchecked.count; i++) {
        if (tn_streq(audit->unchecked.at[i].reason, reason)) {
            audit->unchecked.at[i].count++;
            return;
        }
    }
    TN_PUSH(rw->model->arena, audit->unchecked, (tn_unchecked){reason, 1});
}

void tn_audit_recorded(tn_rewrite *rw)
{
    if (rw->audit->last_seen < rw->patches)
        count_unchecked(rw, "they change edges or remove nodes, and replace no value");
}

static void choose_sizes(const tn_rewrite *rw)
{
    tn_audit *audit = rw->audit;
    tn_sample samples[2] = {0};
    for (int i = 0; i < 2; i++) { /* Failing that, each window chooses its own. */
        tn_drawing how = {&audit->options, i ? &samples[0] : NULL};
        if (tn_draw_sample(rw->arena, rw->inference, &rw->model->graph->inputs, &how,
                           &samples[i]) != TN_OK)
            break;
        audit->sizes[i] = samples[i].sizes;
    }
    audit->has_sizes = true;
}

/* Large products are run at one size only, or checking them would take most of the time. */
static bool is_heavy(const tn_graph *graph)
{
    TN_EACH_NODE (node, graph) {
        const tn_tensor *weights =
            tn_is(node, TN_CONV) || tn_is(node, TN_MATMUL) ? tn_constant_input(node, 1) : NULL;
        if (weights && weights->count > HEAVY_WEIGHTS)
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

static tn_verification compare(const tn_rewrite *rw, tn_arena *arena, tn_model *before,
                               tn_model *after, bool as_window)
{
    tn_runtime runtime = *rw->audit->runtime; /* What its kernels keep goes with the arena. */
    runtime.arena = arena;
    runtime.temporaries = (tn_tensors){0};
    tn_inference *of_before = tn_inference_new(arena, before, rw->inference->evaluator);
    tn_verification result = {TN_UNVERIFIED};
    if (tn_infer_graph(of_before, before->graph) != TN_OK)
        return result;
    if (tn_infer_graph(tn_inference_new(arena, after, rw->inference->evaluator), after->graph) !=
        TN_OK)
        return (tn_verification){TN_FAILED, tn_strdup(arena, tn_error())};

    if (as_window)
        inherit_constraints(rw->inference, of_before);
    tn_run_options options = {.seed = rw->audit->options.seed, .device = rw->audit->options.device};
    tn_trial trial = {&runtime,
                      of_before,
                      after->graph,
                      &options,
                      .is_window = true,
                      .sizes = as_window ? rw->audit->sizes : NULL,
                      .once = is_heavy(before->graph)};
    return tn_verify_graphs(&trial, &result) == TN_OK ? result : (tn_verification){TN_UNVERIFIED};
}

/* Whether the pass, run on the window alone, goes wrong there too. */
static bool reproduces(const tn_rewrite *rw, tn_arena *arena, tn_model *window)
{
    tn_model *changed = tn_model_copy(arena, window);
    tn_rewrite *again = tn_rewrite_new(arena, changed, rw->inference->evaluator,
                                       &(tn_optimise_options){.target = rw->options.target});
    tn_pass *passes[] = {tn_pass_new(arena, &tn_infershape_pass),
                         tn_pass_new(arena, rw->pass->spec)};
    passes[1]->settings = rw->pass->settings;
    if (rw->pass->spec->run || tn_infer_graph(again->inference, changed->graph) != TN_OK ||
        tn_run_worklist(again, passes, TN_COUNT(passes), changed->graph) != TN_OK)
        return false;
    return compare(rw, arena, window, changed, false).verdict == TN_FAILED;
}

const char *tn_test_of(tn_arena *arena, const tn_model *model, const char *rule, const char *passes,
                       tn_target target)
{
    tn_text text = {arena}, graph = {arena};
    if (tn_text_write_model(&graph, model, (tn_print_options){0}) != TN_OK)
        return NULL;
    tn_text_printf(&text, "test %s keeps the results\npasses %s\ntarget %s\nverify-each\n", rule,
                   passes, tn_target_name(target));
    for (char *rest = (char *)tn_text_string(&graph), *line; (line = strsep(&rest, "\n"));)
        if (*line)
            tn_text_printf(&text, "    %s\n", line);
    return tn_text_string(&text);
}

static const char *write_reproducer(const tn_rewrite *rw, const tn_model *window)
{
    tn_text pass = {rw->scratch};
    tn_text_add(&pass, rw->pass->spec->name);
    for (int i = 0; i < rw->pass->settings.count; i++) {
        tn_setting setting = rw->pass->settings.at[i];
        tn_text_printf(&pass, "%c%s%s%s", i ? ':' : '=', setting.name, *setting.value ? "=" : "",
                       setting.value);
    }
    return tn_test_of(rw->model->arena, window, rw->rule, tn_text_string(&pass),
                      rw->options.target);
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

static void report_fault(tn_rewrite *rw, const tn_proposal *p, const char *difference,
                         tn_model *const *windows, int count)
{
    tn_event patch = {rw->patches + 1,
                      rw->pass->spec->name,
                      rw->rule,
                      NULL,
                      p->root,
                      (const tn_node *const *)p->removed.at,
                      (const tn_node *const *)p->added.at,
                      p->removed.count,
                      p->added.count};
    tn_fault *fault = rw->audit->fault = tn_fault_of(rw->model->arena, &patch);
    fault->difference = tn_strdup(rw->model->arena, difference);
    for (int i = 0; i < count && !fault->reproducer; i++)
        if (reproduces(rw, rw->scratch, windows[i]))
            fault->reproducer = write_reproducer(rw, windows[i]);
    tn_model *users;
    if (!fault->reproducer && rw->node != p->root && !rw->pass->spec->run &&
        tn_excerpt_users(rw->scratch, p->root, rw->node, &users) == TN_OK &&
        reproduces(rw, rw->scratch, users))
        fault->reproducer = write_reproducer(rw, users);
}

static bool has_effects(const tn_nodes *nodes)
{
    for (int i = 0; i < nodes->count; i++)
        if (tn_node_has_effects(nodes->at[i]))
            return true;
    return false;
}

/* Returns NULL if the patch was checked, and else why not. */
static const char *check(tn_rewrite *rw, const tn_proposal *p)
{
    if (has_effects(&p->removed) || has_effects(&p->added))
        return "they change control flow, or nodes with effects";
    tn_model *windows[WIDEST_MARGIN + 1];
    const char *difference = NULL;
    tn_excerpt excerpt = {0};
    int failures = 0;
    for (; failures <= WIDEST_MARGIN && !excerpt.is_complete; failures++) {
        if (tn_make_excerpt(rw->scratch, p, failures, &excerpt) != TN_OK)
            return "they have no window";
        tn_verification result = compare(rw, rw->scratch, excerpt.before, excerpt.after, true);
        if (result.verdict == TN_PASSED)
            return NULL;
        if (result.verdict == TN_UNVERIFIED)
            return "their windows cannot be run, or give nothing to compare";
        windows[failures] = excerpt.before;
        difference = difference ? difference : result.reason;
    }
    if (excerpt.lacks_context && !excerpt.is_complete)
        return "they rely on nodes far outside their windows";
    report_fault(rw, p, difference, windows, failures);
    return NULL;
}

bool tn_audit_patch(tn_rewrite *rw, const tn_proposal *proposal)
{
    tn_audit *audit = rw->audit;
    if (!audit->has_sizes)
        choose_sizes(rw);
    audit->last_seen = rw->patches + 1;
    const char *reason = check(rw, proposal);
    if (reason)
        count_unchecked(rw, reason);
    audit->checked += !reason && !audit->fault;
    return !audit->fault;
}
