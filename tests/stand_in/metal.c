/* A stand-in for Metal with one device, which runs the CUDA form of each kernel. That form has
 * groups of 256 threads, so a dispatch of smaller groups is checked as it was given, and then run
 * with several groups as one. */
#include "objc.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_BUFFER_LENGTH (16 * MIB)
enum { COMMITTED = 2, COMPLETED = 4, FAILED = 5, MAX_UNCOMPLETED = 64 };
/* These are the places, after its buffers, of the other objects that a command buffer holds. */
enum { HELD_PIPELINE = MAX_KERNEL_BUFFERS, HELD_QUEUE };

typedef struct {
    unsigned long width, height, depth;
} metal_size;

#define OBJECT() va_arg(arguments, object *)
#define NUMBER() va_arg(arguments, unsigned long)
#define REQUIRE(condition, rule)                                                                   \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            report_violation(rule);                                                                \
            return 0;                                                                              \
        }                                                                                          \
    } while (0)

static uintptr_t fail_into(object **error) {
    *error = autorelease(make_object("NSError"));
    return 0;
}

object *MTLCopyAllDevices(void);
object *MTLCopyAllDevices(void) {
    object *devices = make_object("NSArray");
    if (!call_fails()) devices->held[devices->size++] = make_object("MTLDevice");
    return devices;
}

/* ---- Devices, libraries and buffers ---- */

METHOD(device_name) {
    return (uintptr_t)make_string("Metal stand-in");
}

METHOD(responds_to_selector) {
    return strcmp(va_arg(arguments, const char *), "supportsDynamicLibraries") == 0 &&
           !stand_in.old_macos;
}

#define CONSTANT_METHOD(name, value)                                                               \
    METHOD(name) {                                                                                 \
        return value;                                                                              \
    }
CONSTANT_METHOD(working_set, 1024 * MIB)
CONSTANT_METHOD(max_buffer_length, MAX_BUFFER_LENGTH)
CONSTANT_METHOD(has_unified_memory, 1)
CONSTANT_METHOD(group_memory, 32768)
CONSTANT_METHOD(allocated_size, (uint64_t)stand_in.taken_mib *MIB)

static unsigned long largest_group(void) {
    return stand_in.largest_group ? (unsigned long)stand_in.largest_group : BLOCK_THREADS;
}
CONSTANT_METHOD(max_threads, largest_group())

METHOD(new_command_queue) {
    if (call_fails()) return 0;
    object *queue = make_object("MTLCommandQueue");
    queue->queue = queue_create();
    return (uintptr_t)queue;
}

METHOD(new_buffer) {
    const unsigned long size = NUMBER(), options = NUMBER();
    REQUIRE(size > 0 && size <= MAX_BUFFER_LENGTH, "a buffer may not pass maxBufferLength");
    REQUIRE(options == 0 || options == 32, "a buffer is shared or private");
    if (call_fails()) return 0;
    object *buffer = make_object("MTLBuffer");
    buffer->size = size;
    buffer->bytes = zeroed(size);
    buffer->is_private = options != 0;
    return (uintptr_t)buffer;
}

METHOD(contents) {
    REQUIRE(!self->is_private, "a private buffer has no contents for the host");
    return (uintptr_t)self->bytes;
}

METHOD(new_options) {
    return (uintptr_t)make_object("MTLCompileOptions");
}

METHOD(set_fast_math) {
    self->has_safe_math = (signed char)va_arg(arguments, int) == 0;
    return 0;
}

METHOD(set_language) {
    self->language = NUMBER();
    return 0;
}

METHOD(new_library) {
    object *source = OBJECT(), *options = OBJECT(), **error = va_arg(arguments, object **);
    if (!is_a(source, "NSString") || !is_a(options, "MTLCompileOptions")) return 0;
    REQUIRE(options->has_safe_math, "fast math must be off");
    REQUIRE(options->language >= 0x20003, "64-bit integers need language version 2.3");
    static const char start[] = "#define GROUP ";
    REQUIRE(strncmp(source->bytes, start, strlen(start)) == 0, "a kernel's text needs its GROUP");
    if (call_fails()) return fail_into(error);
    object *library = make_object("MTLLibrary");
    library->held[0] = retain(source);
    library->group = strtoul((const char *)source->bytes + strlen(start), NULL, 10);
    return (uintptr_t)library;
}

