/* Objective-C from plain C. objc_msgSend must be called through each method's exact type. */
#ifndef CMILL_GPU_METAL_OBJC_H
#define CMILL_GPU_METAL_OBJC_H

#include "gpu/backend.h"

typedef void *objc_id;
typedef void *objc_selector;
typedef unsigned long ns_uinteger;
typedef signed char objc_bool; /* a bool on Arm, which is passed alike */

typedef struct {
    /* From the Objective-C runtime. */
    void (*send)(void);
    objc_selector (*selector)(const char *name);
    objc_id (*class_named)(const char *name);
    void *(*push_pool)(void);
    void (*pop_pool)(void *pool);
    /* From Metal. */
    objc_id (*copy_all_devices)(void);
} metal_api;

#define LIST(...) __VA_ARGS__

/* These use `api`. `types` are those of the arguments, in parentheses. */
#define SEND(result, object, name)                                                                 \
    ((result(*)(objc_id, objc_selector))api->send)(object, api->selector(name))
#define SEND_WITH(result, object, name, types, ...)                                                \
    ((result(*)(objc_id, objc_selector, LIST types))api->send)(object, api->selector(name),        \
                                                               __VA_ARGS__)

/* Like any message, harmless on NULL. */
static inline void release_object(const metal_api *api, objc_id object) {
    SEND(void, object, "release");
}

/* The text lasts until the pool is popped. */
static inline const char *text_of(const metal_api *api, objc_id string) {
    const char *text = SEND(const char *, string, "UTF8String");
    return text ? text : "";
}

/* The listing's runtime is a metal_api, and a device's `native` is its id<MTLDevice>. */
void cmill_metal_list(gpu_listing *listing);
void cmill_metal_forget(gpu_listing *listing);

#endif
