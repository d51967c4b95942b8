/* Constants: `f32(1)`, `i64[[0,1],[2,3]]`, `f32[2,3]{1,2,3,4,5,6}`, and the sparse
 * `f32[2,3]{0:1,5:6}`. */
#include "graph/text/syntax.h"

#include <ctype.h>

#include "graph/sparse.h"

enum {
    LONGEST_SHORT = 16, /* Elements; a longer constant is written with its shape, or elided. */
    SHORTEST_RUN = 8,   /* A last element that repeats this often is written once. */
};

typedef union element {
    tn_string string;
    double parts[2];
} element;

/* The elements of every elided tensor, which reads as zeros. */
static const element elided;

bool tn_text_is_elided(const tn_tensor *tensor)
{
    return tensor->stored.elements == &elided;
}

static bool has_text(tn_dtype dtype)
{
    return !(dtype & TN_REF) && tn_dtype_in(dtype, TN_NUMBERS | TN_ONLY(TN_STRING));
}

bool tn_constant_follows(const tn_scanner *s)
{
    tn_scanner ahead = *s;
    if (tn_accept_keyword(&ahead, "random"))
        return tn_scan_peek(&ahead) == '(' || (tn_line_goes_on(&ahead) && tn_accept_dtype(&ahead));
    return tn_accept_dtype(&ahead) && (tn_scan_peek(&ahead) == '[' || tn_scan_peek(&ahead) == '(');
}

typedef struct literal {
    tn_dtype dtype;
    int rank;
    tn_dim dims[TN_MAX_RANK];
    tn_text elements, indices;
    int64_t count;
    bool repeats, is_sparse;
} literal;

static tn_status read_one(tn_scanner *s, literal *l)
{
    element item;
    TN_TRY(tn_read_element(s, l->dtype, &item));
    tn_text_bytes(&l->elements, &item, tn_dtype_size(l->dtype));
    l->count++;
    return TN_OK;
}

/* The first row on each axis sets its length. */
static tn_status read_rows(tn_scanner *s, literal *l, int axis)
{
    if (axis == l->rank)
        return read_one(s, l);
    tn_scanner start = *s;
    TN_TRY(tn_scan_expect(s, "["));
    for (tn_dim length = 0;; length++) {
        bool ended;
        TN_TRY(tn_scan_list_end(s, "]", length == 0, &ended));
        if (ended && l->dims[axis] != TN_UNKNOWN && l->dims[axis] != length)
            return tn_scan_fail(&start, "this row has %" PRId64 " items, and the first %" PRId64,
                                length, l->dims[axis]);
        if (ended) {
            l->dims[axis] = length;
            return TN_OK;
        }
        TN_TRY(read_rows(s, l, axis + 1));
    }
}

static tn_status read_nested(tn_scanner *s, literal *l)
{
    for (tn_scanner ahead = *s; tn_scan_accept(&ahead, "["); l->dims[l->rank++] = TN_UNKNOWN)
        if (l->rank == TN_MAX_RANK)
            return tn_scan_fail(s, "the rank is over the limit of %d", TN_MAX_RANK);
    if (l->rank > 0)
        return read_rows(s, l, 0);
    TN_TRY(tn_scan_expect(s, "("));
    TN_TRY(read_one(s, l));
    return tn_scan_expect(s, ")");
}

static bool shape_follows(const tn_scanner *s)
{
    tn_scanner ahead = *s;
    if (!tn_scan_accept(&ahead, "["))
        return false;
    while (isdigit((unsigned char)tn_scan_peek(&ahead)) || tn_scan_peek(&ahead) == ',')
        ahead.next++;
    return tn_scan_accept(&ahead, "]") && tn_scan_peek(&ahead) == '{';
}

static bool index_follows(tn_scanner ahead)
{
    while (isdigit((unsigned char)tn_scan_peek(&ahead)))
        ahead.next++;
    return tn_scan_peek(&ahead) == ':';
}

