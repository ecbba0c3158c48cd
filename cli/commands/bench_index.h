/* The generated index and queries on which `bench` times the search. */
#ifndef CMILL_CLI_COMMANDS_BENCH_INDEX_H
#define CMILL_CLI_COMMANDS_BENCH_INDEX_H

#include "checkmill.h"

enum { BENCH_DOCUMENTS = 2048, BENCH_QUERIES = 64, BENCH_LENGTH = 32 };

/* It refers to itself, so it must not be copied. */
typedef struct {
    cmill_plaid_index *index;
    cmill_plaid_tokens queries;

    float *elements;
    int64_t lengths[BENCH_DOCUMENTS];
    cmill_matrix vectors;
} bench_index;

/* Builds the index in a temporary folder, which is gone when this returns. Release the index even
 * if this fails. */
cmill_status make_bench_index(cmill_context *context, bench_index *made, cmill_error *error);

void release_bench_index(bench_index *made);

#endif
