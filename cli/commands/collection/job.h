/* What the commands on a collection have in common: the state of one run, opening the collection
 * that the first operand names, and committing a change. */
#ifndef CMILL_CLI_COMMANDS_COLLECTION_JOB_H
#define CMILL_CLI_COMMANDS_COLLECTION_JOB_H

#include "commands/collection/metadata_file.h"
#include "commands/document_ids.h"
#include "commands/token_files.h"

/* These are rows for the table of options of a command that reads or writes a file of ids. */
#define ID_FORMAT_OPTION                                                                           \
    { "--id-format", "text|integer|json", "what each line of ids is (default: text)", 0 }
#define ENCODING_OPTION                                                                            \
    { "--encoding", "NAME", "of the text files (default: UTF-8, UTF-16 or Windows-1252)", 0 }

/* A command fills in the members that it needs, and run_job releases them all. */
typedef struct {
    invocation *use;
    cmill_collection *collection;
    cmill_transaction *transaction;
    cmill_collection_info info;
    token_files files;
    id_format id_format;
    document_ids ids;
    metadata_list metadata;
    cmill_filter filter;
    cmill_documents found;
} collection_job;

typedef cmill_status job_steps(collection_job *job);

/* Reads --id-format, and runs `steps` on a new job. */
cmill_status run_job(invocation *use, job_steps *steps);

/* `options` may be NULL. */
cmill_status open_collection(collection_job *job, const cmill_collection_options *options);

/* Opens the collection if it is not open yet, starts a transaction, and fills in job->info. */
cmill_status begin_transaction(collection_job *job, uint32_t flags);

/* Brings job->info up to date, and commits. The statistics in use->run stay those of the change. */
cmill_status commit_change(collection_job *job);

/* Ends the transaction and closes the collection. Call it before printing a long result, since the
 * database's log would grow for as long as the reader of a pipe takes. */
void close_collection(collection_job *job);

/* Returns CMILL_WITH_METADATA if --with-metadata was given, or else 0. */
uint32_t metadata_flag(const collection_job *job);

/* Prints how many documents a change affected and how many there are now. `verb`, such as "added",
 * is also the member's name in JSON. */
cmill_status print_change(const collection_job *job, const char *verb, uint64_t count);

#endif
