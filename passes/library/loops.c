/* Loop variables that never change, or always equal another. Keras counts the steps of a recurrent
 * layer twice, and hands in its limit twice. */
#include "graph/control.h"
#include "passes/library/library.h"
#include "passes/splice.h"

/* A variable as a step reads it, and as the step leaves it. */
typedef struct update {
    const tn_value *from, *to;
} update;

static const tn_value *past_identity(const tn_value *value)
{
    const tn_node *node = value->node;
    return node->kind == TN_IDENTITY && node->inputs.count == 1 && node->controls.count == 0
               ? tn_input(node, 0)
               : value;
}

static bool changes_nothing(update u)
{
    return past_identity(u.to) == u.from;
}

/* What the step adds to the variable, or NULL. */
static const tn_value *increment_of(update u)
{
    const tn_node *add = past_identity(u.to)->node;
    return add->kind == TN_ADD && add->inputs.count == 2 && add->controls.count == 0 &&
                   past_identity(tn_input(add, 0)) == u.from
               ? tn_input(add, 1)
               : NULL;
}

static bool keep_in_step(update a, update b)
{
    return (changes_nothing(a) && changes_nothing(b)) ||
           (increment_of(a) && increment_of(a) == increment_of(b));
}

/* Loops with bodies */

/* An ONNX Loop has a count and a condition before its variables, and gives back the condition. */
static int first_variable(const tn_node *loop)
{
    return loop->kind == TN_LOOP ? 2 : 0;
}

bool tn_starts_with_counter(const tn_rewrite *rw, const tn_node *node)
{
    bool does = node->kind == TN_WHILE && tn_rewrite_target(rw) == TN_TARGET_PORTABLE &&
                node->inputs.count > 2;
    for (int i = 0; does && i < 2; i++)
        does = tn_input(node, i)->desc.dtype == TN_INT32 && tn_input(node, i)->desc.shape.rank == 0;
    return does;
}

static update update_in_body(const tn_node *loop, int index)
{
    const tn_graph *body = tn_body(loop, "body");
    return (update){tn_graph_input(body, index),
                    tn_graph_output(body, index - (loop->kind == TN_LOOP))};
}

static bool is_read(const tn_node *loop, int index)
{
    for (int b = 0; b < tn_node_body_count(loop); b++)
        if (tn_graph_input(tn_node_body(loop, b), index)->uses)
            return true;
    return false;
}

static tn_match read_one_of_twins(tn_rewrite *rw, tn_node *loop, int kept, int twin)
{
    if (loop->guarded || tn_node_has_effects(loop))
        return tn_decline(rw, "it has effects, or its operands decide whether it runs");
    tn_node *copy = tn_build_start_copy(&rw->builder, loop);
    for (int b = 0; b < tn_node_body_count(copy); b++) {
        tn_graph *body = tn_node_body(copy, b);
        tn_move_uses(tn_graph_input(body, twin), tn_graph_input(body, kept));
        body->is_edited = true;
    }
    return tn_build_end(&rw->builder, copy, loop->outputs.count)
               ? tn_replace_all(rw, loop, copy->outputs.at)
               : tn_decline(rw, "%s", tn_error());
}

/* The twin is then read by nothing, and is for `trim`. */
static tn_match share_variables(tn_rewrite *rw, tn_node *loop)
{
    if (!loop->understood || loop->inputs.count > TN_MOST_SIBLINGS)
        return TN_NO_MATCH;
    for (int later = first_variable(loop); later < loop->inputs.count; later++) {
        for (int earlier = first_variable(loop); earlier < later; earlier++) {
            bool yields = earlier == 0 && tn_starts_with_counter(rw, loop);
            int kept = yields ? later : earlier, twin = yields ? earlier : later;
            if (tn_input(loop, kept) && tn_input(loop, kept) == tn_input(loop, twin) &&
                keep_in_step(update_in_body(loop, kept), update_in_body(loop, twin)) &&
                is_read(loop, twin))
                return read_one_of_twins(rw, loop, kept, twin);
        }
    }
    return TN_NO_MATCH;
}

/* Whether a node of the body computes with nothing but that input and constants. */
static bool would_fold(const tn_value *input)
{
    TN_EACH_USE (use, input) {
        bool folds = use->user->kind != TN_OUTPUT && use->user->kind != TN_IDENTITY;
        for (int i = 0; folds && i < use->user->inputs.count; i++)
            folds = tn_input(use->user, i) == input || tn_constant_input(use->user, i);
        if (folds)
            return true;
    }
    return false;
}

