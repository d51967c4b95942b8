/* The formulas of constants and sizes. */
#include "verify/proof/prover.h"

enum { CHUNK = 256 };

static tn_tensor flattened(const tn_tensor *x)
{
    return (tn_tensor){x->dtype, {1, &x->count}, x->count, .base = tn_tensor_root(x)};
}

/* Each side of a window may have a header of its own for the same weights. */
static bool read_alike(const tn_tensor *x, const tn_tensor *y)
{
    const void *place = tn_tensor_in_place(x);
    return (place && place == tn_tensor_in_place(y)) || (x->scaling && x->scaling == y->scaling) ||
           (x->transposed && x->transposed == y->transposed) ||
           (x->pieces && x->pieces == y->pieces);
}

bool tn_same_elements(const tn_tensor *x, const tn_tensor *y)
{
    if (x->dtype != y->dtype || x->count != y->count)
        return false;
    tn_tensor flat[] = {flattened(x), flattened(y)};
    return read_alike(tn_tensor_root(x), tn_tensor_root(y)) ||
           tn_tensor_identical(&flat[0], &flat[1]);
}

int tn_constant_number(tn_prover *p, const tn_tensor *constant)
{
    for (int i = 0; i < p->constants.count; i++)
        if (tn_spend(&p->algebra, 1) && tn_same_elements(p->constants.at[i], constant))
            return i;
    TN_PUSH(p->algebra.arena, p->constants, constant);
    return p->constants.count - 1;
}

static bool repeats_one_element(const tn_tensor *x)
{
    if (x->count <= 1)
        return x->count == 1;
    tn_string first; /* No element is larger. */
    tn_tensor_read(x, 0, 1, &first);
    tn_tensor repeated = {x->dtype, x->shape, x->count, .stored = {&first, 1}};
    return tn_tensor_identical(x, &repeated);
}

/* For an element that is no float64: it equals only itself. */
static const tn_formula *by_its_bytes(tn_prover *p, const tn_tensor *x, int64_t index)
{
    tn_string element = {0};
    tn_tensor_read(x, index, 1, &element);
    size_t size = x->dtype == TN_STRING ? element.size : tn_dtype_size(x->dtype);
    const uint8_t *bytes = x->dtype == TN_STRING ? (const void *)element.data : &element;
    tn_key key = tn_key_of(p, TN_CONST);
    TN_PUSH(p->algebra.arena, key, -(int64_t)(size * TN_DTYPE_COUNT + x->dtype));
    for (size_t i = 0; i < size; i++)
        TN_PUSH(p->algebra.arena, key, bytes[i]);
    return tn_tensor_atom(p, key, tn_scalar_shape(), NULL, 0, !tn_dtype_in(x->dtype, TN_FLOATS));
}

static const tn_formula *element_formula(tn_prover *p, const tn_tensor *x, int64_t index,
                                         const double parts[2], bool is_weight)
{
    bool is_float = tn_dtype_in(x->dtype, TN_FLOATS);
    if (is_float && isinf(parts[0]))
        return tn_literal(&p->algebra, parts[0]);
    double size = fabs(parts[0]);
    bool is_number =
        parts[1] == 0 && (size == 0 || size > 0x1p-400) && size < (is_float ? 0x1p400 : 0x1p53);
    if (is_number && !is_float && size > 0x1p16 &&
        p->detail == TN_BY_TENSOR) { /* Its products may wrap. */
        is_number = false;
        p->hides_constants = true;
    }
    const tn_formula *y = is_number
                              ? tn_ball_formula(&p->algebra, (tn_ball){parts[0], 0, is_weight})
                              : by_its_bytes(p, x, index);
    return tn_dtype_in(x->dtype, TN_REALS & ~TN_FLOATS) ? tn_as_value_of(&p->algebra, x->dtype, y)
                                                        : y;
}

static void read_formulas(tn_prover *p, tn_symbolic *x, tn_shape stored)
{
    const tn_formula **formulas = tn_store(p, x, stored);
    int64_t count = formulas ? tn_count_of(stored) : 0;
    bool are_numbers = tn_dtype_in(x->dtype, TN_REALS | TN_COMPLEX);
    for (int64_t first = 0; first < count && p->algebra.budget >= 0; first += CHUNK) {
        _Alignas(16) double parts[CHUNK][2];
        int64_t n = tn_min(CHUNK, count - first);
        if (are_numbers)
            tn_tensor_read_as(x->constant, first, n, TN_COMPLEX128, parts);
        for (int64_t i = 0; i < n; i++)
            formulas[first + i] =
                are_numbers ? element_formula(p, x->constant, first + i, parts[i], count > 1)
                            : by_its_bytes(p, x->constant, first + i);
    }
}

const tn_formula **tn_formulas_of(tn_prover *p, tn_symbolic *x)
{
    if (x->formulas)
        return x->formulas;
    if (repeats_one_element(x->constant)) {
        read_formulas(p, x, tn_scalar_shape());
    } else if (p->detail > TN_BY_TENSOR) {
        read_formulas(p, x, x->shape);
    } else { /* It may hold an infinity, so it is not total. */
        tn_key key = tn_key_of(p, TN_CONST);
        TN_PUSH(p->algebra.arena, key, tn_constant_number(p, x->constant));
        tn_store_atom(p, x, tn_tensor_atom(p, key, x->shape, NULL, 0, false));
        p->hides_constants = true;
    }
    return x->formulas;
}

const tn_formula *tn_size_formula(tn_prover *p, tn_dim size)
{
    tn_algebra *a = &p->algebra;
    if (tn_dim_is_number(size) && size > -TN_LARGEST_SIZE && size < TN_LARGEST_SIZE)
        return tn_ball_formula(a, (tn_ball){(double)size});
    tn_key key = tn_key_of(p, TN_SHAPE);
    TN_PUSH(a->arena, key, size);
    return size == TN_UNKNOWN ? tn_atom_formula(a, tn_new_variable(a, 0))
                              : tn_tensor_atom(p, key, tn_scalar_shape(), NULL, 0, true);
}
