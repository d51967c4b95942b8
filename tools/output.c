#include <locale.h>
#include <pthread.h>
#include <wchar.h>
#include <wctype.h>

#include "invocation.h"

/* The oldest of a few buffers, made large enough. */
static char *passing_buffer(size_t size)
{
    __auto_type ring = current->passing;
    unsigned at = current->next_passing++ % (sizeof current->passing / sizeof *ring);
    if (ring[at].size < size) {
        ring[at].size = 2 * size;
        ring[at].text = allocate(ring[at].size, 1);
    }
    return ring[at].text;
}

static locale_t utf8;

static void load_utf8(void)
{
    utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
}

const char *printable(const char *text)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    size_t size = strlen(text), plain = 0;
    while (text[plain] >= ' ' && text[plain] <= '~')
        plain++;
    if (plain == size)
        return text;

    pthread_once(&once, load_utf8);
    char *start = passing_buffer(4 * size + 1), *end = start;
    locale_t outer = uselocale(utf8);
    for (size_t length; *text; text += length) {
        wchar_t character;
        length = mbrtowc(&character, text, MB_CUR_MAX, &(mbstate_t){0});
        bool is_text = length <= 4 && character <= 0x10ffff && !iswcntrl((wint_t)character);
        length = is_text ? length : 1;
        end += is_text ? sprintf(end, "%.*s", (int)length, text)
                       : sprintf(end, "\\x%02x", (unsigned char)*text);
    }
    uselocale(outer);
    return start;
}

void print_lines(int indent, const char *text)
{
    for (char *rest = formatted("%s", text), *line;
         (line = strsep(&rest, "\n")) && (rest || *line);) {
        colour ink = *line == '-' ? RED : *line == '+' ? GREEN : PLAIN;
        say("%*s%s\n", indent, "", coloured(ink, printable(line)));
    }
}

json_t *json_text(const char *text)
{
    if (!text)
        return json_null();
    json_t *exact = json_string(text);
    return exact ? exact : json_string(printable(text));
}

void json_put(json_t *object, const char *key, json_t *value)
{
    if (json_object_set(object, key, value) != 0)
        json_object_set(object, printable(key), value);
    json_decref(value);
}

json_t *json_dim(tn_dim dim)
{
    if (tn_dim_is_number(dim))
        return json_integer(dim);
    size_t size = tn_dim_print(NULL, 0, dim) + 1;
    char *text = passing_buffer(size);
    tn_dim_print(text, size, dim);
    return json_text(strcmp(text, "?") == 0 ? NULL : text);
}

json_t *json_described(tn_dtype dtype, tn_shape shape)
{
    json_t *dims = shape.rank < 0 ? json_null() : json_array();
    for (int i = 0; i < shape.rank; i++)
        json_array_append_new(dims, json_dim(shape.dims[i]));
    return json_pack("{s:o, s:o}", "dtype", json_text(tn_dtype_name(dtype)), "shape", dims);
}

void json_merge(json_t *object, json_t *fields)
{
    json_object_update_new(object, fields);
}

const char *type_text(tn_dtype dtype, tn_shape shape)
{
    size_t size = tn_type_print(NULL, 0, dtype, shape) + 1;
    char *text = passing_buffer(size);
    tn_type_print(text, size, dtype, shape);
    return text;
}

const char *size_text(int64_t bytes)
{
    enum { ROOM = 32 };
    static const char *const units[] = {"B", "KiB", "MiB", "GiB"};
    double size = (double)bytes;
    int unit = 0;
    for (; size >= 1024 && unit < 3; unit++)
        size /= 1024;
    char *text = passing_buffer(ROOM);
    snprintf(text, ROOM, "%.*f %s", unit > 0, size, units[unit]);
    return text;
}

const char *counted(int64_t count, const char *noun, const char *plural_ending)
{
    return formatted("%" PRId64 " %s%s", count, noun, count == 1 ? "" : plural_ending);
}