METHOD(new_function) {
    const object *name = OBJECT();
    if (!is_a(name, "NSString") || call_fails()) return 0;
    char definition[128];
    snprintf(definition, sizeof definition, "#define KERNEL_NAME %s\n", (const char *)name->bytes);
    if (!strstr(self->held[0]->bytes, definition)) return 0;
    object *function = make_object("MTLFunction");
    function->launch.kernel = find_kernel(name->bytes);
    function->group = self->group;
    return (uintptr_t)function;
}

METHOD(new_pipeline) {
    object *function = OBJECT(), **error = va_arg(arguments, object **);
    if (!is_a(function, "MTLFunction")) return 0;
    if (call_fails()) return fail_into(error);
    object *pipeline = make_object("MTLComputePipelineState");
    pipeline->launch.kernel = function->launch.kernel;
    pipeline->group = function->group;
    return (uintptr_t)pipeline;
}

/* ---- Encoders, which hold their command buffer and write into it ---- */

static uintptr_t start_encoder(object *command, const char *class_name) {
    REQUIRE(!command->is_encoding && command->status == 0,
            "a command buffer has one encoder at a time, before its commit");
    if (call_fails()) return 0;
    object *encoder = autorelease(make_object(class_name));
    encoder->held[0] = retain(command);
    command->is_encoding = true;
    return (uintptr_t)encoder;
}

METHOD(compute_encoder) {
    return start_encoder(self, "MTLComputeCommandEncoder");
}

METHOD(blit_encoder) {
    return start_encoder(self, "MTLBlitCommandEncoder");
}

METHOD(end_encoding) {
    self->held[0]->is_encoding = false;
    return 0;
}

METHOD(set_pipeline) {
    object *pipeline = OBJECT();
    if (!is_a(pipeline, "MTLComputePipelineState")) return 0;
    self->held[0]->held[HELD_PIPELINE] = retain(pipeline);
    self->held[0]->launch.kernel = pipeline->launch.kernel;
    return 0;
}

METHOD(set_bytes) {
    const void *bytes = va_arg(arguments, const void *);
    const unsigned long size = NUMBER(), index = NUMBER();
    REQUIRE(size <= MAX_PARAMS_SIZE && index == 9,
            "the parameters are buffer 9, as in the prelude");
    self->held[0]->params_size = size;
    memcpy(self->held[0]->launch.params, bytes, size);
    return 0;
}

METHOD(set_buffer) {
    object *buffer = OBJECT();
    const unsigned long offset = NUMBER(), index = NUMBER();
    if (!is_a(buffer, "MTLBuffer")) return 0;
    REQUIRE(index < MAX_KERNEL_BUFFERS && offset < buffer->size, "a binding is out of range");
    self->held[0]->held[index] = retain(buffer);
    self->held[0]->launch.buffers[index] = (char *)buffer->bytes + offset;
    return 0;
}

METHOD(dispatch) {
    const metal_size groups = va_arg(arguments, metal_size),
                     threads = va_arg(arguments, metal_size);
    grid_launch *launch = &self->held[0]->launch;
    REQUIRE(launch->kernel && self->held[0]->params_size >= launch->kernel->params_size,
            "a dispatch needs its pipeline and parameters");
    for (size_t i = 0; i < launch->kernel->buffer_count; i++)
        REQUIRE(launch->buffers[i], "a dispatch needs all its buffers");
    REQUIRE(groups.width > 0 && threads.width == self->held[0]->held[HELD_PIPELINE]->group &&
                groups.height * groups.depth * threads.height * threads.depth == 1,
            "a dispatch needs groups of the size that its kernel was built for");
    REQUIRE(threads.width <= largest_group(), "a group may not pass maxTotalThreadsPerThreadgroup");
    launch->blocks = (unsigned)(groups.width * threads.width / BLOCK_THREADS);
    return 0;
}

METHOD(copy_from_buffer) {
    object *command = self->held[0], *from = OBJECT();
    const unsigned long from_offset = NUMBER();
    object *to = OBJECT();
    const unsigned long to_offset = NUMBER(), size = NUMBER();
    if (!is_a(from, "MTLBuffer") || !is_a(to, "MTLBuffer")) return 0;
    REQUIRE((from_offset | to_offset | size) % 4 == 0 && from_offset + size <= from->size &&
                to_offset + size <= to->size,
            "a copy is whole words within its buffers");
    command->held[0] = retain(from);
    command->held[1] = retain(to);
    command->blit.from = (char *)from->bytes + from_offset;
    command->blit.to = (char *)to->bytes + to_offset;
    command->size = size;
    return 0;
}

