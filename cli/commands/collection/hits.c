/* Prints each hit with its metadata and its matching tokens, if those were asked for. */
#include "commands/collection/hits.h"

#include "commands/escaped_text.h"
#include "framework/arguments.h"
#include "framework/output.h"

#include <inttypes.h>

static void print_json_hit(const query_hits *query, uint64_t rank) {
    const cmill_document *hit = &query->items[rank];
    print_text("%s{\"id\": ", rank > 0 ? ", " : "");
    write_id(stdout, &hit->id, ID_IN_JSON);
    print_text(", \"score\": %s", format_json_double(hit->score).text);
    if (hit->metadata) {
        print_text(", \"metadata\": ");
        write_json_text(stdout, hit->metadata);
    }
    if (query->matches) {
        const cmill_token_match *matches = query->matches + rank * query->tokens;
        print_text(", \"matches\": [");
        for (uint64_t i = 0; i < query->tokens; i++)
            print_text("%s{\"token\": %" PRId64 ", \"score\": %s}", i > 0 ? ", " : "",
                       matches[i].token, format_json_double(matches[i].score).text);
        print_text("]");
    }
    print_text("}");
}

static cmill_status print_as_json(const invocation *use, const query_hits *queries, uint64_t count,
                                  double seconds) {
    print_text("{\"results\": [");
    for (uint64_t query = 0; query < count; query++) {
        print_text("%s[", query > 0 ? ", " : "");
        for (uint64_t rank = 0; rank < queries[query].count; rank++)
            print_json_hit(&queries[query], rank);
        print_text("]");
    }
    print_text("], ");
    return print_json_rest(use, with_run_stats(use, json_pack("{s:f}", "search_seconds", seconds)));
}

static void print_more_columns(const query_hits *query, uint64_t rank) {
    if (query->matches) {
        print_text("\t[");
        for (uint64_t i = 0; i < query->tokens; i++)
            print_text("%s%" PRId64, i > 0 ? "," : "",
                       query->matches[rank * query->tokens + i].token);
        print_text("]");
    }
    if (query->items[rank].metadata) {
        print_text("\t");
        write_json_text(stdout, query->items[rank].metadata);
    }
}

cmill_status print_hits(const invocation *use, hit_table *table, const query_hits *queries,
                        uint64_t count, double seconds) {
    if (use->json) return print_as_json(use, queries, count, seconds);
    if (!table->run_name) {
        print_hit_heading();
        print_text("%s%s\n", option_value(use, "--with-matches") ? "\tmatches" : "",
                   option_value(use, "--with-metadata") ? "\tmetadata" : "");
    }
    for (uint64_t query = 0; query < count; query++) {
        for (uint64_t rank = 0; rank < queries[query].count; rank++) {
            const cmill_document *hit = &queries[query].items[rank];
            print_hit(table, query, rank + 1, &hit->id, hit->score);
            print_more_columns(&queries[query], rank);
            print_text("\n");
        }
    }
    return CMILL_OK;
}
