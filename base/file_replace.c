/* Replacing a file whole, or not at all. */
#include "base/file.h"

#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"

#define OPEN_FILES "/proc/self/fd"

enum { WRITE_BUFFER = 256 << 10, MOST_ATTEMPTS = 1000 };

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
        return tn_fail_with_errno("write");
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
    return fflush(r->file) != 0 || ferror(r->file) ? tn_fail_with_errno("write") : TN_OK;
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
    return r->name ? TN_OK : tn_fail_with_errno("write");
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
        return tn_fail_with_errno("write");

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
        return tn_fail_with_errno("write");
    return rename(r->name, target) == 0 ? TN_OK : tn_fail_with_errno("replace");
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
