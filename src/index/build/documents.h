/* The survey of the tokens that a build or its training learns from, which leaves out rows of
 * zeros. What follows is then as if those rows had never been given. */
#ifndef CMILL_INDEX_BUILD_DOCUMENTS_H
#define CMILL_INDEX_BUILD_DOCUMENTS_H

#include "index/build/sample.h"

/* `tokens` are the build_context's, and the samples are open. If there are rows of zeros it warns,
 * and changes the tokens' rows and lengths, the build_context's number of centroids and the
 * samples. */
cmill_status cmill_validate_documents(build_context *build_ctx, token_input *tokens,
                                      token_sample *samples, size_t sample_count);

#endif
