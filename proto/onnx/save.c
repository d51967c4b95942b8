/* Replacing a model and its data file.
 *
 * Two files cannot be replaced at once. So the data goes under a free name, and a model that points
 * there replaces the old one. Only then does the old data go, unless the input or another model in
 * the folder uses it. Writers take turns by a lock on the folder. */
#include <dirent.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proto/detect.h"
#include "proto/onnx/onnx.h"

typedef struct saver {
    tn_serialiser *serialiser;
    tn_arena *arena;
    const tn_model *model;
    tn_data_layout layout;
    const char *path, *folder;
    tn_paths old_data; /* Of the model that is replaced. */
} saver;

/* None if the file is no ONNX model. */
static tn_paths data_files_of(tn_arena *arena, const char *path)
{
    tn_bytes contents;
    tn_message *message;
    if (tn_is_stream(path) || tn_map_file(arena, path, &contents) != TN_OK ||
        tn_refuse_foreign_file(contents) != TN_OK)
        return (tn_paths){0};
    tn_file_kind kind = tn_detect_model(path, contents);
    if (kind.container != TN_ONNX_FILE ||
        tn_decode_message(arena, &tn_onnx__model__descriptor, kind.encoding, contents, &message) !=
            TN_OK)
        return (tn_paths){0};
    return tn_onnx_data_files(arena, path, (const TnOnnx__Model *)message);
}

static bool uses(tn_arena *parent, const char *model_path, const char *data)
{
    if (access(model_path, R_OK) != 0) /* It may be another user's copy. */
        return errno == EACCES && tn_has_ending(model_path, ".onnx");
    tn_arena *arena = tn_arena_new(parent);
    tn_paths files = data_files_of(arena, model_path);
    bool found = false;
    for (int i = 0; i < files.count && !found; i++)
        found = tn_is_same_file(files.at[i], data);
    tn_arena_free(arena);
    return found;
}

static void close_listing(void *listing)
{
    closedir(listing);
}

static bool is_in_use(const saver *s, const char *data)
{
    DIR *listing = tn_is_source(s->model, data) ? NULL : opendir(s->folder);
    if (!listing)
        return true;
    tn_arena_defer(s->arena, close_listing, listing);
    for (const struct dirent *entry; (entry = readdir(listing));)
        if (uses(s->arena, tn_beside(s->arena, s->path, entry->d_name), data))
            return true;
    return false;
}

/* OUT.data, OUT.1.data, OUT.2.data... */
static const char *data_name(const saver *s, int number)
{
    return number ? tn_format(s->arena, "%s.%d.data", s->path, number)
                  : tn_format(s->arena, "%s.data", s->path);
}

static bool has_data_name(const saver *s, const char *data)
{
    const char *stem = basename(s->path), *name = basename(data);
    if (!tn_is_same_file(s->folder, tn_folder_of(s->arena, data)) ||
        strncmp(name, stem, strlen(stem)) != 0 || name[strlen(stem)] != '.')
        return false;
    const char *rest = name + strlen(stem) + 1;
    size_t digits = strspn(rest, "0123456789");
    return tn_streq(rest + digits, digits ? ".data" : "data");
}

static bool exists(const char *path)
{
    return lstat(path, &(struct stat){0}) == 0;
}

/* Runtimes refuse data that is a link of either kind. */
static bool holds_the_data(const saver *s, const char *path)
{
    struct stat facts;
    return lstat(path, &facts) == 0 && S_ISREG(facts.st_mode) && facts.st_nlink == 1 &&
           tn_is_serialised(s->serialiser, path, tn_onnx_produce_data, &s->layout, s->layout.size);
}

/* A file that has these very bytes already, or else the first name that is free. */
static const char *choose_data_file(const saver *s)
{
    for (int i = 0; i < s->old_data.count; i++)
        if (has_data_name(s, s->old_data.at[i]) && holds_the_data(s, s->old_data.at[i]))
            return s->old_data.at[i];
    for (int number = 0;; number++) {
        const char *name = data_name(s, number);
        if (!exists(name) || holds_the_data(s, name))
            return name;
    }
}

/* What the group or others may not do with the file. */
static mode_t withheld_by(const char *path)
{
    struct stat facts;
    return stat(path, &facts) == 0 ? ~facts.st_mode & (S_IRWXG | S_IRWXO) : 0;
}

