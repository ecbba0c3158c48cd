/* Compares every build of every kernel that this CPU can run with its reference. */
#include "checks.h"

#include "assign/kernel.h"
#include "bittensor/kernel.h"
#include "ergo/kernel.h"
#include "index/search/kernel.h"
#include "index/store/kernel.h"
#include "integrate/kernel.h"
#include "webcash/kernel.h"

static const struct {
    const char *name;
    kernel_check *run;
    const kernel_build *builds;
} checks[] = {
    {"webcash ranges", check_webcash_ranges, cmill_webcash_builds},
    {"webcash past 32 zeros", check_webcash_past_32_zeros, cmill_webcash_builds},
    {"ergo rows", check_ergo_rows, cmill_ergo_builds},
    {"ergo hits", check_ergo_hits, cmill_ergo_builds},
    {"ergo past 4 GiB", check_ergo_past_4_gib, cmill_ergo_builds},
    {"bittensor ranges", check_bittensor_ranges, cmill_bittensor_builds},
    {"integrate blocks", check_integrate_blocks, cmill_integrate_builds},
    {"integrate rules", check_integrate_rules, cmill_integrate_builds},
    {"integrate panels", check_integrate_panels, cmill_integrate_builds},
    {"integrate extremes", check_integrate_extremes, cmill_integrate_builds},
    {"plaid shapes", check_plaid_shapes, cmill_assign_builds},
    {"plaid hard data", check_plaid_hard_data, cmill_assign_builds},
    {"plaid tight bounds", check_plaid_tight_bounds, cmill_assign_builds},
    {"plaid full halves", check_plaid_full_halves, cmill_assign_builds},
    {"plaid handover", check_plaid_handover, cmill_assign_builds},
    {"plaid clusters", check_plaid_clusters, cmill_assign_builds},
    {"plaid biases", check_plaid_biases, cmill_assign_builds},
    {"pruned codes", check_pruned_codes, cmill_assign_builds},
    {"pruned cells", check_pruned_cells, cmill_assign_builds},
    {"index scores", check_index_scores, cmill_search_builds},
    {"search rows", check_search_rows, cmill_search_builds},
    {"search estimates", check_search_estimates, cmill_search_builds},
    {"search lists", check_search_lists, cmill_search_builds},
    {"index packing", check_index_packing, cmill_pack_builds},
};

enum { MAX_BUILDS = 8 };

typedef struct {
    char name[64];
    kernel_check *run;
    const kernel_build *build, *list;
    uint64_t seed;
} kernel_case;

static bool can_run(const kernel_build *build) {
#ifdef EMULATED
    (void)build;
    return cmill_cpu_features() & CPU_AVX2;
#else
    return build_runs_on(build, cmill_cpu_features());
#endif
}

static void run_case(void **state) {
    const kernel_case *self = *state;
    if (!can_run(self->build)) skip();
    cmill_context *context = make_context(1, 0);
    context->features = self->build->needs;
    assert_ptr_equal(pick_kernel(self->list, context->features), self->build->kernel);
    self->run(context, self->seed);
    cmill_context_destroy(context);
}

/* An argument is a pattern, such as "*: neon*", for the cases to run. */
int main(int argc, char **argv) {
    const uint64_t seed = test_seed();
    static kernel_case cases[COUNT_OF(checks) * MAX_BUILDS];
    struct CMUnitTest tests[COUNT_OF(cases)];
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(checks); i++)
        for (const kernel_build *build = checks[i].builds; build->kernel; build++, count++) {
            if (count == COUNT_OF(cases)) abort();
            kernel_case *each = &cases[count];
            *each = (kernel_case){
                .run = checks[i].run, .build = build, .list = checks[i].builds, .seed = seed};
            snprintf(each->name, sizeof each->name, "%s: %s", checks[i].name, build->name);
            tests[count] = (struct CMUnitTest){
                .name = each->name, .test_func = run_case, .initial_state = each};
        }
    if (argc > 1) cmocka_set_test_filter(argv[1]);
    return _cmocka_run_group_tests("kernels", tests, count, NULL, NULL);
}
