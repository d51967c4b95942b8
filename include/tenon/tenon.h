/* The whole public API, but for the cmocka helpers in tenon/test.h. Unless a comment says
 * otherwise:
 *
 * Errors     A call that can fail returns a tn_status, and tn_error() then has the message. What it
 *            gives back through its last arguments is valid only after TN_OK.
 * Ownership  Arguments are borrowed for the call. What _create, _load, _parse or _clone makes has a
 *            _free, which takes NULL. Anything else belongs to the object that it came from.
 * Threads    A context and all that is made from it serve one thread at a time, even to read.
 * Structs    Start one that you fill from zero, as an initialiser does: zero is each default, and a
 *            later minor version may add fields at the end. Options may be NULL.
 */
#ifndef TENON_TENON_H
#define TENON_TENON_H

#include <tenon/check.h>
#include <tenon/cost.h>
#include <tenon/fuzz.h>
#include <tenon/kernel.h>
#include <tenon/model.h>
#include <tenon/op.h>
#include <tenon/optimise.h>
#include <tenon/outline.h>
#include <tenon/param.h>
#include <tenon/pass.h>
#include <tenon/plugin.h>
#include <tenon/reduce.h>
#include <tenon/rules.h>
#include <tenon/run.h>
#include <tenon/version.h>

#endif
