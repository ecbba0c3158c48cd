#include "index/store/layout.h"

#include "base/error.h"
#include "format/json.h"
#include "os/folder_listing.h"
#include "os/path.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

file_name cmill_chunk_file_name(chunk_file file, uint64_t chunk) {
    static const char *const around[CHUNK_FILES][2] = {[CHUNK_CODES] = {"", "codes.npy"},
                                                       [CHUNK_RESIDUALS] = {"", "residuals.npy"},
                                                       [CHUNK_LENGTHS] = {"doclens.", "json"},
                                                       [CHUNK_METADATA] = {"", "metadata.json"}};
    file_name name;
    snprintf(name.text, sizeof name.text, "%s%" PRIu64 ".%s", around[file][0], chunk,
             around[file][1]);
    return name;
}

cmill_status cmill_read_index_format(const input_file *metadata, uint64_t *format,
                                     cmill_error *error) {
    json_member member = {.key = FORMAT_KEY};
    TRY(cmill_json_read_members(metadata, &member, 1, error));
    *format = member.is_named ? member.value : 1;
    if (*format > 0) return CMILL_OK;
    return FAIL_DAMAGED(error,
                        PATH_FORMAT ": \"" FORMAT_KEY "\" is not a whole number of 1 or more",
                        metadata->path);
}

static bool is_among(const char *name, const char *const *names) {
    while (*names && strcmp(*names, name) != 0) names++;
    return *names;
}

/* Names that nothing but an index has. */
static bool is_index_file(const char *name) {
    const uint64_t chunk = strtoull(name + strcspn(name, "0123456789"), NULL, 10);
    for (chunk_file file = 0; file < CHUNK_FILES; file++)
        if (strcmp(name, cmill_chunk_file_name(file, chunk).text) == 0) return true;
    return is_among(name, (const char *[]){MAGNITUDES_FILE, CUTOFFS_FILE, WEIGHTS_FILE,
                                           THRESHOLD_FILE, LISTS_FILE, LIST_LENGTHS_FILE, NULL});
}

/* Not metadata.db or config.json, which hold what a user gave the other builders besides vectors.
 */
static const char *const OTHER_FILES[] = {METADATA_FILE,
                                          PLAN_FILE,
                                          CENTROIDS_FILE,
                                          MERGED_CODES_FILE,
                                          "merged_codes.manifest.json",
                                          "merged_codes.lock",
                                          MERGED_RESIDUALS_FILE,
                                          "merged_residuals.manifest.json",
                                          "merged_residuals.lock",
                                          "embeddings_lengths.json",
                                          "buffer_lengths.json",
                                          "buffer_info.json",
                                          PEER_LOCK_FILE,
                                          ".DS_Store",
                                          NULL};

/* The other builders keep copies of recent input under names that a user might pick too.
 * next-plaid's have their lengths beside them, and fast-plaid's are pickled. */
static bool is_kept_input(file_handle folder, const char *name) {
    const char *lengths = strcmp(name, "embeddings.npy") == 0 ? "embeddings_lengths.json"
                          : strcmp(name, "buffer.npy") == 0   ? "buffer_lengths.json"
                                                              : NULL;
    if (!lengths) return false;
    file_facts facts;
    if (cmill_folder_describe_entry(folder, lengths, &facts)) return true;
    enum { DICT_AT = 10 };
    char dict[64] = "";
    input_file file;
    if (cmill_input_open_in(&file, folder, name, name, NULL) != CMILL_OK) return false;
    const bool was_read =
        file.size > DICT_AT &&
        cmill_input_read(&file, dict, min_u64(sizeof dict - 1, file.size - DICT_AT), DICT_AT,
                         NULL) == CMILL_OK;
    cmill_input_close(&file);
    return was_read && strstr(dict, "'|O'");
}

enum { TELLING_FILES_OF_AN_INDEX = 3 };

typedef struct {
    const replacement_rules *rules;
    bool has_metadata;
    size_t telling;
    char foreign[NAME_CAPACITY], input[NAME_CAPACITY]; /* one of each, or empty */
} folder_scan;

static cmill_status count_entry(void *state, file_handle folder, const char *name,
                                cmill_error *error) {
    (void)error;
    folder_scan *self = state;
    file_facts facts;
    const bool is_file = cmill_folder_describe_entry(folder, name, &facts) && facts.is_regular;
    self->has_metadata |= strcmp(name, METADATA_FILE) == 0;
    self->telling += is_index_file(name);
    if (!is_file ||
        !(is_index_file(name) || is_among(name, OTHER_FILES) || is_kept_input(folder, name)))
        snprintf(self->foreign, sizeof self->foreign, "%s", name);
    for (size_t i = 0; is_file && i < COUNT_OF(self->rules->inputs); i++)
        if (cmill_npy_rows_use_file(self->rules->inputs[i], facts.identity))
            snprintf(self->input, sizeof self->input, "%s", name);
    return CMILL_OK;
}

/* Metadata that is absent or damaged names no format, and passes. */
static cmill_status spare_later_format(const char *folder, const char *shown, cmill_error *error) {
    char path[PATH_CAPACITY];
    input_file metadata;
    if (!cmill_join_path(path, folder, METADATA_FILE) ||
        cmill_input_open(&metadata, path, NULL) != CMILL_OK)
        return CMILL_OK;
    uint64_t format;
    const cmill_status status = cmill_read_index_format(&metadata, &format, error);
    cmill_input_close(&metadata);
    if (status == CMILL_ERROR_INPUT) return CMILL_OK;
    TRY(status);
    if (format <= INDEX_FORMAT) return CMILL_OK;
    return FAIL_LATER_FORMAT(error,
                             PATH_FORMAT " is an index of format %" PRIu64
                                         ", from a later checkmill, so this one never replaces it; "
                                         "delete it yourself, or name another folder",
                             shown, format);
}

cmill_status cmill_check_index_replaceable(const char *path, const void *rules,
                                           cmill_error *error) {
    folder_scan self = {.rules = rules};
    const char *shown = self.rules->shown;
    TRY(spare_later_format(path, shown, error));
    TRY(cmill_folder_visit(path, count_entry, &self, error));
    if (!self.has_metadata || self.telling < TELLING_FILES_OF_AN_INDEX)
        return FAIL_EXISTS(error,
                           PATH_FORMAT " is not empty and is not an index%s, so it is never "
                                       "replaced; name a new or empty folder",
                           shown, self.has_metadata ? "" : " (it has no " METADATA_FILE ")");
    if (!self.rules->may_replace)
        return FAIL_EXISTS(error,
                           PATH_FORMAT " is an index already; replace it with --force, or "
                                       "name another folder",
                           shown);
    if (!*self.input && !*self.foreign) return CMILL_OK;
    return FAIL_EXISTS(error,
                       PATH_FORMAT " also holds " QUOTED_FORMAT ", which is %s and would be "
                                   "lost with it; move that out first",
                       shown, *self.input ? self.input : self.foreign,
                       *self.input ? "an input" : "not part of the index");
}
