/* The state that the threads of a miner share, and the lock that guards it.
 *
 * Each device and each connection has a thread that runs plain sequential code. A thread holds the
 * miner's one lock at all times, except while it waits, hashes, writes or talks to a server. So
 * every function under mine/ is called with the lock held unless it says otherwise. Shared state
 * can change under a thread only while it is in a function that releases the lock.
 *
 * A "find" is a winning nonce that a device has found, whether or not a server accepts it. */
#ifndef CMILL_CLI_MINE_MINER_H
#define CMILL_CLI_MINE_MINER_H

#include "framework/command.h"
#include "os/thread.h"

#include <stdatomic.h>

typedef struct worker worker;
typedef struct event_queue event_queue;
typedef struct miner_thread miner_thread;

/* What became of a find. It is stale if its job ended or its target changed, whether that was
 * before or after it was sent. */
typedef enum { ACCEPTED, REJECTED, STALE, VERDICT_COUNT } verdict;
extern const char *const verdict_names[VERDICT_COUNT];

/* A number that only one workload has, for the status and the metrics. */
typedef struct {
    const char *name, *help;
    char value[24]; /* in decimal */
    bool is_amount; /* An amount of money is a string in JSON, so that it stays exact. */
} workload_figure;

enum { MAX_FIGURES = 3 };

typedef struct {
    invocation *use;
    const char *workload;      /* "webcash", "ergo" or "bittensor" */
    double timeout;            /* the seconds that a server may take to answer */
    double started, deadline;  /* by the monotonic clock */
    uint64_t wanted_solutions; /* 0 for no limit */

    os_mutex lock;
    os_condition changed;  /* see miner_notify_all */
    miner_thread *threads; /* a linked list */
    size_t threads_running, workers_running;
    worker *workers;
    size_t worker_count;
    event_queue *events, *log; /* for the standard streams, and for --log-file or else NULL */
    const char *state_folder;  /* NULL if the miner keeps no journal */
    /* These count the threads that are inside libcurl, and the times that one has come back. */
    size_t threads_in_network;
    uint64_t network_returns;

    atomic_bool stopping; /* may be read without the lock */
    double stopped_at;    /* when `stopping` was set, by the monotonic clock */
    cmill_status failure; /* the first failure, whose message is in use->error */

    /* If the miner is stopping in order to restart, this is the id of the device that needs the
     * restart. Otherwise it is NULL. */
    const char *restart_for;
    unsigned restarts_in_a_row;

    _Atomic uint64_t job_serial; /* counts changes of job; a change cancels the running batches */
    double tries_per_find;       /* on average; 0 while there is no job */
    const char *server;          /* the name of the server in use, or NULL */
    uint64_t verdicts[VERDICT_COUNT]; /* the number of finds with each verdict */
    uint64_t solutions;               /* the finds that count towards --solutions */
    /* This is how many finds the hashes so far should have brought, on average. */
    double expected_finds;
    unsigned reconnects;  /* The watchdog adds one to ask for a new connection. */
    double last_accepted; /* by the monotonic clock; 0 before the first */
    double latency;       /* the seconds that the server's last answer took; 0 before the first */
    uint64_t height;      /* of the job's block; 0 if there is none */
    workload_figure figures[MAX_FIGURES]; /* Those in use have a name. */
    /* This is set while a find exists only in memory. A restart waits until it is clear. */
    bool holds_unsaved_find;
} miner;

void miner_lock(miner *self);
void miner_unlock(miner *self);

/* Wakes every waiting thread, so that each looks at the shared state again. */
void miner_notify_all(miner *self);

/* Releases the lock until miner_notify_all is called, or for at most this long. */
void miner_wait(miner *self, double seconds);

/* Releases the lock for the whole of this time, or until the miner starts to stop. */
void miner_sleep(miner *self, double seconds);

/* Runs `task` on a new thread, which starts with the lock held. The miner is done when all such
 * tasks have returned. If the thread cannot be started, the miner fails. */
void miner_spawn(miner *self, void (*task)(void *state), void *state);

/* Frees the threads whose tasks have returned. Any others stay in self->threads. */
void miner_join_ended(miner *self);

/* Returns whether the miner is stopping. It first stops the miner if a stop signal has arrived or
 * --seconds has run out. */
bool miner_is_stopping(miner *self);

/* Tells every thread to finish. */
void miner_stop(miner *self);

/* Returns true if `status` is CMILL_OK. Otherwise it stops the miner, which will report the first
 * such failure. */
bool miner_check(miner *self, cmill_status status, const cmill_error *error);

/* Returns whether a thread that sends finds should keep going. It should for a second after a stop
 * too, as long as it `has_more` to send or a device may still hand in its last batch. */
bool miner_should_keep_sending(miner *self, bool has_more);

/* Counts a find towards --solutions, and stops the miner once there are enough. */
void miner_count_solution(miner *self);

/* Makes the devices cancel their batches and look at the job again. */
void miner_change_job(miner *self, double tries_per_find);

/* Returns the longest wait before a server that is down is tried again. */
double longest_retry_pause(const miner *self);

/* Returns how long to wait before a retry. The wait starts at `first` and doubles with each
 * failure, up to `max`. It then varies at random by up to a tenth, so that the machines of a farm
 * do not all retry at once. */
double backoff_seconds(unsigned failures, double first, double max);

#endif
