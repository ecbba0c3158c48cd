/* Uploads the rows that are to stay on the GPUs, and frees them again. */
#include "assign/resident_rows.h"

#include "assign/gpu_codebook.h"
#include "assign/tensor/screen.h"
#include "scheduler/upload.h"

/* Rows that need a staging area are read this many at a time. */
enum { ROWS_PER_READ = 256 };

typedef struct {
    const row_source *rows;
    resident_rows *resident;
    uint64_t held;     /* bytes that already count against the budget */
    uint64_t reserved; /* bytes to leave free on the card for the codebook */
} row_upload;

static cmill_status stage_rows(const void *state, const work_lease *part, void *to) {
    const row_upload *self = state;
    if (self->resident->type == CMILL_F16)
        return cmill_row_source_read_halves(self->rows, part->first, part->count, to, part->error);
    for (uint64_t done = 0; done < part->count; done += ROWS_PER_READ)
        TRY(cmill_row_source_read(
            self->rows, part->first + done, min_u64(ROWS_PER_READ, part->count - done),
            (float *)to + done * self->rows->columns, part->scratch, part->error));
    return CMILL_OK;
}

static cmill_status fill_copy(api_call *gpu_call, gpu_queue *queue, const row_upload *self,
                              gpu_shards **copy) {
    const cmill_context *context = gpu_call->context;
    const uint64_t rows = self->rows->rows;
    const uint64_t row_size = self->rows->columns * cmill_element_size(self->resident->type);
    const gpu_waiter waiter = cmill_call_waiter(gpu_call, "allocating");
    TRY(cmill_queue_measure_memory(queue, &waiter));
    const uint64_t free_memory = cmill_queue_free_memory(queue);
    const uint64_t room = min_u64(context->budget - min_u64(context->budget, self->held),
                                  free_memory - min_u64(free_memory, self->reserved));
    /* Half of the room is left for working buffers. */
    if (rows * row_size > room / 2) return CMILL_ERROR_TOO_LARGE;
    const shard_plan plan = {.items = rows,
                             .item_size = row_size,
                             .max_shard_size = max_u64(context->tuning.shard, row_size),
                             .max_shards = UINT64_MAX,
                             .name = "the sample"};
    TRY(cmill_shards_allocate(queue, &plan, copy, &waiter));
    const shard_upload upload = {.shards = *copy,
                                 .items = rows,
                                 .stage = stage_rows,
                                 .state = self,
                                 .scratch_size = ROWS_PER_READ * self->rows->staging_row_size,
                                 .held = self->held + rows * row_size};
    return cmill_upload_run(gpu_call, &upload);
}

/* A card that has no room for a copy stays in the call, and gets the rows launch by launch. */
static cmill_status make_copy(api_call *gpu_call, gpu_queue *queue, const void *state) {
    const row_upload *self = state;
    gpu_shards *copy = NULL;
    const cmill_status status = fill_copy(gpu_call, queue, self, &copy);
    if (status == CMILL_OK)
        self->resident->copies[cmill_queue_traits(queue)->device] = copy;
    else
        cmill_shards_release(copy);
    return lacks_only_room(queue, status) ? CMILL_OK : status;
}

cmill_status cmill_resident_rows_upload(api_call *call, const row_source *rows, size_t centroids,
                                        uint64_t held, resident_rows *resident) {
    /* The size of a copied row must be a multiple of 4. */
    const bool keeps_halves = rows->read_halves && rows->columns % 2 == 0;
    *resident =
        (resident_rows){.type = keeps_halves ? CMILL_F16 : CMILL_F32, .width = rows->columns};
    uint64_t cards = 0;
    FOR_EACH_GPU(device, call->devices) {
        if (cmill_screen_is_usable(call->context, call->queues[device], rows->columns + 1))
            cards |= DEVICE_BIT(device);
    }
    if (rows->rows == 0) return CMILL_OK;
    const row_upload upload = {.rows = rows,
                               .resident = resident,
                               .held = held,
                               .reserved = centroids * cmill_gpu_centroid_size(rows->columns + 1)};
    const per_gpu_task task = {.name = "uploading the sample",
                               .unit = "vectors",
                               .total = rows->rows,
                               .run = make_copy,
                               .state = &upload};
    return cmill_devices_run_each(call, cards, &task);
}

void cmill_resident_rows_release(resident_rows *resident) {
    for (size_t device = 0; device < MAX_DEVICES; device++) {
        cmill_shards_release(resident->copies[device]);
        resident->copies[device] = NULL;
    }
}
