/* What a card's sensors say at one moment. */
#ifndef CMILL_CLI_SENSORS_READINGS_H
#define CMILL_CLI_SENSORS_READINGS_H

#include <math.h>

/* A value is NAN if the card does not give it. */
typedef struct {
    double temperature, memory_temperature; /* in degrees Celsius */
    double power;                           /* in watts */
    double fan;                             /* in percent of its full speed */
} card_readings;

#define NO_READINGS ((card_readings){NAN, NAN, NAN, NAN})

#endif
