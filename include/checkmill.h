/* The whole public API of checkmill, a library of five compute-heavy workloads that run on CPUs and
 * GPUs and have their answers checked. Start with checkmill/core.h, which states the rules that
 * hold for every call. */
#ifndef CHECKMILL_H
#define CHECKMILL_H

#include "checkmill/bittensor.h"
#include "checkmill/collection.h"
#include "checkmill/core.h"
#include "checkmill/ergo.h"
#include "checkmill/integrate.h"
#include "checkmill/plaid.h"
#include "checkmill/plaid_index.h"
#include "checkmill/quin.h"
#include "checkmill/webcash.h"

#endif
