/* The self-test of the kernel that packs residuals on a GPU. */
#ifndef CMILL_ASSIGN_TENSOR_PACK_TEST_H
#define CMILL_ASSIGN_TENSOR_PACK_TEST_H

#include "checkmill/core.h"

/* Fails with CMILL_ERROR_DEVICE unless the card of a pinned context packs residuals correctly. */
cmill_status cmill_packing_self_test(const cmill_context *pinned, cmill_run *run,
                                     cmill_error *error);

#endif
