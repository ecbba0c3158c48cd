/* What a GPU back end provides. It knows buffers and launches, never a workload.
 *
 * An open device is used by one thread alone (see queue.h), so a back end needs no lock, and its
 * calls may block. Work is done as if in the order in which it was queued. After a failure other
 * than GPU_REFUSED, or CMILL_ERROR_TOO_LARGE from `allocate`, only `release`, `unload` and `close`
 * are called, and they must outwait any work that still uses what they free. A shortage in another
 * call closes the device too, but is not held against it.
 */
#ifndef CMILL_GPU_BACKEND_H
#define CMILL_GPU_BACKEND_H

#include "base/error.h"

enum {
    MAX_DEVICES = 64, /* the CPU included: cmill_run.devices has a bit for each */
    MAX_KERNEL_BUFFERS = 9,
    MAX_PARAMS_SIZE = 96,
    MAX_FENCES = 16, /* placed but not yet passed */
    /* Kernels are built for groups of 64, 128 and 256 threads. */
    SMALLEST_GROUP = 64,
    LARGEST_GROUP = 256,
    GROUP_SIZES = 3,
    GROUP_MEMORY_NEEDED = 16384,
};

/* Outcomes that only back ends give. The queue sees to them, so no caller ever meets one. */
enum {
    /* The driver will not do something optional, and the device is as sound as before. */
    GPU_REFUSED = -1,
    /* A failure after which the driver does not serve this device again in this process. */
    GPU_NEEDS_NEW_PROCESS = -2,
};

/* Of the device's memory or the host's. */
static inline bool is_shortage(cmill_status status) {
    return status == CMILL_ERROR_TOO_LARGE || status == CMILL_ERROR_MEMORY;
}

/* Made from a kernel's text by cmake/EmbedKernel.cmake. */
typedef struct {
    const char *name;
    const char *text; /* the prelude and the kernel; GROUP is left to be defined */
    struct {
        const uint32_t *words; /* NULL in a build without WebGPU */
        uint32_t count;
    } spirv[GROUP_SIZES];
    const void *fatbin;      /* for groups of LARGEST_GROUP; NULL in a build without CUDA */
    const void *ring_fatbin; /* the same kernel as a resident one; NULL if it has no such form */
    uint32_t buffer_count;
    uint32_t outputs; /* a bit for each buffer that the kernel writes */
} gpu_kernel;

typedef struct {
    char name[128], vendor[64];
    char pci[16];       /* such as 0000:01:00.0; empty if unknown */
    uint32_t vendor_id; /* on the PCI bus */
    uint32_t driver;    /* the devices that one driver of a back end lists are different cards */
    uint32_t runtime_order;
    uint64_t memory, largest_buffer;
    uint32_t smallest_group, largest_group, max_groups;
    uint32_t threads;           /* about how many keep it busy */
    bool pci_domain_is_guessed; /* the driver gives only the rest of the address */
    bool software, shares_host_memory;
    bool has_ring;         /* the back end's `post` suits it */
    bool has_tensor_cores; /* it runs the kernels that use gpu/cuda/tensor.gpu */
    bool has_pointers;     /* it runs the kernels that use pointers, and can borrow memory */
    void *native;
} gpu_info;

typedef enum {
    NOTHING_THERE,
    UNSUITABLE, /* a card or driver that this back end cannot use, though another may */
    DRIVER_FAULT,
} trouble_kind;

typedef struct {
    void *runtime; /* the back end's own */
    size_t count;
    gpu_info devices[MAX_DEVICES - 1];
    uint32_t next_order; /* counts the devices that were left out too, as other programs do */
    cmill_error trouble; /* why there is no device, or one is missing; else empty */
    trouble_kind kind;
} gpu_listing;

typedef enum {
    MEMORY_ON_DEVICE,
    MEMORY_STAGED,   /* with a copy on the host, to upload from and download to */
    MEMORY_BORROWED, /* another library's, which kernels only read; its size is given as 0 */
} memory_kind;

typedef struct {
    uint64_t size; /* a multiple of 4, as are all offsets and sizes below */
    memory_kind kind;
    void *native, *host; /* set by `allocate` */
} gpu_memory;

/* Where another library's memory is on the device, and the queue on which it is being written. */
typedef struct {
    const void *address;
    void *queue; /* NULL for the runtime's default */
} foreign_memory;

typedef struct {
    const gpu_memory *to, *from;
    uint64_t to_offset, from_offset, size;
} gpu_copy;

typedef struct {
    const gpu_kernel *kernel;
    uint32_t groups, params_size;
    uint8_t params[MAX_PARAMS_SIZE];
    const gpu_memory *buffers[MAX_KERNEL_BUFFERS];
    /* Bytes of each staged buffer to upload before and download after. Back ends see to these only
     * in `post`. */
    uint32_t uploads[MAX_KERNEL_BUFFERS], downloads[MAX_KERNEL_BUFFERS];
} gpu_launch;

