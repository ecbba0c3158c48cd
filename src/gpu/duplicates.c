#include "gpu/duplicates.h"

#include <string.h>

typedef enum { SAME_ADDRESS, SAME_NAME, SAME_VENDOR, KINDS_OF_EVIDENCE } evidence;

/* A guessed domain is believed at first, and ignored once the listings that match in full are
 * paired. */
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

/* Whether one driver has both a listing of card `a` and one of card `b`. */
static bool share_a_driver(const card_listing *listings, const size_t *card_of, size_t count,
                           size_t a, size_t b) {
    for (size_t i = 0; i < count; i++)
        for (size_t k = 0; k < count && card_of[i] == a; k++)
            if (card_of[k] == b && listings[i].backend == listings[k].backend &&
                listings[i].info->driver == listings[k].info->driver)
                return true;
    return false;
}

uint64_t cmill_distinct_cards(const card_listing *listings, size_t count) {
    size_t card_of[MAX_DEVICES]; /* the first listing of each one's card */
    for (size_t i = 0; i < count; i++) card_of[i] = listings[i].info->software ? SIZE_MAX : i;
    for (evidence kind = SAME_ADDRESS; kind < KINDS_OF_EVIDENCE; kind++)
        for (size_t later = 0; later < count; later++)
            for (size_t earlier = 0; earlier < later && card_of[later] == later; earlier++) {
                const bool twins =
                    card_of[earlier] == earlier &&
                    suggests_one_card(kind, listings[earlier].info, listings[later].info) &&
                    !share_a_driver(listings, card_of, count, earlier, later);
                for (size_t i = later; twins && i < count; i++)
                    if (card_of[i] == later) card_of[i] = earlier;
            }
    uint64_t distinct = 0;
    for (size_t i = 0; i < count; i++) distinct |= (uint64_t)(card_of[i] == i) << i;
    return distinct;
}
