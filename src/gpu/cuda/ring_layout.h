/* Shared by ring.c and ring.gpu: how the host feeds a resident kernel.
 *
 * Jobs are numbered in the order of posting, and job n lies in slot n mod RING_SLOTS. The host
 * reuses a slot only when that job and all before it have finished. Words that tell of a job hold
 * its number plus one, so no state can be mistaken for an earlier one.
 */
#ifndef CMILL_GPU_CUDA_RING_LAYOUT_H
#define CMILL_GPU_CUDA_RING_LAYOUT_H

#include <stdint.h>

#define RING_SLOTS 4u
#define RING_BUFFERS 4u
#define RING_PARAM_WORDS 12u

/* The kernel copies the start of a buffer from the host before a job, and back after it. */
struct ring_buffer {
    uint64_t on_device, on_host;
    uint32_t words_in, words_out;
};

struct ring_job {
    uint64_t params[RING_PARAM_WORDS];
    struct ring_buffer buffers[RING_BUFFERS];
    uint64_t groups;
};

/* In mapped host memory, where the two sides may share only loads and stores. */
struct ring_board {
    /* Only the host writes these. */
    struct ring_job jobs[RING_SLOTS];
    uint64_t posted; /* how many jobs; stored after the job itself */
    uint64_t withdrawn[RING_SLOTS];
    uint64_t stop; /* 1: exit when no job is waiting */

    /* Only the device writes this, after the job's results. */
    uint64_t finished[RING_SLOTS];
};

/* A slot's job, as the device keeps it. */
struct ring_place {
    struct ring_job job;
    uint64_t number, end_ticket, groups_done, is_withdrawn;
};

/* In device memory, and zero when the kernel starts. Each group of each job has a ticket. */
struct ring_state {
    uint64_t next_ticket;
    uint64_t
        open_tickets;   /* of the jobs that have been fetched; stored after all else about them */
    uint64_t closed_at; /* one past the first ticket that will never be opened */
    uint64_t jobs_opened, started_ns;
    struct ring_place places[RING_SLOTS];
};

struct ring_params {
    uint64_t board, state; /* addresses */
    uint64_t first_job;
    uint64_t idle_ns, life_ns; /* it exits between jobs once it has waited, or run, this long */
};

#endif
