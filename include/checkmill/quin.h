/* Quin records: integration jobs and their results, in the 48-byte form of QualiaDB. */
#ifndef CHECKMILL_QUIN_H
#define CHECKMILL_QUIN_H

#include "core.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A file is any number of these, little-endian, as they are in memory. */
typedef struct cmill_quin {
    uint64_t subject;   /* the job's id */
    uint64_t predicate; /* cmill_quin_hash("calculus:gpu") << 8 | opcode */
    uint64_t object;    /* the byte offset of the samples */
    uint64_t context;   /* the bits of the step as a float32, in the low half */
    uint64_t metadata;  /* 0, and later the bits of the result */
    uint64_t parity;
} cmill_quin;

/* The opcodes that can be run. */
enum {
    CMILL_QUIN_SIMPSON = 0x50, /* by CMILL_RULE_SIMPSON13 */
    CMILL_QUIN_TRAPEZOID = 0x51,
    CMILL_QUIN_GPU_INTEGRATION = 0x54 /* the same as the first */
};

/* The first of these that holds. */
typedef int32_t cmill_quin_parity;
enum {
    CMILL_QUIN_PARITY_FIVE = 0,  /* the XOR of the other five words, which is what we write */
    CMILL_QUIN_PARITY_FOUR = 1,  /* the XOR of the first four */
    CMILL_QUIN_PARITY_UNSET = 2, /* zero */
    CMILL_QUIN_PARITY_BAD = 3
};

typedef struct cmill_quin_job {
    size_t struct_size;
    uint64_t id;
    uint64_t offset;
    float dx;        /* finite and not zero */
    uint32_t opcode; /* up to 0xff */
} cmill_quin_job;

/* QualiaDB's q_hash: 64-bit FNV-1a of `size` bytes, with the top four bits cleared. It cannot fail,
 * and `bytes` may be NULL only if there are none. */
CMILL_API uint64_t cmill_quin_hash(const void *bytes, size_t size);

/* Makes a job's record, with five-word parity. Refuses a step or an opcode out of range. */
CMILL_API cmill_status cmill_quin_pack_job(const cmill_quin_job *job, cmill_quin *record,
                                           cmill_error *error);

/* Refuses a bad parity, and a context that is not a step. */
CMILL_API cmill_status cmill_quin_extract_job(const cmill_quin *record, cmill_quin_job *job,
                                              cmill_error *error);

/* These three cannot fail, and `record` must not be NULL. Packing renews the parity. */
CMILL_API void cmill_quin_pack_result(cmill_quin *record, double result);
CMILL_API double cmill_quin_extract_result(const cmill_quin *record);
CMILL_API cmill_quin_parity cmill_quin_check_parity(const cmill_quin *record);

/* Integrates `size` bytes of raw float32 samples from the record's offset in a regular file, or all
 * the rest if `size` is 0, and packs the result. A failure leaves the record as it was. */
CMILL_API cmill_status cmill_quin_run(cmill_context *context, cmill_quin *record, const char *path,
                                      uint64_t size, cmill_run *run, cmill_error *error);

#ifdef __cplusplus
}
#endif
#endif
