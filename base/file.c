/* Reading files in place. */
#include "base/file.h"

#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <sanitizer/asan_interface.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"

typedef struct mapping {
    tn_bytes bytes;
    struct stat facts;
    const char *path;
} mapping;

/* The rest of the last page, where a stray read would otherwise pass unseen. */
static tn_bytes slack_of(tn_bytes bytes)
{
    return (tn_bytes){bytes.data + bytes.size, -bytes.size % (size_t)getpagesize()};
}

static void unmap(void *resource)
{
    tn_bytes bytes = ((mapping *)resource)->bytes, slack = slack_of(bytes);
    ASAN_UNPOISON_MEMORY_REGION(slack.data, slack.size);
    munmap((void *)bytes.data, bytes.size);
}

static tn_status map_descriptor(int descriptor, mapping *m)
{
    if (fstat(descriptor, &m->facts) != 0)
        return tn_fail_with_errno("read");
    if (!S_ISREG(m->facts.st_mode))
        return tn_fail(TN_INVALID, "it is %s",
                       S_ISDIR(m->facts.st_mode) ? "a folder" : "not a regular file");
    if (m->facts.st_size == 0)
        return TN_OK;

    void *data = mmap(NULL, (size_t)m->facts.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (data == MAP_FAILED)
        return tn_fail_with_errno("map");
    m->bytes = (tn_bytes){data, (size_t)m->facts.st_size};
    tn_bytes slack = slack_of(m->bytes);
    ASAN_POISON_MEMORY_REGION(slack.data, slack.size);
    return TN_OK;
}

tn_status tn_map_file(tn_arena *arena, const char *path, tn_bytes *contents)
{
    mapping *m = TN_NEW(arena, mapping);
    m->bytes.data = (const uint8_t *)"";
    m->path = tn_strdup(arena, path);

    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return tn_fail_with_errno("open");
    tn_status status = map_descriptor(descriptor, m);
    close(descriptor);
    if (m->bytes.size)
        tn_arena_defer(arena, unmap, m);
    *contents = m->bytes;
    return status;
}

const char *tn_resolve_input(tn_arena *arena, const char *path)
{
    char real[PATH_MAX];
    struct stat facts;
    if (!tn_streq(path, "-") && !tn_streq(path, "/dev/stdin"))
        return tn_strdup(arena, path);
    bool is_whole_file = fstat(STDIN_FILENO, &facts) == 0 && S_ISREG(facts.st_mode) &&
                         lseek(STDIN_FILENO, 0, SEEK_CUR) == 0 && realpath("/dev/stdin", real) &&
                         access(real, R_OK) == 0;
    return tn_strdup(arena, is_whole_file ? real : "-");
}

bool tn_is_piped(const char *path)
{
    struct stat facts;
    return tn_streq(path, "-") || (strncmp(path, "/dev/fd/", strlen("/dev/fd/")) == 0 &&
                                   stat(path, &facts) == 0 && S_ISFIFO(facts.st_mode));
}

tn_status tn_read_input(tn_arena *arena, const char *path, tn_bytes *contents)
{
    if (!tn_is_piped(path))
        return tn_map_file(arena, path, contents);
    int descriptor =
        tn_streq(path, "-") ? STDIN_FILENO : (int)strtol(strrchr(path, '/') + 1, NULL, 10);
    tn_text all = {arena};
    char piece[1 << 14];
    for (ssize_t size; (size = read(descriptor, piece, sizeof piece)) != 0;) {
        if (size < 0 && errno != EINTR)
            return tn_fail_with_errno("read");
        tn_text_bytes(&all, piece, (size_t)tn_max(size, 0));
    }
    *contents = (tn_bytes){(const uint8_t *)tn_text_string(&all), all.size};
    return TN_OK;
}

static bool are_of_one_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static bool maps(const void *resource, const void *facts)
{
    return are_of_one_file(&((const mapping *)resource)->facts, facts);
}

bool tn_is_mapped(const tn_arena *arena, const char *path)
{
    struct stat facts;
    return stat(path, &facts) == 0 && tn_arena_holds(arena, unmap, maps, &facts);
}

static bool has_changed(const void *resource, const void *unused)
{
    const mapping *m = resource;
    struct stat now;
    if (stat(m->path, &now) != 0 || !are_of_one_file(&now, &m->facts) ||
        (now.st_size == m->facts.st_size && now.st_mtim.tv_sec == m->facts.st_mtim.tv_sec &&
         now.st_mtim.tv_nsec == m->facts.st_mtim.tv_nsec))
        return false;
    tn_set_error("'%s' holds the model's weights, and was written to after it was read", m->path);
    return true;
}

tn_status tn_check_unchanged(const tn_arena *arena)
{
    return tn_arena_holds(arena, unmap, has_changed, NULL) ? TN_IO_ERROR : TN_OK;
}

static bool covers(const void *resource, const void *key)
{
    tn_bytes all = ((const mapping *)resource)->bytes, part = *(const tn_bytes *)key;
    uintptr_t offset = (uintptr_t)part.data - (uintptr_t)all.data;
    return offset < all.size && part.size <= all.size - offset;
}

bool tn_are_mapped(const tn_arena *arena, tn_bytes bytes)
{
    return tn_arena_holds(arena, unmap, covers, &bytes);
}

/* A fault maps the pages around it too. MADV_POPULATE_READ would then look at each of them. */
void tn_bring_in(tn_bytes mapped)
{
    enum { MAPPED_BY_A_FAULT = 64 << 10 };
    const volatile uint8_t *bytes = mapped.data;
    for (size_t at = 0; at < mapped.size; at += MAPPED_BY_A_FAULT)
        (void)bytes[at];
    if (mapped.size)
        (void)bytes[mapped.size - 1];
}

void tn_give_back(tn_bytes mapped)
{
    size_t lead = (uintptr_t)mapped.data % (size_t)getpagesize();
    madvise((void *)(mapped.data - lead), lead + mapped.size, MADV_DONTNEED);
}

bool tn_is_same_file(const char *a, const char *b)
{
    struct stat x, y;
    return stat(a, &x) == 0 && stat(b, &y) == 0 && are_of_one_file(&x, &y);
}

bool tn_has_ending(const char *path, const char *ending)
{
    size_t size = strlen(path), ending_size = strlen(ending);
    return size >= ending_size && strcasecmp(path + size - ending_size, ending) == 0;
}

const char *tn_folder_of(tn_arena *arena, const char *path)
{
    return dirname(tn_strdup(arena, path));
}

const char *tn_beside(tn_arena *arena, const char *path, const char *name)
{
    return tn_format(arena, "%s/%s", tn_folder_of(arena, path), name);
}
