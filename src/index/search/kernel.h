/* The CPU kernel of a search: the loops that are compiled once for each instruction set.
 *
 * In every product a query's tokens lie in the vector lanes, and an element of a centroid or of a
 * document's token is broadcast. Each query token's best score so far is then one lane, and no loop
 * needs a sum across lanes.
 *
 * The functions on float32 may round differently from one instruction set to another. Those on
 * bytes give the same bits on all, so the choice of documents does not depend on the CPU. */
#ifndef CMILL_INDEX_SEARCH_KERNEL_H
#define CMILL_INDEX_SEARCH_KERNEL_H

#include "index/search/kernel_types.h"
#include "os/builds.h"

typedef struct {
    size_t panel_tokens;
    size_t tile_tokens; /* the number that score_tokens decodes at a time */
    uint8_t row_offset; /* 128 if the instructions want one side unsigned, otherwise 0 */

    /* Writes block.padded_count scores for each centroid. */
    void (*score_centroids)(const search_corpus *corpus, query_tokens block, float *scores);
    /* Offers each token's shortlist the centroids that might enter it. The corpus has one set of
     * lists. A centroid whose list is empty is left out, since probing it would find nothing. */
    void (*probe)(const search_corpus *corpus, query_tokens block, const float *scores,
                  shortlist *lists);
    /* Returns MaxSim with the centroids of a document's tokens, of which there is at least one. */
    float (*rough_score)(query_tokens block, const float *scores, token_span document);
    /* Decodes some of a document's tokens, and raises each query token's entry in `best` to its
     * highest score with them. `scratch` takes tile_tokens rows, and `best` has padded_count. */
    void (*score_tokens)(const search_corpus *corpus, query_tokens query, token_span tokens,
                         float *scratch, float *best);

    /* Sets the block's `starts`, once its elements are in place. */
    void (*prepare_block)(byte_block *block, size_t stride);
    /* Scores `count` rows. The scores of tokens that the block lacks are 0. `scores` must have room
     * for SPARE_ROWS more, which may be overwritten. */
    void (*score_rows)(byte_rows rows, size_t count, const byte_block *block, row_scores *scores);
    /* Raises each token's floor until no more than `max_above` rows score above it. There are fewer
     * than 65,536 rows. */
    void (*raise_floors)(const row_scores *scores, size_t count, size_t max_above,
                         row_scores *floors);
    /* Moves the rows that any token scores above its floor to the front of both arrays, and returns
     * how many they are. */
    size_t (*keep_above)(row_scores *scores, uint32_t *ids, size_t count, const row_scores *floors);
    /* Decodes up to DECODED_TOKENS tokens into bytes, and updates `best` and `shortest`. Meanwhile
     * it prefetches the tokens that will come next. */
    void (*estimate_tokens)(estimation *state, token_span tokens, token_span next);

    /* Reads the lists of one block from their cursors to the window's end, and adds `weight` times
     * each document's gains to its total. Returns the lowest document at which a list has stopped,
     * or UINT64_MAX if all have ended. */
    uint64_t (*add_lists)(const document_window *window, size_t entry_size,
                          const probed_list *lists, list_cursor *cursors, size_t count,
                          float weight);
    /* Returns a bit for each of 64 totals that is above the threshold. */
    uint64_t (*totals_above)(const float *totals, float threshold);
} search_kernel;

extern const kernel_build cmill_search_builds[];

#endif
