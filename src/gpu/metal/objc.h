/* Calls Metal, whose interface is Objective-C, from plain C. Every method is reached through
 * objc_msgSend, which must be cast to the method's exact type. */
#ifndef CMILL_GPU_METAL_OBJC_H
#define CMILL_GPU_METAL_OBJC_H

#include "gpu/backend.h"

typedef void *objc_id;
typedef void *objc_selector;
typedef unsigned long ns_uinteger;
typedef signed char objc_bool; /* on Arm it is a bool, which is passed in the same way */

typedef struct {
    /* These come from the Objective-C runtime. A pool is an autorelease pool. */
    void (*send)(void);
    objc_selector (*selector)(const char *name);
    objc_id (*class_named)(const char *name);
    void *(*push_pool)(void);
    void (*pop_pool)(void *pool);
    /* This comes from Metal. */
    objc_id (*copy_all_devices)(void);
} metal_api;

#define LIST(...) __VA_ARGS__

/* These send a message to an object, and need `api` to be in scope. `result` is the method's return
 * type, and `types` lists the types of its arguments, in parentheses. */
#define SEND(result, object, name)                                                                 \
    ((result(*)(objc_id, objc_selector))api->send)(object, api->selector(name))
#define SEND_WITH(result, object, name, types, ...)                                                \
    ((result(*)(objc_id, objc_selector, LIST types))api->send)(object, api->selector(name),        \
                                                               __VA_ARGS__)

/* Releases an object. Like any message, this does nothing if the object is NULL. */
static inline void release_object(const metal_api *api, objc_id object) {
    SEND(void, object, "release");
}

/* Returns the text of an NSString, which lasts until the current autorelease pool is popped. */
static inline const char *text_of(const metal_api *api, objc_id string) {
    const char *text = SEND(const char *, string, "UTF8String");
    return text ? text : "";
}

/* These are the back end's `list` and `forget`. The listing's runtime is a metal_api, and a
 * device's `native` is its id<MTLDevice>. */
void cmill_metal_list(gpu_listing *listing);
void cmill_metal_forget(gpu_listing *listing);

#endif
