/* Reads the options that select documents: a file of ids, and a condition with its values. */
#ifndef CMILL_CLI_COMMANDS_COLLECTION_SELECTION_H
#define CMILL_CLI_COMMANDS_COLLECTION_SELECTION_H

#include "commands/collection/job.h"

/* These are rows for a table of options. */
#define WHERE_OPTION                                                                               \
    { "--where", "SQL", "a condition on the metadata's keys, such as 'year > ?'", OPTION_ONCE }
#define PARAMETER_OPTION                                                                           \
    { "--parameter", "JSON", "the value of the next ?, such as 7 or '\"text\"'", OPTION_IN_ORDER }

/* Fills in job->filter from --where and --parameter. If the option `ids_option` was given, it also
 * reads that file into job->ids, and limits the filter to those. */
cmill_status read_selection(collection_job *job, const char *ids_option);

#endif
