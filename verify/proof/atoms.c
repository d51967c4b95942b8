/* The table of atoms, and products of them. */
#include <stdlib.h>

#include "verify/proof/algebra.h"

const tn_atom tn_unit_monomial = {TN_ATOM_MONOMIAL, .sign = TN_POSITIVE};

/* What formulas that are the same up to rounding share. */
typedef struct digest {
    uint64_t hash;  /* Of all but coefficients. */
    tn_ball weight; /* The sum of their magnitudes. */
    tn_axis_set axes;
    int64_t size;
} digest;

static void add_to_digest(digest *d, const tn_formula *x)
{
    d->size++;
    d->hash = tn_mix(d->hash + (x->breakpoint ? (uint64_t)x->breakpoint->id : 0));
    if (x->breakpoint) {
        d->axes |= x->breakpoint->axes;
        add_to_digest(d, x->above);
        add_to_digest(d, x->below);
        return;
    }
    d->axes |= x->domain ? x->domain->axes : 0;
    for (const tn_summand *s = x->summands; s < x->summands + x->count; s++, d->size++) {
        d->hash = d->hash * 0x100000001b3U + (uint64_t)s->monomial->id;
        d->weight.mid += fabs(s->coefficient.mid);
        d->weight.radius += s->coefficient.radius;
        d->axes |= s->monomial->axes;
    }
}

tn_axis_set tn_axes_of(const tn_formula *x)
{
    digest d = {0};
    add_to_digest(&d, x);
    return d.axes;
}

static int by_digest(const void *x, const void *y)
{
    digest a = {0}, b = {0};
    add_to_digest(&a, *(const tn_formula *const *)x);
    add_to_digest(&b, *(const tn_formula *const *)y);
    return a.hash != b.hash ? (a.hash > b.hash) - (a.hash < b.hash)
                            : (a.weight.mid > b.weight.mid) - (a.weight.mid < b.weight.mid);
}

void tn_sort_formulas(const tn_formula **formulas, int count)
{
    qsort(formulas, (size_t)count, sizeof *formulas, by_digest);
}

bool tn_same_formula(const tn_formula *x, const tn_formula *y)
{
    if (x == y || x->breakpoint != y->breakpoint || x->count != y->count)
        return x == y;
    if (x->breakpoint)
        return x->is_inclusive == y->is_inclusive && tn_same_formula(x->above, y->above) &&
               tn_same_formula(x->below, y->below);
    for (int i = 0; i < x->count; i++)
        if (x->summands[i].monomial != y->summands[i].monomial ||
            !tn_balls_meet(x->summands[i].coefficient, y->summands[i].coefficient))
            return false;
    return x->domain == y->domain;
}

static bool same_atom(const tn_atom *x, const tn_atom *y)
{
    bool same = x->form == y->form && x->count == y->count && x->key_size == y->key_size &&
                (x->key_size == 0 || memcmp(x->key, y->key, (size_t)x->key_size) == 0);
    for (int i = 0; same && i < x->count; i++)
        same = tn_same_formula(x->operands[i], y->operands[i]);
    return same;
}

/* An atom is listed in each cell that its weight touches, so two that are the same share a cell. */
typedef struct listing {
    uint64_t key;
    const tn_atom *atom;
    struct listing *next;
} listing;

/* 512 to an octave, with no border near a round number. */
static int64_t cell_of(double weight)
{
    return (int64_t)(tn_bits_of(fmax(weight, 0) * 1.0077) >> 43);
}

static const tn_atom *look_up(tn_algebra *a, uint64_t key, const tn_atom *sketch)
{
    const listing *l = tn_map_get_bytes(&a->atoms, &key, sizeof key);
    while (l && tn_spend(a, 1) && !same_atom(l->atom, sketch))
        l = l->next;
    return l ? l->atom : NULL;
}

static void enter(tn_algebra *a, uint64_t key, const tn_atom *atom)
{
    listing *l = TN_DUP(a->arena, listing, (&(listing){key, atom}), 1);
    void **first = tn_map_slot_bytes(a->arena, &a->atoms, &l->key, sizeof key);
    l->next = *first;
    *first = l;
}

static const tn_atom *new_atom(tn_algebra *a, tn_atom atom)
{
    atom.id = ++a->atom_count;
    return TN_DUP(a->arena, tn_atom, &atom, 1);
}

