/* The choices behind an instance, and the numbers, dtypes and sizes that they pick. */
#include "testkit/rules/instance.h"

static const tn_decision *find_choice(const tn_decisions *choices, tn_site at, const char *what)
{
    for (int i = 0; i < choices->count; i++) {
        const tn_decision *choice = &choices->at[i];
        if (choice->term == at.term && choice->index == at.index && tn_streq(choice->what, what))
            return choice;
    }
    return NULL;
}

/* The choices about the whole instance are few, and each combination matters. */
static int draw(const tn_chooser *chooser, tn_site at, int count)
{
    bool is_bold = chooser->boldness > 0 &&
                   ((!at.term && !at.index) || tn_throw_real(chooser->dice) < chooser->boldness);
    return is_bold ? tn_throw(chooser->dice, count) : 0;
}

int tn_choose(tn_site at, const char *what, int count)
{
    tn_generation *g = at.g;
    if (count < 2)
        return 0;
    const tn_decision *made = find_choice(&g->choices, at, what);
    if (made)
        return made->value % count;
    const tn_decision *given = find_choice(&g->chooser.given, at, what);
    int value = given ? given->value % count : draw(&g->chooser, at, count);
    TN_PUSH(g->arena, g->choices, (tn_decision){at.term, what, at.index, value, count});
    return value;
}

bool tn_choose_rarely(tn_site at, const char *what, int count)
{
    return tn_choose(at, what, count) == count - 1;
}

tn_site tn_nth(tn_site at, int index)
{
    at.index = at.index * TN_MOST_ARGUMENTS + index + 1;
    return at;
}

/* Guards compare numbers with the rule's own, and with each other, as in a == 1 / b. */
double tn_choose_number(tn_site at, const char *what)
{
    static const double common[] = {2, 0.5, -1, 0, 1, -2, 3, -0.5, 0.25, 100, 1e-3, -7};
    tn_generation *g = at.g;
    const double *sources[] = {common, g->rule_numbers.at, g->own_numbers.at};
    int counts[] = {TN_COUNT(common), g->rule_numbers.count, g->own_numbers.count};
    int pick = tn_choose(at, what, TN_COUNT(common) * TN_COUNT(sources));
    int source = counts[pick / TN_COUNT(common)] ? pick / TN_COUNT(common) : 0;
    double number = sources[source][tn_choose(tn_nth(at, 0), what, source ? counts[source] : 0) +
                                    (source ? 0 : pick % TN_COUNT(common))];
    const double neighbours[] = {number,     number ? 1 / number : 0, -number,        number + 1,
                                 number - 1, number * 1.0625,         number / 1.0625};
    number = source ? TN_CHOOSE(tn_nth(at, 1), what, neighbours) : number;
    TN_PUSH(g->arena, g->own_numbers, number);
    return number;
}

tn_dtype tn_choose_dtype(tn_site at, const char *what)
{
    static const tn_dtype dtypes[] = {TN_FLOAT32, TN_INT32,  TN_FLOAT64,  TN_FLOAT16, TN_INT64,
                                      TN_UINT8,   TN_INT8,   TN_BOOL,     TN_FLOAT32, TN_INT16,
                                      TN_FLOAT32, TN_UINT32, TN_BFLOAT16, TN_FLOAT32, TN_COMPLEX64};
    return TN_CHOOSE(at, what, dtypes);
}

tn_dim tn_choose_size(tn_site at, const char *what)
{
    static const tn_dim sizes[] = {2, 3, 1, 4, 5, 6};
    return TN_CHOOSE(at, what, sizes);
}

tn_shape tn_spacious(tn_generation *g, tn_shape shape)
{
    tn_dim *dims = TN_ARRAY(g->arena, tn_dim, TN_MOST_AXES);
    int rank = (int)tn_clamp(shape.rank, 0, TN_MOST_AXES);
    for (int i = 0; i < rank; i++)
        dims[i] = shape.dims[i];
    return (tn_shape){rank, dims};
}

void tn_set_axis(tn_shape *shape, int axis, tn_dim size)
{
    if (axis >= 0 && axis < shape->rank)
        ((tn_dim *)shape->dims)[axis] = size;
}

void tn_insert_axis(tn_shape *shape, int axis, tn_dim size)
{
    if (axis < 0 || axis > shape->rank || shape->rank == TN_MOST_AXES)
        return;
    for (int i = shape->rank++; i > axis; i--)
        tn_set_axis(shape, i, shape->dims[i - 1]);
    tn_set_axis(shape, axis, size);
}
