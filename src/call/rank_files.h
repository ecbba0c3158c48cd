/* Makes sure that all the ranks of a job read the same input. */
#ifndef CMILL_CALL_RANK_FILES_H
#define CMILL_CALL_RANK_FILES_H

#include "call/ranks.h"
#include "format/npy_rows.h"

/* Fails unless these files have the same contents for every rank. A file that all the ranks share
 * is not read. If the ranks have separate copies of a file, each reads the whole of its own. */
cmill_status cmill_ranks_agree_on_files(api_call *call, const npy_rows *input);

#endif
