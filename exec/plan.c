/* Order, kernels and lifetimes. */
#include "exec/placement.h"
#include "graph/control.h"
#include "graph/frames.h"
#include "graph/function.h"
#include "graph/ports.h"
#include "graph/tensorflow/resources.h"

typedef struct planner {
    tn_executor *e;
    tn_arena *arena;
    const bool *needed;
    const bool *needed_if_fed; /* Without what only computes the defaults of inputs. */
} planner;

/* A constant needs no instruction: its tensor is in its slot for good. */
static bool is_ready(const tn_node *node)
{
    return node->kind == TN_CONST && node->controls.count == 0 &&
           node->outputs.at[0]->desc.constant;
}

static tn_status read_feed(tn_executor *e, tn_instruction *instruction)
{
    const tn_node *node = instruction->kernel.node;
    const tn_tensor *fed = e->feeds[node->outputs.at[0]->id];
    e->results[0] = tn_retain(fed || !tn_input(node, 0) ? fed : e->operands[0]);
    return e->results[0] ? TN_OK : tn_fail(TN_INVALID, "the input is not fed");
}

static const tn_handler handlers[TN_KIND_COUNT] = {
    [TN_INPUT] = read_feed,          [TN_CALL] = tn_run_branch,
    [TN_IF] = tn_run_branch,         [TN_CASE] = tn_run_branch,
    [TN_WHILE] = tn_run_while,       [TN_LIST_MAP] = tn_run_list_map,
    [TN_LOOP] = tn_run_loop,         [TN_SCAN_LOOP] = tn_run_scan,
    [TN_SWITCH] = tn_run_switch,     [TN_MERGE] = tn_run_merge,
    [TN_ENTER] = tn_run_forward,     [TN_EXIT] = tn_run_forward,
    [TN_LOOP_COND] = tn_run_forward, [TN_NEXT_ITERATION] = tn_run_next_iteration,
};

static tn_status plan_body(tn_executor *e, tn_graph *body, tn_executor **inner)
{
    tn_value **outputs = TN_ARRAY(e->runtime->arena, tn_value *, body->outlets.count);
    for (int i = 0; i < body->outlets.count; i++)
        outputs[i] = tn_graph_output(body, i);
    return tn_executor_new(e->runtime, body, e->device, outputs, body->outlets.count, inner);
}

tn_status tn_body_executor(tn_executor *e, tn_instruction *instruction, const tn_graph *body,
                           tn_executor **inner)
{
    tn_node *node = instruction->kernel.node;
    int index = 0;
    while (tn_node_body(node, index) != body)
        index++;
    if (!instruction->bodies[index]) {
        tn_graph *graph = tn_node_body(node, index);
        if (body->is_deferred)
            TN_TRY(tn_instantiate(node, body->function, body->callee, &graph));
        if (graph->outlets.count != body->outlets.count)
            return tn_fail(TN_INVALID, "the function does not have the outputs that it declares");
        TN_TRY(plan_body(e, graph, &instruction->bodies[index]));
    }
    *inner = instruction->bodies[index];
    return TN_OK;
}

/* A branch that tenon cannot run is no obstacle until it is taken. */
static tn_status plan_bodies(tn_executor *e, tn_instruction *instruction)
{
    const tn_node *node = instruction->kernel.node;
    TN_TRY(tn_check_bodies(node));
    instruction->bodies = TN_ARRAY(e->runtime->arena, tn_executor *, tn_node_body_count(node));
    instruction->scratch = tn_arena_within(e->runtime->arena);
    for (int i = 0; i < tn_node_body_count(node); i++) {
        tn_graph *body = tn_node_body(node, i);
        tn_status status = body->is_deferred ? TN_OK : plan_body(e, body, &instruction->bodies[i]);
        if (status != TN_UNSUPPORTED || (node->kind != TN_IF && node->kind != TN_CASE))
            TN_TRY(status);
    }
    return TN_OK;
}

