/* Restarts itself twice, as a miner does after a card has failed. Each run prints its number, the
 * process id that it sees and its argument. The last one exits with 7. */
#include "os/environment.h"
#include "os/process.h"

#include <stdio.h>

int main(int argc, char **argv) {
    char **arguments = start_process(argv);
    prepare_for_restart();
    const char *run = cmill_environment("RUN");
    const int number = run ? *run - '0' : 0;
    printf("%d %ld %s\n", number, process_id(), argc > 1 ? arguments[1] : "");
    fflush(stdout);
    if (number == 2) return 7;
    char setting[16];
    snprintf(setting, sizeof setting, "RUN=%d", number + 1);
    return restart_process(arguments, setting, NULL);
}
