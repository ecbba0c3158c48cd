/* Compares the ids that the user gave with the collection's, and explains those that are not there.
 * The usual cause is that one side has the text "7" where the other has the number 7. Each function
 * needs the job's transaction. */
#ifndef CMILL_CLI_COMMANDS_COLLECTION_KNOWN_IDS_H
#define CMILL_CLI_COMMANDS_COLLECTION_KNOWN_IDS_H

#include "commands/collection/job.h"

/* Fails on the first of job->ids that is not there. */
cmill_status require_known_ids(const collection_job *job);

/* Warns if any of job->ids is not there. */
cmill_status warn_of_unknown_ids(const collection_job *job);

/* Warns if any of job->ids, which are about to be added, is there only as the other kind of id. */
cmill_status warn_of_similar_ids(const collection_job *job);

#endif
