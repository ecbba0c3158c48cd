/* Names the files of an index's chunks, reads its format number, and decides whether a folder is an
 * index that a build may replace. */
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
    /* A name is the prefix, the chunk's number, a dot and the suffix. */
    static const struct {
        const char *prefix, *suffix;
    } parts[CHUNK_FILES] = {[CHUNK_CODES] = {"", "codes.npy"},
                            [CHUNK_RESIDUALS] = {"", "residuals.npy"},
                            [CHUNK_LENGTHS] = {"doclens.", "json"},
                            [CHUNK_METADATA] = {"", "metadata.json"}};
    file_name name;
    snprintf(name.text, sizeof name.text, "%s%" PRIu64 ".%s", parts[file].prefix, chunk,
             parts[file].suffix);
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
    return *names != NULL;
}

/* Returns whether this is a name that nothing but an index has. */
static bool is_index_file(const char *name) {
    const uint64_t chunk = strtoull(name + strcspn(name, "0123456789"), NULL, 10);
    for (chunk_file file = 0; file < CHUNK_FILES; file++)
        if (strcmp(name, cmill_chunk_file_name(file, chunk).text) == 0) return true;
    return is_among(name, (const char *[]){MAGNITUDES_FILE, CUTOFFS_FILE, WEIGHTS_FILE,
                                           THRESHOLD_FILE, LISTS_FILE, LIST_LENGTHS_FILE, NULL});
}

/* An index may also hold these files, whose names do not prove it to be one. The list leaves out
 * metadata.db and config.json, which hold what a user gave fast-plaid or next-plaid besides
 * vectors, and so must not be deleted. */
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

/* Returns whether this file is a copy of recent input that fast-plaid or next-plaid keeps. A user
 * might pick the same names, so the name is not enough: next-plaid's copies have a file of lengths
 * beside them, and fast-plaid's are pickled. */
static bool is_kept_input(file_handle folder, const char *name) {
    const char *lengths = NULL;
    if (strcmp(name, "embeddings.npy") == 0) lengths = "embeddings_lengths.json";
    if (strcmp(name, "buffer.npy") == 0) lengths = "buffer_lengths.json";
    if (!lengths) return false;
    file_facts facts;
    if (cmill_folder_describe_entry(folder, lengths, &facts)) return true;

    /* The header of a pickled array gives its type as '|O', near the start of the dict. */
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

/* A folder is an index if it has the metadata and this many files that pass is_index_file. */
enum { MIN_INDEX_FILES = 3 };

typedef struct {
    const replacement_rules *rules;
    bool has_metadata;
    size_t index_files;
    char foreign[NAME_CAPACITY]; /* an entry that is no part of an index, or empty */
    char input[NAME_CAPACITY];   /* an entry that is one of the build's inputs, or empty */
} folder_scan;

static cmill_status scan_entry(void *state, file_handle folder, const char *name,
                               cmill_error *error) {
    (void)error;
    folder_scan *self = state;
    file_facts facts;
    const bool is_file =
        cmill_folder_describe_entry(folder, name, &facts) && facts.kind == FILE_KIND_REGULAR;
    if (strcmp(name, METADATA_FILE) == 0) self->has_metadata = true;
    if (is_index_file(name)) self->index_files++;
    if (!is_file ||
        !(is_index_file(name) || is_among(name, OTHER_FILES) || is_kept_input(folder, name)))
        snprintf(self->foreign, sizeof self->foreign, "%s", name);
    if (!is_file) return CMILL_OK;
    for (size_t i = 0; i < COUNT_OF(self->rules->inputs); i++)
        if (cmill_npy_rows_use_file(self->rules->inputs[i], facts.identity))
            snprintf(self->input, sizeof self->input, "%s", name);
    return CMILL_OK;
}

/* Fails if the folder's metadata gives a later format than this release writes. Metadata that is
 * absent or damaged gives no format, and passes. `shown` is what messages call the folder. */
static cmill_status check_not_later_format(const char *folder, const char *shown,
                                           cmill_error *error) {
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
    TRY(check_not_later_format(path, shown, error));
    TRY(cmill_folder_visit(path, scan_entry, &self, error));
    if (!self.has_metadata || self.index_files < MIN_INDEX_FILES)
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
