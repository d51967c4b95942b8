#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/base.h"

/* 0 unless the file starts with a number. */
static size_t number_in(const char *path)
{
    char line[32];
    FILE *file = fopen(path, "re");
    if (!file)
        return 0;
    size_t number = fgets(line, sizeof line, file) ? strtoull(line, NULL, 10) : 0;
    fclose(file);
    return number;
}

size_t tn_machine_memory(void)
{
    size_t installed = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
    size_t allowed = number_in("/sys/fs/cgroup/memory.max");
    return allowed && allowed < installed ? allowed : installed;
}