/* No kernel looks at what a Switch and its kin hand on. */
static tn_status check_route(const tn_node *node)
{
    tn_dtype stated = tn_value_dtype(tn_output(node, 0));
    for (int i = 0; stated && i < (node->kind == TN_MERGE ? node->inputs.count : 1); i++) {
        tn_dtype given = tn_value_dtype(tn_input(node, i));
        if (given && given != stated)
            return tn_fail(TN_INVALID, "input %d is %s, not %s", i, tn_dtype_label(given),
                           tn_dtype_label(stated));
    }
    return TN_OK;
}

static tn_status prepare(tn_executor *e, tn_instruction *instruction)
{
    tn_node *node = instruction->kernel.node;
    TN_TRY(tn_check_node(node));
    instruction->handler = handlers[node->kind];
    instruction->result_count = node->outputs.count;
    if (instruction->handler)
        return tn_node_body_count(node) > 0 ? plan_bodies(e, instruction)
               : node->kind == TN_INPUT     ? TN_OK
                                            : check_route(node);
    tn_status status = tn_streq(e->device, TN_CPU)
                           ? tn_kernel_init(&instruction->kernel, e->runtime, node, TN_CPU)
                           : tn_make_kernels(e, instruction);
    instruction->result_count =
        (int)tn_max(instruction->result_count, instruction->kernel.call.out_count);
    return status == TN_NOT_FOUND ? TN_UNSUPPORTED : status;
}

/* For a node that tenon cannot run, and that a run has reached after all. */
static tn_status refuse(tn_executor *e, tn_instruction *instruction)
{
    tn_instruction again = {.kernel.node = instruction->kernel.node};
    TN_TRY(prepare(e, &again));
    return tn_fail(TN_UNSUPPORTED, "it had no kernel when the run was planned");
}

static tn_instruction *append_instruction(const planner *p, tn_node *node)
{
    tn_instruction *instruction = TN_NEW(p->arena, tn_instruction);
    instruction->kernel.node = node;
    TN_PUSH(p->arena, p->e->instructions, instruction);
    return instruction;
}

static tn_status add_instruction(const planner *p, tn_node *node, tn_loop_frame *loop)
{
    tn_executor *e = p->e;
    tn_instruction *instruction = e->instruction_of[node->id] = append_instruction(p, node);
    instruction->operand_count = node->inputs.count + node->captures.count;
    instruction->last_use = TN_ARRAY(p->arena, bool, instruction->operand_count);
    instruction->sources = TN_ARRAY(p->arena, int, instruction->operand_count);
    for (int i = 0; i < instruction->operand_count; i++) {
        const tn_value *value = tn_edge(node, i)->value;
        instruction->sources[i] = value ? value->id : e->graph->value_ids;
    }
    e->has_dead_tensors |= node->kind == TN_SWITCH || node->kind == TN_ENTER;
    if (node->kind == TN_INPUT)
        TN_PUSH(p->arena, e->inputs, node);
    if (node->kind == TN_EXIT)
        TN_PUSH(p->arena, loop->exits, instruction);
    if (node->kind == TN_NEXT_ITERATION)
        TN_PUSH(p->arena, loop->next_iterations, instruction);

    tn_status status = prepare(e, instruction);
    if (status != TN_UNSUPPORTED || (!node->guarded && p->needed_if_fed[node->id]))
        return status;
    instruction->handler = refuse;
    return TN_OK;
}

static tn_status add_node(const planner *p, tn_node *node, tn_loop_frame *loop)
{
    bool is_argument = node->graph->owner && (node->kind == TN_INPUT || node->kind == TN_CAPTURE);
    if (is_ready(node))
        p->e->slots[node->outputs.at[0]->id] = node->outputs.at[0]->desc.constant;
    else if (p->needed[node->id] && !is_argument)
        TN_TRY_NODE(add_instruction(p, node, loop), node);
    else if (p->needed[node->id] && node->kind == TN_CAPTURE)
        TN_PUSH(p->arena, p->e->captures, node);
    return TN_OK;
}

