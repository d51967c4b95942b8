/* A library that passes for ONNX Runtime, and goes wrong as the variable FAULT says: "crash",
 * "assert", "exit", "hang" or "refuse", and then "-load" or "-run". */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void *misbehave(const char *stage)
{
    const char *fault = getenv("FAULT");
    if (!fault || !strstr(fault, stage))
        return NULL;
    FILE *note = fopen("worker.pid", "w");
    if (!note || fprintf(note, "%d\n", getpid()) < 0 || fclose(note) != 0)
        abort();
    if (strstr(fault, "crash"))
        raise(SIGSEGV);
    if (strstr(fault, "assert")) {
        fputs("much else\nCheck failed: \033[31mrank < 4\n", stderr);
        abort();
    }
    if (strstr(fault, "exit"))
        exit(7);
    while (strstr(fault, "hang"))
        pause();
    return "/src/graph.cc:12 void ort::Graph::Resolve(const Options&) const no such\nop";
}

static void *succeed(void)
{
    return NULL;
}

/* What these give back stands for an object, and is never read. */
static void *create_options(void **options)
{
    *options = options;
    return NULL;
}

static void *create_session(void *env, void *model, size_t size, void *options, void **session)
{
    *session = options;
    return misbehave("-load");
}

static void *run(void)
{
    return misbehave("-run");
}

static const char *message_of(const char *status)
{
    return status;
}

typedef void (*entry)(void);

static const entry *get_api(unsigned version)
{
    static entry table[300];
    for (size_t i = 0; i < sizeof table / sizeof *table; i++)
        table[i] = (entry)succeed;
    table[2] = (entry)message_of;
    table[8] = (entry)create_session;
    table[9] = (entry)run;
    table[10] = (entry)create_options;
    return table;
}

static const char *get_version(void)
{
    return "1.99.0";
}

__attribute__((visibility("default"))) const void *OrtGetApiBase(void);

const void *OrtGetApiBase(void)
{
    static const entry base[] = {(entry)get_api, (entry)get_version};
    return base;
}
