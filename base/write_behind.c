#include "base/write_behind.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

enum { SLOTS = 4, SLOT_BYTES = 512 << 10, SLOTS_PER_FLUSH = 8 };

/* A ring of slots. The caller holds one at all times, and one that is not full is the last. */
struct tn_write_behind {
    int descriptor;
    bool is_synced;
    pthread_t thread;
    sem_t empty, filled;
    atomic_int error;
    char *ring;
    size_t sizes[SLOTS];
    int slot;
};

static int write_all(int descriptor, const char *bytes, size_t size)
{
    for (ssize_t written; size > 0; bytes += written, size -= (size_t)written)
        if ((written = write(descriptor, bytes, size)) < 0)
            return errno;
    return 0;
}

static void *write_slots(void *writer)
{
    tn_write_behind *w = writer;
    for (size_t turn = 0, size = SLOT_BYTES; size == SLOT_BYTES; turn++) {
        (void)TEMP_FAILURE_RETRY(sem_wait(&w->filled));
        size = w->sizes[turn % SLOTS];
        if (!w->error)
            w->error = write_all(w->descriptor, w->ring + turn % SLOTS * SLOT_BYTES, size);
        sem_post(&w->empty);
        if (w->is_synced && (turn + 1) % SLOTS_PER_FLUSH == 0)
            (void)sync_file_range(w->descriptor, 0, 0, SYNC_FILE_RANGE_WRITE);
    }
    return NULL;
}

tn_write_behind *tn_start_writing(tn_arena *arena, int descriptor, bool is_synced)
{
    tn_write_behind *w = TN_NEW(arena, tn_write_behind);
    w->descriptor = descriptor;
    w->is_synced = is_synced;
    w->ring = tn_alloc_data(arena, (size_t)SLOTS * SLOT_BYTES);
    sem_init(&w->empty, 0, SLOTS - 1);
    sem_init(&w->filled, 0, 0);

    sigset_t all, before; /* Signals are the caller's, who may be holding them back. */
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    bool has_started = pthread_create(&w->thread, NULL, write_slots, w) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return has_started ? w : NULL;
}

int tn_write_later(tn_write_behind *w, const void *bytes, size_t size)
{
    for (size_t done = 0, n; done < size; done += n) {
        size_t *used = &w->sizes[w->slot];
        n = (size_t)tn_min((int64_t)(size - done), (int64_t)(SLOT_BYTES - *used));
        memcpy(w->ring + (size_t)w->slot * SLOT_BYTES + *used, (const char *)bytes + done, n);
        if ((*used += n) < SLOT_BYTES)
            break;
        sem_post(&w->filled);
        (void)TEMP_FAILURE_RETRY(sem_wait(&w->empty));
        w->slot = (w->slot + 1) % SLOTS;
        w->sizes[w->slot] = 0;
    }
    return w->error;
}

int tn_finish_writing(tn_write_behind *w)
{
    sem_post(&w->filled);
    pthread_join(w->thread, NULL);
    return w->error;
}
