/* Uploads an array as a stage whose steps are its items. Each lease is written into a staged
 * buffer, uploaded, and copied on the device to its place in a shard. */
#include "scheduler/upload.h"

#include "scheduler/host_threads.h"
#include "scheduler/scheduler.h"

#include <string.h>

/* These are a slot's buffers. */
enum { SENT, READ_BACK };

static uint64_t items_per_part(const shard_upload *self) {
    return divide_up(STAGED_PART_BYTES, self->shards->item_size);
}

static cmill_status start(const void *state, gpu_session *session) {
    const shard_upload *self = state;
    const uint64_t size = self->shards->item_size;
    const buffer_need needs[] = {
        [SENT] = {.per_grain = size},
        [READ_BACK] = {.per_grain = session->context->check_all ? size : 0}};
    const launch_shape shape = {
        .grain = 1, .max_steps = session->context->tuning.piece, .fill = divide_up(4 * MIB, size)};
    uint64_t held = self->held;
    TRY(cmill_session_add_helpers(session, items_per_part(self), &held));
    return cmill_session_allocate_buffers(session, shape, needs, COUNT_OF(needs), held);
}

/* The host memory in which the items of one lease are staged, starting with item `first`. */
typedef struct {
    const shard_upload *upload;
    uint64_t first;
    uint8_t *items;
} staging;

static cmill_status stage_part(const void *state, const work_lease *part) {
    const staging *self = state;
    const shard_upload *upload = self->upload;
    return upload->stage(upload->state, part,
                         self->items + (part->first - self->first) * upload->shards->item_size);
}

static cmill_status submit(const void *state, gpu_session *session, gpu_slot *slot,
                           work_lease *lease) {
    const shard_upload *self = state;
    lease->count = items_in_one_shard(self->shards, lease->first, lease->count);
    const uint64_t size = lease->count * self->shards->item_size;
    const staging place = {self, lease->first, slot->buffers[SENT]->host};
    TRY(cmill_session_share_out(session, lease, items_per_part(self), stage_part, &place));
    cmill_queue_upload(session->queue, slot->buffers[SENT], size);
    cmill_shards_write(self->shards, lease->first, lease->count, slot->buffers[SENT], 0);
    if (!slot->buffers[READ_BACK]) return CMILL_OK;
    cmill_shards_read(self->shards, lease->first, lease->count, slot->buffers[READ_BACK], 0);
    cmill_queue_download(session->queue, slot->buffers[READ_BACK], size);
    return CMILL_OK;
}

static cmill_status finish(const void *state, gpu_session *session, gpu_slot *slot,
                           work_lease *lease) {
    (void)session;
    const shard_upload *self = state;
    const gpu_memory *read_back = slot->buffers[READ_BACK];
    if (read_back && memcmp(read_back->host, slot->buffers[SENT]->host,
                            lease->count * self->shards->item_size) != 0)
        return FAIL(lease->error, CMILL_ERROR_DEVICE, "it corrupted a row that it was given");
    return CMILL_OK;
}

cmill_status cmill_upload_run(api_call *gpu_call, const shard_upload *upload) {
    static const gpu_work work = {.start = start, .submit = submit, .finish = finish};
    shard_upload state = *upload;
    return cmill_stage_run(gpu_call, &(work_stage){.name = "uploading",
                                                   .unit = "rows",
                                                   .job_count = 1,
                                                   .length = upload->items,
                                                   .scratch_size = upload->scratch_size,
                                                   .state = &state,
                                                   .gpu = &work});
}
