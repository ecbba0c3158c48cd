/* What every workload shares: errors, the context, devices, progress and cancellation.
 *
 * These rules hold for the whole API.
 *
 * Names. A call's name begins with its workload or its handle. A handle comes from its _create or
 * _open and goes to its _destroy. Inputs come first, then outputs, then the cmill_run of a long
 * call, then the error.
 *
 * Failure. A call that can fail returns a cmill_status and takes a cmill_error last. The error may
 * be NULL; otherwise any status but CMILL_OK leaves a message in it. Outputs mean nothing after a
 * failure unless the call says otherwise: a handle that could not be made is NULL, and there is
 * nothing to release. Any such call may give CMILL_ERROR_INPUT or CMILL_ERROR_MEMORY, and its
 * context stays usable. The library never prints, exits, aborts or handles a signal.
 *
 * Ownership. A pointer may be NULL only where its comment says so; any other NULL is
 * CMILL_ERROR_INPUT. Nothing that the caller passes is kept after the call returns, except that a
 * handle refers to the context that made it, and to any array that it borrows. Destroy handles
 * before their context. Outputs go to the caller's memory, unless the call says to release them
 * with cmill_free.
 *
 * Structs. One that begins with `struct_size` may grow in later versions. Set that member to the
 * struct's sizeof and leave the members you do not need at zero, which selects their default:
 *
 *     cmill_options options = {.struct_size = sizeof options, .threads = 4};
 *
 * Nothing past `struct_size` is read or written. A member that this version lacks must be zero in
 * an input, and is left alone in an output. Those called `reserved` are padding, and will stay so.
 *
 * Threads. Any call may be made from any thread, and calls may share a context. Only destroying a
 * handle, rebuilding an Ergo table and using an integrator must not overlap other uses of it. A
 * context and its handles do not survive fork(): the child must neither use nor destroy them, and
 * may make its own, for the CPU alone if the parent has loaded a GPU runtime.
 *
 * Devices. No GPU is trusted: it must pass a self-test before its first job of each workload, and
 * each of its launches is checked. One that errs, hangs or lies is marked broken. Under "auto" the
 * call then warns and finishes elsewhere; if the device was named, the call fails.
 *
 * Results do not depend on the device, the instruction set, the thread count or the memory budget.
 * There are two exceptions. The last digits of an integral differ when a GPU sums it. The scores of
 * an index search may differ by 1e-5 between instruction sets, and documents whose scores are that
 * close may change places.
 *
 * Results do not depend on the caller's floating-point mode either, such as flush-to-zero or
 * another rounding: a call computes in the default mode, and puts the caller's back for each
 * callback and before it returns.
 */
#ifndef CHECKMILL_CORE_H
#define CHECKMILL_CORE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#ifdef __GNUC__
#define CMILL_API __attribute__((visibility("default")))
#else
#define CMILL_API
#endif

#define CMILL_VERSION "0.1.0"

/* The CMILL_VERSION of the library that is running, as a static string. */
CMILL_API const char *cmill_version(void);

/* Later versions may add codes. Treat an unknown one as a failure. */
typedef int32_t cmill_status;
enum {
    CMILL_OK = 0,
    CMILL_CANCELLED = 1,       /* the progress callback asked to stop */
    CMILL_ERROR_INPUT = 2,     /* a bad argument, or a missing or malformed file */
    CMILL_ERROR_BUDGET = 3,    /* cmill_options.memory is too small; the message names the least */
    CMILL_ERROR_TOO_LARGE = 4, /* refused before any work: the job does not fit in memory */
    CMILL_ERROR_MEMORY = 5,    /* an allocation failed */
    CMILL_ERROR_IO = 6,        /* a read or write failed, or a file changed while it was read */
    CMILL_ERROR_DEVICE = 7     /* a named device is absent, failed or gave a wrong answer */
};

typedef struct cmill_error {
    /* One line of UTF-8 with no control characters, for people: its words may change. It calls a
     * setting by the command's option, such as --force. The bytes after its NUL hold what
     * cmill_error_cause and cmill_error_row give, so copy an error as a whole struct. */
    char message[1024];
    int32_t system_error; /* the errno of a file operation that failed; otherwise 0 */
} cmill_error;

