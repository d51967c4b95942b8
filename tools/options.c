/* The options of an invocation, and their values as users type them. */
#include <ctype.h>
#include <errno.h>
#include <math.h>

#include "invocation.h"

static const option_spec *find_in(const option_spec *table, const char *name)
{
    EACH_OPTION (option, table) {
        const option_spec *inner = find_in(option->included, name);
        if (inner || (option->name && strcmp(option->name, name) == 0))
            return inner ? inner : option;
    }
    return NULL;
}

static const option_spec *demand_option(const char *name)
{
    const option_spec *own = find_in(current->command->options, name),
                      *option = own ? own : find_in(general_options, name);
    if (!option)
        die(EXIT_BAD_INPUT, "%s has no option --%s", current->command->name, name);
    return option;
}

void give_option(const char *name, const char *value)
{
    setting *fresh = allocate(1, sizeof *fresh);
    *fresh = (setting){current->settings, demand_option(name), formatted("%s", value ? value : "")};
    current->settings = fresh;
}

const char *given(const char *option)
{
    const option_spec *spec = demand_option(option);
    const setting *s = current->settings;
    while (s && s->option != spec)
        s = s->earlier;
    return s ? s->value : NULL;
}

bool is_given(const char *option)
{
    return given(option) != NULL;
}

const char *const *all_given(const char *option)
{
    const option_spec *spec = demand_option(option);
    size_t count = 0;
    for (const setting *s = current->settings; s; s = s->earlier)
        count += s->option == spec;
    const char **values = allocate(count + 1, sizeof *values);
    for (const setting *s = current->settings; s; s = s->earlier)
        if (s->option == spec)
            values[--count] = s->value;
    return values;
}

const char *split_assignment(const char *text, const char **name)
{
    const char *equals = strchr(text, '=');
    *name = equals ? formatted("%.*s", (int)(equals - text), text) : NULL;
    return equals ? equals + 1 : text;
}

/* Not by popt, which reads "" as 0 and 010 as 8, and does not say which option was wrong. */
int64_t given_integer(const char *option, int64_t otherwise, int64_t least, int64_t most)
{
    const char *text = given(option);
    if (!text)
        return otherwise;
    char *end;
    errno = 0;
    int64_t value = strtoll(text, &end, 10);
    if (end == text || *end || errno || value < least || value > most)
        die(EXIT_BAD_INPUT, "--%s takes a whole number from %" PRId64 " to %" PRId64 ", not '%s'",
            option, least, most, text);
    return value;
}

double given_real(const char *option)
{
    const char *text = is_given(option) ? given(option) : "0";
    char *end;
    double value = strtod(text, &end);
    if (end == text || *end || !isfinite(value) || value < 0)
        die(EXIT_BAD_INPUT, "--%s takes a finite number that is not negative, not '%s'", option,
            text);
    return value;
}

int64_t given_size(const char *option)
{
    static const char units[] = "KMGT";
    const char *text = is_given(option) ? given(option) : "0";
    char *end;
    double size = strtod(text, &end);
    bool has_number = end > text;
    end += strspn(end, " ");
    const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
    if (unit) {
        size = ldexp(size, 10 * (int)(unit - units + 1));
        end += 1 + (end[1] == 'i');
    }
    end += toupper((unsigned char)*end) == 'B';
    if (!has_number || *end || !(size >= 0 && size < 0x1p60))
        die(EXIT_BAD_INPUT, "--%s takes a size such as 64K or 10M, not '%s'", option, text);
    return (int64_t)size;
}
