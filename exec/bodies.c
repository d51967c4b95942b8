/* Calls, branches and loops with bodies. Each body has an executor of its own. */
#include "exec/handlers.h"
#include "graph/control.h"
#include "infer/shape_rules.h"
#include "kernels/resource.h"

static const tn_tensor *const *captures_of(const tn_executor *e, const tn_instruction *instruction)
{
    return e->operands + instruction->kernel.node->inputs.count;
}

/* Room for the tensors that go in and out of a body, until the instruction runs again. */
static const tn_tensor **room_for(const tn_instruction *instruction, const tn_graph *body)
{
    return TN_ARRAY(instruction->scratch, const tn_tensor *,
                    tn_max(body->inputs.count, body->outlets.count + 1));
}

tn_status tn_run_branch(tn_executor *e, tn_instruction *instruction)
{
    const tn_node *node = instruction->kernel.node;
    tn_graph *body = tn_node_body(node, 0);
    tn_executor *inner;
    if (node->kind != TN_CALL)
        TN_TRY(tn_choose_branch(node, e->operands[0], &body));
    TN_TRY(tn_body_executor(e, instruction, body, &inner));

    const tn_tensor **tensors = room_for(instruction, body);
    for (int first = tn_first_argument(node), i = first; i < node->inputs.count; i++)
        tensors[i - first] = tn_take_operand(e, instruction, i);
    TN_TRY(tn_run_body(inner, tensors, captures_of(e, instruction), tensors));
    for (int i = 0; i < body->outlets.count; i++) {
        if (i < node->outputs.count)
            e->results[i] = tensors[i];
        else
            tn_release(tensors[i]);
    }
    return TN_OK;
}

tn_status tn_run_while(tn_executor *e, tn_instruction *instruction)
{
    const tn_node *node = instruction->kernel.node;
    tn_executor *cond, *body;
    TN_TRY(tn_body_executor(e, instruction, tn_body(node, "cond"), &cond));
    TN_TRY(tn_body_executor(e, instruction, tn_body(node, "body"), &body));
    const tn_tensor **variables = e->results, **shown = room_for(instruction, cond->graph);
    for (int i = 0; i < node->inputs.count; i++)
        variables[i] = tn_take_operand(e, instruction, i);

    for (int64_t done = 0;; done++) {
        bool goes_on;
        for (int i = 0; i < node->inputs.count; i++)
            shown[i] = tn_retain(variables[i]);
        TN_TRY(tn_run_body(cond, shown, NULL, shown));
        TN_TRY(tn_truth_of(node, shown[0], &goes_on));
        tn_release(shown[0]);
        if (!goes_on)
            return TN_OK;
        TN_TRY(tn_check_iterations(e, done));
        TN_TRY(tn_run_body(body, variables, NULL, variables));
    }
}

/* The body takes an item of each operand that is a sequence, and the others whole. */
tn_status tn_run_list_map(tn_executor *e, tn_instruction *instruction)
{
    const tn_node *node = instruction->kernel.node;
    const tn_tensor *const *given = e->operands;
    int64_t length = tn_collection_count(given[0]);
    for (int i = 0; i < node->inputs.count; i++)
        if (tn_tensor_structure(given[i]) == TN_SEQUENCE ? tn_collection_count(given[i]) != length
                                                         : i == 0)
            return tn_fail(TN_INVALID, "input %d is no sequence of %" PRId64 " items", i, length);
    tn_executor *body;
    TN_TRY(tn_body_executor(e, instruction, tn_body(node, "body"), &body));
    for (int i = 0; i < node->outputs.count; i++) {
        e->results[i] = tn_pool_collection(e->runtime->pool, TN_RESOURCE_LIST, NULL, 0);
        TN_TRY(tn_resource_resize(e->runtime->pool, tn_resource_of(e->results[i]), length));
    }

    const tn_tensor **tensors = room_for(instruction, body->graph);
    for (int64_t k = 0; k < length; k++) {
        for (int i = 0; i < node->inputs.count; i++)
            tensors[i] = tn_retain(tn_tensor_structure(given[i]) == TN_SEQUENCE
                                       ? tn_collection_item(given[i], k)
                                       : given[i]);
        TN_TRY(tn_run_body(body, tensors, captures_of(e, instruction), tensors));
        for (int i = 0; i < node->outputs.count; i++) {
            tn_resource *made = tn_resource_of(e->results[i]);
            if (k > 0 && made->dtype != tensors[i]->dtype)
                return tn_fail(TN_INVALID, "the items of output %d differ in dtype", i);
            made->items[k] = tensors[i];
            made->dtype = tensors[i]->dtype;
        }
    }
    return TN_OK;
}

