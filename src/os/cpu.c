/* Detects the features and the name of the CPU: with CPUID on x86-64, and by asking the operating
 * system elsewhere. */
#include "os/cpu.h"

#include "base/util.h"

#include <stdio.h>
#include <string.h>

#ifdef __x86_64__
#include <cpuid.h>

static bool has_all(uint64_t bits, uint64_t wanted) {
    return (bits & wanted) == wanted;
}

/* Returns XCR0, which has a bit for each set of registers that the operating system saves on a task
 * switch. Instructions may be used only if their registers are saved. */
static uint32_t saved_registers(void) {
    uint32_t low, high;
    __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
    return low;
}

cpu_features cmill_cpu_features(void) {
    enum { SAVES_YMM = 0x06, SAVES_ZMM = 0xe6, HAS_AVXVNNI = 1 << 4 };
    unsigned last_leaf, leaf1_ecx, last_subleaf, leaf7_ebx, leaf7_ecx, unused;
    __cpuid(0, last_leaf, unused, unused, unused);
    if (last_leaf < 7) return CPU_PORTABLE;
    __cpuid(1, unused, unused, leaf1_ecx, unused);
    __cpuid_count(7, 0, last_subleaf, leaf7_ebx, leaf7_ecx, unused);
    cpu_features features =
        leaf1_ecx & bit_SSE4_1 && leaf7_ebx & bit_SHA ? CPU_SHA256 : CPU_PORTABLE;

    const uint32_t saved = leaf1_ecx & bit_OSXSAVE ? saved_registers() : 0;
    if (!has_all(saved, SAVES_YMM) || !has_all(leaf1_ecx, bit_AVX | bit_FMA | bit_POPCNT) ||
        !has_all(leaf7_ebx, bit_AVX2 | bit_BMI | bit_BMI2))
        return features;
    features |= CPU_AVX2;
    if (last_subleaf >= 1) {
        unsigned subleaf1_eax;
        __cpuid_count(7, 1, subleaf1_eax, unused, unused, unused);
        if (subleaf1_eax & HAS_AVXVNNI) features |= CPU_AVXVNNI;
    }
    if (has_all(saved, SAVES_ZMM) &&
        has_all(leaf7_ebx, bit_AVX512F | bit_AVX512BW | bit_AVX512DQ | (unsigned)bit_AVX512VL))
        features |= CPU_AVX512 | (leaf7_ecx & bit_AVX512VNNI ? CPU_VNNI : 0);
    return features;
}

cpu_identity cmill_cpu_identify(void) {
    cpu_identity identity = {"x86-64 CPU", ""};
    unsigned words[13] = {0}, unused;
    /* Leaf 0 spells the vendor in EBX, EDX and ECX. Three further leaves spell the model. */
    __get_cpuid(0, &unused, &words[0], &words[2], &words[1]);
    memcpy(identity.vendor, words, 12);
    for (unsigned part = 0; part < 3; part++) {
        unsigned *to = &words[(size_t)4 * part];
        if (!__get_cpuid(0x80000002 + part, to, to + 1, to + 2, to + 3)) return identity;
    }
    const char *brand = (const char *)words;
    brand += strspn(brand, " ");
    int length = (int)strlen(brand);
    while (length > 0 && brand[length - 1] == ' ') length--;
    if (length) snprintf(identity.name, sizeof identity.name, "%.*s", length, brand);
    return identity;
}

#else
#include <sys/utsname.h>

#if defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>

cpu_features cmill_cpu_features(void) {
    const unsigned long has = getauxval(AT_HWCAP);
    return CPU_NEON | (has & HWCAP_SHA2 ? CPU_SHA256 : 0) | (has & HWCAP_SHA3 ? CPU_SHA3 : 0) |
           (has & HWCAP_ASIMDDP ? CPU_DOTPROD : 0);
}
#elif defined(__aarch64__) && defined(__APPLE__)
/* Every Arm Mac has these. */
cpu_features cmill_cpu_features(void) {
    return CPU_NEON | CPU_SHA256 | CPU_SHA3 | CPU_DOTPROD;
}
#elif defined(__aarch64__)
cpu_features cmill_cpu_features(void) {
    return CPU_NEON;
}
#else
cpu_features cmill_cpu_features(void) {
    return CPU_PORTABLE;
}
#endif

cpu_identity cmill_cpu_identify(void) {
    cpu_identity identity = {"CPU", "unknown"};
    struct utsname system;
    if (uname(&system) == 0)
        snprintf(identity.name, sizeof identity.name, "%.40s CPU", system.machine);
    return identity;
}
#endif

/* These are the instruction sets that a user can name, best first. Each allows the extensions that
 * work in its registers. */
static const struct {
    const char *name;
    cpu_features needs, allows;
} instruction_sets[] = {
    {"avx512", CPU_AVX512, ~(cpu_features)0},
    {"avx2", CPU_AVX2, ~(cpu_features)(CPU_AVX512 | CPU_VNNI)},
    {"neon", CPU_NEON, CPU_NEON | CPU_SHA256 | CPU_SHA3 | CPU_DOTPROD},
    {"portable", CPU_PORTABLE, CPU_PORTABLE},
};

bool cmill_cpu_cap_features(cpu_features *features, const char *name) {
    for (size_t i = 0; i < COUNT_OF(instruction_sets); i++) {
        if (strcmp(name, instruction_sets[i].name) != 0) continue;
        *features &= instruction_sets[i].allows;
        return true;
    }
    return false;
}

const char *cmill_cpu_isa_name(cpu_features features) {
    size_t i = 0;
    while (instruction_sets[i].needs & ~features) i++;
    return instruction_sets[i].name;
}
