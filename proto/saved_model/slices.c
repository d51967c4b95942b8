/* A checkpoint may hold a tensor in pieces, and a variable may be a piece of one. */
#include "proto/saved_model/saved_model.h"

typedef struct box {
    int rank;
    int64_t start[TN_MAX_RANK], length[TN_MAX_RANK];
} box;

static box whole_of(tn_shape shape)
{
    box b = {shape.rank};
    tn_copy(b.length, shape.dims, (size_t)shape.rank * sizeof *b.length);
    return b;
}

static tn_shape shape_of(const box *b)
{
    return (tn_shape){b->rank, b->length};
}

static bool lies_within(const box *b, tn_shape shape)
{
    for (int i = 0; i < b->rank; i++)
        if (b->start[i] < 0 || b->length[i] < 0 || b->length[i] > shape.dims[i] - b->start[i])
            return false;
    return true;
}

/* The whole shape; then for each axis "start,length", or "-" for all of it. */
static tn_status scan_slice(tn_scanner s, tn_shape shape, box *b)
{
    *b = whole_of(shape);
    if (tn_scan_done(&s))
        return TN_OK;
    bool fits = true;
    for (int i = 0; i < shape.rank; i++) {
        int64_t size;
        TN_TRY(tn_scan_integer(&s, &size));
        fits &= size == shape.dims[i];
    }
    for (int i = 0; i < shape.rank; i++) {
        TN_TRY(i ? tn_scan_expect(&s, ":") : TN_OK);
        if (tn_scan_accept(&s, "-"))
            continue;
        TN_TRY(tn_scan_integer(&s, &b->start[i]));
        TN_TRY(tn_scan_expect(&s, ","));
        TN_TRY(tn_scan_integer(&s, &b->length[i]));
    }
    if (fits && tn_scan_done(&s) && lies_within(b, shape))
        return TN_OK;
    return tn_fail(TN_INVALID, "it does not fit the stored tensor");
}

/* In a code that keeps the order: as many leading ones as there are bytes, then the number. */
static void add_number(tn_text *key, int64_t number)
{
    int size = 1;
    while (number >= (int64_t)1 << (7 * size - 1))
        size++;
    uint64_t bits = (uint64_t)number ^ ((1U << size) - 1ULL) << 7 * size;
    while (size-- > 0)
        tn_text_bytes(key, &(uint8_t){(uint8_t)(bits >> 8 * size)}, 1);
}

static tn_text key_of_piece(tn_arena *arena, const char *name, const TnTf__Slice *slice)
{
    tn_text key = {arena};
    tn_text_bytes(&key, "", 1);
    for (const char *c = name; *c; c++)
        tn_text_bytes(&key, (char[]){*c, 0}, *c == '\xff' ? 2 : 1);
    uint8_t rank = (uint8_t)slice->n_extent;
    tn_text_bytes(&key, (uint8_t[]){0, 1, rank > 0, rank}, rank ? 4 : 3);
    for (size_t i = 0; i < slice->n_extent; i++) {
        add_number(&key, slice->extent[i]->start);
        add_number(&key, slice->extent[i]->has_length ? slice->extent[i]->length : -1);
    }
    return key;
}

typedef struct piece {
    box box;
    const tn_tensor *tensor;
} piece;

static tn_status find_piece(const tn_checkpoint *c, const char *name, const TnTf__Slice *slice,
                            const tn_tensor *whole, piece *p)
{
    p->box = whole_of(whole->shape);
    bool fits = slice->n_extent == (size_t)p->box.rank;
    for (int i = 0; fits && i < p->box.rank; i++) {
        p->box.start[i] = slice->extent[i]->start;
        if (slice->extent[i]->has_length)
            p->box.length[i] = slice->extent[i]->length;
    }
    if (fits && lies_within(&p->box, whole->shape)) {
        tn_text key = key_of_piece(c->arena, name, slice);
        const TnTf__BundleEntry *entry = tn_map_get_bytes(&c->entries, key.data, key.size);
        TN_TRY(entry ? tn_checkpoint_tensor(c, entry, &p->tensor) : TN_OK);
        if (entry && p->tensor->dtype == whole->dtype &&
            tn_shape_equal(p->tensor->shape, shape_of(&p->box)))
            return TN_OK;
    }
    return tn_fail(TN_INVALID, "a piece of it is missing or does not fit");
}

