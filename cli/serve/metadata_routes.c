/* The routes that read metadata, and find documents by it. */
#include "serve/handlers.h"
#include "serve/requests.h"
#include "serve/rows.h"

#include <inttypes.h>
#include <stdlib.h>

/* This is about what the library's list takes for one document, with a short id. */
enum { BYTES_PER_LISTED = 128 };

typedef struct {
    request_filter filter;
    snapshot view;
    cmill_documents documents; /* in the order of their positions */
    cmill_document *chosen;
} lookup;

typedef cmill_status lookup_answer(exchange *self, lookup *found);

static cmill_status look_up(exchange *self, lookup *found, filter_keys keys) {
    const cmill_filter *filter = &found->filter.filter;
    TRY(read_filter(self->body.object, keys, &found->filter, &self->error));
    TRY(open_snapshot(self, &found->view));
    /* How many documents meet a condition is known only afterwards. */
    const uint64_t known = filter->has_positions ? filter->position_count
                           : filter->condition   ? 0
                                                 : found->view.info.documents;
    self->is_reply_cut = !reserve_memory(self->request, known * BYTES_PER_LISTED);
    if (self->is_reply_cut) return CMILL_OK;
    found->documents.struct_size = sizeof found->documents;
    TRY(cmill_transaction_list(found->view.transaction, filter, 0, &found->documents, &self->run,
                               &self->error));
    if (known == 0)
        self->is_reply_cut =
            !reserve_memory(self->request, found->documents.count * BYTES_PER_LISTED);
    return CMILL_OK;
}

static cmill_status answer_lookup(exchange *self, filter_keys keys, lookup_answer *answer) {
    lookup found = {0};
    cmill_status status = look_up(self, &found, keys);
    if (status == CMILL_OK && !self->is_reply_cut) status = answer(self, &found);
    free(found.chosen);
    cmill_free(found.documents.items);
    close_snapshot(self, &found.view);
    release_filter(&found.filter);
    return status;
}

static int compare_position(const void *position, const void *document) {
    const int64_t wanted = *(const int64_t *)position,
                  other = (int64_t)((const cmill_document *)document)->position;
    return (wanted > other) - (wanted < other);
}

/* Returns the document of the position that the request has at `place`, or NULL. */
static const cmill_document *asked_document(const lookup *found, size_t place) {
    return bsearch(&found->filter.positions[place], found->documents.items, found->documents.count,
                   sizeof(cmill_document), compare_position);
}

static cmill_status reply_with_rows(exchange *self, lookup *found) {
    const cmill_filter *filter = &found->filter.filter;
    uint64_t count = found->documents.count, limit = UINT64_MAX;
    TRY(read_count_member(self->body.object, "limit", INT64_MAX, &limit, &self->error));
    if (filter->has_positions && filter->condition)
        return FAIL_INPUT(&self->error, "give document_ids or a condition, not both");
    if (filter->has_positions) {
        found->chosen = calloc(filter->position_count + 1, sizeof *found->chosen);
        if (!found->chosen) return FAIL_MEMORY(&self->error, "the documents");
        count = 0;
        for (size_t i = 0; i < filter->position_count; i++) {
            const cmill_document *document = asked_document(found, i);
            if (document) found->chosen[count++] = *document;
        }
    }
    count = min_u64(count, limit);
    reply_format(self, "{\"count\":%" PRIu64 ",\"metadata\":", count);
    TRY(reply_rows(self, &found->view, found->chosen ? found->chosen : found->documents.items,
                   count));
    reply_format(self, "}");
    return CMILL_OK;
}

cmill_status get_all_metadata(exchange *self) {
    return answer_lookup(self, (filter_keys){0}, reply_with_rows);
}

cmill_status get_some_metadata(exchange *self) {
    return answer_lookup(self, (filter_keys){"document_ids", "condition", "parameters"},
                         reply_with_rows);
}

static cmill_status reply_with_positions(exchange *self, lookup *found) {
    if (!found->filter.filter.condition) return FAIL_INPUT(&self->error, "give a condition");
    reply_format(self, "{\"count\":%" PRIu64 ",\"document_ids\":", found->documents.count);
    reply_positions(self, found->documents.items, found->documents.count);
    reply_format(self, "}");
    return CMILL_OK;
}

cmill_status query_metadata(exchange *self) {
    return answer_lookup(self, (filter_keys){NULL, "condition", "parameters"},
                         reply_with_positions);
}

static void reply_asked(exchange *self, const lookup *found, const char *name, bool exists) {
    size_t count = 0;
    reply_format(self, "\"%s_ids\":[", name);
    for (size_t i = 0; i < found->filter.filter.position_count; i++)
        if ((asked_document(found, i) != NULL) == exists)
            reply_format(self, "%s%" PRId64, count++ ? "," : "", found->filter.positions[i]);
    reply_format(self, "],\"%s_count\":%zu", name, count);
}

static cmill_status reply_with_presence(exchange *self, lookup *found) {
    if (!found->filter.filter.has_positions) return FAIL_INPUT(&self->error, "give document_ids");
    reply_format(self, "{");
    reply_asked(self, found, "existing", true);
    reply_format(self, ",");
    reply_asked(self, found, "missing", false);
    reply_format(self, "}");
    return CMILL_OK;
}

cmill_status check_metadata(exchange *self) {
    return answer_lookup(self, (filter_keys){"document_ids", NULL, NULL}, reply_with_presence);
}

cmill_status count_metadata(exchange *self) {
    snapshot view = {0};
    const cmill_status status = open_snapshot(self, &view);
    reply_format(self, "{\"count\":%" PRIu64 ",\"has_metadata\":true}", view.info.documents);
    close_snapshot(self, &view);
    return status;
}
