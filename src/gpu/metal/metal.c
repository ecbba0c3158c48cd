/* The Metal back end. Each launch and copy is a command buffer of its own, since macOS kills long
 * ones. A staged buffer is shared with the host, so there is nothing to upload or download. */
#include "gpu/backend.h"

#ifndef HAVE_METAL

const gpu_backend cmill_metal_backend = {.name = "metal",
                                         .why_absent = "Metal exists only on macOS"};

#else

#include "gpu/metal/objc.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* These values and the struct below are from Metal's headers. */
enum {
    STORAGE_SHARED = 0,
    STORAGE_PRIVATE = 32,
    LANGUAGE_2_3 = 2 << 16 | 3,
    STATUS_COMPLETED = 4,
    STATUS_ERROR = 5,
    ERROR_OUT_OF_MEMORY = 8,
    UTF8_ENCODING = 4,
};
typedef struct {
    ns_uinteger width, height, depth;
} metal_size;

enum {
    /* This many command buffers may be committed and not yet seen to finish. A Metal queue holds
     * 64. */
    MAX_COMMANDS = 32,
    /* The parameters are bound after the last buffer, as prelude.gpu expects. */
    PARAMS_INDEX = MAX_KERNEL_BUFFERS,
};

typedef struct {
    const metal_api *api;
    objc_id device, queue;
    objc_id commands[MAX_COMMANDS];
    uint64_t committed, completed;
    uint64_t fences[MAX_FENCES]; /* how many commands were committed before each fence */
    uint64_t fences_placed, fences_passed;
} metal_device;

typedef struct {
    objc_id pipeline;
    ns_uinteger group;
} metal_program;

/* Fails with one line of an NSError's description. A compiler's message starts with its warnings,
 * if it has any, so this skips to the first error. */
static cmill_status fail_with(const metal_api *api, const char *action, objc_id failure,
                              cmill_error *error) {
    const char *text = text_of(api, SEND(objc_id, failure, "localizedDescription"));
    if (strstr(text, "error:")) text = strstr(text, "error:");
    return FAIL(error, CMILL_ERROR_DEVICE, "%s failed%s%.*s", action, *text ? ": " : "",
                (int)min_u64(strcspn(text, "\n"), 300), text);
}

static cmill_status open_device(void *runtime, const gpu_info *info, void **device,
                                cmill_error *error) {
    metal_device *self = calloc(1, sizeof *self);
    *device = self;
    if (!self) return FAIL_MEMORY(error, "a device");
    const metal_api *api = runtime;
    self->api = api;
    self->device = info->native;
    void *pool = api->push_pool();
    self->queue = SEND(objc_id, self->device, "newCommandQueue");
    api->pop_pool(pool);
    return self->queue ? CMILL_OK
                       : FAIL(error, CMILL_ERROR_DEVICE, "making a command queue failed");
}

/* Releases the oldest command buffer if it has ended, and says in *retired whether it had. With
 * `waits`, it first waits for the end. It fails if the command buffer did. */
static cmill_status retire_oldest(metal_device *self, bool waits, bool *retired,
                                  cmill_error *error) {
    const metal_api *api = self->api;
    objc_id command = self->commands[self->completed % MAX_COMMANDS];
    void *pool = api->push_pool();
    if (waits) SEND(void, command, "waitUntilCompleted");
    const ns_uinteger state = SEND(ns_uinteger, command, "status");
    cmill_status status = CMILL_OK;
    if (state == STATUS_ERROR) {
        objc_id failure = SEND(objc_id, command, "error");
        status = fail_with(api, "a command buffer", failure, error);
        if (SEND(long, failure, "code") == ERROR_OUT_OF_MEMORY) status = CMILL_ERROR_TOO_LARGE;
    }
    *retired = waits || state >= STATUS_COMPLETED;
    if (*retired) {
        release_object(api, command);
        self->completed++;
    }
    api->pop_pool(pool);
    return status;
}

/* Command buffers retain the buffers and pipelines that they use. So `release` and `unload` need
 * not wait for them, and only this function does. */
static void close_device(void *device) {
    metal_device *self = device;
    bool retired;
    while (self->completed < self->committed) retire_oldest(self, true, &retired, NULL);
    release_object(self->api, self->queue);
    free(self);
}

