/* MaxSim in float64, one element at a time: the sum, over the query's tokens, of each one's highest
 * product with a decoded token of the document. */
#include "index/search/reference.h"

#include <math.h>

/* A decoded token is its centroid plus a bucket's weight for each element, scaled to unit length.
 */
static double product_with_token(const search_corpus *corpus, const float *query_token,
                                 token_span tokens, uint64_t number) {
    const unpacker *table = &tokens.codec->table;
    const size_t per_byte = 8 / table->nbits;
    const float *centroid = centroid_of_token(tokens, number, corpus->width);
    const uint8_t *packed = tokens.packed + number * corpus->row_size;
    double product = 0, square = 0;
    for (size_t i = 0; i < corpus->width; i++) {
        const double weight = table->weights[packed[i / per_byte] * per_byte + i % per_byte];
        const double element = centroid[i] + weight;
        product += query_token[i] * element;
        square += element * element;
    }
    return product / fmax(sqrt(square), SHORTEST_TOKEN);
}

double cmill_search_reference(const search_corpus *corpus, const float *query, size_t count,
                              uint64_t document) {
    const token_span tokens = tokens_of(corpus, document);
    double score = 0;
    for (size_t q = 0; q < count; q++) {
        double best = -INFINITY;
        for (uint64_t number = 0; number < tokens.count; number++)
            best =
                fmax(best, product_with_token(corpus, query + q * corpus->width, tokens, number));
        score += best;
    }
    return score;
}
