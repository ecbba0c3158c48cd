/* Lists the cards in the order of the PCI bus, and looks numbers up in that list. */
#include "framework/card_numbers.h"

#include "base/util.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_CARDS = 64 };

/* Cards with no PCI address come last. */
static int compare_cards(const void *first, const void *second) {
    const cmill_device_info *a = first, *b = second;
    const int order = strcmp(a->pci ? a->pci : "~", b->pci ? b->pci : "~");
    return order ? order : strcmp(a->id, b->id);
}

static cmill_status name_cards(invocation *use, cmill_context *context, const char *list) {
    cmill_device_info cards[MAX_CARDS];
    size_t count = 0;
    for (uint32_t device = 1; device < cmill_device_count(context) && count < MAX_CARDS; device++) {
        cards[count] = (cmill_device_info){.struct_size = sizeof *cards};
        TRY(cmill_device_describe(context, device, &cards[count], use->error));
        if (cards[count].selected) count++;
    }
    qsort(cards, count, sizeof *cards, compare_cards);
    while (*list) {
        char *rest;
        const unsigned long long number = strtoull(list, &rest, 10);
        if (number >= count)
            return FAIL(use->error, CMILL_ERROR_DEVICE,
                        "there is no card %llu: the numbers start at 0, and this machine has %zu; "
                        "see checkmill devices",
                        number, count);
        const size_t used = strlen(use->card_ids);
        snprintf(use->card_ids + used, sizeof use->card_ids - used, "%s%s", used ? "," : "",
                 cards[number].id);
        list = rest + strspn(rest, ", ");
    }
    use->settings.devices = use->card_ids;
    return CMILL_OK;
}

cmill_status resolve_card_numbers(invocation *use) {
    const char *list = use->settings.devices;
    if (!list || *list < '0' || *list > '9' || list[strspn(list, "0123456789, ")]) return CMILL_OK;
    const cmill_options settings = {.struct_size = sizeof settings, .devices = "auto"};
    cmill_context *context;
    TRY(cmill_context_create(&settings, &context, use->error));
    const cmill_status status = name_cards(use, context, list);
    cmill_context_destroy(context);
    return status;
}