/* Tells apart failures that share a status. Later versions may add causes, and may give one to a
 * failure that has none today. Treat an unknown one as CMILL_CAUSE_OTHER. */
typedef int32_t cmill_cause;
enum {
    CMILL_CAUSE_OTHER = 0,        /* the status says all that is known */
    CMILL_CAUSE_ARGUMENT = 1,     /* an argument is wrong, or does not suit the data */
    CMILL_CAUSE_BAD_ROW = 2,      /* one row of the data cannot be used; see cmill_error_row */
    CMILL_CAUSE_MISSING = 3,      /* a file or folder is not there */
    CMILL_CAUSE_FORBIDDEN = 4,    /* permissions or a read-only disk forbid the use of a file */
    CMILL_CAUSE_EXISTS = 5,       /* the output would replace something that is to be kept */
    CMILL_CAUSE_BUSY = 6,         /* another process holds a lock; a later try may succeed */
    CMILL_CAUSE_DAMAGED = 7,      /* a file is cut short, malformed or of another kind */
    CMILL_CAUSE_LATER_FORMAT = 8, /* a file is in a format of a later version */
    CMILL_CAUSE_CHANGED = 9,      /* an input changed while it was in use; open it again */
    CMILL_CAUSE_NO_SPACE = 10     /* the disk or a quota is full, or a file would be too large */
};

/* The cause of the failure that a call has left in `error`. NULL gives CMILL_CAUSE_OTHER. */
CMILL_API cmill_cause cmill_error_cause(const cmill_error *error);

/* The number of the row that a failure of CMILL_CAUSE_BAD_ROW is about, and otherwise -1. Rows are
 * vectors, codes or samples. They count from 0, on through all the files of an input. */
CMILL_API int64_t cmill_error_row(const cmill_error *error);

/* A thread's floating-point mode, in a private layout. */
typedef struct cmill_float_mode {
    uint64_t opaque[8];
} cmill_float_mode;

/* The first saves this thread's mode and sets the default: round to nearest, subnormals kept, no
 * traps. The second puts back what was saved. `saved` may be NULL. No other call needs these. They
 * are for a binding that converts data on its way to a call, and wants the same bits in any mode.
 */
CMILL_API void cmill_float_mode_reset(cmill_float_mode *saved);
CMILL_API void cmill_float_mode_restore(const cmill_float_mode *saved);

/* Releases memory that a call handed to the caller. `memory` may be NULL. */
CMILL_API void cmill_free(void *memory);

/* The element types of arrays and raw files. */
typedef int32_t cmill_type;
enum {
    CMILL_F16 = 1,
    CMILL_F32 = 2,
    CMILL_F64 = 3,
    CMILL_I8 = 4,
    CMILL_I16 = 5,
    CMILL_I32 = 6,
    CMILL_I64 = 7,
    CMILL_U8 = 8,
    CMILL_U16 = 9,
    CMILL_U32 = 10,
    CMILL_U64 = 11,
    CMILL_BF16 = 12 /* bfloat16; only for a cmill_matrix in a GPU's memory */
};

/* ---- The context: threads, devices and limits ---- */

typedef struct cmill_context cmill_context;

/* How much of a result was recomputed on the CPU. */
enum { CMILL_CHECKED_NONE = 0, CMILL_CHECKED_SAMPLE = 1, CMILL_CHECKED_ALL = 2 };

/* Told why a device is left out of a job that goes on without it, or what is doubtful about a job's
 * input. Called on the thread that made the call, with one line like those of cmill_error. */
typedef void (*cmill_warning_fn)(const char *message, void *user);