static box overlap_of(const box *a, const box *b, int64_t *count)
{
    box both = {a->rank};
    *count = 1;
    for (int i = 0; i < a->rank; i++) {
        both.start[i] = tn_max(a->start[i], b->start[i]);
        int64_t end = tn_min(a->start[i] + a->length[i], b->start[i] + b->length[i]);
        both.length[i] = tn_max(end - both.start[i], 0);
        *count *= both.length[i];
    }
    return both;
}

/* Where element `index` of `part` lies in `around`. */
static int64_t position_in(const box *around, const box *part, int64_t index)
{
    int64_t position = 0, stride = 1;
    for (int i = part->rank; i-- > 0; index /= part->length[i], stride *= around->length[i])
        position += (part->start[i] - around->start[i] + index % part->length[i]) * stride;
    return position;
}

static void copy_overlap(tn_tensor *result, const box *wanted, const piece *p)
{
    int64_t count, size = tn_dtype_info(result->dtype)->size;
    box both = overlap_of(wanted, &p->box, &count);
    int64_t row = both.rank ? both.length[both.rank - 1] : 1;
    for (int64_t i = 0; i < count; i += row)
        tn_tensor_read(p->tensor, position_in(&p->box, &both, i), row,
                       (char *)result->data + position_in(wanted, &both, i) * size);
}

static tn_status assemble(tn_arena *arena, const box *wanted, const piece *pieces, size_t count,
                          const tn_tensor **tensor)
{
    int64_t needed, covered = 0, shared;
    overlap_of(wanted, wanted, &needed);
    for (size_t i = 0; i < count; i++) {
        overlap_of(wanted, &pieces[i].box, &shared);
        covered += shared;
        *tensor = pieces[i].tensor;
        if (shared == needed && tn_shape_equal((*tensor)->shape, shape_of(wanted)))
            return TN_OK;
    }
    if (covered != needed)
        return tn_fail(TN_INVALID, "its pieces leave a gap or overlap");
    tn_tensor *result = tn_tensor_header(arena, pieces[0].tensor->dtype, shape_of(wanted));
    result->data = tn_alloc(arena, (size_t)needed, tn_dtype_size(result->dtype));
    for (size_t i = 0; i < count; i++)
        copy_overlap(result, wanted, &pieces[i]);
    *tensor = result;
    return TN_OK;
}

tn_status tn_checkpoint_read(const tn_checkpoint *c, const char *key, const char *slice,
                             const tn_tensor **tensor)
{
    const TnTf__BundleEntry *entry = tn_map_get(&c->entries, key);
    if (!entry)
        return tn_fail(TN_INVALID, "the checkpoint does not have it");
    if (entry->n_slices == 0 && !*slice)
        return tn_checkpoint_tensor(c, entry, tensor);

    tn_tensor *whole;
    box wanted;
    TN_TRY(tn_checkpoint_header(c, entry, &whole));
    TN_TRY_AT(scan_slice(tn_scanner_of(c->arena, slice), whole->shape, &wanted), "slice '%s'",
              slice);
    size_t count = entry->n_slices ? entry->n_slices : 1;
    piece *pieces = TN_ARRAY(c->arena, piece, count);
    pieces[0].box = whole_of(whole->shape);
    for (size_t i = 0; i < count; i++)
        TN_TRY(entry->n_slices ? find_piece(c, key, entry->slices[i], whole, &pieces[i])
                               : tn_checkpoint_tensor(c, entry, &pieces[i].tensor));
    return assemble(c->arena, &wanted, pieces, count, tensor);
}
