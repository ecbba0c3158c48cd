/* Finds out which instructions the CPU has and the operating system supports. */
#ifndef CMILL_OS_CPU_H
#define CMILL_OS_CPU_H

#include "checkmill/core.h"

/* A set of features is any of the bits below. */
typedef uint32_t cpu_features;

enum {
    CPU_PORTABLE = 0,
    CPU_SHA256 = 1 << 0, /* SHA-256 instructions, on x86 or Arm */

    CPU_AVX2 = 1 << 1,    /* with FMA and BMI2 */
    CPU_AVXVNNI = 1 << 2, /* 8-bit dot products in 256-bit registers */
    CPU_AVX512 = 1 << 3,  /* F, BW, DQ and VL, and all of CPU_AVX2 */
    CPU_VNNI = 1 << 4,    /* 8-bit dot products in 512-bit registers */

    CPU_NEON = 1 << 5,
    CPU_SHA3 = 1 << 6,    /* three-input logic and rotations */
    CPU_DOTPROD = 1 << 7, /* 8-bit dot products */
};

/* Returns the features that this process can use. */
cpu_features cmill_cpu_features(void);

/* Removes the features that the instruction set `name`, such as "avx2", does not allow. Returns
 * false if there is no such set. */
bool cmill_cpu_cap_features(cpu_features *features, const char *name);

/* Returns the name of the best instruction set that these features support, as users write it. */
const char *cmill_cpu_isa_name(cpu_features features);

typedef struct {
    char name[64];
    char vendor[16];
} cpu_identity;

/* Returns the CPU's model and vendor, or general words where they are not known. */
cpu_identity cmill_cpu_identify(void);

#endif
