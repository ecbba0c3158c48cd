/* Packs, unpacks and runs Quin records, which are QualiaDB's 48-byte form of an integration job and
 * its result. */
#include "checkmill/quin.h"

#include "base/bytes.h"
#include "base/element.h"
#include "base/error.h"
#include "base/sized.h"
#include "call/call.h"
#include "checkmill/integrate.h"
#include "os/input_file.h"

#include <inttypes.h>

#define FLOAT_SIGN 0x80000000U
#define FLOAT_EXPONENT 0x7f800000U

_Static_assert(sizeof(cmill_quin) == 48, "a record is stored as it lies in memory");

uint64_t cmill_quin_hash(const void *bytes, size_t size) {
    uint64_t hash = 0xcbf29ce484222325;
    for (size_t i = 0; i < size; i++) hash = (hash ^ ((const uint8_t *)bytes)[i]) * 0x100000001b3;
    return hash & UINT64_MAX >> 4;
}

static uint64_t parity_of_four(const cmill_quin *record) {
    return record->subject ^ record->predicate ^ record->object ^ record->context;
}

cmill_quin_parity cmill_quin_check_parity(const cmill_quin *record) {
    if (record->parity == (parity_of_four(record) ^ record->metadata))
        return CMILL_QUIN_PARITY_FIVE;
    if (record->parity == parity_of_four(record)) return CMILL_QUIN_PARITY_FOUR;
    return record->parity == 0 ? CMILL_QUIN_PARITY_UNSET : CMILL_QUIN_PARITY_BAD;
}

void cmill_quin_pack_result(cmill_quin *record, double result) {
    record->metadata = load_le64(&result);
    record->parity = parity_of_four(record) ^ record->metadata;
}

double cmill_quin_extract_result(const cmill_quin *record) {
    double result;
    store_le64(&result, record->metadata);
    return result;
}

/* Fails unless the step is finite and not zero. This function and widen_step work on the bits,
 * because the caller's floating-point mode may treat a subnormal number as zero. */
static cmill_status check_step(float dx, cmill_error *error) {
    const uint32_t magnitude = load_le32(&dx) & ~FLOAT_SIGN;
    if (magnitude > 0 && magnitude < FLOAT_EXPONENT) return CMILL_OK;
    return FAIL_INPUT(error, "the step is %g as a float32; it must be finite and not zero", dx);
}

static double widen_step(float dx) {
    const uint32_t bits = load_le32(&dx);
    if (bits & FLOAT_EXPONENT) return dx;
    return (bits & ~FLOAT_SIGN) * (bits & FLOAT_SIGN ? -0x1p-149 : 0x1p-149);
}

cmill_status cmill_quin_pack_job(const cmill_quin_job *job, cmill_quin *record,
                                 cmill_error *error) {
    static const char path[] = "calculus:gpu";
    cmill_quin_job given;
    TRY(SIZED_READ(&given, job, error));
    REQUIRE_POINTER(record, error);
    TRY(check_step(given.dx, error));
    if (given.opcode > UINT8_MAX)
        return FAIL_INPUT(error, "opcode 0x%" PRIx32 " does not fit a byte", given.opcode);
    *record = (cmill_quin){.subject = given.id,
                           .predicate = cmill_quin_hash(path, strlen(path)) << 8 | given.opcode,
                           .object = given.offset,
                           .context = load_le32(&given.dx)};
    record->parity = parity_of_four(record);
    return CMILL_OK;
}

cmill_status cmill_quin_extract_job(const cmill_quin *record, cmill_quin_job *job,
                                    cmill_error *error) {
    REQUIRE_POINTER(record, error);
    TRY(cmill_sized_check(job, "job", error));
    if (cmill_quin_check_parity(record) == CMILL_QUIN_PARITY_BAD)
        return FAIL_DAMAGED(error, "its parity is bad, so it is damaged; make the record again");
    /* QualiaDB's CPU jobs keep their step in the high half of the context. Their low half, where a
     * GPU job has its step, holds a remainder. */
    if (record->context >> 32)
        return FAIL_INPUT(error, "the high half of its context is not zero, so the step is not "
                                 "where a GPU job has it; make the record again");
    cmill_quin_job found = {
        .id = record->subject, .offset = record->object, .opcode = (uint8_t)record->predicate};
    memcpy(&found.dx, &record->context, sizeof found.dx);
    TRY(check_step(found.dx, error));
    cmill_sized_write(job, &found, sizeof found);
    return CMILL_OK;
}

/* Fails unless `path` is a regular file that may hold float32 samples. A pipe is refused because
 * each job would get only what the previous job had left unread. */
static cmill_status check_samples_file(const char *path, cmill_error *error) {
    REQUIRE_POINTER(path, error);
    if (strcmp(path, "-") == 0)
        return FAIL_INPUT(error, "the samples cannot come from standard input; give a file");
    const char *dot = strrchr(path, '.');
    const cmill_type named = cmill_element_named(dot ? dot + 1 : "");
    if (named && named != CMILL_F32)
        return FAIL_INPUT(error, PATH_FORMAT " is named as %s samples, but Quin jobs take f32",
                          path, cmill_element_name(named));
    input_file file;
    TRY(cmill_input_open(&file, path, error));
    cmill_input_close(&file);
    return CMILL_OK;
}

cmill_status cmill_quin_run(cmill_context *context, cmill_quin *record, const char *path,
                            uint64_t size, cmill_run *run, cmill_error *error) {
    /* Beginning and ending an empty call fills in `run`, in case the record is refused below. */
    api_call refused;
    TRY(cmill_call_begin(&refused, context, run, error));
    cmill_call_end(&refused, CMILL_OK);
    cmill_quin_job packed = {.struct_size = sizeof packed};
    TRY(cmill_quin_extract_job(record, &packed, error));
    const bool is_simpson =
        packed.opcode == CMILL_QUIN_SIMPSON || packed.opcode == CMILL_QUIN_GPU_INTEGRATION;
    if (!is_simpson && packed.opcode != CMILL_QUIN_TRAPEZOID)
        return FAIL_INPUT(error, "opcode 0x%02" PRIx32 " is no integral; 0x50, 0x51 and 0x54 are",
                          packed.opcode);
    TRY(check_samples_file(path, error));
    const cmill_integral_job job = {.struct_size = sizeof job,
                                    .rule =
                                        is_simpson ? CMILL_RULE_SIMPSON13 : CMILL_RULE_TRAPEZOID,
                                    .dx = widen_step(packed.dx)};
    const cmill_integral_files files = {.struct_size = sizeof files,
                                        .y = path,
                                        .offset = packed.offset,
                                        .size = size,
                                        .type = CMILL_F32};
    cmill_integral integral = {.struct_size = sizeof integral};
    TRY(cmill_integrate_file(context, &job, &files, NULL, &integral, run, error));
    cmill_quin_pack_result(record, integral.value);
    return CMILL_OK;
}
