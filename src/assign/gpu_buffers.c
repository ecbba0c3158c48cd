/* The workspace of an assignment on a GPU. */
#include "assign/gpu_buffers.h"

#include <string.h>

extern const gpu_kernel cmill_plaid_centre_gpu;

_Static_assert((int)SLOT_BUFFERS <= MOST_SLOT_BUFFERS &&
                   (int)WORKSPACE_BUFFERS <= MOST_WORKSPACE_BUFFERS,
               "a session has a place for every buffer");

cmill_status cmill_workspace_allocate(gpu_session *session, const uint64_t sizes[WORKSPACE_BUFFERS],
                                      uint64_t *held, bool *has_room) {
    cmill_status status = CMILL_OK;
    for (size_t i = 0; i < WORKSPACE_BUFFERS && status == CMILL_OK; i++)
        if (sizes[i])
            status = cmill_link_allocate(session->link, sizes[i], MEMORY_ON_DEVICE,
                                         &session->workspace[i], &session->waiter);
    *has_room = status == CMILL_OK;
    for (size_t i = 0; i < WORKSPACE_BUFFERS; i++) {
        if (*has_room) {
            *held += sizes[i];
        } else {
            cmill_link_free(session->link, session->workspace[i]);
            session->workspace[i] = NULL;
        }
    }
    return status == CMILL_ERROR_TOO_LARGE ? CMILL_OK : status;
}

cmill_status cmill_workspace_upload_tables(const assignment *self, gpu_session *session) {
    const residual_packing *packing = self->sink->packing;
    const size_t width = self->codebook->width;
    const size_t cutoffs = packing ? ((size_t)1 << packing->nbits) - 1 : 0;
    TRY(cmill_link_allocate(session->link, (width + cutoffs) * sizeof(float), MEMORY_STAGED,
                            &session->workspace[TABLES], &session->waiter));
    const gpu_memory *tables = session->workspace[TABLES];
    memcpy(tables->host, self->codebook->centre, width * sizeof(float));
    if (packing) memcpy((float *)tables->host + width, packing->cutoffs, cutoffs * sizeof(float));
    cmill_link_upload(session->link, tables, tables->size);
    return CMILL_OK;
}

void cmill_queue_centring(const gpu_session *session, size_t shard, struct plaid_params params) {
    const gpu_launch launch = {
        &cmill_plaid_centre_gpu, groups_for(session, (uint64_t)params.slot_count * params.width),
        .buffers = {session->shards->buffers[shard], session->workspace[TABLES],
                    session->workspace[CENTRED]}};
    cmill_link_launch(session->link, launch, &params, sizeof params);
}
