/* The functions that the back ends share for describing their devices and adding them to a
 * listing. */
#include "gpu/backend.h"

#include <stdio.h>

void cmill_gpu_set_name(char *name, size_t size, const char *text, size_t length) {
    size_t used = 0;
    for (size_t i = 0; i < length && text[i] && used + 1 < size; i++) {
        if (used == 0 && text[i] == ' ') continue;
        const bool is_printable = text[i] >= ' ' && text[i] <= '~';
        name[used++] = (char)(is_printable ? text[i] : '?');
    }
    while (used > 0 && name[used - 1] == ' ') used--;
    name[used] = '\0';
}

void cmill_gpu_set_pci(gpu_info *info, uint32_t domain, uint32_t bus, uint32_t device,
                       uint32_t function) {
    snprintf(info->pci, sizeof info->pci, "%04x:%02x:%02x.%x", domain & 0xffffff, bus & 0xff,
             device & 0x1f, function & 7);
}

bool cmill_listing_add(gpu_listing *listing, const gpu_info *info, const char *why_unfit) {
    if (!why_unfit && info->largest_group < SMALLEST_GROUP)
        why_unfit = "cannot run groups of 64 threads";
    if (!why_unfit && (info->memory == 0 || info->largest_buffer == 0))
        why_unfit = "does not say how much memory it has";
    if (!why_unfit && listing->count == COUNT_OF(listing->devices))
        why_unfit = "is one device more than checkmill can use";
    if (!why_unfit) {
        listing->devices[listing->count] = *info;
        listing->devices[listing->count].runtime_order = listing->next_order;
        listing->count++;
    } else if (listing->kind == NOTHING_THERE) {
        /* The first trouble with a real card or a driver is the one that is kept. */
        cmill_error_format(&listing->trouble, "%s %s", info->name, why_unfit);
        if (!info->software) listing->kind = UNSUITABLE;
    }
    listing->next_order++;
    return !why_unfit;
}

cmill_status cmill_listing_check(gpu_listing *listing, cmill_status status) {
    if (status != CMILL_OK) listing->kind = DRIVER_FAULT;
    return status;
}
