/* What the readers and writers of both formats do alike. */
#ifndef TN_PROTO_COMMON_H
#define TN_PROTO_COMMON_H

#include "graph/function.h"
#include "proto/serialiser.h"

/* Attributes are found by scanning, so a node's cost grows with their square. */
#define TN_MAX_ATTRS 1024

/* common.c */

/* TN_NOT_FOUND if the file is not there. */
tn_status tn_check_present(const char *path);
/* Takes TN_NOT_FOUND for absent weights, and keeps its message. Passes on any other status. */
tn_status tn_note_absence(tn_model *model, tn_status status);
/* TN_NOT_FOUND for a model from a pipe or from memory. `wanted` is for the message. */
tn_status tn_check_has_folder(const tn_model *model, const char *wanted);
/* Maps a file that the model names by a path from its own folder, which that must not leave.
 * TN_NOT_FOUND if it is absent, or only a Git LFS pointer to it is there. */
tn_status tn_map_part(tn_model *model, const char *location, tn_bytes *contents);
/* Whether the file is one that the model, or its original, was read from. */
bool tn_is_source(const tn_model *model, const char *path);

tn_status tn_check_rank(size_t rank);
tn_status tn_check_attr_count(size_t count);
/* Whether a shape from the file says something that inference found not to hold for all inputs. */
bool tn_shape_is_outdated(tn_shape declared, tn_shape inferred);
/* Whether it is a note of tenon's own, which is never written. */
bool tn_attr_is_private(const tn_attr *attr);
/* Fails if an input is described but not connected. */
tn_status tn_check_connected(const tn_graph *graph);
tn_status tn_check_acyclic(const tn_graph *graph);

/* elements.c */

/* With no elements yet. Fails on a shape that no tensor can have. */
tn_status tn_checked_tensor(tn_arena *arena, tn_dtype dtype, tn_shape shape, tn_tensor **tensor);
/* Points the tensor at its bytes, which must be exactly enough. */
tn_status tn_load_bytes(tn_tensor *tensor, const void *bytes, size_t size);
/* From a repeated field, which may hold each element in a wider type. Returns how many it has. */
int64_t tn_load_elements(tn_tensor *tensor, const tn_message *message, const char *field);
/* The reverse, for the first `count` elements. */
void tn_store_elements(tn_arena *arena, tn_message *message, const char *field,
                       const tn_tensor *tensor, int64_t count);

/* Copies, each followed by a NUL. */
tn_string *tn_load_strings(tn_arena *arena, const ProtobufCBinaryData *items, size_t count);
ProtobufCBinaryData *tn_store_strings(tn_arena *arena, const tn_string *strings, size_t count);

/* functions.c */

/* Whether a call can go on naming the function that the body was read from. */
bool tn_is_in_file(const tn_graph *body);

/* Of the functions that a writer has made. */
typedef struct tn_function_names {
    tn_map taken;
    int serial;
} tn_function_names;

/* A new name for a body that is written as a function. */
char *tn_name_function(tn_arena *arena, tn_function_names *names, const tn_graph *body);

/* The name of the function that the message defines or may call; else NULL. */
typedef const char *(*tn_name_reader)(const tn_message *message);

/* Moves the functions that `caller` may reach to the front, in order, and counts them. */
size_t tn_keep_called_functions(tn_arena *arena, tn_name_reader name_in, tn_message *caller,
                                tn_message **functions, size_t count);

#endif
