/* The memory through which the host feeds a resident kernel. Both ring.c and ring.gpu use this
 * file.
 *
 * Jobs are numbered in the order of posting, and job n lies in the ring's slot n mod RING_SLOTS.
 * The host reuses a slot only when that job and all before it have finished. A word that says that
 * a job is withdrawn or finished holds the job's number plus one, so it cannot be mistaken for a
 * word left by an earlier job in the same slot.
 */
#ifndef CMILL_GPU_CUDA_RING_LAYOUT_H
#define CMILL_GPU_CUDA_RING_LAYOUT_H

#include <stdint.h>

#define RING_SLOTS 4u
#define RING_BUFFERS 4u
#define RING_PARAM_WORDS 12u

/* The kernel copies the first `words_in` 32-bit words of a buffer from the host before a job, and
 * the first `words_out` back after it. */
struct ring_buffer {
    uint64_t on_device, on_host;
    uint32_t words_in, words_out;
};

struct ring_job {
    uint64_t params[RING_PARAM_WORDS];
    struct ring_buffer buffers[RING_BUFFERS];
    uint64_t groups;
};

/* The mailbox lies in mapped host memory. The host and the device can rely only on plain loads and
 * stores there, and not on atomic updates, so each word has one writer. */
struct ring_mailbox {
    /* Only the host writes these. */
    struct ring_job jobs[RING_SLOTS];
    uint64_t posted; /* how many jobs have been posted; stored after the job itself */
    uint64_t withdrawn[RING_SLOTS];
    uint64_t stop; /* if this is 1, the kernel exits when no job is waiting */

    /* Only the device writes this, after the job's results. */
    uint64_t finished[RING_SLOTS];
};

/* The device's copy of the job in a slot, and how far the job has got. `end_ticket` is one past the
 * ticket of its last group. */
struct ring_slot_state {
    struct ring_job job;
    uint64_t number, end_ticket, groups_done, is_withdrawn;
};

/* The state that the kernel's blocks share. It lies in device memory, and is zero when the kernel
 * starts. The groups of all the jobs are numbered consecutively, and such a number is called a
 * ticket. */
struct ring_state {
    uint64_t next_ticket;
    /* The tickets below this belong to jobs that have been fetched. It is stored after everything
     * else about those jobs. */
    uint64_t open_tickets;
    uint64_t closed_at; /* 0, or one past the first ticket that will never be opened */
    uint64_t jobs_opened, started_ns;
    struct ring_slot_state slots[RING_SLOTS];
};

/* The resident kernel's parameters. */
struct ring_params {
    uint64_t mailbox, state; /* device addresses of the two structs above */
    uint64_t first_job;
    /* The kernel exits between jobs once it has been idle for `idle_ns`, or has run for
     * `life_ns`. */
    uint64_t idle_ns, life_ns;
};

#endif
