/* Prints the hits of a search as lines of text: a table with tabs, or a run in TREC's format. */
#ifndef CMILL_CLI_COMMANDS_HIT_TABLE_H
#define CMILL_CLI_COMMANDS_HIT_TABLE_H

#include "commands/document_ids.h"

/* These are rows for the table of options of a command that prints hits. */
#define TREC_OPTION                                                                                \
    { "--trec", "NAME", "print the hits as a TREC run with this name", 0 }
#define QUERY_IDS_OPTION                                                                           \
    { "--query-ids", "FILE", "the queries' names, one a line (default: 0, 1, ...)", OPTION_ONCE }

typedef struct {
    const char *run_name; /* NULL for the table with tabs */
    bool has_query_ids;
    document_ids query_ids;
    bool has_quoted; /* An id of the TREC run had to be written as a JSON string. */
} hit_table;

/* Reads --trec and --query-ids, which must have an id for each of the queries. Close the table even
 * if this fails. */
cmill_status open_hit_table(const invocation *use, const cmill_plaid_tokens *queries,
                            hit_table *table);

/* Warns if the TREC run has an id that its readers will not recognise. It is harmless on a zeroed
 * struct. */
void close_hit_table(hit_table *table);

/* The next two leave the line open, so that the caller can add columns. */

/* Prints the names of the columns. A TREC run has no such line. */
void print_hit_heading(void);

/* `rank` counts from 1. */
void print_hit(hit_table *table, uint64_t query, uint64_t rank, const cmill_document_id *id,
               double score);

#endif
