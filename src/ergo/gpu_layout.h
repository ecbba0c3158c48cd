/* The constants and parameters that build.gpu and scan.gpu share with the host code. A GPU stores
 * each row of the table as a little-endian 256-bit number, as the host does. */
#ifndef CMILL_ERGO_GPU_LAYOUT_H
#define CMILL_ERGO_GPU_LAYOUT_H

#include "scheduler/winners_layout.h"

/* The most buffers (shards) that a table may be split into, since a GPU limits the size of each. */
#define ERGO_SHARDS 8u

/* The parameters of a launch that computes `count` rows from row `first` on, and stores them in one
 * shard from its row `place` on. */
struct ergo_build_params {
    uint32_t height, first, place, count;
};

/* The parameters of a launch that tries `count` nonces from `first` on. */
struct ergo_scan_params {
    struct winner_filter winners;
    uint64_t msg0, msg1, msg2, msg3; /* the job's msg, as little-endian words */
    uint64_t first;
    uint32_t count, rows, shard_rows;
    uint32_t every_hit; /* 1 to output every try's 32-byte hit instead of a list of winners */
};

#endif
