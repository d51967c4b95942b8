#include "unit.h"

#include <string.h>

void unit_check_status(tn_status got, tn_status wanted, const char *part, const char *file,
                       int line)
{
    if (got == wanted && strstr(tn_error(), part))
        return;
    print_error("status %u (%s), but wanted %u (%s)\n", got, got ? tn_error() : "ok", wanted, part);
    _fail(file, line);
}
