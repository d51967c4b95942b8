/* Writes a file on a thread of its own, while the caller makes the bytes that come next. */
#ifndef TN_BASE_WRITE_BEHIND_H
#define TN_BASE_WRITE_BEHIND_H

#include "base/base.h"

typedef struct tn_write_behind tn_write_behind;

/* NULL if the system has no thread to give. With `is_synced`, the disk starts on each part at once.
 * Nothing may unwind past the caller before it has finished. */
tn_write_behind *tn_start_writing(tn_arena *arena, int descriptor, bool is_synced);
/* These two give 0, or the errno of a write that has failed. */
int tn_write_later(tn_write_behind *writer, const void *bytes, size_t size);
int tn_finish_writing(tn_write_behind *writer);

#endif
