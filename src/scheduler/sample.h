/* Chooses which of a launch's results the CPU recomputes as a check. The results are divided into
 * equal stretches, and the sample has one from each at random, as well as the first and the last.
 * If the user asked for everything to be checked, the sample has every result. */
#ifndef CMILL_SCHEDULER_SAMPLE_H
#define CMILL_SCHEDULER_SAMPLE_H

#include "scheduler/gpu_work.h"

typedef struct {
    uint64_t *seed;
    uint64_t count;       /* results in the launch */
    uint64_t stretch;     /* results in each stretch */
    uint64_t stretch_end; /* the end of the last stretch that was drawn from */
    uint64_t drawn;       /* the index that was drawn from it */
    uint64_t next;        /* the next index for which is_sampled is true */
} check_sample;

/* Starts a sample of about `draws` among `count` results. Neither may be 0. */
static inline check_sample start_sample(gpu_session *session, uint64_t count, uint64_t draws) {
    return (check_sample){.seed = &session->seed,
                          .count = count,
                          .stretch = session->context->check_all ? 1 : max_u64(count / draws, 1)};
}

/* Returns the sampled index that follows `index`, or the count if that was the last. Index 0 is
 * always sampled, so a loop over the sample starts there. */
static inline uint64_t next_sampled(check_sample *sample, uint64_t index) {
    if (index + 1 >= sample->count) return sample->count;
    while (sample->drawn <= index) {
        sample->drawn = sample->stretch_end + random_below(sample->seed, sample->stretch);
        sample->stretch_end += sample->stretch;
    }
    return min_u64(sample->drawn, sample->count - 1);
}

/* Returns whether an index is in the sample. It is for a caller that visits every index anyway, and
 * that caller must ask about each one, in order. */
static inline bool is_sampled(check_sample *sample, uint64_t index) {
    if (index != sample->next) return false;
    sample->next = next_sampled(sample, index);
    return true;
}

#endif
