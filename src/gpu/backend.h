/* The interface that a GPU back end provides. A back end knows buffers and launches, never a
 * workload.
 *
 * Only one thread uses an open device (see queue.h), so a back end needs no lock, and its functions
 * may block. The results must be as if work were done in the order in which it was queued. A fence
 * is a marker in that order, which passes when all the work before it is done. A group is what CUDA
 * calls a block and OpenCL a work-group.
 *
 * A device survives two failures: GPU_REFUSED, and CMILL_ERROR_TOO_LARGE from `allocate`. After any
 * other, only `release`, `unload` and `close` are called, and they must wait for any work that
 * still uses what they free. A lack of memory in another function closes the device too, but does
 * not mark it broken.
 */
#ifndef CMILL_GPU_BACKEND_H
#define CMILL_GPU_BACKEND_H

#include "base/error.h"

enum {
    MAX_DEVICES = 64, /* this includes the CPU, since cmill_run.devices has a bit for each */
    MAX_KERNEL_BUFFERS = 9,
    MAX_PARAMS_SIZE = 96,
    MAX_FENCES = 16, /* that have been placed but have not passed */
    /* Kernels are built for groups of 64, 128 and 256 threads. */
    SMALLEST_GROUP = 64,
    LARGEST_GROUP = 256,
    GROUP_SIZES = 3,
    GROUP_MEMORY_NEEDED = 16384, /* bytes of memory that a group's threads share */
};

/* These are statuses that only back ends return. The queue handles them, so its callers never see
 * one. */
enum {
    /* The driver will not do something optional, and the device works as well as before. */
    GPU_REFUSED = -1,
    /* The device has failed, and its driver will not serve it again in this process. */
    GPU_NEEDS_NEW_PROCESS = -2,
};

/* Returns whether a status says that the device or the host ran out of memory. */
static inline bool is_shortage(cmill_status status) {
    return status == CMILL_ERROR_TOO_LARGE || status == CMILL_ERROR_MEMORY;
}

/* A kernel in the form that each back end needs. cmake/EmbedKernel.cmake makes it from the kernel's
 * source. */
typedef struct {
    const char *name;
    const char *text; /* the preludes and the kernel; the back end defines GROUP */
    struct {
        const uint32_t *words; /* NULL in a build without WebGPU */
        uint32_t count;
    } spirv[GROUP_SIZES];
    const void *fatbin;      /* for groups of LARGEST_GROUP; NULL in a build without CUDA */
    const void *ring_fatbin; /* the kernel for the ring (see `post`), or NULL if it has none */
    uint32_t buffer_count;
    uint32_t outputs; /* a bit for each buffer that the kernel writes */
} gpu_kernel;

/* What a back end knows about a device before it is opened. */
typedef struct {
    char name[128], vendor[64];
    char pci[16];       /* such as 0000:01:00.0; empty if unknown */
    uint32_t vendor_id; /* the PCI vendor id */
    /* This tells apart the drivers of one back end. Devices with the same driver are different
     * cards. */
    uint32_t driver;
    uint32_t runtime_order;                 /* its place in the runtime's own list of devices */
    uint64_t memory, largest_buffer;        /* bytes */
    uint32_t smallest_group, largest_group; /* threads */
    uint32_t max_groups;                    /* in one launch */
    uint32_t threads;                       /* about how many threads keep it busy */
    bool pci_domain_is_guessed;             /* the driver gives only the rest of the address */
    bool software;                          /* it is the CPU, posing as a GPU */
    bool shares_host_memory;
    bool has_ring;         /* it can keep a kernel resident; see `post` */
    bool has_tensor_cores; /* it runs the kernels that use gpu/cuda/tensor.gpu */
    bool has_pointers;     /* it runs the kernels that use pointers, and can borrow memory */
    void *native;          /* the back end's handle for it */
} gpu_info;

/* Why a listing lacks a device, from the least serious reason to the most. */
typedef enum {
    NOTHING_THERE, /* no runtime, no driver or no card is installed */
    UNSUITABLE,    /* a card or driver that this back end cannot use, though another may */
    DRIVER_FAULT,  /* a driver failed or hung */
} trouble_kind;

/* The devices that a back end has found. */
typedef struct {
    void *runtime; /* the back end's own state, such as the functions that it loaded */
    size_t count;
    gpu_info devices[MAX_DEVICES - 1];
    /* The `runtime_order` of the next device. It counts the devices that were left out too, so that
     * the numbers agree with those of other programs. */
    uint32_t next_order;
    cmill_error trouble; /* why there is no device or one is left out; otherwise empty */
    trouble_kind kind;
} gpu_listing;

typedef enum {
    MEMORY_ON_DEVICE,
    MEMORY_STAGED,   /* with a copy on the host, to upload from and download to */
    MEMORY_BORROWED, /* another library's, which kernels only read; its size is given as 0 */
} memory_kind;

/* A buffer on a device. */
typedef struct {
    uint64_t size; /* a multiple of 4, as are all offsets and sizes below */
    memory_kind kind;
    void *native, *host; /* the back end's handle and the host copy, which `allocate` sets */
} gpu_memory;

/* The address of another library's memory on the device, and that library's queue (a stream, in
 * CUDA) on which the memory may still be being written. */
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
    /* The bytes at the start of each staged buffer to upload before the launch and to download
     * after it. A back end does these transfers itself only in `post`; for `launch`, the queue does
     * them. */
    uint32_t uploads[MAX_KERNEL_BUFFERS], downloads[MAX_KERNEL_BUFFERS];
} gpu_launch;

