#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <sanitizer/asan_interface.h>
#include <signal.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"

#define OPEN_FILES "/proc/self/fd"

enum { WRITE_BUFFER = 256 << 10, MOST_ATTEMPTS = 1000 };

static tn_status fail_with_errno(const char *action)
{
    return tn_fail(TN_IO_ERROR, "cannot %s it: %s", action, strerror(errno));
}

typedef struct mapping {
    tn_bytes bytes;
    struct stat facts;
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
        return fail_with_errno("read");
    if (!S_ISREG(m->facts.st_mode))
        return tn_fail(TN_INVALID, "it is %s",
                       S_ISDIR(m->facts.st_mode) ? "a folder" : "not a regular file");
    if (m->facts.st_size == 0)
        return TN_OK;

    void *data = mmap(NULL, (size_t)m->facts.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (data == MAP_FAILED)
        return fail_with_errno("map");
    m->bytes = (tn_bytes){data, (size_t)m->facts.st_size};
    tn_bytes slack = slack_of(m->bytes);
    ASAN_POISON_MEMORY_REGION(slack.data, slack.size);
    return TN_OK;
}

tn_status tn_map_file(tn_arena *arena, const char *path, tn_bytes *contents)
{
    mapping *m = TN_NEW(arena, mapping);
    m->bytes.data = (const uint8_t *)"";

    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return fail_with_errno("open");
    tn_status status = map_descriptor(descriptor, m);
    close(descriptor);
    if (m->bytes.size)
        tn_arena_defer(arena, unmap, m);
    *contents = m->bytes;
    return status;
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

static void advise(tn_bytes mapped, int advice)
{
    size_t lead = (uintptr_t)mapped.data % (size_t)getpagesize();
    madvise((void *)(mapped.data - lead), lead + mapped.size, advice);
}

void tn_bring_in(tn_bytes mapped)
{
    advise(mapped, MADV_POPULATE_READ);
}

void tn_give_back(tn_bytes mapped)
{
    advise(mapped, MADV_DONTNEED);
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

static void restore_signals(void *mask)
{
    pthread_sigmask(SIG_SETMASK, mask, NULL);
}

void tn_hold_interrupts(tn_arena *arena)
{
    static const int interrupts[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};
    sigset_t held, *before = TN_NEW(arena, sigset_t);
    sigemptyset(&held);
    for (int i = 0; i < TN_COUNT(interrupts); i++)
        sigaddset(&held, interrupts[i]);
    pthread_sigmask(SIG_BLOCK, &held, before);
    tn_arena_defer(arena, restore_signals, before);
}

/* A file in the making. Where the file system allows, it has no name until it is whole, so that not
 * even a kill leaves any of it. While it has a temporary name, interrupts wait. */
typedef struct replacement {
    tn_arena *arena;
    const char *folder;
    int descriptor;
    FILE *file;
    const char *name;
} replacement;

static tn_status open_stream(replacement *r)
{
    r->file = r->descriptor < 0 ? NULL : fdopen(r->descriptor, "wb");
    if (!r->file)
        return fail_with_errno("write");
    setvbuf(r->file, tn_alloc_data(r->arena, WRITE_BUFFER), _IOFBF, WRITE_BUFFER);
    return TN_OK;
}

static bool close_stream(replacement *r)
{
    int result = r->file ? fclose(r->file) : r->descriptor < 0 ? 0 : close(r->descriptor);
    r->file = NULL;
    r->descriptor = -1;
    return result == 0;
}

static tn_status fill(replacement *r, tn_file_writer write, void *argument)
{
    TN_TRY(open_stream(r));
    TN_TRY(write(r->file, argument));
    return fflush(r->file) != 0 || ferror(r->file) ? fail_with_errno("write") : TN_OK;
}

/* Creates the file under that name, unless it is open already. */
static bool try_name(replacement *r, const char *name)
{
    if (r->descriptor >= 0)
        return linkat(AT_FDCWD, tn_format(r->arena, OPEN_FILES "/%d", r->descriptor), AT_FDCWD,
                      name, AT_SYMLINK_FOLLOW) == 0;
    r->descriptor = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, DEFFILEMODE);
    return r->descriptor >= 0;
}

static tn_status take_name(replacement *r)
{
    tn_hold_interrupts(r->arena);
    errno = EEXIST;
    for (int attempt = 0; !r->name && errno == EEXIST && attempt < MOST_ATTEMPTS; attempt++) {
        const char *name = tn_format(r->arena, "%s/tenon-%d-%d.tmp", r->folder, gettid(), attempt);
        r->name = try_name(r, name) ? name : NULL;
    }
    return r->name ? TN_OK : fail_with_errno("write");
}

static tn_status replace(replacement *r, const char *path, tn_file_writer write, void *argument)
{
    struct stat old;
    bool exists = stat(path, &old) == 0;
    if (exists && !S_ISREG(old.st_mode)) { /* Renaming would replace the device or pipe itself. */
        r->descriptor = open(path, O_WRONLY | O_CLOEXEC);
        return fill(r, write, argument);
    }
    if (exists && faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) != 0)
        return fail_with_errno("write");

    char resolved[PATH_MAX];
    const char *target = realpath(path, resolved) ? resolved : path;
    r->folder = dirname(tn_strdup(r->arena, target));
    if (access(OPEN_FILES, X_OK) == 0)
        r->descriptor = open(r->folder, O_WRONLY | O_TMPFILE | O_CLOEXEC, DEFFILEMODE);
    TN_TRY(r->descriptor < 0 ? take_name(r) : TN_OK);
    if (exists)
        fchmod(r->descriptor, old.st_mode & ACCESSPERMS);

    TN_TRY(fill(r, write, argument));
    TN_TRY(r->name ? TN_OK : take_name(r));
    if (!close_stream(r))
        return fail_with_errno("write");
    return rename(r->name, target) == 0 ? TN_OK : fail_with_errno("replace");
}

static tn_status try_replace(replacement *r, const char *path, tn_file_writer write, void *argument)
{
    TN_GUARDED(replace(r, path, write, argument));
}

tn_status tn_replace_file(tn_arena *arena, const char *path, tn_file_writer write, void *argument)
{
    replacement r = {tn_arena_new(arena), .descriptor = -1};
    tn_status status = try_replace(&r, path, write, argument);
    close_stream(&r);
    if (status != TN_OK && r.name)
        unlink(r.name);
    tn_arena_free(r.arena);
    return status;
}

static tn_status put_bytes(FILE *file, void *argument)
{
    const tn_bytes *contents = argument;
    if (contents->size)
        fwrite(contents->data, 1, contents->size, file);
    return TN_OK;
}

tn_status tn_write_file(tn_arena *arena, const char *path, tn_bytes contents)
{
    return tn_replace_file(arena, path, put_bytes, &contents);
}