/* ONNX's loops, which gather a result from each iteration */

/* Of the part that one index on the axis selects: how many runs of how many bytes. */
typedef struct runs {
    int64_t count;
    size_t size;
} runs;

static runs runs_at(const tn_tensor *whole, int axis)
{
    return (runs){whole->count ? tn_shape_span(whole->shape, 0, axis) : 0,
                  (size_t)tn_shape_span(whole->shape, axis + 1, whole->shape.rank) *
                      tn_dtype_size(whole->dtype)};
}

static const tn_tensor *slice_at(tn_pool *pool, const tn_tensor *whole, int axis, int64_t index)
{
    tn_dim dims[TN_MAX_RANK];
    for (int i = 0; i + 1 < whole->shape.rank; i++)
        dims[i] = whole->shape.dims[i + (i >= axis)];
    tn_tensor *part = tn_pool_tensor(pool, whole->dtype, (tn_shape){whole->shape.rank - 1, dims});
    runs r = runs_at(whole, axis);
    const char *from = tn_tensor_data(whole);
    for (int64_t i = 0; i < r.count; i++)
        memcpy((char *)part->data + (size_t)i * r.size,
               from + (size_t)(i * whole->shape.dims[axis] + index) * r.size, r.size);
    return part;
}

/* With no item to go by, what inference knows of one gives the shape; other sizes are zero. */
static tn_status new_stack(tn_pool *pool, const tn_tensors *items, const tn_value *like,
                           tn_dim *axis, tn_tensor **whole)
{
    tn_dtype dtype = items->count ? items->at[0]->dtype : tn_value_dtype(like);
    tn_shape shape = items->count ? items->at[0]->shape : like->desc.shape;
    int rank = (int)tn_max(shape.rank, 0) + 1;
    if (!dtype || tn_dtype_in(dtype, TN_HANDLES) || rank > TN_MAX_RANK)
        return tn_fail(TN_UNSUPPORTED, "tenon cannot stack the output '%s'", like->name);
    TN_TRY(tn_resolve_axis(axis, rank));
    tn_dim dims[TN_MAX_RANK];
    for (int i = 0; i < shape.rank; i++)
        dims[i + (i >= *axis)] = tn_dim_is_number(shape.dims[i]) ? shape.dims[i] : 0;
    dims[*axis] = items->count;
    TN_TRY(tn_count_elements(dtype, (tn_shape){rank, dims}, &(int64_t){0}));
    *whole = tn_pool_tensor(pool, dtype, (tn_shape){rank, dims});
    return TN_OK;
}

/* Releases the items. `like` is the body's output that they came from. */
static tn_status stack(tn_pool *pool, const tn_tensors *items, const tn_value *like, tn_dim axis,
                       bool reversed, const tn_tensor **result)
{
    tn_tensor *whole;
    TN_TRY(new_stack(pool, items, like, &axis, &whole));
    runs r = runs_at(whole, (int)axis);
    for (int k = 0; k < items->count; k++) {
        const tn_tensor *item = items->at[reversed ? items->count - 1 - k : k];
        if (item->dtype != whole->dtype || !tn_shape_equal(item->shape, items->at[0]->shape))
            return tn_fail(TN_INVALID, "the output '%s' has another shape in some iterations",
                           like->name);
        for (int64_t i = 0; i < r.count; i++)
            memcpy((char *)whole->data + (size_t)(i * items->count + k) * r.size,
                   (const char *)tn_tensor_data(item) + (size_t)i * r.size, r.size);
    }
    for (int k = 0; k < items->count; k++)
        tn_release(items->at[k]);
    *result = whole;
    return TN_OK;
}