/* A matrix product, in float32 throughout: products[i][k] is the dot product of row first_row + i
 * of `left` and row k of `right`. There are no gaps between the rows of any of the three. */
typedef struct {
    const gpu_memory *left, *right, *products;
    uint32_t first_row, left_rows, right_rows, width;
} gpu_product;

typedef struct {
    const char *name;
    /* This is set if every use of a card in the process shares one queue of work. Opening a hung
     * card again would then only wait behind the work that hangs. */
    bool hang_blocks_reopening;
    /* The runtime's handle that stands for the queue of whichever thread uses it, or NULL. Memory
     * cannot be borrowed with that handle, since the device is not used from the lender's
     * thread. */
    const void *per_thread_queue;
    /* Why this build lacks the back end, or NULL. If it is set, nothing below is. */
    const char *why_absent;

    /* `list` loads the runtime and fills in a zeroed listing. `forget` is called at the end if
     * listing->runtime was set, and frees it. */
    void (*list)(gpu_listing *listing);
    void (*forget)(gpu_listing *listing);

    /* `open` opens a device, and `load` prepares a kernel for groups of `group` threads. If either
     * sets its handle, even on failure, `close` or `unload` follows. `load` returns GPU_REFUSED if
     * this kernel needs smaller groups. */
    cmill_status (*open)(void *runtime, const gpu_info *info, void **device, cmill_error *error);
    void (*close)(void *device);
    cmill_status (*load)(void *device, const gpu_kernel *kernel, uint32_t group, void **program,
                         cmill_error *error);
    void (*unload)(void *device, void *program);

    /* `allocate` makes a buffer of memory->size and memory->kind, and returns CMILL_ERROR_TOO_LARGE
     * if the device is full. If it sets memory->native, even on failure, `release` follows. */
    cmill_status (*allocate)(void *device, gpu_memory *memory, cmill_error *error);
    void (*release)(void *device, gpu_memory *memory);

    /* These queue work. The first two transfer the first `size` bytes of a staged buffer. The host
     * must not touch its copy of that buffer until a later fence has passed. */
    cmill_status (*upload)(void *device, const gpu_memory *memory, uint64_t size,
                           cmill_error *error);
    cmill_status (*download)(void *device, const gpu_memory *memory, uint64_t size,
                             cmill_error *error);
    cmill_status (*copy)(void *device, const gpu_copy *copy, cmill_error *error);
    cmill_status (*launch)(void *device, void *program, const gpu_launch *launch,
                           cmill_error *error);
    cmill_status (*fence)(void *device, cmill_error *error);

    /* Finds out, without blocking, whether the oldest fence that it has not yet reported has
     * passed. */
    cmill_status (*poll)(void *device, bool *passed, cmill_error *error);

    /* The rest may be NULL. */

    /* Makes a buffer of another library's memory, and makes later work wait for all that is on that
     * library's queue at this moment. It is for a device with `has_pointers`. `release` follows as
     * it does after `allocate`. */
    cmill_status (*borrow)(void *device, gpu_memory *memory, foreign_memory foreign,
                           cmill_error *error);

    /* Returns the bytes that the driver says are free, with every program's use counted, or
     * UINT64_MAX if the driver does not say. */
    uint64_t (*free_memory)(void *device);

    /* Asks that a read from the device's memory fetch only this many bytes into its cache. */
    cmill_status (*set_fetch_size)(void *device, uint32_t bytes, cmill_error *error);

    /* Hands a launch, with its uploads and downloads, to the ring. That is a circular list of
     * launches, served by a kernel that stays resident on the device. A posted launch need not wait
     * for other work, so its buffers must be used only by posted launches. */
    cmill_status (*post)(void *device, const gpu_launch *launch, cmill_error *error);
    /* Cuts short the posted launches that use a buffer. Their fences still pass. It never blocks.
     */
    void (*withdraw)(void *device, const gpu_memory *memory);
    /* Returns why the driver has refused to keep a kernel resident, or NULL. Launches that were
     * posted are done all the same, in the ordinary way. It never blocks. */
    const char *(*ring_refusal)(void *device);

    /* `find_multiply` loads and starts the vendor's matrix library, once. Only after that may
     * `multiply` queue a product. Neither is called again after it has returned GPU_REFUSED. */
    cmill_status (*find_multiply)(void *device, cmill_error *error);
    cmill_status (*multiply)(void *device, const gpu_product *product, cmill_error *error);
} gpu_backend;

/* Copies at most `length` characters of a driver's text into `name`, which has `size` bytes. It
 * trims spaces from both ends, and replaces each unprintable character with a question mark. */
void cmill_gpu_set_name(char *name, size_t size, const char *text, size_t length);

/* Writes a PCI address into info->pci. */
void cmill_gpu_set_pci(gpu_info *info, uint32_t domain, uint32_t bus, uint32_t device,
                       uint32_t function);

/* Adds a device to the listing and returns true, unless it cannot run the kernels. `why_unfit` is
 * the back end's reason for that, or NULL. A device that is left out is noted in
 * listing->trouble. */
bool cmill_listing_add(gpu_listing *listing, const gpu_info *info, const char *why_unfit);

/* Records a driver's fault if `status` is a failure, whose message must be in listing->trouble
 * already. Returns `status`. */
cmill_status cmill_listing_check(gpu_listing *listing, cmill_status status);

#endif