static objc_id string_of(const metal_api *api, const char *text) {
    return SEND_WITH(objc_id, api->class_named("NSString"),
                     "stringWithCString:encoding:", (const char *, ns_uinteger), text,
                     UTF8_ENCODING);
}

/* Compiles a kernel and makes its pipeline. The caller must have pushed an autorelease pool. */
static cmill_status compile(const metal_device *self, const char *text, const char *name,
                            metal_program *program, cmill_error *error) {
    const metal_api *api = self->api;
    objc_id options = SEND(objc_id, api->class_named("MTLCompileOptions"), "new");
    objc_id failure = NULL;
    SEND_WITH(void, options, "setFastMathEnabled:", (objc_bool), false);
    SEND_WITH(void, options, "setLanguageVersion:", (ns_uinteger), LANGUAGE_2_3);
    objc_id library = SEND_WITH(
        objc_id, self->device, "newLibraryWithSource:options:error:", (objc_id, objc_id, objc_id *),
        string_of(api, text), options, &failure);
    release_object(api, options);
    objc_id function =
        SEND_WITH(objc_id, library, "newFunctionWithName:", (objc_id), string_of(api, name));
    release_object(api, library);
    if (!function) return fail_with(api, "compiling", failure, error);

    program->pipeline = SEND_WITH(
        objc_id, self->device, "newComputePipelineStateWithFunction:error:", (objc_id, objc_id *),
        function, &failure);
    release_object(api, function);
    if (!program->pipeline) return fail_with(api, "making its pipeline", failure, error);
    if (SEND(ns_uinteger, program->pipeline, "maxTotalThreadsPerThreadgroup") < program->group)
        return FAIL(error, GPU_REFUSED, "it cannot run in groups of %lu threads", program->group);
    return CMILL_OK;
}

static cmill_status load(void *device, const gpu_kernel *kernel, uint32_t group, void **program,
                         cmill_error *error) {
    const metal_device *self = device;
    metal_program *made = calloc(1, sizeof *made);
    *program = made;
    const size_t size = strlen(kernel->text) + 32;
    char *text = made ? malloc(size) : NULL;
    if (!text) return FAIL_MEMORY(error, "a kernel");
    made->group = group;
    snprintf(text, size, "#define GROUP %uu\n%s", group, kernel->text);
    void *pool = self->api->push_pool();
    const cmill_status status = compile(self, text, kernel->name, made, error);
    self->api->pop_pool(pool);
    free(text);
    return cmill_fail_in(error, status, kernel->name);
}

static void unload(void *device, void *program) {
    release_object(((const metal_device *)device)->api, ((metal_program *)program)->pipeline);
    free(program);
}

static cmill_status allocate(void *device, gpu_memory *memory, cmill_error *error) {
    (void)error;
    const metal_device *self = device;
    const metal_api *api = self->api;
    const bool is_staged = memory->kind == MEMORY_STAGED;
    void *pool = api->push_pool();
    if (memory->size <= SEND(ns_uinteger, self->device, "maxBufferLength"))
        memory->native = SEND_WITH(objc_id, self->device,
                                   "newBufferWithLength:options:", (ns_uinteger, ns_uinteger),
                                   memory->size, is_staged ? STORAGE_SHARED : STORAGE_PRIVATE);
    if (is_staged) memory->host = SEND(void *, memory->native, "contents");
    api->pop_pool(pool);
    return memory->native ? CMILL_OK : CMILL_ERROR_TOO_LARGE;
}

static void release(void *device, gpu_memory *memory) {
    release_object(((const metal_device *)device)->api, memory->native);
}

/* Metal counts only this process's use. On unified memory, shards.c also asks the system. */
static uint64_t free_memory(void *device) {
    const metal_device *self = device;
    const metal_api *api = self->api;
    const uint64_t limit = SEND(uint64_t, self->device, "recommendedMaxWorkingSetSize");
    return limit - min_u64(limit, SEND(ns_uinteger, self->device, "currentAllocatedSize"));
}

static cmill_status already_shared(void *device, const gpu_memory *memory, uint64_t size,
                                   cmill_error *error) {
    (void)device;
    (void)memory;
    (void)size;
    (void)error;
    return CMILL_OK;
}

