/* The parts of the API that every workload shares: errors, the context, devices, progress and
 * cancellation. The following rules hold for the whole API.
 *
 * Names. A function's name begins with its workload or with the type of its handle. A handle is
 * made by a _create or _open function and released by a _destroy function. Inputs come first in the
 * parameters, then outputs, then the cmill_run of a long call, and then the error.
 *
 * Failure. A function that can fail returns a cmill_status and takes a cmill_error as its last
 * parameter. The error may be NULL. If it is not, any status but CMILL_OK leaves a message in it.
 * After a failure the outputs are meaningless, unless the function says otherwise. A handle that
 * could not be made is NULL, and there is nothing to release. Any such function may return
 * CMILL_ERROR_INPUT or CMILL_ERROR_MEMORY, and its context can still be used afterwards. The
 * library never prints, exits, aborts or handles a signal.
 *
 * Ownership. A pointer may be NULL only where its comment says so, and any other NULL gives
 * CMILL_ERROR_INPUT. The library keeps nothing that the caller passes once the call has returned,
 * except that a handle refers to the context that made it, and to any array that it borrows.
 * Destroy handles before their context. Outputs are written to the caller's memory, unless the
 * function says to release them with cmill_free.
 *
 * Structs. A struct that begins with `struct_size` may grow in later versions. Set that member to
 * the struct's sizeof. Leave the members that you do not need at zero, which selects their default:
 *
 *     cmill_options options = {.struct_size = sizeof options, .threads = 4};
 *
 * Nothing past `struct_size` bytes is read or written. A member that this version of the library
 * does not know must be zero in an input, and is left alone in an output. Members called `reserved`
 * are padding, and will never be given a meaning.
 *
 * Threads. Any function may be called from any thread, and concurrent calls may share a context.
 * Only four things must not overlap another use of the same handle: destroying it, rebuilding an
 * Ergo table, using an integrator, and using a transaction. A context and its handles do not
 * survive fork(), so the child must neither use nor destroy them. It may make its own, but only for
 * the CPU if the parent has loaded a GPU runtime.
 *
 * Devices. No GPU is trusted. It must pass a self-test before its first job of each workload, and
 * each of its launches is checked. A GPU that fails, hangs or gives a wrong answer is marked
 * broken. If "auto" chose it, the call then warns and finishes on other devices. If the caller
 * named it, the call fails. Answers are checked against "the reference", which is a plain CPU
 * implementation that has none of the fast code's shortcuts.
 *
 * Results do not depend on the device, the instruction set, the thread count or the memory budget.
 * There are two exceptions. The last digits of an integral differ when a GPU sums it. The scores of
 * an index search may differ by 1e-5 between instruction sets, and documents whose scores are that
 * close may change places.
 *
 * Results do not depend on the caller's floating-point mode either, such as flush-to-zero or
 * another way of rounding. A call computes in the default mode, and restores the caller's for each
 * callback and before it returns. */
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

/* Returns the CMILL_VERSION of the library that is running, as a static string. */
CMILL_API const char *cmill_version(void);

/* The outcome of a call. Later versions may add codes, so treat an unknown one as a failure. */
typedef int32_t cmill_status;
enum {
    CMILL_OK = 0,
    CMILL_CANCELLED = 1,   /* the progress callback asked to stop */
    CMILL_ERROR_INPUT = 2, /* a bad argument, or a missing or malformed file */
    /* cmill_options.memory is too small; the message gives the minimum */
    CMILL_ERROR_BUDGET = 3,
    CMILL_ERROR_TOO_LARGE = 4, /* refused before any work: the job does not fit in memory */
    CMILL_ERROR_MEMORY = 5,    /* an allocation failed */
    CMILL_ERROR_IO = 6,        /* a read or write failed, or a file changed while it was read */
    CMILL_ERROR_DEVICE = 7     /* a named device is absent, failed or gave a wrong answer */
};

typedef struct cmill_error {
    /* One line of UTF-8 with no control characters. It is meant for people, and its wording may
     * change between versions. It refers to a setting by the name of the command-line option, such
     * as --force. The bytes after its NUL hold the values that cmill_error_cause and
     * cmill_error_row return, so always copy an error as a whole struct. */
    char message[1024];
    int32_t system_error; /* the errno of a file operation that failed; otherwise 0 */
} cmill_error;

/* A cause distinguishes failures that have the same status. Later versions may add causes, and may
 * give one to a failure that has none today. Treat an unknown cause as CMILL_CAUSE_OTHER. */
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
    CMILL_CAUSE_NO_SPACE = 10,    /* the disk or a quota is full, or a file would be too large */
    CMILL_CAUSE_UNKNOWN_ID = 11,  /* a collection has no document with an id that was given */
    CMILL_CAUSE_UNKNOWN_KEY = 12  /* a condition names a key that no document has ever had */
};

