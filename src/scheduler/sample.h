/* Which of a launch's results the CPU recomputes: the first, the last, and one drawn from each of
 * several equal stretches; or all of them, if the user asked for that. */
#ifndef CMILL_SCHEDULER_SAMPLE_H
#define CMILL_SCHEDULER_SAMPLE_H

#include "scheduler/gpu_work.h"

typedef struct {
    uint64_t *seed;
    uint64_t count, stretch;
    uint64_t stretch_end, drawn, next;
} check_sample;

/* `count` and `draws` are not 0. */
static inline check_sample start_sample(gpu_session *session, uint64_t count, uint64_t draws) {
    return (check_sample){&session->seed, count,
                          .stretch = session->context->check_all ? 1 : max_u64(count / draws, 1)};
}

/* The sampled index that follows `index`, or the count if that was the last. Index 0 is always
 * sampled, so a walk starts there. */
static inline uint64_t next_sampled(check_sample *sample, uint64_t index) {
    if (index + 1 >= sample->count) return sample->count;
    while (sample->drawn <= index) {
        sample->drawn = sample->stretch_end + random_below(sample->seed, sample->stretch);
        sample->stretch_end += sample->stretch;
    }
    return min_u64(sample->drawn, sample->count - 1);
}

/* For a caller that visits every index anyway. Ask about each, in order. */
static inline bool is_sampled(check_sample *sample, uint64_t index) {
    if (index != sample->next) return false;
    sample->next = next_sampled(sample, index);
    return true;
}

#endif
