/* Reciprocal rank fusion and relative score fusion, with next-plaid's formulas. */
#include "serve/fusion.h"

#include <stdlib.h>

static size_t append_shares(const cmill_documents *hits, double weight, bool by_rank,
                            cmill_document *to) {
    for (size_t i = 0; i < hits->count; i++) {
        const double lowest = hits->items[hits->count - 1].score,
                     range = hits->items[0].score - lowest;
        const double relative = range > 0 ? (hits->items[i].score - lowest) / range : 1;
        to[i] = hits->items[i];
        to[i].score = weight * (by_rank ? 1 / (60.0 + (double)(i + 1)) : relative);
    }
    return hits->count;
}

static int earlier_first(const void *a, const void *b) {
    const cmill_document *left = a, *right = b;
    return (left->position > right->position) - (left->position < right->position);
}

static int better_first(const void *a, const void *b) {
    const cmill_document *left = a, *right = b;
    if (left->score == right->score) return earlier_first(a, b);
    return left->score > right->score ? -1 : 1;
}

size_t fuse_hits(const cmill_documents *by_vectors, const cmill_documents *by_keywords,
                 double alpha, bool by_rank, cmill_document *fused) {
    size_t count = append_shares(by_vectors, alpha, by_rank, fused), distinct = 0;
    count += append_shares(by_keywords, 1 - alpha, by_rank, fused + count);
    qsort(fused, count, sizeof *fused, earlier_first);
    for (size_t i = 0; i < count; i++) {
        if (distinct > 0 && fused[distinct - 1].position == fused[i].position)
            fused[distinct - 1].score += fused[i].score;
        else
            fused[distinct++] = fused[i];
    }
    qsort(fused, distinct, sizeof *fused, better_first);
    return distinct;
}
