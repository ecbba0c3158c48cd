/* Changes the set of devices that share a call's work, which is call->devices. */
#ifndef CMILL_CALL_DEVICE_SET_H
#define CMILL_CALL_DEVICE_SET_H

#include "call/call.h"

/* Makes the GPU to which the context is pinned, if there is one, the only device of a new call. */
void cmill_devices_use_pinned(api_call *call);

/* Drops a GPU whose work has failed with `status` and the message `failure`. Returns CMILL_OK, and
 * gives a warning, if the call can go on without it. Otherwise it fails and sets `error`.
 *
 * CMILL_ERROR_DEVICE marks the GPU broken, and the call goes on only under `auto`. A GPU that
 * merely lacks room is skipped as long as another device remains. Under `auto`, the CPU takes over
 * from the last GPU. Any other failure, and every failure in a pinned context, is passed on. */
cmill_status cmill_devices_drop(api_call *call, uint32_t device, cmill_status status,
                                const cmill_error *failure, cmill_error *error);

/* Drops the GPUs that are not among `devices`, with no warning. The CPU takes over if no device is
 * left. */
void cmill_devices_keep(api_call *call, uint64_t devices);

/* Under `auto`, drops the integrated GPUs if the call has a card with memory of its own. */
void cmill_devices_prefer_own_memory(api_call *call);

/* Returns what cmill_run.checked should say of results in which GPUs may have had a part. */
int32_t cmill_devices_checked(const api_call *call);

#endif