/* In float32 throughout: products[i][k] = left[first_row + i] . right[k], all rows adjacent. */
typedef struct {
    const gpu_memory *left, *right, *products;
    uint32_t first_row, left_rows, right_rows, width;
} gpu_product;

typedef struct {
    const char *name;
    /* Every use of a card in the process shares one queue of work, so opening a hung card again
     * only waits behind what hangs. */
    bool hang_blocks_reopening;
    /* A handle that stands for the queue of whichever thread uses it, or NULL. Memory cannot be
     * borrowed with it, since the device is used from another thread than the lender's. */
    const void *per_thread_queue;
    const char *why_absent; /* if this is set, nothing below is */

    /* Loads the runtime and fills a zeroed listing. `forget` frees its runtime, if it got one. */
    void (*list)(gpu_listing *listing);
    void (*forget)(gpu_listing *listing);

    /* `open` and `load` are undone by `close` and `unload` if they set the handle, even on failure.
     * `load` gives GPU_REFUSED if this kernel needs smaller groups. */
    cmill_status (*open)(void *runtime, const gpu_info *info, void **device, cmill_error *error);
    void (*close)(void *device);
    cmill_status (*load)(void *device, const gpu_kernel *kernel, uint32_t group, void **program,
                         cmill_error *error);
    void (*unload)(void *device, void *program);

    /* CMILL_ERROR_TOO_LARGE if the device is full. `release` follows if `native` was set. */
    cmill_status (*allocate)(void *device, gpu_memory *memory, cmill_error *error);
    void (*release)(void *device, gpu_memory *memory);

    /* These queue work. The first two move the start of a staged buffer, whose host copy is the
     * device's until a later fence has passed. */
    cmill_status (*upload)(void *device, const gpu_memory *memory, uint64_t size,
                           cmill_error *error);
    cmill_status (*download)(void *device, const gpu_memory *memory, uint64_t size,
                             cmill_error *error);
    cmill_status (*copy)(void *device, const gpu_copy *copy, cmill_error *error);
    cmill_status (*launch)(void *device, void *program, const gpu_launch *launch,
                           cmill_error *error);
    cmill_status (*fence)(void *device, cmill_error *error);

    /* Without blocking: whether the oldest fence not yet reported has passed. */
    cmill_status (*poll)(void *device, bool *passed, cmill_error *error);

    /* The rest may be NULL. */

    /* For a device that has pointers: makes a buffer of another library's memory, and has later
     * work wait for what is on that library's queue now. `release` follows as for `allocate`. */
    cmill_status (*borrow)(void *device, gpu_memory *memory, foreign_memory foreign,
                           cmill_error *error);

    /* The bytes that the driver says are free, with every program's use counted; UINT64_MAX if it
     * does not say. */
    uint64_t (*free_memory)(void *device);

    /* Asks that a read from the device's memory fetch only this many bytes into its cache. */
    cmill_status (*set_fetch_size)(void *device, uint32_t bytes, cmill_error *error);

    /* Hands a launch, with its uploads and downloads, to a kernel that stays resident. It need not
     * wait for other work, so its buffers are for posted launches alone. */
    cmill_status (*post)(void *device, const gpu_launch *launch, cmill_error *error);
    /* Cuts short the posted launches that use a buffer. Their fences still pass. It never blocks.
     */
    void (*withdraw)(void *device, const gpu_memory *memory);
    /* Why the driver has refused to keep a kernel resident, or NULL. Launches that were posted are
     * done all the same, in the ordinary way. It never blocks. */
    const char *(*ring_refusal)(void *device);

    /* The first readies the vendor's matrix library, once, and only then may the second queue work.
     * Neither is called again after it has given GPU_REFUSED. */
    cmill_status (*find_multiply)(void *device, cmill_error *error);
    cmill_status (*multiply)(void *device, const gpu_product *product, cmill_error *error);
} gpu_backend;

/* For back ends: copies a driver's words into a name, without padding or anything unprintable. */
void cmill_gpu_set_name(char *name, size_t size, const char *text, size_t length);
void cmill_gpu_set_pci(gpu_info *info, uint32_t domain, uint32_t bus, uint32_t device,
                       uint32_t function);

/* For back ends: adds a device to the listing, or notes why it cannot run the kernels. */
bool cmill_listing_add(gpu_listing *listing, const gpu_info *info, const char *why_unfit);

/* For back ends: blames the driver if `status`, whose message is the trouble, is a failure. */
cmill_status cmill_listing_check(gpu_listing *listing, cmill_status status);

#endif
