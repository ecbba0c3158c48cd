/* Assigns token vectors to centroids, and gets their residuals. */
#include <checkmill.h>

#include <inttypes.h>
#include <stdio.h>

int main(void) {
    const float centres[3][2] = {{1, 0}, {0, 1}, {-1, 0}};
    const float tokens[2][2] = {{0.6F, 0.8F}, {-0.8F, 0.6F}};
    const cmill_matrix centroids = {
        .struct_size = sizeof centroids, .data = centres, .rows = 3, .columns = 2};
    const cmill_matrix vectors = {
        .struct_size = sizeof vectors, .data = tokens, .rows = 2, .columns = 2};
    int64_t codes[2];
    float residuals[2 * 2];

    cmill_error error;
    cmill_context *context;
    cmill_plaid_codebook *codebook = NULL; /* can be reused for any number of batches */
    cmill_status status = cmill_context_create(NULL, &context, &error);
    if (status == CMILL_OK)
        status = cmill_plaid_codebook_create(context, &centroids, &codebook, NULL, &error);
    if (status == CMILL_OK)
        status = cmill_plaid_assign(codebook, &vectors, codes, residuals, NULL, &error);
    cmill_plaid_codebook_destroy(codebook);
    cmill_context_destroy(context);
    if (status != CMILL_OK) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }

    for (size_t i = 0; i < 2; i++)
        printf("centroid %" PRId64 ", residual (%g, %g)\n", codes[i], residuals[2 * i],
               residuals[2 * i + 1]);
    return 0;
}
