/* The tour of vectors that are already on a card. They are wide enough for the tensor screen. */
#include "base/error.h"
#include "tours.h"

#include <dlfcn.h>

enum { ROWS = 12, WIDTH = 48, CENTROIDS = 3, NON_BLOCKING = 1, MAPPED = 2 };

static cmill_gpu_array array = {sizeof array, .backend = "cuda"};

static void *driver_function(const char *name) {
    void *function = dlsym(dlopen("libcuda.so.1", RTLD_NOW), name);
    assert_non_null(function);
    return function;
}

/* Calls a function of the driver that gives a handle or an address through its first argument. */
static void *make(const char *name, size_t argument, unsigned flags) {
    int (*function)(void **made, size_t argument, unsigned flags);
    void *address = driver_function(name), *made = NULL;
    memcpy(&function, &address, sizeof address);
    assert_int_equal(function(&made, argument, flags), 0);
    return made;
}

/* The vectors are in pinned memory, which a card reads as it does its own. They are never freed. */
static void make_array(void) {
    int (*set_current)(void *context);
    void *address = driver_function("cuCtxSetCurrent");
    memcpy(&set_current, &address, sizeof address);
    array.runtime_order = 1; /* which is the stand-in's cuda:0 */
    assert_int_equal(set_current(make("cuDevicePrimaryCtxRetain", array.runtime_order, 0)), 0);
    array.stream = make("cuStreamCreate", NON_BLOCKING, 0);
    float *elements = make("cuMemHostAlloc", sizeof(float) * ROWS * WIDTH, MAPPED);
    uint64_t seed = 1;
    for (size_t i = 0; i < (size_t)ROWS * WIDTH; i++) elements[i] = next_random_float(&seed);
    array.data = elements;
}

/* A card that has failed keeps no borrowed array, so a repeat has to borrow it again. */
static cmill_status borrow_and_train(cmill_context *context, cmill_plaid_centroids *centroids) {
    cmill_matrix vectors = {sizeof vectors, array.data, ROWS, .columns = WIDTH};
    TRY(cmill_gpu_memory_create(context, &array, &vectors.gpu_memory, NULL, &last_error));
    const cmill_plaid_tokens tokens = {sizeof tokens, &vectors, .normalize = true};
    const cmill_plaid_recipe recipe = {sizeof recipe, CENTROIDS, .rounds = 1};
    const cmill_status status =
        cmill_plaid_kmeans(context, &tokens, &recipe, centroids, NULL, &last_error);
    cmill_gpu_memory_destroy(vectors.gpu_memory);
    return status;
}

void tour_borrowing(cmill_context *context) {
    if (!array.data) make_array();
    cmill_plaid_centroids centroids = {.struct_size = sizeof centroids};
    MUST(borrow_and_train(context, &centroids));
    note(centroids.rows, sizeof(float) * CENTROIDS * WIDTH);
    cmill_free(centroids.rows);
}
