#include "kernels/threads.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

/* Kernels follow each other within microseconds, and waking a sleeper takes tens of them. */
enum { SPINS_BEFORE_SLEEP = 20000, SPINS_BEFORE_YIELD = 200 };

typedef struct worker {
    tn_threads *team;
    pthread_t thread;
    /* Each thread starts on a share of its own, which is likely in its cache from the kernel
     * before, and then helps with the others'. */
    atomic_llong next;
    int64_t end;
    char keeps_cache_lines_apart[64];
} worker;

struct tn_threads {
    int count, started;
    worker *workers; /* The first is the caller. */
    tn_scheduler scheduler;
    pthread_mutex_t lock;
    pthread_cond_t wake;
    atomic_uint round;  /* Odd while there is work. */
    atomic_int working; /* Threads that may be reading the fields below. */
    atomic_int sleeping;
    atomic_bool ending;

    int64_t chunk;
    tn_work work;
    const void *argument;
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
    for (int i = 0; i < t->started; i++) {
        worker *share = &t->workers[(self + i) % t->started];
        for (int64_t begin; (begin = atomic_fetch_add(&share->next, t->chunk)) < share->end;)
            t->work(t->argument, begin, tn_min(begin + t->chunk, share->end), self);
    }
}

static void await_round_after(tn_threads *t, unsigned seen)
{
    for (int spins = 0; spins < SPINS_BEFORE_SLEEP; spins++) {
        if (atomic_load(&t->round) != seen)
            return;
        relax(spins);
    }
    pthread_mutex_lock(&t->lock);
    atomic_fetch_add(&t->sleeping, 1);
    while (atomic_load(&t->round) == seen)
        pthread_cond_wait(&t->wake, &t->lock);
    atomic_fetch_sub(&t->sleeping, 1);
    pthread_mutex_unlock(&t->lock);
}

static void *serve(void *argument)
{
    worker *self = argument;
    tn_threads *t = self->team;
    for (unsigned seen = 0;;) {
        await_round_after(t, seen);
        seen = atomic_load(&t->round);
        if (atomic_load(&t->ending))
            return NULL;
        atomic_fetch_add(&t->working, 1);
        if (seen % 2 == 1 && atomic_load(&t->round) == seen)
            take_part(t, (int)(self - t->workers));
        atomic_fetch_sub(&t->working, 1);
    }
}

static void announce(tn_threads *t)
{
    atomic_fetch_add(&t->round, 1);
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
    announce(t);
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
    atomic_fetch_sub(&t->working, 1);
}

static void schedule_tasks(tn_threads *t)
{
    atomic_store(&t->working, t->started - 1);
    for (int i = 1; i < t->started; i++)
        t->scheduler.schedule(t->scheduler.context, run_task, &t->workers[i]);
}

void tn_threads_run(tn_threads *t, int64_t count, int64_t chunk, tn_work work, const void *argument)
{
    if (!t->started)
        start_workers(t);
    t->chunk = chunk;
    t->work = work;
    t->argument = argument;
    for (int i = 0; i < t->started; i++) {
        atomic_store(&t->workers[i].next, count * i / t->started);
        t->workers[i].end = count * (i + 1) / t->started;
    }
    announce(t);
    if (t->scheduler.schedule)
        schedule_tasks(t);
    take_part(t, 0);
    atomic_fetch_add(&t->round, 1);
    for (int spins = 0; atomic_load(&t->working) > 0; spins++)
        relax(spins);
}
