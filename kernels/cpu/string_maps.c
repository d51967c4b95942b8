/* Kernels that make one string or number of each element. */
#include <stdlib.h>

#include "base/text.h"
#include "graph/params/text.h"
#include "kernels/cpu/cpu.h"
#include "kernels/cpu/regex.h"

typedef struct mapper {
    tn_text text; /* The result in the making. */
    tn_regex *regex;
    tn_string pattern; /* Which that was compiled from. */
} mapper;

typedef tn_status (*string_maker)(tn_job *job, mapper *m, int64_t index);

static tn_status make_strings(tn_job *job, string_maker make)
{
    mapper *m = tn_kernel_state(job->kernel, sizeof *m);
    m->text.arena = job->kernel->runtime->arena;
    tn_string *y = tn_result_as(job, 0, TN_STRING);
    for (int64_t i = 0, count = tn_result_count(job, 0); i < count; i++) {
        m->text.size = 0;
        TN_TRY(make(job, m, i));
        y[i] = tn_pool_string(job->kernel->runtime->pool, tn_text_string(&m->text), m->text.size);
    }
    return TN_OK;
}

static void add(mapper *m, tn_string string)
{
    tn_text_bytes(&m->text, string.data, string.size);
}

/* Of an operand with one element, or with the result's shape. */
static int64_t index_in(const tn_tensor *operand, int64_t index)
{
    return operand->count == 1 ? 0 : index;
}

static tn_string stripped(tn_string s)
{
    while (s.size && tn_is_blank(s.data[s.size - 1]))
        s.size--;
    while (s.size && tn_is_blank(*s.data))
        s = (tn_string){s.data + 1, s.size - 1};
    return s;
}

static tn_status strip(tn_job *job, mapper *m, int64_t index)
{
    add(m, stripped(tn_element_bytes(job->in[0], index)));
    return TN_OK;
}

static tn_status format_number(tn_job *job, mapper *m, int64_t index)
{
    const tn_format_params *p = job->params;
    const tn_tensor *x = job->in[0];
    bool is_real = tn_dtype_in(x->dtype, TN_FLOATS);
    char format[16];
    snprintf(format, sizeof format, is_real ? "%%%s*.*%c" : "%%%s*ll%c", p->flag,
             is_real                            ? p->notation
             : tn_dtype_in(x->dtype, TN_SIGNED) ? 'd'
                                                : 'u');
    if (is_real)
        tn_text_printf(&m->text, format, p->width, p->precision, tn_tensor_real(x, index));
    else if (tn_dtype_in(x->dtype, TN_INTEGERS) && x->dtype != TN_BOOL)
        tn_text_printf(&m->text, format, p->width,
                       x->dtype == TN_UINT64 ? ((const long long *)tn_tensor_data(x))[index]
                                             : (long long)tn_tensor_integer(x, index));
    else if (x->dtype == TN_BOOL)
        tn_text_add(&m->text, tn_tensor_integer(x, index) ? "true" : "false");
    else if (x->dtype == TN_STRING && p->width == 0)
        add(m, tn_element_bytes(x, index));
    else
        return tn_refuse_dtype(x->dtype);
    return TN_OK;
}

static size_t length_of(tn_string s, bool is_unicode)
{
    size_t length = s.size;
    for (size_t i = 0; is_unicode && i < s.size; i++)
        length -= tn_continues_character(s.data[i]);
    return length;
}

/* Where the character starts that is `count` after the one at `at`; at most the end. */
static size_t advance(tn_string s, size_t at, int64_t count, bool is_unicode)
{
    for (; count > 0 && at < s.size; count--)
        for (at++; is_unicode && at < s.size && tn_continues_character(s.data[at]);)
            at++;
    return at;
}