/* Writes one piece of work, a gpu_copy or a gpu_launch, into a command encoder. */
typedef void encoding(const metal_api *api, objc_id encoder, const void *work,
                      const metal_program *program);

/* Commits a command buffer with one encoder, which the selector `kind` makes. */
static cmill_status commit(metal_device *self, const char *kind, encoding *encode, const void *work,
                           const metal_program *program, cmill_error *error) {
    const metal_api *api = self->api;
    bool retired;
    if (self->committed - self->completed == MAX_COMMANDS)
        TRY(retire_oldest(self, true, &retired, error));
    void *pool = api->push_pool();
    objc_id command = SEND(objc_id, self->queue, "commandBuffer");
    objc_id encoder = SEND(objc_id, command, kind);
    if (encoder) {
        encode(api, encoder, work, program);
        SEND(void, encoder, "endEncoding");
        SEND(void, command, "commit");
        self->commands[self->committed % MAX_COMMANDS] = SEND(objc_id, command, "retain");
        self->committed++;
    }
    api->pop_pool(pool);
    return encoder ? CMILL_OK : FAIL(error, CMILL_ERROR_DEVICE, "making a command buffer failed");
}

static void encode_copy(const metal_api *api, objc_id encoder, const void *work,
                        const metal_program *unused) {
    (void)unused;
    const gpu_copy *copy = work;
    SEND_WITH(void, encoder, "copyFromBuffer:sourceOffset:toBuffer:destinationOffset:size:",
              (objc_id, ns_uinteger, objc_id, ns_uinteger, ns_uinteger), copy->from->native,
              copy->from_offset, copy->to->native, copy->to_offset, copy->size);
}

static cmill_status copy_between(void *device, const gpu_copy *copy, cmill_error *error) {
    return commit(device, "blitCommandEncoder", encode_copy, copy, NULL, error);
}

static void encode_launch(const metal_api *api, objc_id encoder, const void *work,
                          const metal_program *program) {
    const gpu_launch *launch = work;
    SEND_WITH(void, encoder, "setComputePipelineState:", (objc_id), program->pipeline);
    SEND_WITH(void, encoder, "setBytes:length:atIndex:", (const void *, ns_uinteger, ns_uinteger),
              launch->params, launch->params_size, PARAMS_INDEX);
    for (ns_uinteger i = 0; i < launch->kernel->buffer_count; i++)
        SEND_WITH(void, encoder, "setBuffer:offset:atIndex:", (objc_id, ns_uinteger, ns_uinteger),
                  launch->buffers[i]->native, 0, i);
    const metal_size groups = {launch->groups, 1, 1}, threads = {program->group, 1, 1};
    SEND_WITH(void, encoder,
              "dispatchThreadgroups:threadsPerThreadgroup:", (metal_size, metal_size), groups,
              threads);
}

static cmill_status launch_kernel(void *device, void *program, const gpu_launch *launch,
                                  cmill_error *error) {
    return commit(device, "computeCommandEncoder", encode_launch, launch, program, error);
}

static cmill_status place_fence(void *device, cmill_error *error) {
    (void)error;
    metal_device *self = device;
    self->fences[self->fences_placed % MAX_FENCES] = self->committed;
    self->fences_placed++;
    return CMILL_OK;
}

static cmill_status poll_fence(void *device, bool *passed, cmill_error *error) {
    metal_device *self = device;
    *passed = false;
    while (self->completed < self->fences[self->fences_passed % MAX_FENCES]) {
        bool retired;
        TRY(retire_oldest(self, false, &retired, error));
        if (!retired) return CMILL_OK;
    }
    self->fences_passed++;
    *passed = true;
    return CMILL_OK;
}

const gpu_backend cmill_metal_backend = {
    .name = "metal",
    .list = cmill_metal_list,
    .forget = cmill_metal_forget,
    .open = open_device,
    .close = close_device,
    .load = load,
    .unload = unload,
    .allocate = allocate,
    .release = release,
    .upload = already_shared,
    .download = already_shared,
    .copy = copy_between,
    .launch = launch_kernel,
    .fence = place_fence,
    .poll = poll_fence,
    .free_memory = free_memory,
};

#endif
