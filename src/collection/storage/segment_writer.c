/* Writes a segment's sections through buffers. It then maps the file, to sort the codes into lists
 * and to compute the checksums. */
#include "collection/storage/segment_writer.h"

#include "os/clock.h"
#include "os/new_file.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define BUFFER_SIZE (128 * KIB)

/* The lists are sorted this many bytes at a time, with a pass over the codes for each. */
#define MAX_SORTED_SIZE (256 * MIB)

enum { GENERATION_DIGITS = 12, RANDOM_DIGITS = 8, DOCUMENTS_PER_REPORT = 4096 };

bool cmill_segment_generation(const char *name, uint64_t *generation) {
    if (strspn(name, "0123456789") != GENERATION_DIGITS || name[GENERATION_DIGITS] != '-')
        return false;
    const char *random = name + GENERATION_DIGITS + 1;
    if (strspn(random, "0123456789abcdef") != RANDOM_DIGITS) return false;
    *generation = strtoull(name, NULL, 10);
    return strcmp(random + RANDOM_DIGITS, SEGMENT_ENDING) == 0;
}

/* ---- Appending ---- */

static cmill_status write_out(segment_writer *self, segment_section section, const void *data,
                              uint64_t size) {
    section_state *state = &self->sections[section];
    const uint64_t offset = section_offset(&self->header.shape, section) + state->written;
    state->written += size;
    return cmill_new_file_write(&self->file, data, size, offset, self->call->error);
}

static cmill_status flush(segment_writer *self, segment_section section) {
    const size_t size = self->sections[section].buffered;
    self->sections[section].buffered = 0;
    return write_out(self, section, self->buffers.data + section * BUFFER_SIZE, size);
}

cmill_status cmill_segment_writer_append(segment_writer *writer, segment_section section,
                                         const void *data, uint64_t size) {
    section_state *state = &writer->sections[section];
    if (size == 0) return CMILL_OK;
    if (state->buffered + size > BUFFER_SIZE) TRY(flush(writer, section));
    if (size > BUFFER_SIZE) return write_out(writer, section, data, size);
    memcpy(writer->buffers.data + section * BUFFER_SIZE + state->buffered, data, size);
    state->buffered += size;
    return CMILL_OK;
}

/* Writes what is left of a section, and the zeros after it. */
static cmill_status end_section(segment_writer *self, segment_section section) {
    static const uint8_t zeros[64];
    const uint64_t size = section_size(&self->header.shape, section);
    const section_state *state = &self->sections[section];
    if (state->written + state->buffered != size)
        return FAIL_CHANGED(self->call->error,
                            "the documents changed while they were read; try again when nothing "
                            "is writing them");
    TRY(cmill_segment_writer_append(self, section, zeros, round_up(size, sizeof zeros) - size));
    return flush(self, section);
}

cmill_status cmill_segment_writer_open(segment_writer *writer, api_call *call, const char *folder,
                                       uint64_t generation, segment_shape shape) {
    writer->call = call;
    writer->header.shape = shape;
    memcpy(writer->header.magic, SEGMENT_MAGIC, sizeof writer->header.magic);
    if (!cmill_pages_allocate(&writer->buffers, SECTIONS * BUFFER_SIZE, false))
        return FAIL_MEMORY(call->error, "writing a segment");
    /* A commit that seemed to fail may still count after a crash, so no name is ever used again. */
    uint64_t seed = fresh_seed();
    snprintf(writer->name.text, sizeof writer->name.text, "%0*" PRIu64 "-%0*" PRIx32 SEGMENT_ENDING,
             GENERATION_DIGITS, generation, RANDOM_DIGITS, (uint32_t)next_random(&seed));
    cmill_join_path(writer->path, folder, writer->name.text);
    TRY(cmill_new_file_open(&writer->file, writer->path, call->error));
    writer->folder = folder;
    const uint64_t size = section_offset(&shape, SECTIONS);
    if (size > MIB) TRY(cmill_new_file_reserve(&writer->file, size, call->error));
    return cmill_segment_writer_append(writer, SECTION_STARTS, &writer->tokens, sizeof(uint64_t));
}

cmill_status cmill_segment_writer_add_document(segment_writer *writer, uint64_t number,
                                               uint64_t length, size_t bucket_set) {
    writer->tokens += length;
    TRY(cmill_segment_writer_append(writer, SECTION_NUMBERS, &number, sizeof number));
    TRY(cmill_segment_writer_append(writer, SECTION_STARTS, &writer->tokens, sizeof(uint64_t)));
    if (writer->header.shape.is_raw) return CMILL_OK;
    return cmill_segment_writer_append(writer, SECTION_BUCKET_SETS, &(uint8_t){(uint8_t)bucket_set},
                                       1);
}

/* ---- The inverted lists ---- */

/* This is the state of a counting sort. Each list has a document once, however many of its tokens
 * have that code. */
typedef struct {
    segment_writer *writer;
    const uint64_t *starts;
    const uint32_t *codes;
    uint64_t *list_starts;
    uint64_t *places;    /* for each list, where its next entry goes */
    uint32_t *last_seen; /* for each list, its last document so far, plus one */
    uint32_t *entries;   /* NULL while the entries are being counted */
} list_sort;

