/* Replacing a file whole, or not at all. */
#include "base/file.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/text.h"

#define OPEN_FILES "/proc/self/fd"

enum { WRITE_BUFFER = 256 << 10, MOST_ATTEMPTS = 1000, SHORTEST_DIGEST = 30 };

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

static int open_folder(const char *folder)
{
    return open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

static void unlock(void *descriptor)
{
    flock(*(int *)descriptor, LOCK_UN); /* A forked child may have it open too. */
    close(*(int *)descriptor);
}

void tn_lock_folder(tn_arena *arena, const char *folder)
{
    int *descriptor = TN_NEW(arena, int);
    *descriptor = open_folder(folder);
    if (*descriptor < 0)
        return;
    (void)TEMP_FAILURE_RETRY(flock(*descriptor, LOCK_EX));
    tn_arena_defer(arena, unlock, descriptor);
}

void tn_sync_folder(const char *folder)
{
    int descriptor = open_folder(folder);
    if (descriptor < 0)
        return;
    fsync(descriptor);
    close(descriptor);
}

/* The open descriptor that the path stands for, or -1. */
static int descriptor_behind(const char *path)
{
    static const char *const folders[] = {"/dev/fd/", OPEN_FILES "/"};
    for (int i = 0; i < TN_COUNT(folders); i++) {
        char *end;
        size_t size = strlen(folders[i]);
        long number = strncmp(path, folders[i], size) == 0 ? strtol(path + size, &end, 10) : -1;
        if (number >= 0 && number <= INT_MAX && end > path + size && !*end)
            return (int)number;
    }
    return tn_is_same_file(path, "/dev/null")     ? -1
           : tn_is_same_file(path, "/dev/stdout") ? STDOUT_FILENO
           : tn_is_same_file(path, "/dev/stderr") ? STDERR_FILENO
                                                  : -1;
}

static bool is_special(const char *path)
{
    struct stat facts;
    return stat(path, &facts) == 0 && !S_ISREG(facts.st_mode);
}

bool tn_is_stream(const char *path)
{
    return is_special(path) || descriptor_behind(path) >= 0;
}

/* Caches name a file by a digest of its contents, and link to it from each version that has it. */
static bool is_cached_blob(tn_arena *arena, const char *path)
{
    const char *name = basename(path);
    while (*name && strspn(name, "0123456789abcdef") < SHORTEST_DIGEST)
        name++;
    return *name || tn_streq(basename(tn_folder_of(arena, path)), "blobs");
}

const char *tn_file_to_replace(tn_arena *arena, const char *path, tn_file_options options)
{
    char target[PATH_MAX];
    if (readlink(path, target, 1) < 0 || !realpath(path, target))
        return path;
    bool leaves_folder = !tn_is_same_file(tn_folder_of(arena, path), tn_folder_of(arena, target));
    return leaves_folder && (options.replaces_link || is_cached_blob(arena, target))
               ? path
               : tn_strdup(arena, target);
}

/* A temporary file. Where the file system allows, it has no name until it is whole, so that not
 * even a kill leaves any of it. While it has a temporary name, interrupts wait. */
typedef struct replacement {
    tn_arena *arena;
    tn_file_options options;
    const char *folder;
    mode_t mode;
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
    r->descriptor = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, r->mode);
    return r->descriptor >= 0;
}

static tn_status take_name(replacement *r)
{
    tn_hold_interrupts(r->arena);
    errno = EEXIST;
    for (int attempt = 0; !r->name && errno == EEXIST && attempt < MOST_ATTEMPTS; attempt++) {
        const char *name =
            tn_format(r->arena, "%s/tenon-%d-%d.tmp", r->folder, (int)syscall(SYS_gettid), attempt);
        r->name = try_name(r, name) ? name : NULL;
    }
    return r->name ? TN_OK : tn_fail_with_errno("write");
}

/* `old` is the file whose owner and permissions it gets, or NULL. */
static tn_status create(replacement *r, const struct stat *old)
{
    r->mode = old ? S_IRUSR | S_IWUSR : DEFFILEMODE & ~r->options.withheld;
    if (access(OPEN_FILES, X_OK) == 0)
        r->descriptor = open(r->folder, O_WRONLY | O_TMPFILE | O_CLOEXEC, r->mode);
    TN_TRY(r->descriptor < 0 ? take_name(r) : TN_OK);
    if (!old)
        return TN_OK;
    bool keeps_group = fchown(r->descriptor, old->st_uid, old->st_gid) == 0 ||
                       fchown(r->descriptor, (uid_t)-1, old->st_gid) == 0;
    mode_t for_old_group = S_IRWXG & ~(old->st_mode << 3); /* What others were not allowed. */
    fchmod(r->descriptor, old->st_mode & ACCESSPERMS & ~(keeps_group ? 0 : for_old_group));
    return TN_OK;
}

/* A name that is free can be taken at once, since nothing is lost if the power fails. */
static tn_status publish(replacement *r, const char *target)
{
    if (!r->name && !r->options.is_synced && try_name(r, target))
        return TN_OK;
    if (fsync(r->descriptor) != 0 && errno != EINVAL)
        return tn_fail_with_errno("write");
    TN_TRY(r->name ? TN_OK : take_name(r));
    if (!close_stream(r))
        return tn_fail_with_errno("write");
    return rename(r->name, target) == 0 ? TN_OK : tn_fail_with_errno("replace");
}

static tn_status replace(replacement *r, const char *path, tn_file_writer write, void *argument)
{
    if (tn_is_stream(path)) {
        int given = descriptor_behind(path);
        r->descriptor =
            given < 0 ? open(path, O_WRONLY | O_CLOEXEC) : fcntl(given, F_DUPFD_CLOEXEC, 0);
        return fill(r, write, argument);
    }
    struct stat old = {0};
    const char *target = tn_file_to_replace(r->arena, path, r->options);
    const char *predecessor = r->options.predecessor ? r->options.predecessor : target;
    bool is_file = lstat(target, &old) == 0 && S_ISREG(old.st_mode);
    if (is_file && faccessat(AT_FDCWD, target, W_OK, AT_EACCESS) != 0)
        return tn_fail_with_errno("write");
    bool inherits = stat(predecessor, &old) == 0;
    old.st_mode |= is_file ? 0 : S_IWUSR; /* A cache protects its blobs. */

    r->folder = tn_folder_of(r->arena, target);
    TN_TRY(create(r, inherits ? &old : NULL));
    TN_TRY(fill(r, write, argument));
    return publish(r, target);
}

static tn_status try_replace(replacement *r, const char *path, tn_file_writer write, void *argument)
{
    TN_GUARDED(replace(r, path, write, argument));
}

tn_status tn_replace_file_with(tn_arena *arena, const char *path, tn_file_options options,
                               tn_file_writer write, void *argument)
{
    replacement r = {tn_arena_new(arena), options, .descriptor = -1};
    tn_status status = try_replace(&r, path, write, argument);
    close_stream(&r);
    if (status != TN_OK && r.name)
        unlink(r.name);
    tn_arena_free(r.arena);
    return status;
}

tn_status tn_replace_file(tn_arena *arena, const char *path, tn_file_writer write, void *argument)
{
    return tn_replace_file_with(arena, path, (tn_file_options){0}, write, argument);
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
