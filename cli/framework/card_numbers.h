/* Lets --device choose cards by number, as other miners do. The cards are those that "auto" would
 * use, and are numbered from 0 in the order of their PCI addresses. */
#ifndef CMILL_CLI_FRAMEWORK_CARD_NUMBERS_H
#define CMILL_CLI_FRAMEWORK_CARD_NUMBERS_H

#include "framework/command.h"

/* If use->settings.devices is a list such as 0,1, replaces it with the ids of those cards. */
cmill_status resolve_card_numbers(invocation *use);

#endif