/* A function cannot read outer tensors, so a GraphDef hands a loop its weights as variables. */
static tn_match copy_constant_in(tn_rewrite *rw, tn_node *loop)
{
    enum { SMALL = 4096 };
    for (int i = 0; loop->understood && i < loop->inputs.count; i++) {
        const tn_tensor *constant = tn_constant_input(loop, i);
        update u = update_in_body(loop, i);
        if (!constant || constant->count > SMALL || !changes_nothing(u) || !would_fold(u.from))
            continue;
        if (loop->guarded || tn_node_has_effects(loop))
            return tn_decline(rw, "it has effects, or its operands decide whether it runs");
        tn_node *copy = tn_build_start_copy(&rw->builder, loop);
        tn_graph *body = tn_body(copy, "body");
        tn_value *input = tn_graph_input(body, i),
                 *own = tn_build_const(&(tn_builder){body, input->node, .scratch = rw->scratch},
                                       constant);
        if (own)
            tn_move_uses(input, own);
        tn_use_set(body->result->inputs.at[i], input);
        return own && tn_build_end(&rw->builder, copy, loop->outputs.count)
                   ? tn_replace_all(rw, loop, copy->outputs.at)
                   : tn_decline(rw, "%s", tn_error());
    }
    return TN_NO_MATCH;
}

/* tf2onnx drops this request as it reads a SavedModel. In a GraphDef it has the loop lowered, and
 * then cannot convert its lists. */
static tn_match keep_functional(tn_rewrite *rw, tn_node *loop)
{
    static const char request[] = "_lower_using_switch_merge";
    bool has_lists = false;
    for (int i = 0; i < loop->inputs.count; i++)
        has_lists |= tn_input(loop, i)->desc.dtype == TN_VARIANT;
    if (!has_lists || !tn_own_attr(loop, request) || !rw->model->saved ||
        rw->model->stays_signature || tn_rewrite_target(rw) != TN_TARGET_PORTABLE ||
        tn_is_stopped(rw))
        return TN_NO_MATCH;
    tn_node_remove_attr(loop, request);
    loop->graph->is_edited = true;
    tn_record_patch(rw, loop, (tn_nodes){&loop, 1}, (tn_nodes){&loop, 1});
    return TN_MATCHED;
}

/* The loops of TensorFlow 1 */

typedef struct variable {
    tn_node *enter, *merge, *branch, *next;
} variable;

static bool is_plain(const tn_node *node)
{
    const tn_dtype dtype = tn_output(node, 0)->desc.dtype;
    return node->controls.count == 0 && node->understood && dtype && !(dtype & TN_REF) &&
           !tn_names_an_output(node);
}

/* From the Switch that lets it into the step. */
static bool read_variable(tn_node *branch, variable *v)
{
    tn_node *merge = branch->kind == TN_SWITCH && tn_producer(branch, 1, TN_LOOP_COND)
                         ? tn_producer(branch, 0, TN_MERGE)
                         : NULL;
    if (!merge || merge->inputs.count != 2 || tn_output(merge, 1)->uses)
        return false;
    *v = (variable){tn_producer(merge, 0, TN_ENTER), merge, branch,
                    tn_producer(merge, 1, TN_NEXT_ITERATION)};
    return v->enter && v->next && !tn_int(v->enter, "is_constant") && tn_is_fusable(v->enter) &&
           tn_is_fusable(v->next) && is_plain(v->enter) && is_plain(merge) && is_plain(branch) &&
           is_plain(v->next);
}

static update update_in_frame(const variable *v)
{
    return (update){tn_output(v->branch, 1), tn_input(v->next, 0)};
}

/* From its NextIteration, if the step hands it on as it is or with something added. */
static bool read_simple_variable(const tn_node *next, variable *v)
{
    const tn_value *from = past_identity(tn_input(next, 0));
    from = from->node->kind == TN_ADD ? past_identity(tn_input(from->node, 0)) : from;
    return read_variable(from->node, v) && v->next == next;
}

/* Another variable of the same loop that suits. */
static bool find_other(const variable *v, bool (*suits)(const variable *, const variable *),
                       variable *other)
{
    int seen = 0;
    for (const tn_use *use = tn_input(v->branch, 1)->uses; use && seen++ < TN_MOST_SIBLINGS;
         use = use->next)
        if (use->user != v->branch && read_variable(use->user, other) && suits(v, other))
            return true;
    return false;
}