typedef struct cmill_options {
    size_t struct_size;
    /* "auto", or a comma-separated list of "cpu", back ends ("cuda") and ids ("cuda:0").
     * "auto" is every real GPU that suits a job, and otherwise the CPU.
     * Default: the environment's CHECKMILL_DEVICE, else "auto". */
    const char *devices;
    /* The best instruction set to use: "portable", "avx2", "avx512" or "neon".
     * Default: the environment's CHECKMILL_ISA, else the best that the CPU has. */
    const char *isa;
    /* Bytes of working buffers that one call may use on each device, an Ergo table aside. A tight
     * budget means smaller batches and fewer threads. Default: what the device has. */
    uint64_t memory;
    /* CPU threads, the calling one included, up to CMILL_MAX_THREADS.
     * Default: as many as the process's affinity and CPU quota allow. */
    uint64_t threads;
    /* Overrides of launch sizes and time limits, such as "group=64,launch_ms=5"; the manual lists
     * them. Default: the environment's CHECKMILL_TUNING, else none. */
    const char *tuning;
    cmill_warning_fn warn; /* may be NULL; the context keeps this and `warn_user` */
    void *warn_user;
    /* How much of a GPU's integrals, codes, hits and table rows the CPU recomputes:
     * CMILL_CHECKED_SAMPLE (the default) or CMILL_CHECKED_ALL. Proofs always are. */
    int32_t check;
    uint32_t reserved;
} cmill_options;

#define CMILL_MAX_THREADS 4096

/* `options` may be NULL. Threads start, and devices are looked for, when a job first needs them,
 * so a named device that is absent fails that job and not this call. */
CMILL_API cmill_status cmill_context_create(const cmill_options *options, cmill_context **context,
                                            cmill_error *error);

/* `context` may be NULL. A device that has hung, or does not close within five seconds, is
 * abandoned with its memory and its thread. */
CMILL_API void cmill_context_destroy(cmill_context *context);

/* ---- Devices ---- */

/* The strings last as long as the context. */
typedef struct cmill_device_info {
    size_t struct_size;
    const char *id; /* as cmill_options.devices takes it */
    const char *name;
    const char *vendor;
    const char *isa;  /* the CPU's instruction set in use; NULL for other devices */
    const char *pci;  /* such as "0000:01:00.0"; NULL if unknown */
    uint64_t memory;  /* bytes */
    uint32_t threads; /* the CPU's threads in use; 0 for other devices */
    /* Its place in its runtime's own list, by which other programs number it. Ids follow the PCI
     * bus instead. */
    uint32_t runtime_order;
    bool software; /* a GPU runtime that computes on the CPU */
    bool selected; /* by cmill_options.devices */
    uint8_t reserved[6];
} cmill_device_info;

/* Fails now, as the first job would, if a device that cmill_options.devices names is absent. */
CMILL_API cmill_status cmill_context_require_devices(cmill_context *context, cmill_error *error);

/* How many devices there are, selected or not. This loads every GPU runtime, though Metal only if
 * it is named. Device 0 is the CPU. The others keep their numbers for the life of the context, but
 * only ids mean the same in another. A runtime that cannot be loaded adds none. */
CMILL_API uint32_t cmill_device_count(cmill_context *context);

/* `device` is below cmill_device_count, here and in the calls below. */
CMILL_API cmill_status cmill_device_describe(cmill_context *context, uint32_t device,
                                             cmill_device_info *info, cmill_error *error);

/* Gives the name of the `index`th back end that offers no device or had to leave one out, and why;
 * false past the last. The strings last as long as the context. */
CMILL_API bool cmill_backend_unavailable(cmill_context *context, uint32_t index,
                                         const char **backend, const char **reason);

/* Runs every workload's real kernels on known answers on one device, selected or not.
 * CMILL_ERROR_DEVICE names the workload that failed, and a GPU is then marked broken. */
CMILL_API cmill_status cmill_device_selftest(cmill_context *context, uint32_t device,
                                             cmill_error *error);

/* Whether a device is marked broken. If it is, and `reason` is not NULL, that says why. */
CMILL_API bool cmill_device_is_broken(cmill_context *context, uint32_t device, cmill_error *reason);

/* Whether any device of the context has ever been marked broken, or a driver has failed while it
 * listed its devices. Such a driver may hang or crash in its own exit handlers, so a program may
 * prefer to end with _exit. This loads no runtime, and NULL gives false. */
CMILL_API bool cmill_context_had_fault(cmill_context *context);

