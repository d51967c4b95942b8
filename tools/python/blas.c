/* The wheel's own OpenBLAS. It shows only what tenon calls, so that it meets no other BLAS in the
 * process, and it starts no threads, since tenon's share out its work. */
#include <stdlib.h>
#include <string.h>

// NOLINTBEGIN(bugprone-reserved-identifier): the linker's names
char *__real_getenv(const char *name);
char *__wrap_getenv(const char *name);

char *__wrap_getenv(const char *name)
{
    return strcmp(name, "OPENBLAS_NUM_THREADS") == 0 ? "1" : __real_getenv(name);
}
// NOLINTEND(bugprone-reserved-identifier)