/* Without any values, it is `{:}`. */
static tn_status read_sparse(tn_scanner *s, literal *l)
{
    l->is_sparse = true;
    if (tn_scan_accept(s, ":"))
        return tn_scan_expect(s, "}");
    for (;;) {
        bool ended;
        int64_t index;
        TN_TRY(tn_scan_list_end(s, "}", l->count == 0, &ended));
        if (ended)
            return TN_OK;
        TN_TRY(tn_scan_integer(s, &index));
        tn_text_bytes(&l->indices, &index, sizeof index);
        TN_TRY(tn_scan_expect(s, ":"));
        TN_TRY(read_one(s, l));
    }
}

static tn_status read_shaped(tn_reader *r, literal *l)
{
    tn_shape shape;
    TN_TRY(tn_read_shape(r, &shape));
    l->rank = shape.rank;
    tn_copy(l->dims, shape.dims, (size_t)shape.rank * sizeof(tn_dim));

    TN_TRY(tn_scan_expect(r->s, "{"));
    if (index_follows(*r->s))
        return read_sparse(r->s, l);
    for (;;) {
        bool ended;
        TN_TRY(tn_scan_list_end(r->s, "}", l->count == 0, &ended));
        l->repeats = ended ? l->count == 1 : tn_scan_accept(r->s, "...");
        if (ended || l->repeats)
            return ended ? TN_OK : tn_scan_expect(r->s, "}");
        TN_TRY(read_one(r->s, l));
    }
}

static tn_status make_sparse(tn_arena *arena, const literal *l, const tn_tensor **made)
{
    tn_tensor *values = tn_tensor_new(arena, l->dtype, TN_SHAPE_OF(l->count));
    tn_copy(values->data, l->elements.data, l->elements.size);
    return tn_tensor_sparse(arena, (tn_shape){l->rank, l->dims}, values,
                            TN_DUP(arena, int64_t, l->indices.data, l->count), made);
}

static tn_status make_tensor(tn_reader *r, const literal *l, const tn_tensor **made)
{
    tn_shape shape = {l->rank, l->dims};
    int64_t count;
    TN_TRY(tn_count_elements(l->dtype, shape, &count));
    if (l->is_sparse)
        return make_sparse(r->model->arena, l, made);
    if (l->count > count || (l->count < count && !l->repeats))
        return tn_fail(TN_INVALID, "the shape has room for %" PRId64 " elements, not %" PRId64,
                       count, l->count);
    bool is_elided = l->count == 0 && count > 0;
    if (is_elided && !r->allows_elided)
        return tn_fail(TN_INVALID, "the elements were left out when this text was printed");

    tn_tensor *tensor = tn_tensor_header(r->model->arena, l->dtype, shape);
    tensor->stored.count = l->count;
    tensor->stored.elements =
        is_elided ? &elided : tn_memdup(r->model->arena, l->elements.data, l->elements.size, 1);
    *made = tensor;
    return TN_OK;
}

tn_status tn_read_constant(tn_reader *r, const char *name, const tn_tensor **tensor)
{
    if (tn_scan_accept(r->s, "random"))
        return tn_read_random(r, name, tensor);
    const char *at = r->s->next;
    literal l = {tn_accept_dtype(r->s), .elements = {tn_arena_new(r->scratch)}};
    l.indices.arena = l.elements.arena;
    if (!has_text(l.dtype))
        return tn_scan_fail(tn_scanner_at(r, at), "expected a constant, such as i64[0,1]");
    TN_TRY(shape_follows(r->s) ? read_shaped(r, &l) : read_nested(r->s, &l));
    if (make_tensor(r, &l, tensor) != TN_OK)
        return tn_scan_fail(tn_scanner_at(r, at), "%s", tn_error());
    tn_arena_free(l.elements.arena);
    return TN_OK;
}

tn_status tn_text_scan_constant(tn_model *model, tn_scanner *scanner, const tn_tensor **tensor)
{
    return tn_read_constant(&(tn_reader){scanner, model, scanner->arena}, "", tensor);
}

static bool same_elements(const tn_tensor *tensor, int64_t i, int64_t j)
{
    element a, b;
    tn_tensor_read(tensor, i, 1, &a);
    tn_tensor_read(tensor, j, 1, &b);
    if (tensor->dtype != TN_STRING)
        return memcmp(&a, &b, tn_dtype_size(tensor->dtype)) == 0;
    return a.string.size == b.string.size &&
           (!a.string.size || memcmp(a.string.data, b.string.data, a.string.size) == 0);
}

