/* The scratch memory with which one thread reads rows in batches. */
#ifndef CMILL_INDEX_ROW_BUFFERS_H
#define CMILL_INDEX_ROW_BUFFERS_H

#include "assign/row_source.h"

typedef struct {
    size_t capacity; /* the number of rows in a batch */
    float *rows;
    float *workspace; /* room for a second batch, for the thread's own use */
    void *staging;    /* what cmill_row_source_read needs to read a batch */
} row_buffers;

/* Places the buffers for the rows of `source` at `base`, and returns their size in bytes. With
 * `base` NULL it finds only the size and the capacity. */
uint64_t cmill_row_buffers_lay_out(row_buffers *buffers, uint8_t *base, const row_source *source);

#endif
