/* Keeps a copy of a codebook's entries on each GPU that assigns with it. */
#ifndef CMILL_ASSIGN_GPU_CODEBOOK_H
#define CMILL_ASSIGN_GPU_CODEBOOK_H

#include "assign/codebook_layout.h"
#include "call/call.h"

/* Returns the bytes that one centroid takes in a GPU's copy of a codebook. */
size_t cmill_gpu_centroid_size(size_t width);

/* Uploads the codebook to each of the call's GPUs that does not have it yet. The codebook must have
 * at least one entry if the call has a GPU. */
cmill_status cmill_codebook_ensure_uploaded(api_call *call, const cmill_plaid_codebook *codebook);

#endif