/* Returns the cause of the failure that a call has left in `error`, or CMILL_CAUSE_OTHER if `error`
 * is NULL. */
CMILL_API cmill_cause cmill_error_cause(const cmill_error *error);

/* Returns the number of the row that caused a failure of CMILL_CAUSE_BAD_ROW, or -1 for any other
 * failure. A row is a vector, a code or a sample. Rows count from 0, and the count continues
 * through all the files of an input. */
CMILL_API int64_t cmill_error_row(const cmill_error *error);

/* A thread's floating-point mode, in a private layout. */
typedef struct cmill_float_mode {
    uint64_t opaque[8];
} cmill_float_mode;

/* cmill_float_mode_reset saves this thread's mode and sets the default one, which rounds to
 * nearest, keeps subnormals and has no traps. cmill_float_mode_restore puts the saved mode back.
 * `saved` may be NULL.
 *
 * No other function needs these. They are for a language binding that converts data before it
 * passes it to the library, and wants that conversion to give the same bits in any mode. */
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

/* A callback that is told why a job goes on without one of its devices, or what is doubtful about a
 * job's input. It runs on the thread that made the call. The message is one line, like that of a
 * cmill_error. */
typedef void (*cmill_warning_fn)(const char *message, void *user);

typedef struct cmill_options {
    size_t struct_size;
    /* The devices to use. This is either "auto" or a comma-separated list of "cpu", back ends
     * ("cuda") and device ids ("cuda:0"). "auto" uses every hardware GPU that suits a job, and the
     * CPU if there is none. The default is the environment variable CHECKMILL_DEVICE, or else
     * "auto". */
    const char *devices;
    /* The most advanced instruction set that may be used: "portable", "avx2", "avx512" or "neon".
     * The default is the environment variable CHECKMILL_ISA, or else the best that the CPU has. */
    const char *isa;
    /* The memory budget: the bytes of working buffers that one call may use on each device, not
     * counting an Ergo table. A tight budget means smaller batches and fewer threads. The default
     * is as much as the device has. */
    uint64_t memory;
    /* The number of CPU threads, including the calling one, up to CMILL_MAX_THREADS. The default is
     * as many as the process's affinity and CPU quota allow. */
    uint64_t threads;
    /* Overrides of launch sizes and time limits, such as "group=64,launch_ms=5". The manual lists
     * them. The default is the environment variable CHECKMILL_TUNING, or else none. */
    const char *tuning;
    cmill_warning_fn warn; /* may be NULL; the context keeps this and `warn_user` */
    void *warn_user;
    /* How much of a GPU's integrals, codes, hits and table rows the CPU recomputes. This is either
     * CMILL_CHECKED_SAMPLE (the default) or CMILL_CHECKED_ALL. A proof of work that a scan returns
     * is always recomputed. */
    int32_t check;
    uint32_t reserved;
} cmill_options;

#define CMILL_MAX_THREADS 4096

/* Creates a context. `options` may be NULL. Threads are started and devices are looked for only
 * when a job first needs them. If a named device is absent, it is therefore that job that fails,
 * and not this call. */
CMILL_API cmill_status cmill_context_create(const cmill_options *options, cmill_context **context,
                                            cmill_error *error);

/* Destroys a context, which may be NULL. A device that has hung, or does not close within five
 * seconds, is abandoned together with its memory and its thread. */
CMILL_API void cmill_context_destroy(cmill_context *context);

/* ---- Devices ---- */

/* The description of a device. Its strings last as long as the context. */
typedef struct cmill_device_info {
    size_t struct_size;
    const char *id; /* as cmill_options.devices takes it */
    const char *name;
    const char *vendor;
    const char *isa;  /* the CPU's instruction set in use; NULL for other devices */
    const char *pci;  /* such as "0000:01:00.0"; NULL if unknown */
    uint64_t memory;  /* bytes */
    uint32_t threads; /* the CPU's threads in use; 0 for other devices */
    /* The device's index in its runtime's own list, which is how other programs number it. The
     * number in `id` follows the order of the PCI bus instead. */
    uint32_t runtime_order;
    bool software; /* true for a GPU runtime that computes on the CPU */
    bool selected; /* true if cmill_options.devices selects it */
    uint8_t reserved[6];
} cmill_device_info;

/* Fails at once if a device that cmill_options.devices names is absent, instead of leaving that to
 * the first job. */
CMILL_API cmill_status cmill_context_require_devices(cmill_context *context, cmill_error *error);

/* Returns the number of devices, whether selected or not. This loads every GPU runtime, except that
 * Metal is loaded only if it is named. A runtime that cannot be loaded adds no devices.
 *
 * Device 0 is the CPU. The others keep their numbers for the life of the context, but another
 * context may number them differently. Only their ids are the same in every context. */
CMILL_API uint32_t cmill_device_count(cmill_context *context);

