/* Reads rows from an array that another library keeps on a GPU, and has lent to us as a
 * cmill_gpu_memory.
 *
 * The card that holds the rows assigns them in place. For any other use they are downloaded a batch
 * at a time, so that they can be read like rows from anywhere else. */
#ifndef CMILL_ASSIGN_BORROWED_ROWS_H
#define CMILL_ASSIGN_BORROWED_ROWS_H

#include "assign/gather.h"
#include "assign/row_reader.h"

/* Completes a source whose matrix is in a GPU's memory: checks the matrix's alignment, and sets the
 * readers that download its rows. */
cmill_status cmill_borrowed_rows_adopt(row_source *source, cmill_error *error);

/* Returns the queue of the card that holds a source's rows, or NULL if they are not on a card. */
gpu_queue *cmill_borrowed_rows_queue(const row_source *source);

/* Returns where on that card the rows of such a source lie. */
gpu_matrix cmill_borrowed_rows_matrix(const row_source *source);

#endif
