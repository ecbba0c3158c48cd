/* Writes a number of bytes for people to read. */
#include "base/size_text.h"

#include <stdio.h>

size_text cmill_size_text(uint64_t bytes) {
    static const char *const units[] = {"bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    double value = (double)bytes;
    size_t unit = 0;
    for (; value >= 1000; unit++) value /= 1024;
    size_text size;
    snprintf(size.text, sizeof size.text, "%.3g %s", value, units[unit]);
    return size;
}
