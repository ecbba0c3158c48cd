/* Checks the options for a table of hits, and prints its lines. */
#include "commands/hit_table.h"

#include "commands/escaped_text.h"
#include "format/npy_rows.h"
#include "framework/arguments.h"
#include "framework/output.h"
#include "framework/progress.h"

#include <inttypes.h>
#include <string.h>

static cmill_status read_query_ids(const invocation *use, const cmill_plaid_tokens *queries,
                                   document_ids *ids) {
    TRY(read_document_ids(use, "--query-ids", IDS_AS_TEXT, ids));
    npy_rows lengths;
    const cmill_status status = cmill_npy_integers_open(&lengths, queries->length_files,
                                                        queries->length_file_count, use->error);
    const counted owners = {lengths.rows, "queries"};
    cmill_npy_rows_close(&lengths);
    TRY(status);
    TRY(check_one_for_each(&ids->source, (counted){ids->count, "ids"}, owners, "", use->error));
    return check_ids_differ(ids, use->error);
}

cmill_status open_hit_table(const invocation *use, const cmill_plaid_tokens *queries,
                            hit_table *table) {
    const char *name = option_value(use, "--trec");
    *table = (hit_table){.run_name = name, .has_query_ids = option_value(use, "--query-ids")};
    if (use->json && (name || table->has_query_ids))
        return FAIL_INPUT(use->error, "%s is for lines of text; give it or --json, but not both",
                          name ? "--trec" : "--query-ids");
    if (name &&
        id_needs_quotes(&(cmill_document_id){.text = name, .size = strlen(name)}, ID_IN_TREC))
        return FAIL_INPUT(
            use->error, "--trec " QUOTED_FORMAT " is not valid; name the run with one word", name);
    return table->has_query_ids ? read_query_ids(use, queries, &table->query_ids) : CMILL_OK;
}

void close_hit_table(hit_table *table) {
    if (table->has_quoted)
        print_warning("a TREC run cannot hold an id that is empty, or has a space or a control "
                      "character, so such ids are written as JSON strings with escapes");
    free_document_ids(&table->query_ids);
}

void print_hit_heading(void) {
    print_text("query\trank\tid\tscore");
}

void print_hit(hit_table *table, uint64_t query, uint64_t rank, const cmill_document_id *id,
               double score) {
    const cmill_document_id query_id = table->has_query_ids
                                           ? table->query_ids.items[query]
                                           : (cmill_document_id){.number = (int64_t)query};
    clear_progress();
    if (!table->run_name) {
        write_id(stdout, &query_id, ID_IN_TABLE);
        print_text("\t%" PRIu64 "\t", rank);
        write_id(stdout, id, ID_IN_TABLE);
        print_text("\t%.7g", score);
        return;
    }
    if (id_needs_quotes(&query_id, ID_IN_TREC) || id_needs_quotes(id, ID_IN_TREC))
        table->has_quoted = true;
    write_id(stdout, &query_id, ID_IN_TREC);
    print_text(" Q0 ");
    write_id(stdout, id, ID_IN_TREC);
    /* trec_eval sorts by the score and ignores the rank, so rounding must not make ties. */
    print_text(" %" PRIu64 " %.9g %s", rank, score, table->run_name);
}
