/* A test of how precisely a card's tensor cores add. */
#ifndef CMILL_ASSIGN_TENSOR_PROBE_H
#define CMILL_ASSIGN_TENSOR_PROBE_H

#include "gpu/queue.h"

/* Fails with CMILL_ERROR_DEVICE unless the card's tensor cores add as bound.h assumes. */
cmill_status cmill_screen_probe(gpu_queue *queue, const gpu_waiter *waiter);

#endif
