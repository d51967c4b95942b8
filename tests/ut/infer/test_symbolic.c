/* Random graphs that compute with their own shapes. Whatever inference claims of one must be true
 * at every size at which it runs. */
#include "api/context.h"
#include "models.h"
#include "verify/inputs.h"

enum { GRAPHS = 1500, STEPS = 7, LARGEST = 5 };

/* Each line makes `@`: a matrix t, or a list s of one size. T and S stand for earlier ones, and K
 * for a small number. */
static const char *const onnx_lines[] = {
    "s@ = Shape(T, end=1)",
    "s@ = Shape(T, start=1)",
    "s@ = Add(S, i64[K])",
    "s@ = Sub(S, S)",
    "s@ = Mul(S, i64[K])",
    "s@ = Div(S, i64[3])",
    "s@ = Mod(S, i64[4])",
    "s@ = Min(S, S)",
    "s@ = Neg(S)",
    "c@ = Less(S, S); s@ = Where(c@, S, S)",
    "c@ = Equal(S, i64[K]); s@ = Where(c@, i64[1], S)",
    "f@ = Cast(S, to=1); g@ = Mul(f@, f32(0.75)); s@ = Cast(g@, to=7)",
    "f@ = Cast(S, to=1); g@ = Div(f@, f32(3)); h@ = Ceil(g@); s@ = Cast(h@, to=7)",
    "t@ = Slice(T, S, S, i64[0])",
    "t@ = Slice(T, i64[K], S, i64[1], i64[2])",
    "t@ = Slice(T, S, i64[K], i64[0], i64[-2])",
    "t@ = Slice(T, i64[0], i64[K], i64[1])",
    "t@ = Transpose(T)",
    "t@ = Add(T, T)",
    "t@ = Concat(T, T, axis=0)",
    "t@ = MatMul(T, T)",
    "p@ = Concat(S, i64[0], i64[K], S, axis=0); t@ = Pad(T, p@)",
    "p@ = Concat(S, S, axis=0); t@ = Expand(T, p@)",
    "p@ = Concat(S, i64[2], axis=0); t@ = Reshape(T, p@, allowzero=1)",
    "t@ = Reshape(T, i64[2,-1])",
    "t@, u@ = Split(T, axis=1)",
    "p@ = Concat(S, i64[2], axis=0); t@ = Tile(T, p@)",
    "t@, u@ = TopK(T, S)",
    "t@ = Resize(T, _, f32[0.75,1.5])",
    "p@ = Unsqueeze(T, i64[0]); q@ = MaxPool(p@, kernel_shape=[3], strides=[2], pads=[1,0], "
    "ceil_mode=1); t@ = Squeeze(q@, i64[0])",
    "p@ = Unsqueeze(T, i64[1]); q@ = ConvTranspose(p@, f32[1,1,2]{1}, strides=[3], "
    "auto_pad='SAME_UPPER'); t@ = Squeeze(q@, i64[1])",
    "p@ = Squeeze(S); q@ = Squeeze(S); r@ = Range(p@, q@, i64(-2)); s@ = Shape(r@)",
};

static const char *const tensorflow_lines[] = {
    "p@ = Shape(T); s@ = Slice(p@, i32[0], i32[1])",
    "p@ = Shape(T); s@ = Slice(p@, i32[1], i32[-1])",
    "s@ = AddV2(S, i32[K])",
    "s@ = Sub(S, S)",
    "s@ = Mul(S, S)",
    "s@ = FloorDiv(S, S)",
    "s@ = FloorMod(S, i32[K])",
    "s@ = TruncateDiv(S, i32[K])",
    "s@ = Abs(S)",
    "s@ = Sign(S)",
    "s@ = ClipByValue(S, S, S)",
    "c@ = GreaterEqual(S, S); s@ = Select(c@, S, S)",
    "p@ = ConcatV2(S, i32[0], i32(0)); q@ = ConcatV2(S, S, i32(0)); t@ = Slice(T, p@, q@)",
    "t@ = StridedSlice(T, S, S, i32[K])",
    "t@ = StridedSlice(T, S, i32[K], S)",
    "t@ = StridedSlice(T, S, S, i32[-1], end_mask=1)",
    "p@ = Maximum(S, i32[1]); q@ = ConcatV2(p@, i32[-1], i32(0)); t@ = Reshape(T, q@)",
    "p@ = Abs(S); q@ = ConcatV2(p@, i32[-1], i32(0)); t@ = SplitV(T, q@, i32(0), num_split=2)",
    "t@ = Transpose(T, i32[1,0])",
    "t@ = AddV2(T, T)",
    "t@ = ConcatV2(T, T, i32(1))",
    "p@ = ConcatV2(S, S, i32(0)); t@ = BroadcastTo(T, p@)",
    "t@ = SpaceToBatchND(T, i32[2], i32[[0,1]])",
    "t@ = BatchToSpaceND(T, i32[2], i32[[1,0]])",
    "t@ = MatrixDiagPartV3(T, i32[-1,1], f32(0))",
    "p@ = ExpandDims(T, i32(0)); q@ = ExpandDims(p@, i32(3)); r@ = Conv2D(q@, f32[3,2,1,1]{1}, "
    "strides=[1,2,3,1], padding='VALID'); t@ = Squeeze(r@, squeeze_dims=[0,3])",
};

