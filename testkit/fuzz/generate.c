/* Random graphs that are valid: steps are drawn from the grammar, and kept if they pass a trial.
 * Most continue from the last result, since rules look at chains. */
#include "graph/text/text.h"
#include "testkit/fuzz/grammar.h"

enum { LARGEST_RANK = 6, LARGEST_SIZE = 1 << 14, DEEPEST_BLOCK = 2, DRAWS_PER_STEP = 12 };

/* The input that decides branches. */
static const char flag_input[] = "flag = input bool[]\n";

static tn_status parse(const tn_generator *g, tn_arena *arena, const char *statements,
                       tn_model **model)
{
    tn_text text = {arena};
    tn_text_add(&text, g->header);
    tn_text_bytes(&text, g->functions.data, g->functions.size);
    tn_text_printf(&text, "%s%s", strstr(statements, "flag") ? flag_input : "", statements);
    TN_TRY(tn_text_read_model(arena, g->context->ops, tn_text_string(&text), text.size, model));
    (*model)->context = g->context;
    return TN_OK;
}

/* Infers the statements alone, at one of the trial sizes. NULL if they are not valid. */
static const tn_desc *try_at(const tn_step *step, tn_arena *arena, const char *statements,
                             const char *result, int trial)
{
    tn_text text = {arena};
    for (int i = 0; i < step->scope->operands.count; i++) {
        const tn_operand *operand = &step->scope->operands.at[i];
        if (!strstr(statements, operand->name))
            continue;
        tn_text_printf(&text, "%s = input ", operand->name);
        tn_text_type(&text, operand->dtype, operand->shapes[trial]);
        tn_text_add(&text, "\n");
    }
    tn_text_printf(&text, "%s\noutput %s\n", statements, result);
    tn_model *model;
    bool is_valid = parse(step->generator, arena, tn_text_string(&text), &model) == TN_OK &&
                    tn_is_valid_model(model) && tn_suits_runtime(model->graph);
    return is_valid ? &tn_input(model->graph->result, 0)->desc : NULL;
}

static bool is_usable(tn_shape shape)
{
    if (!tn_shape_is_concrete(shape) || shape.rank > LARGEST_RANK)
        return false;
    tn_dim size = tn_shape_span(shape, 0, shape.rank);
    return size > 0 && size <= LARGEST_SIZE;
}

static bool passes_trials(const tn_step *step, const tn_step_family *family, const char *statements,
                          tn_operand *result)
{
    tn_arena *arena = step->generator->arena, *scratch = tn_arena_new(arena);
    bool passes = true;
    for (int trial = 0; passes && trial < TN_TRIAL_SIZES; trial++) {
        const tn_desc *desc = try_at(step, scratch, statements, result->name, trial);
        passes = desc && (family->keeps_type || is_usable(desc->shape));
        if (passes && !family->keeps_type) {
            result->dtype = desc->dtype;
            result->shapes[trial] = tn_shape_copy(arena, desc->shape);
        }
    }
    tn_arena_free(scratch);
    return passes && result->shapes[0].rank == result->shapes[1].rank;
}

static const tn_step_family *pick_family(const tn_generator *g, const tn_scope *scope)
{
    const tn_step_family *picked = NULL;
    int total = 0;
    for (const tn_step_family *family = tn_step_families; family->name; family++)
        if ((!family->keeps_type || scope->depth < DEEPEST_BLOCK) &&
            tn_throw(g->dice, total += family->weight) < family->weight)
            picked = family;
    return picked;
}

static tn_step start_step(tn_generator *g, const tn_scope *scope)
{
    const tn_operand *operands = scope->operands.at;
    int count = scope->operands.count;
    tn_operand x = operands[tn_throw(g->dice, 6) ? count - 1 : tn_throw(g->dice, count)];
    tn_step step = {g, scope, x, x, ++g->step_count};
    bool is_choosy = tn_throw(g->dice, 2);
    for (int i = 0, seen = 0; i < count; i++)
        if ((is_choosy ? tn_are_alike(&operands[i], &x) : operands[i].dtype == x.dtype) &&
            tn_throw(g->dice, ++seen) == 0)
            step.z = operands[i];
    return step;
}

static bool add_step(tn_generator *g, tn_scope *scope, const tn_step_family *family, tn_text *out)
{
    size_t defined = g->functions.size;
    tn_step step = start_step(g, scope);
    const char *statements = tn_expand(&step, tn_format(g->arena, "$%s", family->name));
    tn_operand result = step.x;
    result.name = tn_expand(&step, "%y");
    if (!passes_trials(&step, family, statements, &result)) {
        g->functions.size = defined;
        return false;
    }
    tn_text_printf(out, "%s\n", statements);
    TN_PUSH(g->arena, scope->operands, result);
    return true;
}

/* A step is often of its predecessor's family, since such neighbours merge. */
static void add_steps(tn_generator *g, tn_scope *scope, int count, tn_text *out)
{
    const tn_step_family *family = NULL;
    for (int draws = count * DRAWS_PER_STEP; count > 0 && draws > 0; draws--) {
        if (!family || tn_throw(g->dice, 3) > 0)
            family = pick_family(g, scope);
        count -= add_step(g, scope, family, out);
    }
}

