/* The files that a command writes about the documents in job->found. They appear together, or not
 * at all. */
#ifndef CMILL_CLI_COMMANDS_COLLECTION_OUTPUTS_H
#define CMILL_CLI_COMMANDS_COLLECTION_OUTPUTS_H

#include "commands/collection/job.h"
#include "os/output_file.h"

enum { MAX_OUTPUTS = 4 };

/* Start with a zeroed struct, and commit its files with cmill_outputs_commit. */
typedef struct {
    output_file files[MAX_OUTPUTS];
    size_t count;
} output_set;

/* Starts the file that the option `name` gives, or sets *file to NULL if that was not given. It
 * refuses the file of --ids, another file of the set, and any file in the collection's folder. */
cmill_status open_output(const collection_job *job, output_set *set, const char *name,
                         const output_file **file);

/* Fails if the file, which may be NULL, would lie directly in `folder`. */
cmill_status check_not_in_folder(const output_file *file, const char *folder, cmill_error *error);

/* The next two write a line for each document, and do nothing if `file` is NULL. */

/* Writes the ids in the job's format. It fails unless they can be read back as they are. */
cmill_status write_id_lines(collection_job *job, const output_file *file);

cmill_status write_metadata_lines(collection_job *job, const output_file *file);

void close_outputs(output_set *set);

#endif