typedef struct recipe {
    const char *start; /* Makes t0 and s0. */
    const char *const *lines;
    int count;
} recipe;

static const recipe recipes[] = {
    {"t0 = input f32[a,b]; s0 = Shape(t0, end=1)\n", onnx_lines, TN_COUNT(onnx_lines)},
    {"tensorflow\nt0 = input f32[a,b]; p = Shape(t0); s0 = Slice(p, i32[0], i32[1])\n",
     tensorflow_lines, TN_COUNT(tensorflow_lines)},
};

static const char *random_graph(tn_arena *arena, const recipe *r, uint64_t stream)
{
    tn_text text = {arena};
    tn_text_add(&text, r->start);
    int made[2] = {1, 1}; /* Lists, and matrices. */
    for (int step = 0; step < STEPS; step++) {
        const char *line = r->lines[tn_mix(stream++) % (uint64_t)r->count];
        bool makes_matrix = strstr(line, "t@");
        for (const char *c = line; *c; c++) {
            uint64_t drawn = tn_mix(stream++);
            bool is_alone = c[1] == ',' || c[1] == ')' || c[1] == ']';
            if (*c == '@')
                tn_text_printf(&text, c[-1] == 's' || c[-1] == 't' ? "%d" : "_%d",
                               c[-1] == 's' || c[-1] == 't' ? made[makes_matrix] : step);
            else if (is_alone && *c == 'K')
                tn_text_printf(&text, "%d", (int)(drawn % 7) - 3);
            else if (is_alone && (*c == 'S' || *c == 'T'))
                tn_text_printf(&text, "%c%d", *c == 'T' ? 't' : 's',
                               (int)(drawn % (uint64_t)made[*c == 'T']));
            else
                tn_text_bytes(&text, c, 1);
        }
        tn_text_add(&text, "\n");
        made[makes_matrix]++;
    }
    tn_text_add(&text, "output t0");
    for (int k = 0; k < 2; k++)
        for (int i = 1; i < made[k]; i++)
            tn_text_printf(&text, ", %c%d", k ? 't' : 's', i);
    return tn_text_string(&text);
}

typedef struct trial {
    const char *text;
    tn_sizes sizes;
    int confirmed;
} trial;

static void check_claim(trial *t, const tn_value *value, tn_dim claim, int64_t truth)
{
    tn_dim claimed = tn_dim_at_sizes(&t->sizes, claim);
    if (tn_dim_is_number(claimed) && claimed != truth)
        fail_msg("'%s' has %" PRId64 ", not %s, at a=%" PRId64 " and b=%" PRId64 " in\n%s",
                 value->name, truth, tn_dim_text(tn_arena_of(value->node), claim),
                 t->sizes.own.at[0]->size, t->sizes.own.at[1]->size, t->text);
    t->confirmed += tn_dim_is_number(claimed) && !tn_dim_is_number(claim);
}

static void check_outputs(trial *t, tn_model *model, const tn_session *session)
{
    for (int k = 0; k < model->graph->outlets.count; k++) {
        const tn_value *value = tn_graph_output(model->graph, k);
        const tn_tensor *truth = tn_session_output(session, k);
        const tn_dim *elements = tn_desc_elements(model->arena, &value->desc);
        for (int i = 0; i < value->desc.shape.rank; i++)
            check_claim(t, value, value->desc.shape.dims[i], truth->shape.dims[i]);
        if (elements)
            check_claim(t, value, elements[0], tn_tensor_integer(truth, 0));
    }
}

static void check_at_all_sizes(trial *t, tn_model *model)
{
    tn_session *session;
    assert_ok(tn_session_create(model, &(tn_run_options){.threads = 1}, &session));
    for (int i = 0; i < (LARGEST + 1) * (LARGEST + 1); i++) {
        tn_dim dims[] = {i / (LARGEST + 1), i % (LARGEST + 1)};
        t->sizes = (tn_sizes){0};
        tn_add_size(model->arena, &t->sizes, tn_dim_named(model->dims, "a"), dims[0]);
        tn_add_size(model->arena, &t->sizes, tn_dim_named(model->dims, "b"), dims[1]);
        tn_tensor *x = tn_tensor_header(model->arena, TN_FLOAT32, (tn_shape){2, dims});
        if (tn_session_feed(session, "t0", x) == TN_OK && tn_session_run(session) == TN_OK)
            check_outputs(t, model, session);
    }
    t->sizes = (tn_sizes){0};
    tn_session_free(session);
}

static void claims_hold_wherever_the_graph_runs(void **state)
{
    trial t = {0};
    for (uint64_t seed = 0; seed < GRAPHS; seed++) {
        tn_arena *arena = tn_arena_new(((tn_context *)*state)->arena);
        t.text = random_graph(arena, &recipes[seed % TN_COUNT(recipes)], seed << 20);
        tn_model *model = model_from(state, "%s", t.text);
        if (tn_model_infer(model) == TN_OK)
            check_at_all_sizes(&t, model);
        tn_model_free(model);
        tn_arena_free(arena);
    }
    assert_true(t.confirmed > 10 * GRAPHS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {model_test(claims_hold_wherever_the_graph_runs)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