static const tn_tensor *counter(const tn_executor *body, int input, tn_dtype dtype, int64_t value)
{
    tn_tensor *tensor =
        tn_pool_tensor(body->runtime->pool, dtype, tn_counter_shape(body->graph, input));
    tn_convert(dtype, tensor->data, TN_INT64, &value, 1);
    return tensor;
}

static tn_status read_bounds(const tn_executor *e, const tn_node *loop, int64_t *most, bool *starts)
{
    const tn_tensor *given = tn_input(loop, 0) ? e->operands[0] : NULL;
    if (given && (given->dtype != TN_INT64 || given->count != 1))
        return tn_fail(TN_INVALID, "the trip count must be one int64");
    *most = given ? *(const int64_t *)tn_tensor_data(given) : INT64_MAX;
    *starts = true;
    return tn_input(loop, 1) ? tn_truth_of(loop, e->operands[1], starts) : TN_OK;
}

tn_status tn_run_loop(tn_executor *e, tn_instruction *instruction)
{
    const tn_node *node = instruction->kernel.node;
    tn_executor *body;
    int64_t most;
    bool goes_on;
    TN_TRY(tn_body_executor(e, instruction, tn_body(node, "body"), &body));
    TN_TRY(read_bounds(e, node, &most, &goes_on));

    /* The body takes [iteration, condition, variables] and gives [condition, variables, items]. */
    int variables = body->graph->inputs.count - 2, count = node->outputs.count;
    const tn_tensor **tensors = room_for(instruction, body->graph), **outputs = tensors + 2;
    tn_tensors *items = TN_ARRAY(instruction->scratch, tn_tensors, count);
    tensors[1] = counter(body, 1, TN_BOOL, true);
    for (int i = 0; i < variables; i++)
        outputs[i] = tn_take_operand(e, instruction, i + 2);
    for (int64_t done = 0; goes_on && done < most; done++) {
        TN_TRY(tn_check_iterations(e, done));
        tensors[0] = counter(body, 0, TN_INT64, done);
        TN_TRY(tn_run_body(body, tensors, captures_of(e, instruction), tensors + 1));
        TN_TRY(tn_truth_of(node, tensors[1], &goes_on));
        for (int i = variables; i < count; i++)
            TN_PUSH(instruction->scratch, items[i], outputs[i]);
    }
    tn_release(tensors[1]);

    for (int i = variables; i < count; i++)
        TN_TRY(stack(e->runtime->pool, &items[i], tn_graph_output(body->graph, i + 1), 0, false,
                     &outputs[i]));
    tn_copy(e->results, outputs, (size_t)count * sizeof(tn_tensor *));
    return TN_OK;
}

typedef struct scanning {
    tn_scan scan;
    tn_executor *body;
    const tn_instruction *instruction;
    const tn_tensor *const *captures;
} scanning;

static tn_status check_length(const tn_tensor *sequence, tn_dim *axis, int64_t *length)
{
    TN_TRY(tn_resolve_axis(axis, sequence->shape.rank));
    if (*length >= 0 && sequence->shape.dims[*axis] != *length)
        return tn_fail(TN_INVALID, "its inputs have the lengths %" PRId64 " and %" PRId64, *length,
                       sequence->shape.dims[*axis]);
    *length = sequence->shape.dims[*axis];
    return TN_OK;
}

