/* Merges the listings that are one card. It makes a pass for each kind of evidence, from the
 * strongest to the weakest. */
#include "gpu/duplicates.h"

#include <string.h>

typedef enum { SAME_ADDRESS, SAME_NAME, SAME_VENDOR, KINDS_OF_EVIDENCE } evidence;

/* The first pass takes a guessed PCI domain to be right. The later passes ignore it, since by then
 * the listings that match in full have been paired. */
static bool addresses_agree(evidence kind, const gpu_info *a, const gpu_info *b) {
    const bool is_guessed = a->pci_domain_is_guessed || b->pci_domain_is_guessed;
    if (is_guessed && a->vendor_id != b->vendor_id) return false;
    if (!is_guessed || kind == SAME_ADDRESS) return strcmp(a->pci, b->pci) == 0;
    return strcmp(a->pci + strcspn(a->pci, ":"), b->pci + strcspn(b->pci, ":")) == 0;
}

static bool suggests_one_card(evidence kind, const gpu_info *a, const gpu_info *b) {
    if (a->pci[0] && b->pci[0]) return addresses_agree(kind, a, b);
    if (kind == SAME_NAME) return strcmp(a->name, b->name) == 0;
    return kind == SAME_VENDOR && a->vendor_id == b->vendor_id;
}

/* Returns whether some driver lists both card `a` and card `b`, which proves that they differ. */
static bool share_a_driver(const card_listing *listings, const size_t *card_of, size_t count,
                           size_t a, size_t b) {
    for (size_t i = 0; i < count; i++) {
        if (card_of[i] != a) continue;
        for (size_t k = 0; k < count; k++)
            if (card_of[k] == b && listings[i].backend == listings[k].backend &&
                listings[i].info->driver == listings[k].info->driver)
                return true;
    }
    return false;
}

/* Merges card `later` into the first earlier card that this kind of evidence matches, if any. */
static void merge_into_earlier(const card_listing *listings, size_t *card_of, size_t count,
                               evidence kind, size_t later) {
    for (size_t earlier = 0; earlier < later; earlier++) {
        const bool is_duplicate =
            card_of[earlier] == earlier &&
            suggests_one_card(kind, listings[earlier].info, listings[later].info) &&
            !share_a_driver(listings, card_of, count, earlier, later);
        if (!is_duplicate) continue;
        for (size_t i = later; i < count; i++)
            if (card_of[i] == later) card_of[i] = earlier;
        return;
    }
}

uint64_t cmill_distinct_cards(const card_listing *listings, size_t count) {
    /* A card is known by the index of its first listing. This gives each listing's card. */
    size_t card_of[MAX_DEVICES];
    for (size_t i = 0; i < count; i++) card_of[i] = listings[i].info->software ? SIZE_MAX : i;
    for (evidence kind = SAME_ADDRESS; kind < KINDS_OF_EVIDENCE; kind++)
        for (size_t later = 0; later < count; later++)
            if (card_of[later] == later) merge_into_earlier(listings, card_of, count, kind, later);
    uint64_t distinct = 0;
    for (size_t i = 0; i < count; i++)
        if (card_of[i] == i) distinct |= (uint64_t)1 << i;
    return distinct;
}
