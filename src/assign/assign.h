/* Assignment gives each row the code of the centroid with which it has the highest dot product.
 * This is the library's internal entry point: it takes rows from any source, works through them in
 * batches on all threads and GPUs, and gives the results to a sink. */
#ifndef CMILL_ASSIGN_ASSIGN_H
#define CMILL_ASSIGN_ASSIGN_H

#include "assign/codebook.h"
#include "assign/sink.h"

/* Fails unless the vectors are as wide as the centroids. */
cmill_status cmill_assign_check_width(const row_source *vectors, size_t centroid_width,
                                      const char *centroids_name, cmill_error *error);

/* Returns the smallest scratch, in bytes, with which one thread can assign these vectors. It does
 * not include the codebook. */
uint64_t cmill_assign_scratch_size(const cmill_context *context, const row_source *vectors,
                                   size_t centroids);

extern const self_test cmill_assign_self_test;

/* Selects and self-tests the devices that cmill_assign_rows will use for a job of this size. */
cmill_status cmill_assign_select_devices(api_call *call, const row_source *vectors,
                                         size_t centroids);

/* Assigns every row of `vectors` on the call's devices, and gives the results to the sink. */
cmill_status cmill_assign_rows(api_call *call, const cmill_plaid_codebook *codebook,
                               const row_source *vectors, const assignment_sink *sink);

/* Does the same with the pruned codes that pruned/layout.h defines. `cells` are those of the
 * codebook, or NULL for exact codes. */
cmill_status cmill_assign_pruned_rows(api_call *call, const cmill_plaid_codebook *codebook,
                                      const cell_lists *cells, const row_source *vectors,
                                      const assignment_sink *sink);

#endif
