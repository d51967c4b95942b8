/* Replacing a folder whole, or not at all. */
#include "base/file.h"

#include <dirent.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/text.h"
#include "base/vec.h"

enum { MOST_ATTEMPTS = 1000, OPEN_FOLDERS = 16 };

static void close_folder(void *folder)
{
    closedir(folder);
}

static int by_name(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

tn_status tn_list_folder(tn_arena *arena, const char *folder, const char ***names)
{
    tn_arena *reading = tn_arena_new(arena);
    DIR *stream = opendir(folder);
    if (!stream)
        return tn_fail_with_errno("list");
    tn_arena_defer(reading, close_folder, stream);
    TN_VEC(const char *) found = {0};
    for (const struct dirent *entry; (entry = readdir(stream));)
        if (!tn_streq(entry->d_name, ".") && !tn_streq(entry->d_name, ".."))
            TN_PUSH(arena, found, tn_strdup(arena, entry->d_name));
    tn_arena_free(reading);
    TN_PUSH(arena, found, NULL);
    qsort(found.at, (size_t)found.count - 1, sizeof *found.at, by_name);
    *names = found.at;
    return TN_OK;
}

static int remove_entry(const char *path, const struct stat *facts, int type, struct FTW *place)
{
    (void)remove(path);
    return 0;
}

/* Links are not followed. */
static void remove_tree(void *path)
{
    nftw(path, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

/* Whatever has its name goes with the arena. */
static tn_status make_temporary(tn_arena *arena, const char *parent, char **made)
{
    errno = EEXIST;
    for (int attempt = 0; errno == EEXIST && attempt < MOST_ATTEMPTS; attempt++) {
        *made = tn_format(arena, "%s/tenon-%d-%d.tmp", parent, (int)syscall(SYS_gettid), attempt);
        if (mkdir(*made, ACCESSPERMS) == 0) {
            tn_arena_defer(arena, remove_tree, *made);
            return TN_OK;
        }
    }
    return tn_fail_with_errno("write");
}

/* An empty folder may be a mount point, or the one that the user's shell is in. */
static tn_status move_into(tn_arena *arena, const char *made, const char *target, const char *last)
{
    const char **names;
    TN_TRY(tn_list_folder(arena, made, &names));
    for (int round = 0; round < 2; round++)
        for (const char **name = names; *name; name++)
            if (tn_streq(*name, last) == round &&
                rename(tn_format(arena, "%s/%s", made, *name),
                       tn_format(arena, "%s/%s", target, *name)) != 0)
                return tn_fail_with_errno("write");
    return TN_OK;
}

/* Afterwards the old folder has a temporary name. Some file systems need two steps for that. */
static tn_status exchange(tn_arena *arena, const char *made, const char *target)
{
    if (renameat2(AT_FDCWD, made, AT_FDCWD, target, RENAME_EXCHANGE) == 0)
        return TN_OK;
    if (errno != EINVAL && errno != ENOSYS)
        return tn_fail_with_errno("replace");
    char *aside;
    TN_TRY(make_temporary(arena, tn_folder_of(arena, target), &aside));
    if (rename(target, aside) != 0)
        return tn_fail_with_errno("replace");
    if (rename(made, target) == 0)
        return TN_OK;
    tn_status status = tn_fail_with_errno("replace");
    if (rename(aside, target) != 0)
        *aside = 0; /* It is all that is left of the old folder, so it stays. */
    return status;
}

static tn_status replace(tn_arena *arena, const char *path, const char *last,
                         tn_folder_writer write, void *argument)
{
    char *target = TN_ARRAY(arena, char, PATH_MAX), *made;
    const char **old = NULL;
    struct stat facts = {0};
    if (realpath(path, target) && stat(target, &facts) == 0) {
        if (faccessat(AT_FDCWD, target, W_OK, AT_EACCESS) != 0)
            return tn_fail_with_errno("write");
        TN_TRY(tn_list_folder(arena, target, &old));
    }
    const char *parent = !old   ? tn_folder_of(arena, path)
                         : *old ? tn_folder_of(arena, target)
                                : target;
    tn_hold_interrupts(arena);
    TN_TRY(make_temporary(arena, parent, &made));
    if (old) {
        (void)!chown(made, (uid_t)-1, facts.st_gid);
        chmod(made, facts.st_mode & ALLPERMS);
    }
    TN_TRY(write(made, argument));
    tn_sync_folder(made);
    if (old)
        TN_TRY(*old ? exchange(arena, made, target) : move_into(arena, made, target, last));
    else if (rename(made, path) != 0)
        return tn_fail_with_errno("write");
    tn_sync_folder(parent);
    return TN_OK;
}

static tn_status try_replace(tn_arena *arena, const char *path, const char *last,
                             tn_folder_writer write, void *argument)
{
    TN_GUARDED(replace(arena, path, last, write, argument));
}

tn_status tn_replace_folder(tn_arena *arena, const char *path, const char *last,
                            tn_folder_writer write, void *argument)
{
    tn_arena *own = tn_arena_new(arena);
    tn_status status = try_replace(own, path, last, write, argument);
    tn_arena_free(own);
    return status;
}
