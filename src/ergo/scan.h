/* A run over Ergo nonces, as its CPU and GPU parts share it. */
#ifndef CMILL_ERGO_SCAN_H
#define CMILL_ERGO_SCAN_H

#include "ergo/kernel.h"
#include "ergo/reference.h"
#include "ergo/table.h"

/* The CPU kernel's pipeline fills and drains once a chunk. */
enum { CHUNK_TRIES = 2048 };

typedef struct {
    cmill_ergo_solution *items;
    size_t count, capacity;
} solution_list;

typedef struct {
    cmill_ergo_job job;
    const ergo_kernel *kernel;
    const cmill_ergo_table *table; /* NULL only if no GPU takes part */
    const u256 *host_rows;         /* NULL if each of the CPU's tries hashes its own rows */
    uint8_t (*all_hits)[32];       /* for cmill_ergo_hits; the rest is for a scan */
    size_t memo_slots;
    solution_list winners;
} ergo_search;

typedef struct {
    uint8_t hits[CHUNK_TRIES][32];
    solution_list winners; /* of the lease in hand */
    ergo_memo_slot memo[];
} scan_scratch;

static inline bool hit_wins(const uint8_t hit[32], const uint8_t target[32]) {
    return load_be64(hit) <= load_be64(target) && memcmp(hit, target, 32) < 0;
}

cmill_status cmill_ergo_append_solutions(solution_list *list, const cmill_ergo_solution *items,
                                         size_t count, cmill_error *error);

/* These are for a scan's leases. The first asks the reference. */
cmill_ergo_solution cmill_ergo_recompute(const ergo_search *search, const work_lease *lease,
                                         uint64_t nonce);
cmill_status cmill_ergo_keep_if_winner(const ergo_search *search, const work_lease *lease,
                                       const cmill_ergo_solution *solution);
void cmill_ergo_drop_lease_winners(const work_lease *lease);

extern const gpu_work cmill_ergo_scan_gpu_work, cmill_ergo_hits_gpu_work;

#endif
