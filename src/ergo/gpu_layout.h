/* Shared by the host, build.gpu and scan.gpu. A row is a little-endian number, as on the host. */
#ifndef CMILL_ERGO_GPU_LAYOUT_H
#define CMILL_ERGO_GPU_LAYOUT_H

#include "scheduler/winners_layout.h"

#define ERGO_SHARDS 8u

/* Rows from `first` on, to be stored from `place` on in one shard. */
struct ergo_build_params {
    uint32_t height, first, place, count;
};

struct ergo_scan_params {
    struct winner_filter winners;
    uint64_t msg0, msg1, msg2, msg3; /* as BLAKE2b reads them */
    uint64_t first;
    uint32_t count, rows, shard_rows;
    uint32_t every_hit; /* 1 to write each try's 32 bytes in place of a list */
};

#endif
