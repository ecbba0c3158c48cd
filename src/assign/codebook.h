/* Builds a codebook, which is a set of centroids prepared for assignment. codebook_layout.h
 * describes its contents. */
#ifndef CMILL_ASSIGN_CODEBOOK_H
#define CMILL_ASSIGN_CODEBOOK_H

#include "assign/codebook_layout.h"
#include "assign/kernel.h"
#include "assign/row_source.h"

/* Fails unless the number and the width of the centroids are within the public limits. The
 * functions below take only centroids that pass. */
cmill_status cmill_codebook_check_shape(const row_source *centroids, cmill_error *error);

/* Returns the bytes that a codebook of these centroids holds. */
uint64_t cmill_codebook_size(const row_source *centroids);

/* Returns the bytes of scratch that one thread needs while the codebook is built. */
uint64_t cmill_codebook_scratch_size(const row_source *centroids);

/* Builds a codebook that has its own copy of the centroids. Sets *codebook to NULL on failure. */
cmill_status cmill_codebook_build(api_call *call, const row_source *centroids,
                                  cmill_plaid_codebook **codebook);

/* Builds a codebook that refers to the caller's dense array, which must outlive it. Such a codebook
 * is not counted against the memory budget.
 *
 * With `ends_in_bias`, the screens leave the last element out of their quantisation and add its
 * product in float32. That changes no code, but it keeps the screens precise when that element is
 * of another size than the rest. The width must then be at least 2. */
cmill_status cmill_codebook_borrow(api_call *call, const float *centroids, size_t count,
                                   size_t width, bool ends_in_bias,
                                   cmill_plaid_codebook **codebook);

#endif