static void add_marker(const planner *p, tn_loop_frame *loop, tn_handler handler)
{
    tn_instruction *marker = append_instruction(p, loop->enters.at[0]->kernel.node);
    marker->handler = handler;
    marker->loop = loop;
}

static tn_status add_frame(const planner *p, const tn_frame *frame)
{
    tn_loop_frame *loop = TN_NEW(p->arena, tn_loop_frame);
    for (int i = 0; i < frame->enters.count; i++)
        if (p->e->instruction_of[frame->enters.at[i]->id])
            TN_PUSH(p->arena, loop->enters, p->e->instruction_of[frame->enters.at[i]->id]);
    if (frame->outer && loop->enters.count == 0)
        return TN_OK;
    if (frame->outer)
        add_marker(p, loop, tn_open_loop);
    loop->name = frame->name;
    loop->first_instruction = p->e->instructions.count;
    for (int i = 0; i < frame->turns.count; i++) {
        tn_turn turn = frame->turns.at[i];
        TN_TRY(turn.loop ? add_frame(p, turn.loop) : add_node(p, turn.node, loop));
    }
    if (frame->outer)
        add_marker(p, loop, tn_close_loop);
    return TN_OK;
}

/* What a loop holds for all its iterations is released when it ends. */
static bool outlasts_its_readers(const tn_node *node)
{
    return is_ready(node) || (node->kind == TN_ENTER && tn_int(node, "is_constant"));
}

/* A value that an instruction reads twice is last used by the later operand. Captures come after
 * inputs, so a body that is handed an input never holds the only reference to one of its captures.
 */
static void find_last_uses(tn_executor *e)
{
    int most_operands = 0, most_results = 1;
    for (int s = e->instructions.count - 1; s >= 0; s--) {
        const tn_instruction *instruction = e->instructions.at[s];
        for (int i = instruction->operand_count - 1; i >= 0; i--) {
            const tn_value *value = tn_edge(instruction->kernel.node, i)->value;
            if (!value)
                continue;
            instruction->last_use[i] = !e->is_read[value->id] && !outlasts_its_readers(value->node);
            e->is_read[value->id] = true;
        }
        most_operands = (int)tn_max(most_operands, instruction->operand_count);
        most_results = (int)tn_max(most_results, instruction->result_count);
    }
    e->operands = TN_ARRAY(e->runtime->arena, const tn_tensor *, most_operands);
    e->results = TN_ARRAY(e->runtime->arena, const tn_tensor *, most_results);
}

/* By node id. NULL if there is no default to compute among the inputs that are, or may be, fed. */
static const bool *needed_without_defaults(const tn_executor *e, bool all_are_fed)
{
    bool *is_fed = NULL;
    for (int i = 0; i < e->graph->inputs.count; i++) {
        const tn_node *input = e->graph->inputs.at[i];
        if (!tn_input(input, 0) || is_ready(tn_input(input, 0)->node))
            continue;
        is_fed = is_fed ? is_fed : TN_ARRAY(e->runtime->arena, bool, e->graph->node_ids);
        is_fed[input->id] = all_are_fed || e->feeds[input->outputs.at[0]->id];
    }
    return is_fed ? tn_mark_needed_up_to(e->runtime->arena, e->graph, e->roots.at, e->roots.count,
                                         is_fed)
                  : NULL;
}

void tn_skip_defaults(tn_executor *e)
{
    const bool *needed = needed_without_defaults(e, false);
    e->inputs.count = needed ? 0 : e->inputs.count;
    for (int i = 0; needed && i < e->instructions.count; i++) {
        tn_instruction *instruction = e->instructions.at[i];
        instruction->is_skipped = !needed[instruction->kernel.node->id];
        e->has_dead_tensors |= instruction->is_skipped;
        if (instruction->kernel.node->kind == TN_INPUT && !instruction->is_skipped)
            TN_PUSH(e->runtime->arena, e->inputs, instruction->kernel.node);
    }
}

