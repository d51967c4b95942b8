/* Built once for each way in which a plugin can be wrong. */
#include <tenon/tenon.h>

tn_status refuse(tn_context *context);

tn_status refuse(tn_context *context)
{
    return tn_fail(TN_INVALID, "no licence was found");
}

#if defined(FAULT_stale)
const tn_plugin tn_this_plugin = {TN_ABI_VERSION - 1, refuse};
#elif defined(FAULT_refusing)
TN_PLUGIN(refuse);
#endif
