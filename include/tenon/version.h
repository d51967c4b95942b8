/* Which tenon a program was compiled against, and which it runs with. */
#ifndef TENON_VERSION_H
#define TENON_VERSION_H

#include <tenon/status.h>

#define TN_VERSION_MAJOR 0
#define TN_VERSION_MINOR 1
#define TN_VERSION_PATCH 0

/* Of the library that runs, as "major.minor.patch". */
TN_API const char *tn_version(void);

#endif
