/* Assigns vectors to centroids and computes their residuals, as PLAID does for ColBERT indexes.
 *
 * Vectors and centroids are converted to float32. The score of a vector and a centroid is their dot
 * product, summed in float64 in index order. A vector's code is the index of the centroid with the
 * highest finite score. A tie goes to the lowest index, and the code is 0 if no score is finite.
 * The fast kernels give exactly that answer. */
#ifndef CHECKMILL_PLAID_H
#define CHECKMILL_PLAID_H

#include "core.h"

#ifdef __cplusplus
extern "C" {
#endif

#define CMILL_PLAID_MAX_WIDTH 65536
#define CMILL_PLAID_MAX_CENTROIDS 1073741824

/* A 2-D array in the host's byte order. In the host's memory it may have any alignment. */
typedef struct cmill_matrix {
    size_t struct_size;
    const void *data; /* element [0][0]; may be NULL if there are no rows */
    uint64_t rows;
    uint64_t columns;
    int64_t row_stride;    /* bytes, may be negative; default: columns x column_stride */
    int64_t column_stride; /* bytes, may be negative; default: the element's size */
    cmill_type type;       /* CMILL_F16, CMILL_F32 (the default) or CMILL_F64 */
    uint32_t reserved;
    /* If this is set, `data` is an address in that memory. The address and the strides must then be
     * multiples of the element's size, and the type may also be CMILL_BF16. If the card fails while
     * its rows are being copied to another device, the call fails with CMILL_ERROR_IO. */
    cmill_gpu_memory *gpu_memory;
} cmill_matrix;

/* A codebook is a copy of the centroids that has been prepared for any number of assignments. */
typedef struct cmill_plaid_codebook cmill_plaid_codebook;

/* Makes a codebook. `centroids` must have at least one row and one column. The codebook takes about
 * 5 bytes for each element and up to 1.4 KiB for each column, which count against the context's
 * memory budget. A GPU gets its own copy when it first assigns. */
CMILL_API cmill_status cmill_plaid_codebook_create(cmill_context *context,
                                                   const cmill_matrix *centroids,
                                                   cmill_plaid_codebook **codebook, cmill_run *run,
                                                   cmill_error *error);

/* Destroys a codebook, which may be NULL. */
CMILL_API void cmill_plaid_codebook_destroy(cmill_plaid_codebook *codebook);

/* Writes a code for each row of `vectors`, which must have as many columns as the centroids. Unless
 * `residuals` is NULL, it gets vector - centroid[code] for each row, as contiguous float32 rows.
 * Neither output may overlap the vectors. */
CMILL_API cmill_status cmill_plaid_assign(const cmill_plaid_codebook *codebook,
                                          const cmill_matrix *vectors, int64_t *codes,
                                          float *residuals, cmill_run *run, cmill_error *error);

/* The paths of the NPY files for an assignment. The inputs are 2-D arrays of float16, float32 or
 * float64, in C or Fortran order and in either byte order. */
typedef struct cmill_plaid_files {
    size_t struct_size;
    const char *const *vectors; /* read one after another, as one array */
    size_t vector_file_count;   /* at least 1 */
    const char *centroids;
    const char *codes;     /* written as int64 */
    const char *residuals; /* written as float32; may be NULL */
} cmill_plaid_files;

/* Assigns the vectors in files of any size, working in batches within the context's memory budget.
 * Each output appears complete, and only once all the work is done and on disk. It replaces any
 * file of the same name. The call fails if an output is also an input. */
CMILL_API cmill_status cmill_plaid_assign_files(cmill_context *context,
                                                const cmill_plaid_files *files, cmill_run *run,
                                                cmill_error *error);

#ifdef __cplusplus
}
#endif
#endif
