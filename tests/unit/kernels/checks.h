/* Each check holds one build of a kernel against the reference, on inputs drawn from `seed`. */
#ifndef CMILL_TESTS_KERNEL_CHECKS_H
#define CMILL_TESTS_KERNEL_CHECKS_H

#include "../support.h"

#include "call/context.h"

/* The context has one thread, and just the features of the build under test. */
typedef void kernel_check(cmill_context *context, uint64_t seed);

kernel_check check_webcash_ranges, check_webcash_past_32_zeros;
kernel_check check_ergo_rows, check_ergo_hits, check_ergo_past_4_gib;
kernel_check check_bittensor_ranges;
kernel_check check_integrate_blocks, check_integrate_rules, check_integrate_panels,
    check_integrate_extremes;
kernel_check check_plaid_shapes, check_plaid_hard_data, check_plaid_handover,
    check_plaid_tight_bounds, check_plaid_full_halves, check_plaid_clusters, check_plaid_biases;
kernel_check check_pruned_codes, check_pruned_cells;
kernel_check check_index_scores, check_index_packing;
kernel_check check_search_rows, check_search_estimates, check_search_lists;

#endif
