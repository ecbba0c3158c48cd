/* The state of a pass over a range of Ergo nonces, which the CPU code (ergo.c) and the GPU code
 * (gpu_scan.c) share. It serves cmill_ergo_scan, which finds the winners, and cmill_ergo_hits,
 * which outputs every hit. */
#ifndef CMILL_ERGO_SCAN_H
#define CMILL_ERGO_SCAN_H

#include "ergo/kernel.h"
#include "ergo/reference.h"
#include "ergo/table.h"

/* The number of nonces in one call of the CPU kernel. It is large because the kernel's pipeline
 * fills and drains once in each call. */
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
    uint8_t (*all_hits)[32];       /* the output of cmill_ergo_hits */

    /* Only cmill_ergo_scan uses these. */
    size_t memo_size; /* the number of entries in each worker's memo */
    solution_list winners;
} ergo_scan;

/* A worker's scratch during cmill_ergo_scan. */
typedef struct {
    uint8_t hits[CHUNK_TRIES][32];
    solution_list winners; /* those of the current lease */
    ergo_memo_entry memo[];
} scan_scratch;

/* Returns whether a hit is below the target. Comparing the first eight bytes rejects most hits
 * without a call of memcmp. */
static inline bool hit_wins(const uint8_t hit[32], const uint8_t target[32]) {
    return load_be64(hit) <= load_be64(target) && memcmp(hit, target, 32) < 0;
}

/* Appends `count` solutions to a list, growing it as needed. */
cmill_status cmill_ergo_append_solutions(solution_list *list, const cmill_ergo_solution *items,
                                         size_t count, cmill_error *error);

/* Computes a nonce's hit with the reference, using the memo in the lease's scratch. */
cmill_ergo_solution cmill_ergo_recompute(const ergo_scan *scan, const work_lease *lease,
                                         uint64_t nonce);

/* Adds a solution to the lease's winners if its hit is below the target. */
cmill_status cmill_ergo_keep_if_winner(const ergo_scan *scan, const work_lease *lease,
                                       const cmill_ergo_solution *solution);

/* Frees and empties the lease's list of winners. */
void cmill_ergo_drop_lease_winners(const work_lease *lease);

extern const gpu_work cmill_ergo_scan_gpu_work, cmill_ergo_hits_gpu_work;

#endif
