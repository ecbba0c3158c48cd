/* Puts the parts of the search's kernel together. It is compiled once for each instruction set. */
#include "index/search/kernel.h"

#include "index/search/byte_lanes.h"
#include "index/search/float_lanes.h"
#include "index/search/ranking_lanes.h"

const search_kernel KERNEL_NAME(cmill_search_kernel) = {
    .panel_tokens = PANEL_TOKENS,
    .tile_tokens = TILE_TOKENS,
    .row_offset = ROW_OFFSET,
    .score_centroids = score_centroids,
    .probe = probe,
    .rough_score = rough_score,
    .score_tokens = score_tokens,
    .prepare_block = prepare_block,
    .score_rows = score_rows,
    .raise_floors = raise_floors,
    .keep_above = keep_above,
    .estimate_tokens = estimate_tokens,
    .add_lists = add_lists,
    .totals_above = totals_above,
};