static tn_status substring(tn_job *job, mapper *m, int64_t index)
{
    bool is_unicode = ((const tn_character_params *)job->params)->is_unicode;
    tn_string s = tn_element_bytes(job->in[0], index_in(job->in[0], index));
    int64_t start = tn_tensor_integer(job->in[1], index_in(job->in[1], index)),
            wanted = tn_tensor_integer(job->in[2], index_in(job->in[2], index)),
            length = (int64_t)length_of(s, is_unicode);
    if (start < -length || start > length)
        return tn_fail(TN_INVALID, "the position %" PRId64 " is outside string %" PRId64, start,
                       index);
    if (wanted < 0 && is_unicode)
        return tn_fail(TN_UNSUPPORTED, "tenon takes no negative number of characters");
    size_t first = advance(s, 0, start < 0 ? start + length : start, is_unicode);
    add(m, (tn_string){s.data + first,
                       advance(s, first, wanted < 0 ? length : wanted, is_unicode) - first});
    return TN_OK;
}

static tn_status join(tn_job *job, mapper *m, int64_t index)
{
    for (int i = 0; i < job->in_count; i++) {
        if (i > 0)
            add(m, ((const tn_glue_params *)job->params)->separator);
        add(m, tn_element_bytes(job->in[i], index_in(job->in[i], index)));
    }
    return TN_OK;
}

/* The axis that is listed first changes fastest. */
static tn_status join_along(tn_job *job, mapper *m, int64_t index)
{
    const tn_glue_params *p = job->params;
    tn_shape x = job->in[0]->shape;
    int axes[TN_MAX_RANK];
    int64_t count = 1, first = 0;
    uint64_t joined = 0;
    for (int k = 0; k < p->axes.count; k++) {
        axes[k] = (int)(p->axes.at[k] + x.rank) % x.rank;
        joined |= (uint64_t)1 << axes[k];
        count *= x.dims[axes[k]];
    }
    for (int axis = x.rank - 1; axis >= 0; axis--) {
        if (joined >> axis & 1)
            continue;
        first += index % x.dims[axis] * tn_shape_span(x, axis + 1, x.rank);
        index /= x.dims[axis];
    }
    for (int64_t i = 0; i < count; i++) {
        int64_t at = first, rest = i;
        for (int k = 0; k < p->axes.count; rest /= x.dims[axes[k++]])
            at += rest % x.dims[axes[k]] * tn_shape_span(x, axes[k] + 1, x.rank);
        if (i > 0)
            add(m, p->separator);
        add(m, tn_element_bytes(job->in[0], at));
    }
    return TN_OK;
}

/* \0 to \9 stand for the groups, and \\ for a backslash. */
static tn_status add_rewrite(mapper *m, tn_string rewrite, const tn_string *groups)
{
    for (size_t i = 0; i < rewrite.size; i++) {
        bool is_escape = rewrite.data[i] == '\\';
        i += is_escape;
        char c = (char)(i < rewrite.size ? rewrite.data[i] : 0);
        if (!is_escape || c == '\\')
            tn_text_bytes(&m->text, &c, 1);
        else if (c >= '0' && c <= '9' && groups[c - '0'].data)
            add(m, groups[c - '0']);
        else
            return tn_fail(TN_UNSUPPORTED, "the rewrite names no group of the pattern");
    }
    return TN_OK;
}

/* As in RE2, an empty match just after another does not count. */
static tn_status replace(tn_job *job, mapper *m, int64_t index)
{
    const tn_replace_params *p = job->params;
    tn_string pattern = job->in_count > 1 ? tn_element_bytes(job->in[1], 0) : p->pattern,
              rewrite = job->in_count > 1 ? tn_element_bytes(job->in[2], 0) : p->rewrite,
              s = tn_element_bytes(job->in[0], index), groups[TN_REGEX_GROUPS];
    if (!m->regex || m->pattern.size != pattern.size ||
        memcmp(m->pattern.data, pattern.data, pattern.size) != 0) {
        m->regex = NULL;
        m->pattern = tn_pool_string(job->kernel->runtime->pool, pattern.data, pattern.size);
        TN_TRY(tn_regex_compile(m->text.arena, pattern, false, &m->regex));
    }
    size_t copied = 0;
    for (size_t from = 0, last_end = SIZE_MAX; from <= s.size;) {
        TN_TRY(tn_regex_capture(m->regex, s, from, groups));
        if (!groups[0].data)
            break;
        size_t start = (size_t)(groups[0].data - s.data);
        if (groups[0].size == 0 && start == last_end) {
            from = start < s.size ? advance(s, start, 1, true) : start + 1;
            continue;
        }
        add(m, (tn_string){s.data + copied, start - copied});
        TN_TRY(add_rewrite(m, rewrite, groups));
        from = last_end = copied = start + groups[0].size;
        if (!p->is_global)
            break;
    }
    add(m, (tn_string){s.data + copied, s.size - copied});
    return TN_OK;
}

