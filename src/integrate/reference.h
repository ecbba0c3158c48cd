/* The rules as textbooks give them: panel by panel. */
#ifndef CMILL_INTEGRATE_REFERENCE_H
#define CMILL_INTEGRATE_REFERENCE_H

#include "checkmill/integrate.h"

/* `count` suits the rule. Accurate to a few roundings of each term. */
double cmill_integrate_reference(cmill_rule rule, const double *y, size_t count, double dx);

#endif
