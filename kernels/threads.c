#include "kernels/threads.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

/* Kernels follow each other within microseconds, and waking a sleeper takes tens of them. */
enum { SPINS_BEFORE_SLEEP = 20000, SPINS_BEFORE_YIELD = 200 };

/* Each thread starts on a share of its own, which is likely in its cache from the kernel before,
 * and then helps with the others'. All that it needs to start lies together, since a cache line
 * takes as long to reach another core as a small kernel's chunk does to run. */
typedef struct worker {
    atomic_llong unclaimed; /* Chunks. The fields below hold still until those claimed are done. */
    int64_t end, chunk, begin;
    tn_work work;
    const void *argument;

    tn_threads *team;
    pthread_t thread;
    char keeps_cache_lines_apart[64];
} worker;

struct tn_threads {
    int count;
    atomic_int started;
    worker *workers; /* The first is the caller. */
    tn_scheduler scheduler;
    pthread_mutex_t lock;
    pthread_cond_t wake;
    atomic_int sleeping;
    atomic_bool ending;
    char keeps_cache_lines_apart[64];
    atomic_llong pending; /* Chunks that are not done, and the scheduler's tasks. */
    char likewise[64];
};

static void relax(int spins)
{
    if (spins % SPINS_BEFORE_YIELD == SPINS_BEFORE_YIELD - 1)
        sched_yield();
#ifdef __x86_64__
    __builtin_ia32_pause();
#endif
}

static void take_part(tn_threads *t, int self)
{
    for (int i = 0, count = t->started; i < count; i++) {
        worker *w = &t->workers[(self + i) % count];
        int64_t done = 0;
        for (int64_t left; w->unclaimed > 0 && (left = atomic_fetch_sub(&w->unclaimed, 1)) > 0;
             done++) {
            int64_t begin = w->begin + (tn_ceil_div(w->end - w->begin, w->chunk) - left) * w->chunk;
            w->work(w->argument, begin, tn_min(begin + w->chunk, w->end), self);
        }
        if (done > 0)
            atomic_fetch_sub(&t->pending, done);
    }
}

static bool is_called(const worker *self)
{
    return self->unclaimed > 0 || self->team->ending;
}

/* It may return early. */
static void await_work(const worker *self)
{
    tn_threads *t = self->team;
    for (int spins = 0; spins < SPINS_BEFORE_SLEEP; spins++) {
        if (is_called(self))
            return;
        relax(spins);
    }
    pthread_mutex_lock(&t->lock);
    atomic_fetch_add(&t->sleeping, 1);
    if (!is_called(self))
        pthread_cond_wait(&t->wake, &t->lock);
    atomic_fetch_sub(&t->sleeping, 1);
    pthread_mutex_unlock(&t->lock);
}

static void *serve(void *argument)
{
    worker *self = argument;
    for (tn_threads *t = self->team; !t->ending; await_work(self))
        take_part(t, (int)(self - t->workers));
    return NULL;
}

static void wake_sleepers(tn_threads *t)
{
    if (atomic_load(&t->sleeping) > 0) {
        pthread_mutex_lock(&t->lock);
        pthread_cond_broadcast(&t->wake);
        pthread_mutex_unlock(&t->lock);
    }
}

static void end_threads(void *threads)
{
    tn_threads *t = threads;
    atomic_store(&t->ending, true);
    wake_sleepers(t);
    for (int i = 1; i < t->started && !t->scheduler.schedule; i++)
        pthread_join(t->workers[i].thread, NULL);
}

static int core_count(void)
{
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

tn_threads *tn_threads_new(tn_arena *arena, int count)
{
    tn_threads *t = TN_NEW(arena, tn_threads);
    t->count = (int)tn_clamp(count > 0 ? count : core_count(), 1, TN_MAX_THREADS);
    t->workers = TN_ARRAY(arena, worker, t->count);
    pthread_mutex_init(&t->lock, NULL);
    pthread_cond_init(&t->wake, NULL);
    tn_arena_defer(arena, end_threads, t);
    return t;
}

void tn_threads_delegate(tn_threads *threads, tn_scheduler scheduler)
{
    threads->scheduler = scheduler;
}

int tn_threads_count(const tn_threads *threads)
{
    return threads->count;
}

/* If the system has no more threads to give, those that started do the work. */
static void start_workers(tn_threads *t)
{
    for (t->started = 1; t->started < t->count; t->started++) {
        worker *w = &t->workers[t->started];
        w->team = t;
        if (!t->scheduler.schedule && pthread_create(&w->thread, NULL, serve, w) != 0)
            break;
    }
}

static void run_task(void *argument)
{
    worker *self = argument;
    tn_threads *t = self->team;
    take_part(t, (int)(self - t->workers));
    atomic_fetch_sub(&t->pending, 1);
}

void tn_threads_run(tn_threads *t, int64_t count, int64_t chunk, tn_work work, const void *argument)
{
    if (!t->started)
        start_workers(t);
    int64_t threads = t->started, tasks = t->scheduler.schedule ? threads - 1 : 0, chunks = 0;
    for (int64_t i = 0; i < threads; i++)
        chunks += tn_ceil_div(count * (i + 1) / threads - count * i / threads, chunk);
    atomic_store_explicit(&t->pending, chunks + tasks, memory_order_relaxed);
    for (int64_t i = threads - 1; i >= 0; i--) {
        worker *w = &t->workers[i];
        w->begin = count * i / threads;
        w->end = count * (i + 1) / threads;
        w->chunk = chunk;
        w->work = work;
        w->argument = argument;
        atomic_store(&w->unclaimed, tn_ceil_div(w->end - w->begin, chunk));
    }
    wake_sleepers(t);
    for (int64_t i = 1; i <= tasks; i++)
        t->scheduler.schedule(t->scheduler.context, run_task, &t->workers[i]);
    take_part(t, 0);
    for (int spins = 0; atomic_load(&t->pending) > 0; spins++)
        relax(spins);
}
