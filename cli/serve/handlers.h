/* The functions that answer each route. One that succeeds has written its reply. A route that takes
 * a body has had it parsed. */
#ifndef CMILL_CLI_SERVE_HANDLERS_H
#define CMILL_CLI_SERVE_HANDLERS_H

#include "serve/exchange.h"

typedef cmill_status route_handler(exchange *self);

/* These are in status_routes.c. */
route_handler get_health, get_metrics, get_openapi, refuse_without_model;

/* These are in index_routes.c. */
route_handler list_indices, create_index, get_index, delete_index, put_config;

/* These are in change_routes.c. */
route_handler add_documents, delete_documents, update_metadata;

/* These are in metadata_routes.c. */
route_handler get_all_metadata, count_metadata, check_metadata, query_metadata, get_some_metadata;

/* These are in search_routes.c and rerank_route.c. */
route_handler search, search_filtered, rerank;

/* Sets *description to what GET /indices/NAME gives, or to NULL if the folder is no collection or
 * has had no documents. If the collection cannot be read, this fails but leaves the reply's status
 * alone. */
cmill_status describe_listed_index(exchange *self, const char *name, json_t **description);

#endif
