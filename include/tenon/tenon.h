/* The whole public API. */
#ifndef TENON_TENON_H
#define TENON_TENON_H

#include <tenon/pass.h>
#include <tenon/run.h>

#endif
