/* Integrates one member of an array of structs, in place. */
#include <checkmill.h>

#include <stdio.h>

enum { COUNT = 1001 };

int main(void) {
    static struct { float volts, watts; } readings[COUNT];
    for (int i = 0; i < COUNT; i++) readings[i].watts = (float)(3 * i * i);

    const cmill_array watts = {.struct_size = sizeof watts,
                               .data = &readings[0].watts,
                               .type = CMILL_F32,
                               .dimensions = 1,
                               .shape = (const uint64_t[]){COUNT},
                               .strides = (const int64_t[]){sizeof readings[0]}};
    const cmill_integral_job job = {
        .struct_size = sizeof job, .rule = CMILL_RULE_SIMPSON13, .dx = 0.5};
    cmill_integral energy = {.struct_size = sizeof energy};

    cmill_error error;
    cmill_context *context;
    cmill_status status = cmill_context_create(NULL, &context, &error);
    if (status == CMILL_OK)
        status = cmill_integrate(context, &job, &watts, NULL, NULL, &energy, NULL, &error);
    cmill_context_destroy(context);
    if (status != CMILL_OK) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }

    printf("%.17g joules\n", energy.value);
    return 0;
}
