/* Quin records, which are the 48-byte form in which the database QualiaDB stores an integration job
 * and its result. */
#ifndef CHECKMILL_QUIN_H
#define CHECKMILL_QUIN_H

#include "core.h"

#ifdef __cplusplus
extern "C" {
#endif

/* One record. A Quin file is any number of these, little-endian, exactly as they are in memory. */
typedef struct cmill_quin {
    uint64_t subject;   /* the job's id */
    uint64_t predicate; /* cmill_quin_hash("calculus:gpu") << 8 | opcode */
    uint64_t object;    /* the byte offset of the samples */
    uint64_t context;   /* the bits of the step as a float32, in the low half */
    uint64_t metadata;  /* 0 at first, and then the bits of the result as a float64 */
    uint64_t parity;
} cmill_quin;

/* The opcodes that can be run. */
enum {
    CMILL_QUIN_SIMPSON = 0x50, /* integrates by CMILL_RULE_SIMPSON13 */
    CMILL_QUIN_TRAPEZOID = 0x51,
    CMILL_QUIN_GPU_INTEGRATION = 0x54 /* the same as CMILL_QUIN_SIMPSON */
};

/* What a record's parity word is. If several of these are true, the first one applies. */
typedef int32_t cmill_quin_parity;
enum {
    CMILL_QUIN_PARITY_FIVE = 0,  /* the XOR of the other five words, as checkmill writes it */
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

/* Returns QualiaDB's q_hash of `size` bytes, which is their 64-bit FNV-1a hash with the top four
 * bits cleared. It cannot fail. `bytes` may be NULL only if `size` is 0. */
CMILL_API uint64_t cmill_quin_hash(const void *bytes, size_t size);

/* Makes the record for a job, with five-word parity. It fails if the step or the opcode is out of
 * range. */
CMILL_API cmill_status cmill_quin_pack_job(const cmill_quin_job *job, cmill_quin *record,
                                           cmill_error *error);

/* Reads the job in a record. It fails if the parity is bad, or if the `context` word does not hold
 * a valid step. */
CMILL_API cmill_status cmill_quin_extract_job(const cmill_quin *record, cmill_quin_job *job,
                                              cmill_error *error);

/* These store a result in a record, read it back, and classify the record's parity. They cannot
 * fail, and `record` must not be NULL. Storing a result also recomputes the parity. */
CMILL_API void cmill_quin_pack_result(cmill_quin *record, double result);
CMILL_API double cmill_quin_extract_result(const cmill_quin *record);
CMILL_API cmill_quin_parity cmill_quin_check_parity(const cmill_quin *record);

/* Runs a record's job and stores the result in the record. It integrates `size` bytes of raw
 * float32 samples, starting at the record's offset in a regular file. A `size` of 0 means the rest
 * of the file. A failure leaves the record unchanged. */
CMILL_API cmill_status cmill_quin_run(cmill_context *context, cmill_quin *record, const char *path,
                                      uint64_t size, cmill_run *run, cmill_error *error);

#ifdef __cplusplus
}
#endif
#endif