const tn_atom *tn_atom_like(tn_algebra *a, tn_atom sketch)
{
    enum { FARTHEST_CELL = 32 };
    digest d = {sketch.key_size ? tn_hash(sketch.form, sketch.key, (size_t)sketch.key_size)
                                : sketch.form};
    for (int i = 0; i < sketch.count; i++)
        add_to_digest(&d, sketch.operands[i]);
    tn_spend(a, 2 + d.size + sketch.key_size / 16);
    int64_t own = cell_of(d.weight.mid),
            first = tn_max(cell_of(d.weight.mid - d.weight.radius), own - FARTHEST_CELL),
            last = tn_min(cell_of(d.weight.mid + d.weight.radius), own + FARTHEST_CELL);
    const tn_atom *atom = NULL;
    for (int64_t cell = first; cell <= last && !atom; cell++)
        atom = look_up(a, d.hash + (uint64_t)cell, &sketch);
    if (atom)
        return atom;

    sketch.axes |= sketch.form == TN_ATOM_TENSOR ? 0 : d.axes;
    sketch.key = tn_memdup(a->arena, sketch.key, (size_t)sketch.key_size, 1);
    sketch.operands = TN_DUP(a->arena, const tn_formula *, sketch.operands, sketch.count);
    atom = new_atom(a, sketch);
    for (int64_t cell = first; cell <= last; cell++)
        enter(a, d.hash + (uint64_t)cell, atom);
    return atom;
}

const tn_atom *tn_new_variable(tn_algebra *a, tn_axis_set axes)
{
    return new_atom(a, (tn_atom){TN_ATOM_VARIABLE, .axes = axes});
}

tn_factors tn_factors_of(const tn_atom *monomial, tn_factor *room)
{
    *room = (tn_factor){monomial, 1};
    return monomial->form == TN_ATOM_MONOMIAL
               ? (tn_factors){monomial->key, monomial->key_size / (int)sizeof *room}
               : (tn_factors){room, 1};
}

/* An even power is not negative, and a root is only taken of what is not. */
static tn_sign sign_of_factor(tn_factor f)
{
    return f.atom->sign || fabs(fmod(f.power, 2)) == 1 ? f.atom->sign : TN_NOT_NEGATIVE;
}

const tn_atom *tn_pop_monomial(tn_algebra *a, int first)
{
    int count = a->factors.count - first;
    a->factors.count = first;
    if (count == 0)
        return &tn_unit_monomial;
    const tn_factor *factors = a->factors.at + first;
    if (count == 1 && factors->power == 1)
        return factors->atom;
    tn_atom sketch = {TN_ATOM_MONOMIAL, count * (int)sizeof *factors, .key = factors,
                      .sign = TN_POSITIVE};
    for (int i = 0; i < count; i++) {
        sketch.sign = (tn_sign)tn_min(sketch.sign, sign_of_factor(factors[i]));
        sketch.axes |= factors[i].atom->axes;
    }
    return tn_atom_like(a, sketch);
}

/* The powers of an atom that both have are added, unless the monomials are sets. */
static const tn_atom *merge(tn_algebra *a, const tn_atom *x, const tn_atom *y, bool are_sets)
{
    tn_factor rooms[2];
    tn_factors p = tn_factors_of(x, &rooms[0]), q = tn_factors_of(y, &rooms[1]);
    int first = a->factors.count;
    for (int i = 0, j = 0; i < p.count || j < q.count;) {
        int order = i == p.count ? 1 : j == q.count ? -1 : p.at[i].atom->id - q.at[j].atom->id;
        tn_factor f = order <= 0 ? p.at[i] : q.at[j];
        f.power += order == 0 && !are_sets ? q.at[j].power : 0;
        if (f.power != 0)
            TN_PUSH(a->arena, a->factors, f);
        i += order <= 0;
        j += order >= 0;
    }
    return tn_pop_monomial(a, first);
}

const tn_atom *tn_monomial_product(tn_algebra *a, const tn_atom *x, const tn_atom *y)
{
    return x == &tn_unit_monomial ? y : y == &tn_unit_monomial ? x : merge(a, x, y, false);
}

const tn_atom *tn_both_domains(tn_algebra *a, const tn_atom *x, const tn_atom *y)
{
    return !x ? y : !y || x == y || a->budget < 0 ? x : merge(a, x, y, true);
}
