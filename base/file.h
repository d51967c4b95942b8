/* Reading files in place, and replacing them whole. */
#ifndef TN_BASE_FILE_H
#define TN_BASE_FILE_H

#include <errno.h>
#include <stdio.h>
#include <sys/types.h>

#include "base/base.h"

typedef struct tn_bytes {
    const uint8_t *data;
    size_t size;
} tn_bytes;

#define tn_fail_with_errno(action) tn_fail(TN_IO_ERROR, "cannot %s it: %s", action, strerror(errno))

/* Maps a file for as long as the arena lives. */
tn_status tn_map_file(tn_arena *arena, const char *path, tn_bytes *contents);

/* The file that "-" or /dev/stdin is redirected from, if it is one; else `path`. */
const char *tn_resolve_input(tn_arena *arena, const char *path);
/* "-", or a pipe that the process has open, as in <(command). It can be read only once. */
bool tn_is_piped(const char *path);
/* Reads a pipe to its end, and maps a file. */
tn_status tn_read_input(tn_arena *arena, const char *path, tn_bytes *contents);

/* Whether that file, under any name, is mapped into the arena or one below it. */
bool tn_is_mapped(const tn_arena *arena, const char *path);
/* Fails if such a file has been written to since, when reading it might end the process. */
tn_status tn_check_unchanged(const tn_arena *arena);
/* Whether bytes are so mapped. Those that are can be given back when they have been read. */
bool tn_are_mapped(const tn_arena *arena, tn_bytes bytes);
/* For mapped bytes: takes their faults ahead of the copy that reads them, and its undoing. */
void tn_bring_in(tn_bytes mapped);
void tn_give_back(tn_bytes mapped);
bool tn_is_same_file(const char *a, const char *b);

/* Ignores case. */
bool tn_has_ending(const char *path, const char *ending);

const char *tn_folder_of(tn_arena *arena, const char *path);
/* The path of `name` in the folder that `path` is in. */
const char *tn_beside(tn_arena *arena, const char *path, const char *name);

typedef tn_status (*tn_file_writer)(FILE *file, void *argument);

typedef struct tn_file_options {
    bool replaces_link;      /* If that leads into another folder. */
    bool is_synced;          /* Even if it replaces nothing. */
    const char *predecessor; /* A new file gets this one's owner and permissions, */
    mode_t withheld;         /* or else the usual permissions without these. */
} tn_file_options;

/* A pipe, a device or an open descriptor such as /dev/stdout, which is written to directly. */
bool tn_is_stream(const char *path);
/* The name that a write replaces: where a link leads, unless the link itself is to go. */
const char *tn_file_to_replace(tn_arena *arena, const char *path, tn_file_options options);

/* Has `write` fill a temporary file, which takes the name only if all went well. What replaces a
 * file reaches the disk first. Errors of the stream are checked here. */
tn_status tn_replace_file(tn_arena *arena, const char *path, tn_file_writer write, void *argument);
tn_status tn_replace_file_with(tn_arena *arena, const char *path, tn_file_options options,
                               tn_file_writer write, void *argument);
/* The same, with these contents. */
tn_status tn_write_file(tn_arena *arena, const char *path, tn_bytes contents);

typedef tn_status (*tn_folder_writer)(const char *folder, void *argument);

/* Has `write` fill a temporary folder, which takes the name only if all went well. A folder that is
 * there goes with all in it; but an empty one stays, and gets the file `last` after all others. */
tn_status tn_replace_folder(tn_arena *arena, const char *path, const char *last,
                            tn_folder_writer write, void *argument);
/* The names in a folder, in order, and then NULL. */
tn_status tn_list_folder(tn_arena *arena, const char *folder, const char ***names);

/* Signals that ask the process to end wait until the arena goes. */
void tn_hold_interrupts(tn_arena *arena);
/* Waits for others who have locked the folder, and holds the lock until the arena goes. */
void tn_lock_folder(tn_arena *arena, const char *folder);
/* Waits until the folder's names have reached the disk. */
void tn_sync_folder(const char *folder);

#endif
