/* checkmill: five heavy kernels, run fast and checked. Start with checkmill/core.h. */
#ifndef CHECKMILL_H
#define CHECKMILL_H

#include "checkmill/bittensor.h"
#include "checkmill/core.h"
#include "checkmill/ergo.h"
#include "checkmill/integrate.h"
#include "checkmill/plaid.h"
#include "checkmill/plaid_index.h"
#include "checkmill/quin.h"
#include "checkmill/webcash.h"

#endif