/* Without a predecessor, the data is as private as the input's, and as the model it joins. */
static tn_status write_data(const saver *s, const char *data, tn_paths sources)
{
    tn_serialiser serialiser = *s->serialiser;
    serialiser.file =
        (tn_file_options){.is_synced = exists(s->path), .withheld = withheld_by(s->path)};
    if (s->old_data.count > 0 && access(s->old_data.at[0], F_OK) == 0)
        serialiser.file.predecessor = s->old_data.at[0];
    for (int i = 0; i < sources.count; i++)
        serialiser.file.withheld |= withheld_by(sources.at[i]);
    TN_TRY_AT(tn_serialise(&serialiser, data, tn_onnx_produce_data, &s->layout, s->layout.size),
              "external data '%s'", data);
    return TN_OK;
}

/* Once there is new data, neither an interrupt nor a lack of memory may leave it behind. */
static tn_status write_uninterrupted(const saver *s)
{
    tn_hold_interrupts(s->arena);
    if (exists(s->path))
        tn_sync_folder(s->folder); /* The data's name must last if the model does. */
    return tn_serialise_message(s->serialiser, s->path, s->layout.message);
}

static tn_status write_pointing_at(const saver *s, const char *data)
{
    s->layout.location->value = basename(data);
    TN_GUARDED(write_uninterrupted(s));
}

/* New data, if there is any, then moves to OUT.data where that has become free. A second link keeps
 * the model whole until it has been written again. */
static tn_status remove_old_data(const saver *s, const char *new_data)
{
    for (int i = 0; i < s->old_data.count; i++) {
        if (has_data_name(s, s->old_data.at[i]) && !is_in_use(s, s->old_data.at[i])) {
            tn_sync_folder(s->folder); /* So that the old model cannot come back without it. */
            unlink(s->old_data.at[i]);
        }
    }
    const char *plain = data_name(s, 0);
    if (!new_data || link(new_data, plain) != 0)
        return TN_OK;
    bool has_moved = write_pointing_at(s, plain) == TN_OK;
    tn_sync_folder(s->folder);
    unlink(has_moved ? new_data : plain);
    return TN_OK;
}

/* The model is saved by now, so a failure only leaves a file too many. */
static tn_status try_removing_old_data(const saver *s, const char *new_data)
{
    TN_GUARDED(remove_old_data(s, new_data));
}

static tn_status save_with_data(const saver *s, tn_paths sources)
{
    const char *data = choose_data_file(s), *new_data = exists(data) ? NULL : data;
    TN_TRY(new_data ? write_data(s, data, sources) : TN_OK);
    tn_status status = write_pointing_at(s, data);
    if (status != TN_OK && new_data)
        unlink(new_data);
    if (status == TN_OK)
        (void)try_removing_old_data(s, new_data);
    return status;
}

tn_status tn_onnx_save(tn_serialiser *serialiser, const tn_model *model,
                       const TnOnnx__Model *message, const char *path)
{
    saver s = {serialiser, serialiser->arena, model, {(tn_message *)&message->base}};
    tn_paths sources = tn_onnx_data_files(s.arena, model->path, model->origin);
    bool is_stream = tn_is_stream(path); /* Nothing can lie beside one. */
    if (sources.count > 0 || tn_check_message_size(serialiser, &message->base) != TN_OK) {
        s.layout = tn_onnx_lay_out(serialiser, message, !is_stream);
        TN_TRY(tn_check_message_size(serialiser, s.layout.message));
        serialiser->file.replaces_link =
            true; /* Runtimes look beside the name that they are given. */
    }
    s.path = tn_file_to_replace(s.arena, path, serialiser->file);
    bool has_data = s.layout.pieces.count > 0;
    if (is_stream || (!has_data && !exists(data_name(&s, 0))))
        return tn_serialise_message(serialiser, path, s.layout.message);

    s.folder = tn_folder_of(s.arena, s.path);
    tn_lock_folder(s.arena, s.folder);
    s.old_data = data_files_of(s.arena, s.path);
    if (has_data)
        return save_with_data(&s, sources);
    TN_TRY(tn_serialise_message(serialiser, s.path, s.layout.message));
    (void)try_removing_old_data(&s, NULL);
    return TN_OK;
}
