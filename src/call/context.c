/* Creates a context from the user's options, and destroys it. An option that is not given may come
 * from an environment variable. */
#include "call/context.h"

#include "base/error.h"
#include "base/sized.h"
#include "os/environment.h"
#include "os/resources.h"

#include <inttypes.h>
#include <stdlib.h>

const char *cmill_version(void) {
    return CMILL_VERSION;
}

static cmill_status choose_isa(cpu_features *features, const char *option, cmill_error *error) {
    *features = cmill_cpu_features();
    const char *name = option ? option : cmill_environment("CHECKMILL_ISA");
    if (name && !cmill_cpu_cap_features(features, name))
        return FAIL_INPUT(error,
                          "%sunknown instruction set " QUOTED_FORMAT
                          "; give portable, avx2, avx512 or neon",
                          option ? "" : "CHECKMILL_ISA: ", name);
    return CMILL_OK;
}

static cmill_status choose_devices(device_selection *selection, const char *option,
                                   cmill_error *error) {
    if (option) return cmill_selection_parse(selection, option, error);
    const char *list = cmill_environment("CHECKMILL_DEVICE");
    return cmill_fail_in(error, cmill_selection_parse(selection, list ? list : "auto", error),
                         "CHECKMILL_DEVICE");
}

static cmill_status choose_tuning(gpu_tuning *tuning, const char *option, cmill_error *error) {
    const char *list = option ? option : cmill_environment("CHECKMILL_TUNING");
    return cmill_fail_in(error, cmill_tuning_parse(tuning, list ? list : "", error),
                         option ? "tuning" : "CHECKMILL_TUNING");
}

cmill_status cmill_context_create(const cmill_options *options, cmill_context **context,
                                  cmill_error *error) {
    REQUIRE_POINTER(context, error);
    *context = NULL;
    cmill_options wanted = {0};
    if (options) TRY(SIZED_READ(&wanted, options, error));
    if (wanted.threads > CMILL_MAX_THREADS)
        return FAIL_INPUT(error, "%" PRIu64 " threads are too many; ask for at most %d",
                          wanted.threads, CMILL_MAX_THREADS);
    if (wanted.check < 0 || wanted.check > CMILL_CHECKED_ALL)
        return FAIL_INPUT(error, "check must be CMILL_CHECKED_SAMPLE or CMILL_CHECKED_ALL");

    cmill_context settings = {
        .threads = wanted.threads ? (uint32_t)wanted.threads : cmill_usable_cpus(""),
        .budget = wanted.memory ? wanted.memory : UINT64_MAX,
        .check_all = wanted.check == CMILL_CHECKED_ALL,
        .identity = cmill_cpu_identify(),
        .warn = wanted.warn,
        .warn_user = wanted.warn_user,
    };
    TRY(choose_isa(&settings.features, wanted.isa, error));
    TRY(choose_devices(&settings.selection, wanted.devices, error));
    TRY(choose_tuning(&settings.tuning, wanted.tuning, error));
    settings.pool = cmill_pool_create(settings.threads - 1);
    settings.registry = cmill_registry_create(&settings.tuning);
    *context = settings.pool && settings.registry ? malloc(sizeof settings) : NULL;
    if (!*context) {
        cmill_registry_destroy(settings.registry);
        cmill_pool_destroy(settings.pool);
        return FAIL_MEMORY(error, "a context");
    }
    **context = settings;
    return CMILL_OK;
}

void cmill_context_destroy(cmill_context *context) {
    if (!context) return;
    cmill_registry_destroy(context->registry);
    cmill_pool_destroy(context->pool);
    free(context);
}

void cmill_context_pass_warnings_on(const cmill_context *context, gpu_queue *queue) {
    if (context->pinned) return;
    cmill_error warning;
    while (cmill_queue_take_warning(queue, &warning)) {
        const registry_entry *gpu =
            cmill_registry_entry(context->registry, cmill_queue_traits(queue)->device);
        cmill_error_format(&warning, "%s (%s): %s", gpu->id, gpu->info->name, warning.message);
        if (context->warn) context->warn(warning.message, context->warn_user);
    }
}