/* Borrows the states and sequences, and gives the final states and the stacked outputs. */
static tn_status scan_once(const scanning *s, const tn_tensor *const *given,
                           const tn_tensor **results)
{
    tn_scan scan = s->scan;
    tn_pool *pool = s->body->runtime->pool;
    tn_arena *scratch = s->instruction->scratch;
    const tn_tensor **tensors = room_for(s->instruction, s->body->graph),
                    **parts = tensors + scan.states;
    tn_tensors *items = TN_ARRAY(scratch, tn_tensors, scan.outputs);
    tn_dim *axes = TN_ARRAY(scratch, tn_dim, scan.inputs);
    int64_t length = -1;
    for (int i = 0; i < scan.inputs; i++) {
        axes[i] = tn_scan_setting(scan.input_axes, i);
        TN_TRY(check_length(given[scan.states + i], &axes[i], &length));
    }
    for (int i = 0; i < scan.states; i++)
        tensors[i] = tn_retain(given[i]);

    for (int64_t t = 0; t < length; t++) {
        TN_TRY(tn_check_iterations(s->body, t));
        for (int i = 0; i < scan.inputs; i++)
            parts[i] = slice_at(pool, given[scan.states + i], (int)axes[i],
                                tn_scan_setting(scan.input_directions, i) ? length - 1 - t : t);
        TN_TRY(tn_run_body(s->body, tensors, s->captures, tensors));
        for (int i = 0; i < scan.outputs; i++)
            TN_PUSH(scratch, items[i], parts[i]);
    }

    for (int i = 0; i < scan.outputs; i++) {
        const tn_value *like = tn_graph_output(s->body->graph, scan.states + i);
        if (length == 0 && !tn_shape_is_concrete(like->desc.shape))
            return tn_fail(TN_UNSUPPORTED, "with no iteration, '%s' has no shape", like->name);
        TN_TRY(stack(pool, &items[i], like, tn_scan_setting(scan.output_axes, i),
                     tn_scan_setting(scan.output_directions, i), &parts[i]));
    }
    tn_copy(results, tensors, (size_t)(scan.states + scan.outputs) * sizeof(tn_tensor *));
    return TN_OK;
}

static tn_status scan_batch(const scanning *s, const tn_tensor *const *given,
                            const tn_tensor **results)
{
    tn_pool *pool = s->body->runtime->pool;
    int in_count = s->scan.states + s->scan.inputs, out_count = s->scan.states + s->scan.outputs;
    const tn_tensor **rows = room_for(s->instruction, s->body->graph);
    tn_tensors *items = TN_ARRAY(s->instruction->scratch, tn_tensors, out_count);
    int64_t batch = -1;
    for (int i = 0; i < in_count; i++)
        TN_TRY(check_length(given[i], &(tn_dim){0}, &batch));
    if (batch == 0)
        return tn_fail(TN_UNSUPPORTED, "tenon does not scan an empty batch");
    for (int64_t b = 0; b < batch; b++) {
        TN_TRY(tn_check_iterations(s->body, b));
        for (int i = 0; i < in_count; i++)
            rows[i] = slice_at(pool, given[i], 0, b);
        TN_TRY(scan_once(s, rows, results));
        for (int i = 0; i < in_count; i++)
            tn_release(rows[i]);
        for (int i = 0; i < out_count; i++)
            TN_PUSH(s->instruction->scratch, items[i], results[i]);
    }
    for (int i = 0; i < out_count; i++)
        TN_TRY(stack(pool, &items[i], tn_graph_output(s->body->graph, i), 0, false, &results[i]));
    return TN_OK;
}

tn_status tn_run_scan(tn_executor *e, tn_instruction *instruction)
{
    const tn_node *node = instruction->kernel.node;
    scanning s = {tn_scan_of(node), NULL, instruction, captures_of(e, instruction)};
    TN_TRY(tn_body_executor(e, instruction, tn_body(node, "body"), &s.body));
    if (s.scan.is_batched && tn_input(node, 0))
        return tn_fail(TN_UNSUPPORTED, "tenon does not take sequence_lens");
    return s.scan.is_batched ? scan_batch(&s, e->operands + 1, e->results)
                             : scan_once(&s, e->operands, e->results);
}
