/* Checks the paths of output files, and writes those that have a line for each document. */
#include "commands/collection/outputs.h"

#include "commands/escaped_text.h"
#include "framework/arguments.h"
#include "os/streams.h"

#include <stdlib.h>
#include <string.h>

cmill_status check_not_in_folder(const output_file *file, const char *folder, cmill_error *error) {
    if (!file || file->is_device) return CMILL_OK;
    char parent[PATH_CAPACITY], inside[PATH_CAPACITY], target[PATH_CAPACITY];
    if (!cmill_join_path(inside, folder, cmill_split_path(parent, file->target)) ||
        !cmill_resolve_target(target, inside) || strcmp(target, file->target) != 0)
        return CMILL_OK;
    return FAIL_EXISTS(error,
                       PATH_FORMAT " is in the folder " PATH_FORMAT
                                   ", which must hold only its own files; write to another folder",
                       file->path, folder);
}

static bool is_file_of_ids(const invocation *use, const char *path) {
    const char *ids = option_value(use, "--ids");
    if (!ids) return false;
    return strcmp(ids, "-") == 0 ? cmill_path_is_open_as(path, STANDARD_STREAM_INPUT)
                                 : cmill_paths_are_one_file(path, ids);
}

cmill_status open_output(const collection_job *job, output_set *set, const char *name,
                         const output_file **file) {
    const invocation *use = job->use;
    const char *path;
    *file = NULL;
    TRY(read_output_path(use, name, &path));
    if (!path) return CMILL_OK;
    if (is_file_of_ids(use, path))
        return FAIL_EXISTS(
            use->error, PATH_FORMAT " is both an input and an output; write to another file", path);
    output_file *opened = &set->files[set->count++];
    TRY(cmill_output_open(opened, path, use->error));
    for (const output_file *other = set->files; other < opened; other++)
        if (!opened->is_device && strcmp(other->target, opened->target) == 0)
            return FAIL_INPUT(use->error, PATH_FORMAT " is given for two outputs; name two files",
                              path);
    *file = opened;
    return check_not_in_folder(opened, use->operands[0], use->error);
}

void close_outputs(output_set *set) {
    for (size_t i = 0; i < set->count; i++) cmill_output_close(&set->files[i]);
}

/* ---- Lines ---- */

static void print_id_lines(void *state, FILE *to) {
    const collection_job *job = state;
    const id_place place = job->id_format == IDS_AS_JSON ? ID_IN_JSON : ID_IN_TABLE;
    for (uint64_t i = 0; i < job->found.count; i++) {
        write_id(to, &job->found.items[i].id, place);
        putc('\n', to);
    }
}

static void print_metadata_lines(void *state, FILE *to) {
    const collection_job *job = state;
    for (uint64_t i = 0; i < job->found.count; i++) {
        write_json_text(to, job->found.items[i].metadata);
        putc('\n', to);
    }
}

static cmill_status write_lines(collection_job *job, const output_file *file, text_writer *print) {
    char *text = capture_text(print, job);
    if (!text) return FAIL_MEMORY(job->use->error, "the lines");
    const cmill_status status = cmill_output_write(file, text, strlen(text), 0, job->use->error);
    free(text);
    return status;
}

static cmill_status check_ids_are_plain(const collection_job *job) {
    const cmill_document *items = job->found.items;
    for (uint64_t i = 0; i < job->found.count; i++) {
        if (!items[i].id.text != !items[0].id.text)
            return FAIL_INPUT(job->use->error, "some ids are numbers and some are text, which "
                                               "plain lines cannot show; give --id-format json");
        if (id_needs_quotes(&items[i].id, ID_IN_TABLE))
            return FAIL_INPUT(job->use->error,
                              "the id %.500s is not safe as a plain line; give --id-format json",
                              name_id(&items[i].id).message);
    }
    return CMILL_OK;
}

cmill_status write_id_lines(collection_job *job, const output_file *file) {
    if (!file) return CMILL_OK;
    if (job->id_format != IDS_AS_JSON) TRY(check_ids_are_plain(job));
    return write_lines(job, file, print_id_lines);
}

cmill_status write_metadata_lines(collection_job *job, const output_file *file) {
    return file ? write_lines(job, file, print_metadata_lines) : CMILL_OK;
}
