/* Decides who may come in and which handler answers, and logs and counts each request. */
#ifndef CMILL_CLI_SERVE_ROUTES_H
#define CMILL_CLI_SERVE_ROUTES_H

#include "serve/service.h"

http_handlers service_handlers(service *self);

#endif