/* ---- Command buffers ---- */

METHOD(command_buffer) {
    REQUIRE(queue_added(self->queue) - queue_done(self->queue) < MAX_UNCOMPLETED,
            "a full queue blocks");
    if (call_fails()) return 0;
    object *command = autorelease(make_object("MTLCommandBuffer"));
    command->held[HELD_QUEUE] = retain(self);
    return (uintptr_t)command;
}

/* The back end retains a command buffer until it has ended, so the queue does not. */
static void execute(void *payload) {
    object *command = *(object **)payload;
    atomic_bool lost = call_fails();
    command->launch.lost = &lost;
    if (command->launch.blocks) run_grid(&command->launch);
    if (command->size && !lost) memcpy(command->blit.to, command->blit.from, command->size);
    command->launch.lost = NULL;
    command->status = lost ? FAILED : COMPLETED;
}

METHOD(commit) {
    REQUIRE(!self->is_encoding && self->status == 0,
            "a command buffer is committed once, after endEncoding");
    self->status = COMMITTED;
    if (self->launch.blocks > 0) stand_in.launches++;
    self->task = queue_add(self->held[HELD_QUEUE]->queue, execute, &self, sizeof(object *));
    return 0;
}

METHOD(status) {
    /* Asking the queue takes its lock. So once this reports that the command has ended, the queue's
     * thread is done with it and it may be freed. */
    return queue_done(self->held[HELD_QUEUE]->queue) < self->task ? COMMITTED : self->status;
}

METHOD(wait_until_completed) {
    queue_await(self->held[HELD_QUEUE]->queue, self->task);
    return 0;
}

METHOD(command_error) {
    return self->status == FAILED ? (uintptr_t)autorelease(make_object("NSError")) : 0;
}

const method metal_methods[] = {
    {"MTLDevice", "name", device_name},
    {"MTLDevice", "respondsToSelector:", responds_to_selector},
    {"MTLDevice", "recommendedMaxWorkingSetSize", working_set},
    {"MTLDevice", "currentAllocatedSize", allocated_size},
    {"MTLDevice", "maxBufferLength", max_buffer_length},
    {"MTLDevice", "hasUnifiedMemory", has_unified_memory},
    {"MTLDevice", "maxThreadgroupMemoryLength", group_memory},
    {"MTLDevice", "newCommandQueue", new_command_queue},
    {"MTLDevice", "newBufferWithLength:options:", new_buffer},
    {"MTLDevice", "newLibraryWithSource:options:error:", new_library},
    {"MTLDevice", "newComputePipelineStateWithFunction:error:", new_pipeline},
    {"MTLBuffer", "contents", contents},
    {"+MTLCompileOptions", "new", new_options},
    {"MTLCompileOptions", "setFastMathEnabled:", set_fast_math},
    {"MTLCompileOptions", "setLanguageVersion:", set_language},
    {"MTLLibrary", "newFunctionWithName:", new_function},
    {"MTLComputePipelineState", "maxTotalThreadsPerThreadgroup", max_threads},
    {"MTLCommandQueue", "commandBuffer", command_buffer},
    {"MTLCommandBuffer", "computeCommandEncoder", compute_encoder},
    {"MTLCommandBuffer", "blitCommandEncoder", blit_encoder},
    {"MTLCommandBuffer", "commit", commit},
    {"MTLCommandBuffer", "status", status},
    {"MTLCommandBuffer", "waitUntilCompleted", wait_until_completed},
    {"MTLCommandBuffer", "error", command_error},
    {"MTLComputeCommandEncoder", "setComputePipelineState:", set_pipeline},
    {"MTLComputeCommandEncoder", "setBytes:length:atIndex:", set_bytes},
    {"MTLComputeCommandEncoder", "setBuffer:offset:atIndex:", set_buffer},
    {"MTLComputeCommandEncoder", "dispatchThreadgroups:threadsPerThreadgroup:", dispatch},
    {"MTLComputeCommandEncoder", "endEncoding", end_encoding},
    {"MTLBlitCommandEncoder",
     "copyFromBuffer:sourceOffset:toBuffer:destinationOffset:size:", copy_from_buffer},
    {"MTLBlitCommandEncoder", "endEncoding", end_encoding},
    {0},
};
