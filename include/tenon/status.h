/* How calls fail. The library never prints, exits or aborts on a caller's input. */
#ifndef TENON_STATUS_H
#define TENON_STATUS_H

#ifdef __cplusplus
#define TN_API extern "C" __attribute__((visibility("default")))
#else
#define TN_API extern __attribute__((visibility("default")))
#endif
#define TN_PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))

/* Structs grow at their end, and a field that is left out is zero, its default. -Wextra would call
 * that a fault of each initialiser that was complete before. */
#ifndef TN_WARN_OF_MISSING_FIELDS
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"
#endif

typedef enum tn_status {
    TN_OK,
    TN_INVALID,           /* A bad argument or a malformed model. */
    TN_NOT_FOUND,         /* No such op, kernel, pass, attribute or tensor. */
    TN_UNSUPPORTED,       /* Valid, but beyond tenon. */
    TN_INFERSHAPE_FAILED, /* A node's operands are missing or contradict each other. */
    TN_NOT_CONVERGED,     /* Passes kept undoing each other. */
    TN_BAD_PATCH,         /* A rule tried to change a tensor's dtype or shape. */
    TN_IO_ERROR,          /* A file could not be read or written. */
    TN_NO_MEMORY,         /* Free the objects that the call was changing. */
    TN_INTERRUPTED,       /* By tn_context_interrupt. Free the context. */
} tn_status;

/* The message of this thread's latest failure, valid until the next one. */
TN_API const char *tn_error(void);

/* For shape functions, kernels and passes, which fail as the library does. */

TN_API void tn_set_error(const char *format, ...) TN_PRINTF(1, 2);
/* Puts a place, such as a node or a file, and a colon in front of the message. */
TN_API void tn_locate_error(const char *format, ...) TN_PRINTF(1, 2);

/* Sets the message and yields `code`: `return tn_fail(TN_INVALID, "axis %d", axis);` */
#define tn_fail(code, ...) (tn_set_error(__VA_ARGS__), (code))

/* Returns from the calling function if `call` fails. */
#define TN_TRY(call)                 \
    do {                             \
        tn_status tn_tried = (call); \
        if (tn_tried != TN_OK)       \
            return tn_tried;         \
    } while (0)

/* The same, adding a place to the message on the way up. */
#define TN_TRY_AT(call, ...)              \
    do {                                  \
        tn_status tn_tried = (call);      \
        if (tn_tried != TN_OK) {          \
            tn_locate_error(__VA_ARGS__); \
            return tn_tried;              \
        }                                 \
    } while (0)

#endif
