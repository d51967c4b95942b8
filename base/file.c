#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"

enum { WRITE_BUFFER = 256 << 10, MOST_ATTEMPTS = 1000 };

static tn_status fail_with_errno(const char *action)
{
    return tn_fail(TN_IO_ERROR, "cannot %s it: %s", action, strerror(errno));
}

static void unmap(void *mapping)
{
    tn_bytes *bytes = mapping;
    munmap((void *)bytes->data, bytes->size);
}

static tn_status map_descriptor(int descriptor, tn_bytes *mapping)
{
    struct stat facts;
    if (fstat(descriptor, &facts) != 0)
        return fail_with_errno("read");
    if (!S_ISREG(facts.st_mode))
        return tn_fail(TN_INVALID, "it is %s",
                       S_ISDIR(facts.st_mode) ? "a folder" : "not a regular file");
    if (facts.st_size == 0)
        return TN_OK;

    void *data = mmap(NULL, (size_t)facts.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (data == MAP_FAILED)
        return fail_with_errno("map");
    *mapping = (tn_bytes){data, (size_t)facts.st_size};
    return TN_OK;
}

tn_status tn_map_file(tn_arena *arena, const char *path, tn_bytes *contents)
{
    tn_bytes *mapping = TN_NEW(arena, tn_bytes);
    mapping->data = (const uint8_t *)"";

    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return fail_with_errno("open");
    tn_status status = map_descriptor(descriptor, mapping);
    close(descriptor);
    if (mapping->size)
        tn_arena_defer(arena, unmap, mapping);
    *contents = *mapping;
    return status;
}

bool tn_has_ending(const char *path, const char *ending)
{
    size_t size = strlen(path), ending_size = strlen(ending);
    return size >= ending_size && strcasecmp(path + size - ending_size, ending) == 0;
}

static tn_status write_guarded(FILE *file, tn_file_writer write, void *argument)
{
    TN_GUARDED(write(file, argument));
}

static tn_status write_and_close(FILE *file, tn_file_writer write, void *argument)
{
    tn_status status = write_guarded(file, write, argument);
    bool failed = ferror(file);
    if ((fclose(file) != 0 || failed) && status == TN_OK)
        return fail_with_errno("write");
    return status;
}

static FILE *create_beside(tn_arena *arena, const char *path, const char **temporary)
{
    FILE *file = NULL;
    errno = EEXIST;
    for (int attempt = 0; !file && errno == EEXIST && attempt < MOST_ATTEMPTS; attempt++) {
        *temporary = tn_format(arena, "%s.%d-%d.tmp", path, (int)getpid(), attempt);
        file = fopen(*temporary, "wbxe");
    }
    return file;
}

tn_status tn_replace_file(tn_arena *arena, const char *path, tn_file_writer write, void *argument)
{
    struct stat old;
    bool exists = stat(path, &old) == 0;
    if (exists && !S_ISREG(old.st_mode)) { /* Renaming would replace the device or pipe itself. */
        FILE *stream = fopen(path, "wbe");
        return stream ? write_and_close(stream, write, argument) : fail_with_errno("write");
    }

    char resolved[PATH_MAX];
    const char *target = realpath(path, resolved) ? resolved : path, *temporary = NULL;
    char *buffer = tn_alloc_data(arena, WRITE_BUFFER);
    FILE *file = create_beside(arena, target, &temporary);
    if (!file)
        return fail_with_errno("write");
    setvbuf(file, buffer, _IOFBF, WRITE_BUFFER);
    if (exists)
        fchmod(fileno(file), old.st_mode & ACCESSPERMS);

    tn_status status = write_and_close(file, write, argument);
    if (status == TN_OK && rename(temporary, target) != 0)
        status = fail_with_errno("replace");
    if (status != TN_OK)
        unlink(temporary);
    return status;
}
