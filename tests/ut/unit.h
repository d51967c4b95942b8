/* What every unit test includes: cmocka, and assertions on statuses. */
#ifndef TN_TESTS_UNIT_H
#define TN_TESTS_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <tenon/status.h>

void unit_check_status(tn_status got, tn_status wanted, const char *part, const char *file,
                       int line);

#define assert_ok(call) unit_check_status(call, TN_OK, "", __FILE__, __LINE__)
/* Fails with that code, and with a message that holds `part`. */
#define assert_fails(call, code, part) unit_check_status(call, code, part, __FILE__, __LINE__)

#endif
