/* Tensors on their way to and from a worker. */
#ifndef TN_VERIFY_RUNNERS_WIRE_H
#define TN_VERIFY_RUNNERS_WIRE_H

#include "kernels/pool.h"
#include "verify/runners/worker/protocol.h"

tn_status tn_send_value(tn_arena *scratch, FILE *file, tn_format_id format, const tn_tensor *value);
/* Gives a reference. It trusts nothing, since a faulty runtime may have written anywhere. */
tn_status tn_receive_value(tn_pool *pool, tn_wire_reader *reader, tn_format_id format,
                           const tn_tensor **value);

#endif
