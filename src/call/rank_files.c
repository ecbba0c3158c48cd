/* Compares the ranks' input files: first their sizes, then whether they are the very same files,
 * and last, for any that are copies, a digest of their contents. */
#include "call/rank_files.h"

#include "base/digest.h"

#include <stdlib.h>

enum { BYTES_PER_READ = 256 * 1024 };

/* Returns a fingerprint that is the same on every machine that shares the file, and differs for a
 * copy of it. The device's number is left out, since each machine gives a shared file system its
 * own. */
static uint64_t fingerprint_of(const input_file *file) {
    const uint64_t fingerprint = digest_word(file->identity.inode, 0) +
                                 digest_word(file->modified, 1) +
                                 digest_word(file->status_changed, 2);
    return fingerprint & INT64_MAX;
}

/* `extremes` has two words for each file: the lowest fingerprint that any rank has, and INT64_MAX
 * minus the highest. The second is stored like that so that one REDUCE_MIN finds both. */
static bool is_shared(const uint64_t *extremes, size_t file) {
    return extremes[2 * file] == INT64_MAX - extremes[2 * file + 1];
}

static cmill_status compare_copies(api_call *call, const npy_rows *input, uint64_t *extremes,
                                   uint8_t *buffer) {
    for (size_t i = 0; i < input->shard_count; i++) {
        extremes[2 * i] = fingerprint_of(cmill_npy_rows_file(input, i));
        extremes[2 * i + 1] = INT64_MAX - extremes[2 * i];
    }
    TRY(cmill_ranks_allreduce(call, extremes, 2 * input->shard_count, REDUCE_MIN));
    uint64_t total = 0, done = 0, digest = 0;
    for (size_t i = 0; i < input->shard_count; i++)
        if (!is_shared(extremes, i)) total += cmill_npy_rows_file(input, i)->size;
    if (total == 0) return CMILL_OK;

    cmill_call_begin_stage(call, "comparing the ranks' files", "bytes", total);
    for (size_t i = 0; i < input->shard_count; i++) {
        if (is_shared(extremes, i)) continue;
        const uint64_t size = cmill_npy_rows_file(input, i)->size;
        for (uint64_t offset = 0; offset < size; offset += BYTES_PER_READ) {
            const uint64_t taken = min_u64(BYTES_PER_READ, size - offset);
            TRY(cmill_call_report(call, done));
            TRY(cmill_npy_rows_read_bytes(input, i, buffer, taken, offset, call->error));
            digest += digest_bytes(buffer, taken, done);
            done += taken;
        }
    }
    return cmill_ranks_agree(call, &digest, 1);
}

cmill_status cmill_ranks_agree_on_files(api_call *call, const npy_rows *input) {
    if (rank_count(call) == 1) return CMILL_OK;
    uint64_t sizes = 0;
    for (size_t i = 0; i < input->shard_count; i++)
        sizes += digest_word(cmill_npy_rows_file(input, i)->size, i);
    TRY(cmill_ranks_agree(call, (uint64_t[]){input->shard_count, sizes}, 2));
    if (input->shard_count == 0) return CMILL_OK;

    uint64_t *extremes = calloc(2 * input->shard_count, sizeof *extremes);
    uint8_t *buffer = malloc(BYTES_PER_READ);
    const cmill_status status = extremes && buffer ? compare_copies(call, input, extremes, buffer)
                                                   : FAIL_MEMORY(call->error, "comparing files");
    free(extremes);
    free(buffer);
    return status;
}
