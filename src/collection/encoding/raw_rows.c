/* Lists the raw tokens of a view's segments, and reads them ahead of another source's rows. */
#include "collection/encoding/raw_rows.h"

#include <stdlib.h>

static cmill_status read_rows(const row_source *source, uint64_t first, size_t count, float *to,
                              void *staging, cmill_error *error) {
    const raw_rows *self = source->state;
    for (; count > 0 && first < self->raw_count; first++, count--, to += source->columns)
        memcpy(to, self->raw[first], source->columns * sizeof *to);
    if (count == 0) return CMILL_OK;
    return cmill_row_source_read(self->added, first - self->raw_count, count, to, staging, error);
}

cmill_status cmill_raw_rows_open(api_call *call, raw_rows *rows, const collection_view *view,
                                 const row_source *added) {
    const uint64_t count = cmill_view_count(view, view->first_raw, view->count).tokens;
    *rows = (raw_rows){.all = {.name = "vectors",
                               .rows = count + (added ? added->rows : 0),
                               .columns = view->state.width,
                               .staging_row_size = added ? added->staging_row_size : 0,
                               .read = read_rows,
                               .state = rows},
                       .raw = calloc(count + 1, sizeof *rows->raw),
                       .added = added};
    if (!rows->raw) return FAIL_MEMORY(call->error, "the raw tokens");
    for (size_t i = view->first_raw; i < view->count; i++)
        TRY(cmill_segment_check_part(call, view->segments[i], PART_TOKENS));
    FOR_EACH_BIT(place, view->live, view->first_places[view->first_raw], place_count(view)) {
        const stored_document document = document_at(view, place);
        const float *row = (const void *)document_rows(document.segment, document.place);
        for (uint64_t i = 0; i < document_length(document.segment, document.place); i++)
            rows->raw[rows->raw_count++] = row + i * view->state.width;
    }
    return CMILL_OK;
}