static tn_status run_map(tn_job *job)
{
    static const string_maker makers[TN_KIND_COUNT] = {
        [TN_FORMAT_NUMBER] = format_number, [TN_REDUCE_JOIN] = join_along,
        [TN_REGEX_REPLACE] = replace,       [TN_STRING_JOIN] = join,
        [TN_STRING_STRIP] = strip,          [TN_SUBSTRING] = substring};
    tn_kind kind = job->kernel->node->kind;
    for (int i = 0; i < job->in_count; i++) {
        bool is_single = job->in[i]->count == 1;
        if (kind == TN_SUBSTRING && !is_single && job->in[i]->count != tn_result_count(job, 0))
            return tn_fail(TN_UNSUPPORTED, "tenon broadcasts only scalars here");
        if (kind == TN_REGEX_REPLACE && i > 0 && !is_single)
            return tn_fail(TN_INVALID, "input %d must be a scalar", i);
    }
    return make_strings(job, makers[kind]);
}

static tn_status run_length(tn_job *job)
{
    int64_t *y = tn_result_as(job, 0, TN_INT64);
    for (int64_t i = 0; i < job->in[0]->count; i++)
        y[i] = (int64_t)length_of(tn_element_bytes(job->in[0], i),
                                  ((const tn_character_params *)job->params)->is_unicode);
    return TN_OK;
}

/* `*y` is a double or a 64-bit integer. */
static bool parse_number(const char *text, size_t size, tn_dtype dtype, void *y)
{
    char *end;
    errno = 0;
    if (dtype == TN_FLOAT32)
        *(double *)y = strtof_l(text, &end, tn_plain_locale());
    else if (dtype == TN_FLOAT64)
        *(double *)y = strtod_l(text, &end, tn_plain_locale());
    else if (dtype == TN_UINT64)
        *(uint64_t *)y = strtoull(text, &end, 10);
    else
        *(int64_t *)y = strtoll(text, &end, 10);
    if (size == 0 || end != text + size || tn_dtype_in(dtype, TN_FLOATS))
        return size > 0 && end == text + size;
    int64_t n = *(int64_t *)y;
    return !errno && (tn_dtype_in(dtype, TN_SIGNED) || *text != '-') &&
           (dtype != TN_INT32 || n == (int32_t)n) && (dtype != TN_UINT32 || n == (uint32_t)n);
}

static tn_status run_parse(tn_job *job)
{
    tn_text *text = tn_kernel_state(job->kernel, sizeof *text);
    text->arena = job->kernel->runtime->arena;
    tn_dtype dtype = tn_result_dtype(job, 0);
    char *y = tn_result_as(job, 0, tn_wide_dtype(dtype));
    for (int64_t i = 0; i < job->in[0]->count; i++, y += sizeof(int64_t)) {
        tn_string s = stripped(tn_element_bytes(job->in[0], i));
        text->size = 0;
        tn_text_bytes(text, s.data, s.size);
        if (!parse_number(tn_text_string(text), s.size, dtype, y))
            return tn_fail(TN_INVALID, "string %" PRId64 " is no %s", i, tn_dtype_label(dtype));
    }
    return TN_OK;
}

const tn_kernel_spec tn_string_map_kernels[] = {
    {TN_FORMAT_NUMBER, run_map}, {TN_PARSE_NUMBER, run_parse}, {TN_REDUCE_JOIN, run_map},
    {TN_REGEX_REPLACE, run_map}, {TN_STRING_JOIN, run_map},    {TN_STRING_LENGTH, run_length},
    {TN_STRING_STRIP, run_map},  {TN_SUBSTRING, run_map},      {0},
};