/* Marks a GPU broken, as a failed check would. Running calls stop using it too. */
CMILL_API cmill_status cmill_device_mark_broken(cmill_context *context, uint32_t device,
                                                const char *reason, cmill_error *error);

/* Takes the mark off. The GPU is opened and tested afresh when a job next needs it, and gets new
 * copies of the tables and codebooks that it is used with. The mark stays after a fault that the
 * driver recovers from only in a new process, and while a CUDA card that has hung is still stuck,
 * as cmill_device_is_broken then shows. */
CMILL_API cmill_status cmill_device_clear_broken(cmill_context *context, uint32_t device,
                                                 cmill_error *error);

/* ---- Progress, cancellation and the account of a call ---- */

typedef struct cmill_progress {
    size_t struct_size;
    const char *stage; /* such as "building the table"; a call may have several */
    const char *unit;  /* what is counted, such as "rows" */
    uint64_t done;
    uint64_t total; /* 0 if it is not known, as with a pipe */
    double seconds; /* spent on those done; an index build counts on through its passes */
} cmill_progress;

/* Called on the thread that made the call: as each stage begins, then up to 100 times a second.
 * Return true to go on, or false to have the call end with CMILL_CANCELLED. */
typedef bool (*cmill_progress_fn)(const cmill_progress *progress, void *user);

/* Optional ways of working that a GPU used. The tunings "ring", "sgemm" and "tensor" turn them on
 * and off. */
enum {
    CMILL_METHOD_RING = 1,  /* a resident kernel */
    CMILL_METHOD_SGEMM = 2, /* the vendor's matrix library */
    CMILL_METHOD_TENSOR = 4 /* tensor cores, to rule out centroids */
};

/* Every long call takes one of these, or NULL. The call fills in the second half whether it
 * succeeds, fails or is cancelled. */
typedef struct cmill_run {
    size_t struct_size;
    cmill_progress_fn progress; /* may be NULL */
    void *user;                 /* passed to `progress` */

    uint64_t done;        /* tries, rows or samples finished */
    double seconds;       /* spent on those; the start of a GPU counts in neither time */
    double setup_seconds; /* spent before, on a table or codebook that the call made itself */
    uint64_t devices;     /* bit i is set if device i did some of the work */
    int32_t checked;      /* CMILL_CHECKED_* */
    uint32_t methods;     /* CMILL_METHOD_* */
} cmill_run;

/* ---- Arrays that are already on a GPU ---- */

typedef void (*cmill_release_fn)(void *user);

/* An array that another library keeps in a GPU's memory, such as a PyTorch tensor. */
typedef struct cmill_gpu_array {
    size_t struct_size;
    const char *backend;    /* only "cuda" can borrow memory */
    const void *data;       /* an address in the array, in the card's primary context */
    uint32_t runtime_order; /* the card's number in that runtime, as in cmill_device_info */
    uint32_t reserved;
    /* The array is read only after the work that has been queued on this stream so far. The stream
     * must last as long as the array, and may not be cudaStreamPerThread.
     * Default: CUDA's legacy default stream. */
    void *stream;
    /* Called once, with `user`, when the card can no longer read the array. May be NULL. */
    cmill_release_fn release;
    void *user;
} cmill_gpu_array;

/* Such an array, borrowed so that a cmill_matrix can refer to it. */
typedef struct cmill_gpu_memory cmill_gpu_memory;

/* Opens the array's card, whether or not the context selects it, and waits for the stream. A card
 * that this build cannot drive is CMILL_ERROR_INPUT. The array must not change while the handle
 * lasts. Unless `array` is NULL or its struct_size is wrong, `release` is called even if this call
 * fails. */
CMILL_API cmill_status cmill_gpu_memory_create(cmill_context *context, const cmill_gpu_array *array,
                                               cmill_gpu_memory **memory, cmill_run *run,
                                               cmill_error *error);

/* `memory` may be NULL. This calls `release` before it returns, unless the card has failed or is
 * still busy after a second. Then one of the library's threads calls it once the card has stopped,
 * which for a card that has hung may be never. */
CMILL_API void cmill_gpu_memory_destroy(cmill_gpu_memory *memory);

#ifdef __cplusplus
}
#endif
#endif
