/* Decides which estimated documents need an exact score. A document is out once top_k others beat
 * it even with its margin added and theirs taken off. */
#include "index/search/finalists.h"

#include "index/search/exact_scores.h"

void cmill_finalists_carve(finalists *self, carver *memory, const search_plan *plan) {
    self->at_least = (shortlist){carve(memory, plan->top_k * sizeof(scored_id)), 0, plan->top_k};
    self->capacity = 4 * plan->top_k + 256;
    self->waiting = carve(memory, self->capacity * sizeof(scored_id));
}

void cmill_finalists_start(finalists *self, const search_query *query, shortlist *best) {
    self->query = query;
    self->best = best;
    best->count = 0;
    self->at_least.count = 0;
    self->waiting_count = 0;
}

static bool has_chance(const finalists *self, scored_id at_most) {
    return !shortlist_is_full(&self->at_least) || !ranks_below(at_most, self->at_least.items[0]);
}

static void drop_beaten(finalists *self) {
    size_t kept = 0;
    for (size_t i = 0; i < self->waiting_count; i++)
        if (has_chance(self, self->waiting[i])) self->waiting[kept++] = self->waiting[i];
    self->waiting_count = kept;
}

cmill_status cmill_finalists_finish(finalists *self) {
    drop_beaten(self);
    const size_t count = self->waiting_count;
    self->waiting_count = 0;
    return cmill_score_exactly(self->query, self->waiting, count, self->best);
}

cmill_status cmill_finalists_offer(finalists *self, uint32_t id, estimate offered) {
    const scored_id at_most = {offered.score + offered.margin, id};
    if (!has_chance(self, at_most)) return CMILL_OK;
    shortlist_offer(&self->at_least, (scored_id){offered.score - offered.margin, id});
    self->waiting[self->waiting_count++] = at_most;
    if (self->waiting_count < self->capacity) return CMILL_OK;
    drop_beaten(self);
    /* If many documents are too close to tell apart, they are scored now to make room. */
    return self->waiting_count > self->capacity / 2 ? cmill_finalists_finish(self) : CMILL_OK;
}
