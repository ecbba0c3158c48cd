/* Makes the tables of bytes that tables.h describes. */
#include "index/search/tables.h"

#include <math.h>

/* Returns the size of the tables, and sets *scratch to room for two rows of floats. */
static uint64_t lay_out(search_tables *self, float **scratch, const search_corpus *corpus) {
    carver memory = {self->memory.data, 0};
    *scratch = carve(&memory, 2 * corpus->width * sizeof(float));
    self->rows = carve(&memory, byte_table_size(corpus->centroid_count, corpus->width));
    self->codes = carve(&memory, corpus->centroid_count * sizeof(uint32_t));
    return memory.size;
}

cmill_status cmill_search_tables_make(api_call *call, const search_corpus *corpus,
                                      size_t max_ungrouped, search_tables *tables) {
    tables->kernel = pick_kernel(cmill_search_builds, call->context->features);
    float *scratch;
    TRY(cmill_pages_reserve(&tables->memory, lay_out(tables, &scratch, corpus),
                            "the table of centroids", call->error));
    lay_out(tables, &scratch, corpus);
    const uint64_t *starts = corpus->list_set_count == 1 ? corpus->list_sets->starts : NULL;
    for (uint32_t code = 0; code < corpus->centroid_count; code++)
        if (!starts || starts[code] < starts[code + 1]) tables->codes[tables->row_count++] = code;
    /* A query scores every group's mean and then the members of a fixed number of groups. With this
     * many groups, both costs grow as the square root of the number of centroids. */
    if (tables->row_count > max_ungrouped)
        TRY(cmill_group_centroids(call, tables->kernel, corpus, tables->codes, tables->row_count,
                                  (size_t)(4 * sqrt((double)tables->row_count)), &tables->groups));
    const chosen_rows rows = {.table = corpus->centroids,
                              .width = corpus->width,
                              .numbers = tables->codes,
                              .count = tables->row_count};
    cmill_round_rows(tables->kernel, rows, scratch, tables->rows);
    return CMILL_OK;
}

void cmill_search_tables_release(search_tables *tables) {
    cmill_centroid_groups_release(&tables->groups);
    cmill_pages_release(&tables->memory);
}
