/* AddressSanitizer's macros, which do nothing in a build without it. */
#ifndef TN_BASE_ASAN_H
#define TN_BASE_ASAN_H

#include <sanitizer/asan_interface.h>

#if __has_feature(address_sanitizer) || defined(__SANITIZE_ADDRESS__)
#define TN_HAS_ASAN 1
#else
#define TN_HAS_ASAN 0
#endif

#endif