/* Counts or places the entries of the lists from `first` to `end`. */
static cmill_status visit_entries(const list_sort *self, size_t first, size_t end) {
    api_call *call = self->writer->call;
    const uint64_t documents = self->writer->header.shape.documents;
    memset(self->last_seen + first, 0, (end - first) * sizeof *self->last_seen);
    cmill_call_begin_stage(call, "sorting the lists", "documents", documents);
    for (uint32_t place = 0; place < documents; place++) {
        if (place % DOCUMENTS_PER_REPORT == 0) TRY(cmill_call_report(call, place));
        for (uint64_t token = self->starts[place]; token < self->starts[place + 1]; token++) {
            const uint32_t code = self->codes[token];
            if (code < first || code >= end || self->last_seen[code] == place + 1) continue;
            self->last_seen[code] = place + 1;
            if (self->entries) self->entries[self->places[code]] = place;
            self->places[code]++;
        }
    }
    return CMILL_OK;
}

/* Sorts and writes as many lists at a time as fit in `capacity` entries. */
static cmill_status write_entries(const list_sort *self, uint64_t capacity) {
    const size_t lists = self->writer->header.shape.lists;
    const uint64_t *starts = self->list_starts;
    for (size_t first = 0, end = 0; first < lists; first = end) {
        for (; end < lists && starts[end + 1] - starts[first] <= capacity; end++)
            self->places[end] = starts[end] - starts[first];
        TRY(visit_entries(self, first, end));
        TRY(cmill_segment_writer_append(self->writer, SECTION_ENTRIES, self->entries,
                                        (starts[end] - starts[first]) * sizeof *self->entries));
    }
    return CMILL_OK;
}

static cmill_status sort_lists(list_sort *self) {
    segment_writer *writer = self->writer;
    segment_shape *shape = &writer->header.shape;
    if (!shape->is_raw) TRY(visit_entries(self, 0, shape->lists));
    for (size_t code = 0; code < shape->lists; code++)
        self->list_starts[code + 1] = self->list_starts[code] + self->places[code];
    shape->entries = self->list_starts[shape->lists];
    TRY(cmill_segment_writer_append(writer, SECTION_LIST_STARTS, self->list_starts,
                                    section_size(shape, SECTION_LIST_STARTS)));
    /* A single list must fit, and may name every document. */
    const uint64_t room = min_u64(MAX_SORTED_SIZE, writer->call->context->budget / 2);
    const uint64_t capacity =
        max_u64(min_u64(shape->entries, room / sizeof *self->entries), shape->documents + 1);
    self->entries = malloc(capacity * sizeof *self->entries);
    if (!self->entries) return FAIL_MEMORY(writer->call->error, "sorting the lists");
    return write_entries(self, capacity);
}

static cmill_status write_lists(segment_writer *writer, const uint8_t *file) {
    const segment_shape *shape = &writer->header.shape;
    list_sort self = {.writer = writer,
                      .starts = (const void *)(file + section_offset(shape, SECTION_STARTS)),
                      .codes = (const void *)(file + section_offset(shape, SECTION_CODES)),
                      .list_starts = calloc(shape->lists + 1, sizeof *self.list_starts),
                      .places = calloc(shape->lists + 1, sizeof *self.places),
                      .last_seen = calloc(shape->lists + 1, sizeof *self.last_seen)};
    const cmill_status status = self.list_starts && self.places && self.last_seen
                                    ? sort_lists(&self)
                                    : FAIL_MEMORY(writer->call->error, "sorting the lists");
    free(self.list_starts);
    free(self.places);
    free(self.last_seen);
    free(self.entries);
    TRY(status);
    TRY(end_section(writer, SECTION_LIST_STARTS));
    return end_section(writer, SECTION_ENTRIES);
}

/* ---- Finishing ---- */

static cmill_status write_header(segment_writer *self, const uint8_t *file) {
    segment_header *header = &self->header;
    for (segment_part part = 0; part < PARTS; part++)
        TRY(cmill_segment_sum_part(self->call, file, &header->shape, part,
                                   &header->checksums[part]));
    header->checksum = header_checksum(header);
    return cmill_new_file_write(&self->file, header, sizeof *header, 0, self->call->error);
}

typedef cmill_status mapped_step(segment_writer *writer, const uint8_t *file);

static cmill_status run_mapped(segment_writer *self, mapped_step *step) {
    /* The last sections may not have been written yet, and Windows maps nothing beyond the end. */
    const uint64_t size = section_offset(&self->header.shape, SECTIONS);
    TRY(cmill_input_describe(&self->file, self->call->error));
    if (self->file.size < size) TRY(cmill_new_file_reserve(&self->file, size, self->call->error));
    file_window window;
    if (!cmill_input_map_lazily(&self->file, &window, size, 0))
        return FAIL_MEMORY(self->call->error, "reading a new segment back");
    const cmill_status status = step(self, window.data);
    cmill_input_unmap(&window);
    return status;
}

cmill_status cmill_segment_writer_finish(segment_writer *writer) {
    for (segment_section section = 0; section < SECTION_ENTRIES; section++)
        if (section != SECTION_LIST_STARTS) TRY(end_section(writer, section));
    TRY(run_mapped(writer, write_lists));
    TRY(run_mapped(writer, write_header));
    TRY(cmill_new_file_sync(&writer->file, writer->call->error));
    writer->is_finished = true;
    return CMILL_OK;
}

void cmill_segment_writer_close(segment_writer *writer) {
    cmill_pages_release(&writer->buffers);
    if (!writer->folder) return;
    cmill_input_close(&writer->file);
    if (!writer->is_finished) cmill_delete_file(writer->folder, writer->name.text);
    writer->folder = NULL;
}
