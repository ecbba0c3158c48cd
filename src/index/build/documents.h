/* Validates the tokens that a build or one of its steps learns from, and leaves out rows of zeros.
 * The later steps then run as if those rows had never been given. */
#ifndef CMILL_INDEX_BUILD_DOCUMENTS_H
#define CMILL_INDEX_BUILD_DOCUMENTS_H

#include "index/build/sample.h"

/* Checks every row and fills the samples, which must be open. `tokens` must be the build's own. If
 * there are rows of zeros it warns, and it changes the tokens' rows and lengths, the build's number
 * of centroids and the samples to match. */
cmill_status cmill_validate_documents(build_context *build, token_input *tokens,
                                      token_sample *samples, size_t sample_count);

#endif
