/* Runs the blocks of a launch on host threads, and switches between the fibers of a block at each
 * barrier. It reports the patterns of waiting that would hang a real card. */
#define _XOPEN_SOURCE 700 /* for macOS to show ucontext.h */
#include "grid.h"

#include "queue.h"
#include "rules.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>
#include <unistd.h>

/* This is not a power of two, because the tops of all stacks would then compete for one set of the
 * cache. */
enum { FIBER_STACK = 64 * 1024 + 320 };

static const host_kernel *kernels;

void register_kernel(host_kernel *kernel) {
    kernel->next = kernels;
    kernels = kernel;
}

const host_kernel *find_kernel(const char *name) {
    const host_kernel *kernel = kernels;
    while (kernel && strcmp(kernel->name, name) != 0) kernel = kernel->next;
    return kernel;
}

typedef struct {
    const grid_launch *launch;
    atomic_uint next_block;
    atomic_int napping_blocks;
} running_grid;

typedef struct {
    ucontext_t context;
    void *jump[5];
    bool has_jump, waits_for_warp;
} fiber;

typedef struct block_runner {
    struct block_runner *next_idle;
    running_grid *grid;
    fiber scheduler, fibers[BLOCK_THREADS];
    unsigned ended;
    char stacks[BLOCK_THREADS][FIBER_STACK];
} block_runner;

_Thread_local place_index threadIdx, blockIdx;
static _Thread_local block_runner *runner;

#ifdef __x86_64__
/* setcontext makes a system call, which would take most of the time, so it only starts a fiber. */
NEVER_INLINE void resume(fiber *to) {
    if (to->has_jump) __builtin_longjmp(to->jump, 1);
    setcontext(&to->context);
}

NEVER_INLINE void switch_fiber(fiber *from, fiber *to) {
    from->has_jump = true;
    if (!__builtin_setjmp(from->jump)) resume(to);
    /* Without this, clang makes `resume` a tail call, which discards the frame to return to. */
    __asm__ volatile("");
}
#else
static void switch_fiber(fiber *from, fiber *to) {
    swapcontext(&from->context, &to->context);
}
#endif

void wait_at_barrier(void) {
    switch_fiber(&runner->fibers[threadIdx.x], &runner->scheduler);
}

void wait_for_warp(void) {
    runner->fibers[threadIdx.x].waits_for_warp = true;
    wait_at_barrier();
}

static void lose_device(const char *rule) {
    if (!atomic_exchange(runner->grid->launch->lost, true)) report_violation(rule);
}

static void wait_while_frozen(void) {
    while (stand_in.frozen) usleep(1000);
}

void nap_in_kernel(void) {
    running_grid *grid = runner->grid;
    const int napping = ++grid->napping_blocks;
    if (napping == RESIDENT_BLOCKS && grid->next_block < grid->launch->blocks)
        lose_device("every resident block waits, so the rest of an oversized grid can never start");
    usleep(50);
    grid->napping_blocks--;
    wait_while_frozen();
    if (*grid->launch->lost) wait_at_barrier(); /* never to be resumed */
}

/* This is never inlined, so that the compiler keeps no thread-local address across a point where
 * the fiber may move to another host thread. */
NEVER_INLINE void run_thread(void) {
    const grid_launch *launch = runner->grid->launch;
    launch->kernel->call(launch->params, launch->buffers);
    runner->ended++;
    wait_at_barrier();
}

static void be_a_thread(void) {
    for (;;) run_thread();
}

/* Runs each lane of a warp until it waits, and returns how many of them wait only for the warp. Odd
 * blocks run their threads in reverse order. */
static unsigned run_lanes(unsigned warp) {
    unsigned waiting = 0;
    for (unsigned i = warp * WARP_THREADS; i < (warp + 1) * WARP_THREADS; i++) {
        if (*runner->grid->launch->lost) return 0;
        threadIdx.x = blockIdx.x % 2 ? BLOCK_THREADS - 1 - i : i;
        fiber *lane = &runner->fibers[threadIdx.x];
        lane->waits_for_warp = false;
        switch_fiber(&runner->scheduler, lane);
        if (lane->waits_for_warp) waiting++;
    }
    return waiting;
}

/* Each thread runs alone from one barrier to the next. So a thread that reads what another has yet
 * to write gets a wrong value, either in the even blocks or in the odd ones. */
static void run_block(void) {
    const atomic_bool *lost = runner->grid->launch->lost;
    for (runner->ended = 0; runner->ended == 0;)
        for (unsigned warp = 0; warp < BLOCK_THREADS / WARP_THREADS; warp++) {
            unsigned waiting = WARP_THREADS;
            while (waiting == WARP_THREADS) waiting = run_lanes(warp);
            if (waiting > 0) lose_device("only some of a warp's lanes reached an exchange");
            if (*lost) return;
        }
    if (runner->ended < BLOCK_THREADS)
        lose_device("only some of a block's threads reached a barrier");
}

static void make_fiber(size_t thread) {
    ucontext_t *context = &runner->fibers[thread].context;
    getcontext(context);
    context->uc_stack = (stack_t){.ss_sp = runner->stacks[thread], .ss_size = FIBER_STACK};
    makecontext(context, be_a_thread, 0);
}

/* Runners are kept for reuse, because making their fibers takes longer than most launches. */
static block_runner *idle_runners;
static pthread_mutex_t idle_lock = PTHREAD_MUTEX_INITIALIZER;

static void take_runner(void) {
    pthread_mutex_lock(&idle_lock);
    runner = idle_runners;
    if (runner) idle_runners = runner->next_idle;
    pthread_mutex_unlock(&idle_lock);
    if (runner) return;
    runner = zeroed(sizeof *runner);
    for (size_t thread = 0; thread < BLOCK_THREADS; thread++) make_fiber(thread);
}

static void return_runner(void) {
    pthread_mutex_lock(&idle_lock);
    runner->next_idle = idle_runners;
    idle_runners = runner;
    pthread_mutex_unlock(&idle_lock);
}

static void *run_blocks(void *state) {
    running_grid *grid = state;
    take_runner();
    runner->grid = grid;
    for (;;) {
        wait_while_frozen();
        if (*grid->launch->lost) break;
        blockIdx.x = grid->next_block++;
        if (blockIdx.x >= grid->launch->blocks) break;
        run_block();
    }
    if (*grid->launch->lost)
        free(runner); /* its fibers may have stopped in the middle of a kernel */
    else
        return_runner();
    return NULL;
}

void run_grid(const grid_launch *launch) {
    running_grid grid = {.launch = launch};
    pthread_t threads[RESIDENT_BLOCKS];
    const size_t count = min_u64(launch->blocks, RESIDENT_BLOCKS);
    for (size_t i = 1; i < count; i++)
        if (pthread_create(&threads[i], NULL, run_blocks, &grid) != 0) abort();
    run_blocks(&grid);
    for (size_t i = 1; i < count; i++) pthread_join(threads[i], NULL);
}
