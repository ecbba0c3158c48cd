/* The back end of the instant device. Most of its functions do nothing, and a download copies out
 * prepared answers. */
#include "instant_device.h"

#include "gpu/backend.h"

#include <stdlib.h>
#include <string.h>

prepared_answers instant_answers;

/* These count the rows that were answered before the current launch, and the rows of that
 * launch. */
static uint64_t rows_before, launched_rows;

static void list(gpu_listing *listing) {
    /* These are the sizes of a large card. */
    const gpu_info info = {.name = "a device that answers at once",
                           .memory = 64 * KIB * MIB,
                           .largest_buffer = 64 * KIB * MIB,
                           .largest_group = LARGEST_GROUP,
                           .max_groups = INT32_MAX / LARGEST_GROUP,
                           .threads = 1 << 18};
    cmill_listing_add(listing, &info, NULL);
}

static cmill_status open_device(void *runtime, const gpu_info *info, void **device,
                                cmill_error *error) {
    (void)runtime;
    (void)info;
    (void)device;
    (void)error;
    return CMILL_OK;
}

static cmill_status load(void *device, const gpu_kernel *kernel, uint32_t group, void **program,
                         cmill_error *error) {
    (void)device;
    (void)kernel;
    (void)group;
    (void)program;
    (void)error;
    return CMILL_OK;
}

static cmill_status allocate(void *device, gpu_memory *memory, cmill_error *error) {
    (void)device;
    if (memory->kind == MEMORY_ON_DEVICE) return CMILL_OK;
    memory->host = aligned_alloc(CACHE_LINE, round_up(memory->size, CACHE_LINE));
    memory->native = memory->host;
    return memory->host ? CMILL_OK : FAIL_MEMORY(error, "a buffer");
}

static void release(void *device, gpu_memory *memory) {
    (void)device;
    free(memory->host);
}

static cmill_status upload(void *device, const gpu_memory *memory, uint64_t size,
                           cmill_error *error) {
    (void)device;
    (void)memory;
    (void)size;
    (void)error;
    return CMILL_OK;
}

static cmill_status copy_between(void *device, const gpu_copy *copy, cmill_error *error) {
    (void)device;
    (void)copy;
    (void)error;
    return CMILL_OK;
}

/* The kernel assign_radii is launched once for each lease, and its parameters give the number of
 * rows. */
static cmill_status launch_kernel(void *device, void *program, const gpu_launch *launch,
                                  cmill_error *error) {
    (void)device;
    (void)program;
    (void)error;
    if (strcmp(launch->kernel->name, "assign_radii") != 0) return CMILL_OK;
    struct assign_params params;
    memcpy(&params, launch->params, sizeof params);
    rows_before += launched_rows;
    launched_rows = params.rows;
    return CMILL_OK;
}

/* Fills the host's copy with prepared answers. The size for each row shows whether the radii or the
 * best fours are wanted. */
static cmill_status download(void *device, const gpu_memory *memory, uint64_t size,
                             cmill_error *error) {
    (void)device;
    (void)error;
    const size_t row_size = size / launched_rows;
    const char *answers = row_size == sizeof(float) ? (const char *)instant_answers.radii
                                                    : (const char *)instant_answers.fours;
    uint64_t done = 0;
    while (done < launched_rows) {
        const uint64_t place = (rows_before + done) % PREPARED_ROWS;
        const uint64_t count = min_u64(launched_rows - done, PREPARED_ROWS - place);
        memcpy((char *)memory->host + done * row_size, answers + place * row_size,
               count * row_size);
        done += count;
    }
    return CMILL_OK;
}

static cmill_status place_fence(void *device, cmill_error *error) {
    (void)device;
    (void)error;
    return CMILL_OK;
}

static cmill_status poll_fence(void *device, bool *passed, cmill_error *error) {
    (void)device;
    (void)error;
    *passed = true;
    return CMILL_OK;
}

/* It sets no handles, so it is never asked to forget, close or unload. */
const gpu_backend cmill_metal_backend = {.name = "instant",
                                         .list = list,
                                         .open = open_device,
                                         .load = load,
                                         .allocate = allocate,
                                         .release = release,
                                         .upload = upload,
                                         .download = download,
                                         .copy = copy_between,
                                         .launch = launch_kernel,
                                         .fence = place_fence,
                                         .poll = poll_fence};
