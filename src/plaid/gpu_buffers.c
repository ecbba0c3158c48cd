#include "plaid/gpu_buffers.h"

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

void cmill_queue_centring(const gpu_session *session, const gpu_slot *slot, size_t shard,
                          struct plaid_params params) {
    const gpu_launch launch = {&cmill_plaid_centre_gpu,
                               groups_for(session, (uint64_t)params.slot_count * params.width),
                               .buffers = {session->shards->buffers[shard], slot->buffers[CENTRE],
                                           session->workspace[CENTRED]}};
    cmill_link_launch(session->link, launch, &params, sizeof params);
}
