/* A stand-in for the Objective-C runtime, with reference-counted objects, autorelease pools and
 * messages. */
#ifndef CMILL_TESTS_STAND_IN_OBJC_H
#define CMILL_TESTS_STAND_IN_OBJC_H

#include "grid.h"
#include "queue.h"
#include "rules.h"

#include <stdarg.h>

enum { MAX_HELD = 2 + MAX_KERNEL_BUFFERS };

/* One struct serves every class. */
typedef struct object {
    const char *class_name;        /* "+Name" for a class itself */
    atomic_long references;        /* negative for one that is never freed */
    struct object *held[MAX_HELD]; /* released with it */
    void *bytes;                   /* freed with it: text, or a buffer's contents */
    task_queue *queue;             /* destroyed with it */

    size_t size;
    bool is_private, has_safe_math, is_encoding;
    unsigned long language, group;
    _Atomic unsigned long status;
    uint64_t task;
    grid_launch launch;
    size_t params_size;
    struct {
        char *to, *from;
    } blit;
} object;

typedef struct {
    const char *class_name, *selector;
    uintptr_t (*run)(object *self, va_list arguments);
} method;

/* The methods of the Metal classes. An entry of zeros ends the list. */
extern const method metal_methods[];

object *make_object(const char *class_name);
object *make_string(const char *text); /* autoreleased */
object *retain(object *self);
void release(object *self);
object *autorelease(object *self);

/* Returns whether `self` is an object of that class, and reports a broken rule if it is not. */
bool is_a(const object *self, const char *class_name);

#define METHOD(name)                                                                               \
    static uintptr_t name(__attribute__((unused)) object *self,                                    \
                          __attribute__((unused)) va_list arguments)

#endif
