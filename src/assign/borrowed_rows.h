/* Rows in another library's array on a GPU: the inside of a cmill_gpu_memory.
 *
 * The card that holds them assigns them in place. For any other use they are downloaded a batch at
 * a time, so that they can be read like rows from anywhere else.
 */
#ifndef CMILL_ASSIGN_BORROWED_ROWS_H
#define CMILL_ASSIGN_BORROWED_ROWS_H

#include "assign/gather.h"
#include "assign/row_reader.h"

/* For a source whose matrix is in a GPU's memory: checks its alignment and sets its readers. */
cmill_status cmill_borrowed_rows_adopt(row_source *source, cmill_error *error);

/* The queue of the card that holds a source's rows, or NULL if they are not on a card. */
gpu_queue *cmill_borrowed_rows_queue(const row_source *source);

/* Where the rows of such a source lie on that card. */
gpu_matrix cmill_borrowed_rows_matrix(const row_source *source);

#endif
