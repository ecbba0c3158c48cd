/* Prints one core's highest rate of one kind of operation, or 0 if it lacks that operation.
 * CHECKMILL_ISA limits the instruction set. */
#include "limits/kernel.h"
#include "os/clock.h"
#include "os/memory.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SECONDS 0.5

/* Returns a loop's mean rate and not its best, because the jobs are measured in that way and a
 * shared core's speed varies. */
static double sustained_rate(limit_loop *loop) {
    const double started = monotonic_seconds();
    double done = 0;
    while (loop && monotonic_seconds() - started < SECONDS) done += loop();
    return loop ? done / (monotonic_seconds() - started) : 0;
}

static pages touched_pages(uint64_t size) {
    pages memory;
    if (!cmill_pages_allocate(&memory, size, true)) {
        fprintf(stderr, "out of memory\n");
        exit(3);
    }
    memset(memory.data, 1, size);
    return memory;
}

/* Returns the bytes read in a second, with the number of streams that is fastest. */
static double read_bytes(const limits_kernel *kernel) {
    pages memory = touched_pages(1024 * MIB);
    double best = 0;
    for (size_t streams = 1; streams <= 12; streams++) {
        const double started = monotonic_seconds();
        kernel->read(memory.data, memory.size - 9 * KIB * streams, streams);
        best = fmax(best, (double)memory.size / (monotonic_seconds() - started));
    }
    cmill_pages_release(&memory);
    return best;
}

/* Returns random reads a second, of 32-byte rows from 256 MiB. Each is prefetched well ahead. */
static double random_reads(void) {
    enum { ROW_BITS = 23, ROW_SIZE = 32, AHEAD = 64, READS = 1 << 26 };
    pages table = touched_pages((uint64_t)ROW_SIZE << ROW_BITS);
    uint64_t offsets[AHEAD] = {0}, state = 1;
    const double started = monotonic_seconds();
    for (size_t i = 0; i < READS; i++) {
        uint64_t *offset = &offsets[i % AHEAD];
        (void)((const volatile uint8_t *)table.data)[*offset];
        state = state * 0xd1342543de82ef95 + 1;
        *offset = (state >> (64 - ROW_BITS)) * ROW_SIZE;
        prefetch_to_l2(table.data, *offset);
    }
    const double rate = READS / (monotonic_seconds() - started);
    cmill_pages_release(&table);
    return rate;
}

static double measure(const char *what, cpu_features features) {
    const limits_kernel *kernel = pick_kernel(cmill_limits_builds, features);
    const limits_kernel *sha = pick_kernel(cmill_limits_builds, features & (CPU_SHA256 | CPU_NEON));
    if (strcmp(what, "vector-bytes") == 0) return sustained_rate(kernel->vector_bytes);
    if (strcmp(what, "byte-products") == 0) return sustained_rate(kernel->byte_products);
    if (strcmp(what, "sha-rounds") == 0) return sustained_rate(sha->sha_rounds);
    if (strcmp(what, "read-bytes") == 0) return read_bytes(kernel);
    return strcmp(what, "random-reads") == 0 ? random_reads() : -1;
}

int main(int argc, char **argv) {
    cpu_features features = cmill_cpu_features();
    const char *cap = getenv("CHECKMILL_ISA");
    if (cap) cmill_cpu_cap_features(&features, cap);
    const double rate = argc == 2 ? measure(argv[1], features) : -1;
    if (rate >= 0) return printf("%f\n", rate) < 0;
    fprintf(
        stderr,
        "usage: hardware_limits vector-bytes|byte-products|sha-rounds|read-bytes|random-reads\n");
    return 2;
}