/* Fills in `info` for one device. Here and in the functions below, `device` must be less than
 * cmill_device_count. */
CMILL_API cmill_status cmill_device_describe(cmill_context *context, uint32_t device,
                                             cmill_device_info *info, cmill_error *error);

/* Lists the back ends that offer no device or had to leave one out. It gives the name of number
 * `index` among them and the reason, or returns false if `index` is past the last. The strings last
 * as long as the context. */
CMILL_API bool cmill_backend_unavailable(cmill_context *context, uint32_t index,
                                         const char **backend, const char **reason);

/* Runs every workload's real kernels on one device, selected or not, and compares the results with
 * known answers. After CMILL_ERROR_DEVICE, the message names the workload that failed, and a GPU is
 * marked broken. */
CMILL_API cmill_status cmill_device_selftest(cmill_context *context, uint32_t device,
                                             cmill_error *error);

/* Returns whether a device is marked broken. If it is, and `reason` is not NULL, the message in
 * `reason` says why. */
CMILL_API bool cmill_device_is_broken(cmill_context *context, uint32_t device, cmill_error *reason);

/* Returns whether any device of the context has ever been marked broken, or a driver has failed
 * while listing its devices. Such a driver may hang or crash in its own exit handlers, so a program
 * may prefer to end with _exit. This function loads no runtime, and returns false if `context` is
 * NULL. */
CMILL_API bool cmill_context_had_fault(cmill_context *context);

/* Marks a GPU broken, as a failed check would. Running calls stop using it too. */
CMILL_API cmill_status cmill_device_mark_broken(cmill_context *context, uint32_t device,
                                                const char *reason, cmill_error *error);

/* Removes a GPU's broken mark. When a job next needs the GPU, it is opened and tested again, and
 * gets new copies of the tables and codebooks that it is used with.
 *
 * The mark stays in two cases: after a fault from which the driver recovers only in a new process,
 * and while a CUDA card that has hung is still stuck. cmill_device_is_broken shows whether it
 * did. */
CMILL_API cmill_status cmill_device_clear_broken(cmill_context *context, uint32_t device,
                                                 cmill_error *error);

/* ---- Progress, cancellation and the statistics of a call ---- */

typedef struct cmill_progress {
    size_t struct_size;
    const char *stage; /* such as "building the table"; a call may have several */
    const char *unit;  /* what is counted, such as "rows" */
    uint64_t done;
    uint64_t total; /* 0 if it is not known, as with a pipe */
    double seconds; /* the time spent on `done`; an index build keeps counting through its passes */
} cmill_progress;

/* A callback that reports progress. It runs on the thread that made the call, when each stage
 * begins and then up to 100 times a second. Return true to go on, or false to end the call with
 * CMILL_CANCELLED. */
typedef bool (*cmill_progress_fn)(const cmill_progress *progress, void *user);

/* Flags for the optional methods that a GPU used. The tuning settings "ring", "sgemm" and "tensor"
 * turn them on and off. */
enum {
    CMILL_METHOD_RING = 1,  /* a kernel that stays running and takes its work from a ring buffer */
    CMILL_METHOD_SGEMM = 2, /* the vendor's matrix library */
    CMILL_METHOD_TENSOR = 4 /* tensor cores, to rule out centroids */
};

/* Every long call takes one of these, or NULL. The caller sets the first three members. The call
 * fills in the others, whether it succeeds, fails or is cancelled. */
typedef struct cmill_run {
    size_t struct_size;
    cmill_progress_fn progress; /* may be NULL */
    void *user;                 /* passed to `progress` */

    uint64_t done;        /* tries, rows or samples finished */
    double seconds;       /* the time spent on those; neither time includes starting a GPU */
    double setup_seconds; /* the time spent first on a table or codebook that the call made */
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

/* A handle that borrows such an array, so that a cmill_matrix can refer to it. */
typedef struct cmill_gpu_memory cmill_gpu_memory;

/* Borrows an array. This opens the array's card, whether or not the context selects it, and waits
 * for the stream. It returns CMILL_ERROR_INPUT if this build cannot use that card. The array must
 * not change while the handle exists. `release` is called even if this call fails, unless `array`
 * is NULL or its struct_size is wrong. */
CMILL_API cmill_status cmill_gpu_memory_create(cmill_context *context, const cmill_gpu_array *array,
                                               cmill_gpu_memory **memory, cmill_run *run,
                                               cmill_error *error);

/* Gives a borrowed array back. `memory` may be NULL. This calls `release` before it returns, unless
 * the card has failed or is still busy after a second. In that case one of the library's threads
 * calls it once the card has stopped, which may be never if the card has hung. */
CMILL_API void cmill_gpu_memory_destroy(cmill_gpu_memory *memory);

#ifdef __cplusplus
}
#endif
#endif
