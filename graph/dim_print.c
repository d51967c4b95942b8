/* Dims as Python expressions. */
#include "graph/dim.h"

#include <stdio.h>
#include <stdlib.h>

#include "graph/dtype.h"

/* How tightly the surroundings bind. */
typedef enum binding { LOOSE, FACTOR } binding;

static void print(tn_text *text, tn_dim dim, binding around);

static void print_joined(tn_text *text, const tn_expr *expr, const char *separator, binding around)
{
    for (int i = 0; i < expr->count; i++) {
        tn_text_add(text, i ? separator : "");
        print(text, expr->terms[i].operand, around);
    }
}

static void print_sum(tn_text *text, const tn_expr *sum)
{
    for (int i = 0; i < sum->count; i++) {
        tn_term term = sum->terms[i];
        bool negative = term.factor < 0, scaled = llabs(term.factor) != 1;
        tn_text_add(text, i == 0 ? (negative ? "-" : "") : (negative ? " - " : " + "));
        if (scaled)
            tn_text_printf(text, "%lld * ", llabs(term.factor));
        bool is_quotient = tn_expr_of(term.operand)->form == TN_FORM_QUOTIENT;
        print(text, term.operand, is_quotient && (scaled || (negative && i == 0)) ? FACTOR : LOOSE);
    }
    if (sum->constant)
        tn_text_printf(text, " %c %lld", sum->constant < 0 ? '-' : '+', llabs(sum->constant));
}

static void print(tn_text *text, tn_dim dim, binding around)
{
    static const char *const calls[] = {
        [TN_FORM_MIN] = "min(", [TN_FORM_MAX] = "max(", [TN_FORM_BROADCAST] = "broadcast("};
    const tn_expr *expr = tn_expr_of(dim);
    if (!expr) {
        tn_text_printf(text, "%" PRId64, dim);
    } else if (expr->form == TN_FORM_SYMBOL) {
        tn_text_add(text, expr->identifier);
    } else if (calls[expr->form]) {
        tn_text_add(text, calls[expr->form]);
        print_joined(text, expr, ", ", LOOSE);
        tn_text_add(text, ")");
    } else {
        tn_text_add(text, around == FACTOR ? "(" : "");
        if (expr->form == TN_FORM_SUM)
            print_sum(text, expr);
        else
            print_joined(text, expr, expr->form == TN_FORM_PRODUCT ? " * " : " // ", FACTOR);
        tn_text_add(text, around == FACTOR ? ")" : "");
    }
}

void tn_text_dim(tn_text *text, tn_dim dim)
{
    const tn_expr *expr = tn_expr_of(dim);
    if (dim == TN_UNKNOWN || (expr && expr->inner_symbol && expr->inner_symbol->origin == TN_LOST))
        tn_text_add(text, "?");
    else
        print(text, dim, LOOSE);
}

void tn_text_shape(tn_text *text, tn_shape shape)
{
    tn_text_add(text, shape.rank < 0 ? "[*" : "[");
    for (int i = 0; i < shape.rank; i++) {
        tn_text_add(text, i ? "," : "");
        tn_text_dim(text, shape.dims[i]);
    }
    tn_text_add(text, "]");
}

const char *tn_dim_text(tn_arena *arena, tn_dim dim)
{
    tn_text text = {arena};
    tn_text_dim(&text, dim);
    return tn_text_string(&text);
}

const char *tn_type_text(tn_arena *arena, tn_dtype dtype, tn_shape shape)
{
    tn_text text = {arena};
    tn_text_add(&text, tn_dtype_label(dtype));
    tn_text_shape(&text, shape);
    return tn_text_string(&text);
}

/* A dim if there is no shape, else a type. */
typedef struct print_job {
    tn_dim dim;
    tn_dtype dtype;
    const tn_shape *shape;
    tn_arena *arena;
    const char *text;
} print_job;

static tn_status render(print_job *job)
{
    job->arena = tn_arena_new(NULL);
    job->text = job->shape ? tn_type_text(job->arena, job->dtype, *job->shape)
                           : tn_dim_text(job->arena, job->dim);
    return TN_OK;
}

static tn_status try_render(print_job *job)
{
    TN_GUARDED(render(job));
}

static size_t print_into(char *buffer, size_t size, print_job job)
{
    int length = snprintf(buffer, size, "%s", try_render(&job) == TN_OK ? job.text : "?");
    tn_arena_free(job.arena);
    return (size_t)length;
}

size_t tn_dim_print(char *buffer, size_t size, tn_dim dim)
{
    return print_into(buffer, size, (print_job){.dim = dim});
}

size_t tn_type_print(char *buffer, size_t size, tn_dtype dtype, tn_shape shape)
{
    return print_into(buffer, size, (print_job){.dtype = dtype, .shape = &shape});
}
