/* The reference implementation of the integration rules, for the self-test and the unit tests. */
#ifndef CMILL_INTEGRATE_REFERENCE_H
#define CMILL_INTEGRATE_REFERENCE_H

#include "checkmill/integrate.h"

/* Integrates `count` evenly spaced samples by any rule but Romberg's. The rule must accept that
 * count. The result is accurate to a few roundings of each term. */
double cmill_integrate_reference(cmill_rule rule, const double *y, size_t count, double dx);

#endif
