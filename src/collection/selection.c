/* Applies each of a filter's tests in turn to the bitmap of the documents that are not deleted. */
#include "collection/selection.h"

#include "base/sized.h"
#include "collection/documents.h"
#include "collection/metadata/condition.h"

#include <stdlib.h>

/* Sets the bits of the documents that pass one of the filter's tests. */
typedef cmill_status filter_test(cmill_transaction *self, const cmill_filter *filter,
                                 uint64_t *passed);

static cmill_status test_ids(cmill_transaction *self, const cmill_filter *filter,
                             uint64_t *passed) {
    if (filter->id_count > 0) REQUIRE_POINTER(filter->ids, error_of(self));
    cmill_call_begin_stage(call_of(self), "finding documents", "documents", filter->id_count);
    for (uint64_t i = 0; i < filter->id_count; i++) {
        TRY(cmill_call_report(call_of(self), i));
        bool is_there;
        uint64_t place = 0;
        TRY(cmill_find_place(self, &filter->ids[i], &is_there, &place));
        if (is_there) set_bit(passed, place);
    }
    return CMILL_OK;
}

static cmill_status test_positions(cmill_transaction *self, const cmill_filter *filter,
                                   uint64_t *passed) {
    if (filter->position_count > 0) REQUIRE_POINTER(filter->positions, error_of(self));
    for (uint64_t i = 0; i < filter->position_count; i++) {
        const uint64_t position = (uint64_t)filter->positions[i];
        if (position < self->view->total.documents)
            set_bit(passed, cmill_view_find_position(self->view, position));
    }
    return CMILL_OK;
}

static cmill_status test_condition(cmill_transaction *self, const cmill_filter *filter,
                                   uint64_t *passed) {
    return cmill_condition_run(self->connection, self->view, filter, passed);
}

cmill_status cmill_new_bitmap(const cmill_transaction *self, uint64_t **bitmap) {
    *bitmap = calloc(self->view->words + 1, sizeof **bitmap);
    return *bitmap ? CMILL_OK : FAIL_MEMORY(error_of(self), "the selected documents");
}

static cmill_status narrow(cmill_transaction *self, const cmill_filter *filter, filter_test *test,
                           uint64_t *bitmap) {
    uint64_t *passed;
    TRY(cmill_new_bitmap(self, &passed));
    const cmill_status status = test(self, filter, passed);
    for (size_t word = 0; word < self->view->words; word++) bitmap[word] &= passed[word];
    free(passed);
    return status;
}

cmill_status cmill_select(cmill_transaction *self, const cmill_filter *filter, uint64_t **bitmap) {
    TRY(cmill_new_bitmap(self, bitmap));
    memcpy(*bitmap, self->view->live, self->view->words * sizeof **bitmap);
    cmill_filter given = {0};
    if (filter) TRY(SIZED_READ(&given, filter, error_of(self)));
    if (given.parameters && !given.condition)
        return FAIL_INPUT(error_of(self), "there are parameters, but no condition");
    /* A list that is given counts even if its flag was forgotten, so that it never selects all. */
    if (given.has_ids || given.ids || given.id_count) TRY(narrow(self, &given, test_ids, *bitmap));
    if (given.has_positions || given.positions || given.position_count)
        TRY(narrow(self, &given, test_positions, *bitmap));
    return given.condition ? narrow(self, &given, test_condition, *bitmap) : CMILL_OK;
}