const char *tn_generate_block(tn_generator *g, tn_scope scope, tn_text *out)
{
    int start = scope.operands.count - 1;
    add_steps(g, &scope, 1 + tn_throw(g->dice, 3), out);
    const tn_operand *operands = scope.operands.at;
    for (int i = scope.operands.count - 1; i > start; i--)
        if (tn_are_alike(&operands[i], &operands[start]))
            return operands[i].name;
    const char *name = tn_format(g->arena, "s%d_y", ++g->step_count);
    tn_text_printf(out, "%s = Identity(%s)\n", name, operands[start].name);
    return name;
}

static tn_operand draw_input(const tn_generator *g, const char *name, tn_dtype dtype)
{
    static const int ranks[] = {0, 1, 2, 2, 2, 3, 3, 4, 4, 4, 4, 5, 6},
                     sizes[] = {1, 2, 2, 3, 3, 4, 4, 6};
    int rank = TN_PICK(g->dice, ranks), dynamic = tn_throw(g->dice, 3);
    tn_dim *small = TN_ARRAY(g->arena, tn_dim, rank), *large = TN_ARRAY(g->arena, tn_dim, rank);
    for (int i = 0; i < rank; i++) {
        bool is_dynamic = dynamic > 0 && tn_throw(g->dice, i ? 3 : 1) == 0;
        dynamic -= is_dynamic;
        small[i] = is_dynamic ? 1 : rank > 4 ? 2 + tn_throw(g->dice, 2) : TN_PICK(g->dice, sizes);
        large[i] = is_dynamic ? 7 + 2 * i : small[i];
    }
    return (tn_operand){name, dtype, {{rank, small}, {rank, large}}};
}

static void add_input(tn_generator *g, tn_scope *scope, tn_operand input, tn_text *out)
{
    tn_step step = {g, scope, input, input};
    bool is_static = tn_shape_equal(input.shapes[0], input.shapes[1]);
    tn_text_add(out, tn_expand(&step, "$x = input $T["));
    for (int i = 0; i < input.shapes[0].rank; i++) {
        const char *dim = tn_expand(&step, tn_format(g->arena, "<dim %d>", i));
        tn_text_printf(out, "%s%s", i ? "," : "",
                       *dim == '?' ? tn_expand(&step, "<dim_name>") : dim);
    }
    bool has_default = is_static && scope->operands.count > 0 && tn_throw(g->dice, 3) == 0;
    tn_text_printf(out, "]%s\n", has_default ? tn_expand(&step, " default <tensor $dims>") : "");
    TN_PUSH(g->arena, scope->operands, input);
}

static void add_inputs(tn_generator *g, tn_scope *scope, tn_text *out)
{
    static const tn_dtype others[] = {TN_FLOAT64, TN_FLOAT64, TN_FLOAT16,
                                      TN_INT32,   TN_INT32,   TN_INT64};
    tn_operand input =
        draw_input(g, "in_x", tn_throw(g->dice, 5) ? TN_FLOAT32 : TN_PICK(g->dice, others));
    add_input(g, scope, input, out);
    input.name = "in_z";
    if (tn_throw(g->dice, 2))
        add_input(g, scope, tn_throw(g->dice, 4) ? input : draw_input(g, input.name, input.dtype),
                  out);
}

/* The results that nothing reads, and a few that something does. */
static void add_outputs(const tn_generator *g, const tn_scope *scope, int first, tn_text *out)
{
    const char *statements = tn_strdup(g->arena, tn_text_string(out));
    tn_text_printf(out, "output %s", TN_LAST(scope->operands).name);
    for (int i = first; i < scope->operands.count - 1; i++) {
        const char *name = scope->operands.at[i].name;
        if (!strstr(strstr(statements, name) + 1, name) || tn_throw(g->dice, 12) == 0)
            tn_text_printf(out, ", %s", name);
    }
}

static void choose_version(tn_generator *g)
{
    static const int opsets[] = {9, 10, 11, 12, 13, 14, 17, 18, 19, 20, 21, 22, 23, 24, 25},
                     producers[] = {24, 27, 134, 175, 716, 1087, 1882};
    g->version = g->format == TN_ONNX ? TN_PICK(g->dice, opsets) : TN_PICK(g->dice, producers);
    g->header = g->format == TN_ONNX
                    ? tn_format(g->arena, "onnx %" PRId64 " ir %d\n", g->version,
                                g->version < 11   ? 4
                                : g->version < 19 ? 8
                                                  : 10)
                    : tn_format(g->arena, "tensorflow producer %" PRId64 "\n", g->version);
}

tn_status tn_generate_model(tn_arena *arena, tn_context *context, tn_dice *dice,
                            tn_format_id format, tn_model **model)
{
    tn_generator g = {arena, context, dice, format, .functions = {arena}};
    tn_scope scope = {.nesting = TN_AT_TOP};
    tn_text text = {arena};
    choose_version(&g);
    add_inputs(&g, &scope, &text);
    int input_count = scope.operands.count;
    add_steps(&g, &scope, 2 + tn_throw(dice, 8), &text);
    add_outputs(&g, &scope, input_count, &text);
    return parse(&g, arena, tn_text_string(&text), model);
}
