/* What the CPU and the operating system offer. */
#ifndef CMILL_OS_CPU_H
#define CMILL_OS_CPU_H

#include "checkmill/core.h"

typedef uint32_t cpu_features;

enum {
    CPU_PORTABLE = 0,
    CPU_SHA256 = 1 << 0, /* instructions for its rounds, on x86 or Arm */

    CPU_AVX2 = 1 << 1,    /* with FMA and BMI2 */
    CPU_AVXVNNI = 1 << 2, /* byte products in AVX2's registers */
    CPU_AVX512 = 1 << 3,  /* F, BW, DQ and VL, and all of CPU_AVX2 */
    CPU_VNNI = 1 << 4,    /* byte products in AVX-512's */

    CPU_NEON = 1 << 5,
    CPU_SHA3 = 1 << 6,    /* three-input logic and rotations */
    CPU_DOTPROD = 1 << 7, /* byte products */
};

cpu_features cmill_cpu_features(void);

/* Takes away what the instruction set `name` does not allow; false if there is no such set. */
bool cmill_cpu_cap_features(cpu_features *features, const char *name);

/* The best instruction set among them, as users name it. */
const char *cmill_cpu_isa_name(cpu_features features);

typedef struct {
    char name[64];
    char vendor[16];
} cpu_identity;

cpu_identity cmill_cpu_identify(void);

#endif
