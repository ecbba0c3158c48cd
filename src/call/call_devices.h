/* Chooses the devices that share a call's work.
 *
 * A workload includes only this header for all that it does with its devices: self_test.h proves
 * them, device_set.h goes on without some of them, and per_gpu_task.h runs a task on each.
 */
#ifndef CMILL_CALL_CALL_DEVICES_H
#define CMILL_CALL_CALL_DEVICES_H

#include "call/call.h"
#include "call/device_set.h"
#include "call/per_gpu_task.h"
#include "call/self_test.h"

/* Sets call->devices to the devices that the user selected, once each GPU among them has passed the
 * workload's self-test. Call it at most once in a call.
 *
 * `cpu_seconds` is roughly the time that a GPU could save over one CPU thread, and is negative if
 * the GPU would be slower. Under `auto` it decides whether starting a GPU is worthwhile. */
cmill_status cmill_devices_select(api_call *call, const self_test *test, double cpu_seconds);

#endif