/* How many elements are written: all, unless the last has a long run. */
static int64_t written_count(const tn_tensor *tensor)
{
    if (tensor->sparse)
        return tensor->sparse->values->count;
    int64_t count = tn_tensor_stored_bytes(tensor) / (int64_t)tn_dtype_size(tensor->dtype);
    while (count > 1 && same_elements(tensor, count - 2, count - 1))
        count--;
    return tensor->count - count >= SHORTEST_RUN ? count : tensor->count;
}

bool tn_is_short_constant(const tn_tensor *tensor)
{
    return has_text(tensor->dtype) && written_count(tensor) <= LONGEST_SHORT;
}

static void write_at(tn_writer *w, const tn_tensor *tensor, int64_t index)
{
    element item;
    tn_tensor_read(tensor, index, 1, &item);
    tn_write_element(w, tensor->dtype, &item);
}

static void write_rows(tn_writer *w, const tn_tensor *tensor, int axis, int64_t *next)
{
    if (axis == tensor->shape.rank) {
        write_at(w, tensor, (*next)++);
        return;
    }
    tn_text_add(w->out, "[");
    for (int64_t i = 0; i < tensor->shape.dims[axis]; i++) {
        tn_text_add(w->out, i ? "," : "");
        write_rows(w, tensor, axis + 1, next);
    }
    tn_text_add(w->out, "]");
}

static void write_shaped(tn_writer *w, const tn_tensor *tensor, int64_t count)
{
    tn_write_shape(w->out, tensor->shape);
    tn_text_add(w->out, "{");
    for (int64_t i = 0; i < count; i++) {
        tn_text_add(w->out, i ? "," : "");
        write_at(w, tensor, i);
    }
    tn_text_add(w->out, count == tensor->count || count == 1 ? "}" : count ? ",...}" : "...}");
}

static void write_sparse(tn_writer *w, const tn_tensor *tensor)
{
    const tn_sparse *sparse = tensor->sparse;
    tn_write_shape(w->out, tensor->shape);
    tn_text_add(w->out, "{");
    for (int64_t i = 0; i < sparse->values->count; i++) {
        tn_text_printf(w->out, "%s%" PRId64 ":", i ? "," : "", sparse->indices[i]);
        write_at(w, sparse->values, i);
    }
    tn_text_add(w->out, sparse->values->count ? "}" : ":}");
}

void tn_write_constant(tn_writer *w, const char *name, const tn_tensor *tensor)
{
    if (!has_text(tensor->dtype)) {
        tn_write_refusal(w, "a tensor of the dtype", tn_dtype_label(tensor->dtype));
        return;
    }
    if (tn_is_random_constant(tensor)) {
        tn_write_random(w->out, name, tensor);
        return;
    }
    int64_t count = written_count(tensor), rank = tensor->shape.rank;
    bool elides = tn_text_is_elided(tensor) || (w->options.abbreviate && count > LONGEST_SHORT);
    count = elides ? 0 : count;
    tn_write_dtype(w->out, tensor->dtype);
    if (tensor->sparse && !elides) {
        write_sparse(w, tensor);
        return;
    }
    if (count != tensor->count || count > LONGEST_SHORT || rank > 2 || (rank > 1 && count == 0)) {
        write_shaped(w, tensor, count);
        return;
    }
    tn_text_add(w->out, rank ? "" : "(");
    write_rows(w, tensor, 0, &(int64_t){0});
    tn_text_add(w->out, rank ? "" : ")");
}

void tn_text_constant(tn_text *out, const tn_tensor *tensor)
{
    tn_write_constant(&(tn_writer){out, {.abbreviate = true}, .one_line = true}, "", tensor);
}

tn_status tn_text_whole_constant(tn_text *out, const tn_tensor *tensor)
{
    tn_writer writer = {out, .one_line = true};
    tn_write_constant(&writer, "", tensor);
    return writer.status;
}