/* A frozen GraphDef leaves it to the caller to fill its tables first, so the plan does. Marks what
 * that takes, by node id; NULL if nothing. */
static const bool *add_table_fills(tn_executor *e)
{
    tn_arena *arena = e->runtime->arena;
    if (e->graph->owner || !tn_may_have(e->graph, TN_TABLE))
        return NULL;
    tn_nodes all = tn_find_plain_fills(arena, e->graph, &(tn_nodes){0});
    const bool *needed = tn_mark_needed(arena, e->graph, e->roots.at, e->roots.count);
    int first = e->roots.count;
    for (int i = 0; i < all.count; i++)
        if (tn_fills_table(all.at[i]) &&
            needed[tn_outermost(tn_trace_source(tn_input(all.at[i], 0))->node)->id])
            TN_PUSH(arena, e->roots, all.at[i]);
    return tn_mark_needed(arena, e->graph, e->roots.at + first, e->roots.count - first);
}

static void move_to_front(tn_arena *arena, tn_frame *frame, const bool *marks)
{
    const tn_turn *old = TN_DUP(arena, tn_turn, frame->turns.at, frame->turns.count);
    tn_turn *next = frame->turns.at;
    for (int round = 0; round < 2; round++)
        for (int i = 0; i < frame->turns.count; i++)
            if (marks[old[i].node->id] == (round == 0))
                *next++ = old[i];
}

static tn_status plan(tn_executor *e)
{
    tn_arena *arena = e->runtime->arena;
    const bool *is_setup = add_table_fills(e);
    planner p = {e, arena, tn_mark_needed(arena, e->graph, e->roots.at, e->roots.count),
                 needed_without_defaults(e, true)};
    p.needed_if_fed = p.needed_if_fed ? p.needed_if_fed : p.needed;
    tn_schedule schedule;
    TN_TRY(tn_schedule_graph(arena, e->graph, p.needed, &schedule));
    for (int i = 0; schedule.frame_of && i < e->roots.count; i++)
        if (schedule.frame_of[e->roots.at[i]->id] != schedule.root)
            return tn_fail(TN_INVALID, "the output '%s' lies inside the frame '%s'",
                           tn_node_label(e->roots.at[i]),
                           schedule.frame_of[e->roots.at[i]->id]->name);
    if (is_setup)
        move_to_front(arena, schedule.root, is_setup);
    TN_TRY(add_frame(&p, schedule.root));
    find_last_uses(e);
    if (!tn_streq(e->device, TN_CPU))
        tn_place_instructions(e);
    return TN_OK;
}

tn_status tn_executor_new(tn_runtime *runtime, tn_graph *graph, const char *device,
                          tn_value *const *fetches, int count, tn_executor **executor)
{
    tn_arena *arena = runtime->arena;
    tn_executor *e = TN_NEW(arena, tn_executor);
    *e = (tn_executor){runtime,
                       graph,
                       device,
                       .fetches = {TN_DUP(arena, tn_value *, fetches, count), count},
                       .instruction_of = TN_ARRAY(arena, tn_instruction *, graph->node_ids),
                       .slots = TN_ARRAY(arena, const tn_tensor *, graph->value_ids + 1),
                       .feeds = TN_ARRAY(arena, const tn_tensor *, graph->value_ids),
                       .is_read = TN_ARRAY(arena, bool, graph->value_ids)};
    for (int i = 0; i < count; i++) {
        e->is_read[fetches[i]->id] = true;
        TN_PUSH(arena, e->roots, fetches[i]->node);
    }
    for (int i = 0; i < graph->result->controls.count; i++)
        TN_PUSH(arena, e->roots, graph->result->controls.at[i]->value->node);
    TN_TRY(plan(e));
    *executor = e;
    return TN_OK;
}
