/* Mines two heights of a small private Ergo chain, reusing one table's memory for both. */
#include <checkmill.h>

#include <inttypes.h>
#include <stdio.h>

enum { ROWS = 4096 }; /* 0 would select mainnet's size, which is several GiB */

static cmill_status mine(cmill_context *context, cmill_ergo_table *table, uint32_t height,
                         cmill_error *error) {
    cmill_status status = cmill_ergo_table_build(table, height, ROWS, NULL, error);
    if (status != CMILL_OK) return status;

    /* The table serves any number of scans at its height, whatever their message. */
    const cmill_ergo_job job = {.struct_size = sizeof job,
                                .height = height,
                                .rows = ROWS,
                                .msg = {1, 2, 3},
                                .target = {0x00, 0x02}, /* one try in 32,768 wins */
                                .count = 100000};
    cmill_ergo_solution *solutions;
    size_t count;
    status = cmill_ergo_scan(context, table, &job, &solutions, &count, NULL, error);
    for (size_t i = 0; i < count; i++)
        printf("height %" PRIu32 ": nonce %016" PRIx64 "\n", height, solutions[i].nonce);
    cmill_free(solutions);
    return status;
}

int main(void) {
    cmill_error error;
    cmill_context *context;
    cmill_ergo_table *table = NULL;
    cmill_status status = cmill_context_create(NULL, &context, &error);
    if (status == CMILL_OK) status = cmill_ergo_table_create(context, &table, &error);
    for (uint32_t height = 1000; height < 1002 && status == CMILL_OK; height++)
        status = mine(context, table, height, &error);
    cmill_ergo_table_destroy(table);
    cmill_context_destroy(context);
    if (status != CMILL_OK) fprintf(stderr, "%s\n", error.message);
    return status != CMILL_OK;
}
