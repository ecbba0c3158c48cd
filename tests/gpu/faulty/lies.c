/* The functions that spoil a kernel's output, and the table that says which fault uses each. */
#include "lies.h"

#include "base/util.h"
#include "ergo/gpu_layout.h"
#include "webcash/gpu_layout.h"

#include <string.h>

bool is_spoilt(fault_extent extent, size_t index, size_t count) {
    switch (extent) {
    case MIDDLE_ONE_ONCE: return index == count / 2;
    case LAST_RESULT: return index + 1 == count;
    case ALL_BUT_THE_ENDS: return index >= count / 8 + 1 && index + count / 8 + 1 < count;
    case ONE_IN_200: return index % 200 == 100 && index + 1 < count;
    default: return true;
    }
}

static void list_try(uint32_t *list, uint32_t index) {
    uint32_t *entry = list + WINNERS_HEADER_WORDS + 2 * (size_t)list[0]++;
    entry[0] = index;
    entry[1] = 0;
}

#define SPOILER(name)                                                                              \
    static void name(uint32_t *words, __attribute__((unused)) size_t count,                        \
                     __attribute__((unused)) fault_extent extent)

SPOILER(list_a_loser) {
    list_try(words, words[WINNERS_HEADER_WORDS] == 0);
}

SPOILER(list_a_stray) {
    list_try(words, INT32_MAX);
}

SPOILER(list_one_twice) {
    uint32_t *first = words + WINNERS_HEADER_WORDS;
    memcpy(first + 2 * (size_t)words[0]++, first, 2 * sizeof *first);
}

SPOILER(clear) {
    memset(words, 0, count * sizeof *words);
}

SPOILER(add_a_zero) {
    words[0] += 1U << WEBCASH_NONCE_BITS;
}

SPOILER(move_the_nonce) {
    words[0] |= (1U << WEBCASH_NONCE_BITS) - 1;
}

/* Flips bits in word `offset` of the records that are to be spoilt. */
static void flip(uint32_t *words, size_t count, fault_extent extent, size_t record, size_t offset,
                 uint32_t bits) {
    for (size_t i = 0; i < count / record; i++)
        if (is_spoilt(extent, i, count / record)) words[i * record + offset] ^= bits;
}

SPOILER(flip_a_last_bit) {
    flip(words, count, extent, 1, 0, 1);
}

SPOILER(change_exponents) {
    flip(words, count, extent, 1, 0, 1U << 23);
}

SPOILER(nudge_sums) {
    flip(words, count, extent, 2, 0, 64); /* by 4e-6 or more */
}

SPOILER(misjudge_ranges) {
    flip(words, count, extent, 2, 1, 1);
}

SPOILER(swap_best_entries) {
    flip(words, count, extent, 8, 4, 1);
}

/* Off by as much as TF32 would be, which seldom changes a code. */
SPOILER(blur_scores) {
    for (size_t i = 0; i < count; i++)
        if (i % 8 < 4 && is_spoilt(extent, i / 8, count / 8)) words[i] ^= 1U << 12;
}

/* The winner is moved to the last place, so that only assigning the row again can show it. */
SPOILER(hide_the_best) {
    for (size_t row = 0; row < count / 8; row++) {
        if (!is_spoilt(extent, row, count / 8)) continue;
        uint32_t *ceilings = words + 8 * row, *entries = ceilings + 4;
        const uint32_t best = entries[0];
        memmove(ceilings, ceilings + 1, 3 * sizeof *ceilings);
        memmove(entries, entries + 1, 3 * sizeof *entries);
        entries[3] = best;
    }
}

SPOILER(make_entries_wild) {
    flip(words, count, extent, 8, 4, 1U << 30);
}

static const lie lies[] = {
    {FALSE_WINNER, 3, "webcash_scan", list_a_loser},
    {FALSE_WINNER, 9, "ergo_scan", list_a_loser},
    {FALSE_WINNER, 2, "bittensor_scan", list_a_loser},
    {STRAY_WINNER, 3, "webcash_scan", list_a_stray},
    {STRAY_WINNER, 9, "ergo_scan", list_a_stray},
    {STRAY_WINNER, 2, "bittensor_scan", list_a_stray},
    {DOUBLE_WINNER, 9, "ergo_scan", list_one_twice},
    {WRONG_RANGE, 2, "integrate_sum", misjudge_ranges},
    {EMPTY_LIST, 3, "webcash_scan", clear},
    {EMPTY_LIST, 9, "ergo_scan", clear},
    {EMPTY_LIST, 2, "bittensor_scan", clear},
    {BOASTED_BEST, 2, "webcash_scan", add_a_zero},
    {STRAY_BEST, 2, "webcash_scan", move_the_nonce},
    {NO_BESTS, 2, "webcash_scan", clear},
    {WRONG_HIT, 9, "ergo_scan", flip_a_last_bit},
    {WRONG_SUM, 2, "integrate_sum", nudge_sums},
    {WRONG_CODE, 5, "assign_best_four", swap_best_entries},
    {HIDDEN_BEST, 5, "assign_best_four", hide_the_best},
    {COARSE_SCORES, 5, "assign_best_four", blur_scores},
    {NO_SCORES, 5, "assign_best_four", clear},
    {WILD_CODE, 5, "assign_best_four", make_entries_wild},
    {WRONG_LENGTH, 2, "assign_radii", change_exponents},
};

const lie *find_lie(fault_kind fault, const char *kernel, const void *params) {
    if (strcmp(kernel, "ergo_scan") == 0 &&
        ((const struct ergo_scan_params *)params)->every_hit != (fault == WRONG_HIT))
        return NULL;
    for (const lie *each = lies; each < lies + COUNT_OF(lies); each++)
        if (each->fault == fault && strcmp(each->kernel, kernel) == 0) return each;
    return NULL;
}
