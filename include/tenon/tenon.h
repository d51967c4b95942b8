/* The whole public API, but for the cmocka helpers in tenon/test.h. */
#ifndef TENON_TENON_H
#define TENON_TENON_H

#include <tenon/check.h>
#include <tenon/pass.h>
#include <tenon/plugin.h>
#include <tenon/run.h>

#endif
