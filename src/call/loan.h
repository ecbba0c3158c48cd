/* A loan is an array that another library keeps on a GPU and lets us read.
 *
 * The other library must not reuse the array while a kernel may still read it, and a card that has
 * hung may wake at any time. So the borrower and the card's queue both hold the loan, and the array
 * is released by whichever lets go last.
 */
#ifndef CMILL_CALL_LOAN_H
#define CMILL_CALL_LOAN_H

#include "call/call.h"

#include <stdatomic.h>

typedef struct {
    atomic_int holders;
    cmill_gpu_array array;
    gpu_queue *queue;
    gpu_memory *buffer; /* the array as a buffer of the queue; it starts at array.data */
    char card[24];      /* the card's id, for messages */
} gpu_loan;

/* Borrows an array. The caller must close *loan even after a failure, since that is what releases
 * the array. If there was no memory for a loan, *loan is NULL and the array has been released
 * already. */
cmill_status cmill_loan_open(api_call *call, const cmill_gpu_array *array, gpu_loan **loan);

/* Gives up the borrower's hold on the array, after waiting briefly for the card. `loan` may be
 * NULL. */
void cmill_loan_close(gpu_loan *loan);

#endif
