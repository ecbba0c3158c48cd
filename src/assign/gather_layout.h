/* The parameters of gather.gpu, which the host and the kernel share. */
#ifndef CMILL_ASSIGN_GATHER_LAYOUT_H
#define CMILL_ASSIGN_GATHER_LAYOUT_H

#include <stdint.h>

/* These are the types in which the source can store its elements. */
#define STORED_F16 0u
#define STORED_BF16 1u
#define STORED_F32 2u
#define STORED_F64 3u

#define GATHERED_PER_THREAD 4u

struct gather_params {
    int64_t offset, row_stride, column_stride; /* in the source, counted in elements */
    uint32_t rows, width;                      /* of the output */
    uint32_t stored_width;                     /* any further elements of a row are 1 */
    uint32_t stored_as;
    uint32_t keeps_halves; /* 1 if float16 is copied as it is; all else becomes float32 */
    uint32_t padding;
};

#endif
