/* Allocates and fills the workspace of an assignment on a GPU. */
#include "assign/gpu_buffers.h"

#include <string.h>

extern const gpu_kernel cmill_assign_centre_gpu;

_Static_assert((int)SLOT_BUFFERS <= MAX_SLOT_BUFFERS &&
                   (int)WORKSPACE_BUFFERS <= MAX_WORKSPACE_BUFFERS,
               "a session has a place for every buffer");

cmill_status cmill_workspace_allocate(gpu_session *session, const uint64_t sizes[WORKSPACE_BUFFERS],
                                      uint64_t *held, bool *has_room) {
    cmill_status status = CMILL_OK;
    for (size_t i = 0; i < WORKSPACE_BUFFERS && status == CMILL_OK; i++)
        if (sizes[i])
            status = cmill_queue_allocate(session->queue, sizes[i], MEMORY_ON_DEVICE,
                                          &session->workspace[i], &session->waiter);
    *has_room = status == CMILL_OK;
    for (size_t i = 0; i < WORKSPACE_BUFFERS; i++) {
        if (*has_room) {
            *held += sizes[i];
        } else {
            cmill_queue_free(session->queue, session->workspace[i]);
            session->workspace[i] = NULL;
        }
    }
    return status == CMILL_ERROR_TOO_LARGE ? CMILL_OK : status;
}

cmill_status cmill_workspace_upload_tables(const assignment *self, gpu_session *session) {
    const residual_packing *packing = self->sink->packing;
    const size_t width = self->codebook->width;
    const size_t cutoffs = packing ? ((size_t)1 << packing->nbits) - 1 : 0;
    TRY(cmill_queue_allocate(session->queue, (width + cutoffs) * sizeof(float), MEMORY_STAGED,
                             &session->workspace[TABLES], &session->waiter));
    const gpu_memory *tables = session->workspace[TABLES];
    memcpy(tables->host, self->codebook->centre, width * sizeof(float));
    if (packing) memcpy((float *)tables->host + width, packing->cutoffs, cutoffs * sizeof(float));
    cmill_queue_upload(session->queue, tables, tables->size);
    return CMILL_OK;
}

void cmill_enqueue_centring(const gpu_session *session, size_t shard, struct assign_params params) {
    const gpu_launch launch = {
        .kernel = &cmill_assign_centre_gpu,
        .groups = groups_for(session, (uint64_t)params.entry_count * params.width),
        .buffers = {session->shards->buffers[shard], session->workspace[TABLES],
                    session->workspace[CENTRED]}};
    cmill_queue_launch(session->queue, launch, &params, sizeof params);
}