static bool is_twin(const variable *v, const variable *other)
{
    return tn_input(v->enter, 0) == tn_input(other->enter, 0) &&
           keep_in_step(update_in_frame(v), update_in_frame(other));
}

static bool changes(const variable *v, const variable *other)
{
    return !changes_nothing(update_in_frame(other));
}

static tn_match remove_variable(tn_splice *splice, const variable *v, tn_value *at_start,
                                tn_value *const *branches, tn_nodes waits)
{
    tn_splice_remove(splice, v->next);
    tn_splice_replace(splice, v->branch, branches, waits);
    tn_splice_replace(splice, v->merge, (tn_value *[]){at_start, NULL}, (tn_nodes){0});
    tn_splice_remove(splice, v->enter);
    return tn_splice_end(splice);
}

/* The step gets it only while the loop goes on, as it does a variable that changes. */
static tn_match enter_as_constant(tn_rewrite *rw, tn_node *next)
{
    variable v, other;
    if (tn_is_stopped(rw) || !read_simple_variable(next, &v) ||
        !changes_nothing(update_in_frame(&v)))
        return TN_NO_MATCH;
    if (tn_output(v.branch, 0)->uses)
        return tn_decline(rw, "it is read after the loop");
    if (!find_other(&v, changes, &other))
        return tn_decline(rw, "no variable of the loop changes");
    tn_node *enter = tn_build_start_copy(&rw->builder, v.enter);
    tn_put_bool(enter, "is_constant", true);
    tn_value *constant = tn_build_end(&rw->builder, enter, 1);
    if (!constant)
        return tn_decline(rw, "%s", tn_error());
    tn_splice splice = {rw, next};
    tn_nodes waits = {0};
    tn_splice_await(&splice, &waits, tn_output(other.branch, 1));
    return remove_variable(&splice, &v, constant, (tn_value *[]){NULL, constant}, waits);
}

static tn_match share_frame_variable(tn_rewrite *rw, tn_node *next)
{
    variable v, twin;
    if (tn_is_stopped(rw) || !read_simple_variable(next, &v) || !find_other(&v, is_twin, &twin))
        return TN_NO_MATCH;
    return remove_variable(&(tn_splice){rw, next}, &v, tn_output(twin.merge, 0),
                           twin.branch->outputs.at, (tn_nodes){0});
}

static bool enters_constant(const tn_node *node)
{
    return node->kind == TN_ENTER && tn_int(node, "is_constant") && is_plain(node);
}

static tn_match share_enter(tn_rewrite *rw, tn_node *enter)
{
    int seen = 0;
    const tn_use *first =
        enters_constant(enter) && !tn_is_stopped(rw) ? tn_input(enter, 0)->uses : NULL;
    for (const tn_use *use = first; use && seen++ < TN_MOST_SIBLINGS; use = use->next) {
        const tn_node *twin = use->user;
        if (twin == enter || !enters_constant(twin) || !tn_streq(twin->device, enter->device) ||
            !tn_streq(tn_word(twin, "frame_name"), tn_word(enter, "frame_name")))
            continue;
        tn_splice splice = {rw, enter};
        tn_splice_replace(&splice, enter, twin->outputs.at, (tn_nodes){0});
        return tn_splice_end(&splice);
    }
    return TN_NO_MATCH;
}

const tn_pass_spec tn_loops_pass = {
    "loops",
    "Shares the variables of a loop that are always equal, and drops those that never change",
    (const tn_rule[]){
        {"share-while-variables", TN_WHILE, share_variables, "Two that start alike and step alike"},
        {"share-loop-variables", TN_LOOP, share_variables, "The same for an ONNX Loop"},
        {"copy-constant-in", TN_WHILE, copy_constant_in,
         "A small constant that never changes goes into the body, if it then folds"},
        {"keep-functional", TN_WHILE, keep_functional,
         "A SavedModel's loop over lists is not to be lowered in a GraphDef, as tf2onnx needs"},
        {"share-frame-variables", TN_NEXT_ITERATION, share_frame_variable,
         "The same for a loop of Merge and Switch"},
        {"enter-as-constant", TN_NEXT_ITERATION, enter_as_constant,
         "A variable of such a loop that never changes"},
        {"share-enter", TN_ENTER, share_enter, "A constant that enters one loop twice"},
        {0},
    },
};
