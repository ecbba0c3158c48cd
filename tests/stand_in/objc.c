/* The stand-in Objective-C runtime, and the few classes of Foundation that the Metal back end
 * uses. */
#include "objc.h"

#include <stdlib.h>
#include <string.h>

enum { POOL_SIZE = 64 };

static _Thread_local struct {
    object *objects[POOL_SIZE];
    size_t count, depth;
} pool;

object *make_object(const char *class_name) {
    object *self = zeroed(sizeof *self);
    self->class_name = class_name;
    self->references = 1;
    stand_in.live_objects++;
    return self;
}

object *make_string(const char *text) {
    object *self = make_object("NSString");
    self->bytes = strdup(text);
    return autorelease(self);
}

object *retain(object *self) {
    if (self && self->references > 0) self->references++;
    return self;
}

void release(object *self) { /* NOLINT(misc-no-recursion) */
    if (!self || self->references < 0) return;
    const long references = --self->references;
    if (references > 0) return;
    if (self->queue) queue_destroy(self->queue);
    for (size_t i = 0; i < MAX_HELD; i++) release(self->held[i]);
    free(self->bytes);
    free(self);
    stand_in.live_objects--;
}

object *autorelease(object *self) {
    if (pool.depth == 0 || pool.count == POOL_SIZE)
        report_violation("an autoreleased object needs a pool that is soon popped");
    else
        pool.objects[pool.count++] = self;
    return self;
}

bool is_a(const object *self, const char *class_name) {
    const bool is = self && strcmp(self->class_name, class_name) == 0;
    if (!is) report_violation("an argument is not of the class that its method takes");
    return is;
}

/* ---- Foundation ---- */

METHOD(retain_self) {
    return (uintptr_t)retain(self);
}

METHOD(release_self) {
    release(self);
    return 0;
}

METHOD(string_with_c_string) {
    const char *text = va_arg(arguments, const char *);
    if (va_arg(arguments, unsigned long) != 4) report_violation("text is UTF-8");
    return (uintptr_t)make_string(text);
}

METHOD(utf8_string) {
    return (uintptr_t)self->bytes;
}

METHOD(localized_description) {
    return (uintptr_t)make_string("warning: first\nerror: planted\nnote: last");
}

METHOD(error_code) {
    return 1;
}

METHOD(count) {
    return self->size;
}

METHOD(object_at_index) {
    return (uintptr_t)self->held[va_arg(arguments, unsigned long)];
}

static const method foundation_methods[] = {
    {NULL, "retain", retain_self},
    {NULL, "release", release_self},
    {"+NSString", "stringWithCString:encoding:", string_with_c_string},
    {"NSString", "UTF8String", utf8_string},
    {"NSError", "localizedDescription", localized_description},
    {"NSError", "code", error_code},
    {"NSArray", "count", count},
    {"NSArray", "objectAtIndex:", object_at_index},
    {0},
};

static const method *find_method(const method *methods, const object *self, const char *selector) {
    for (; methods->selector; methods++)
        if (strcmp(methods->selector, selector) == 0 &&
            (!methods->class_name || strcmp(methods->class_name, self->class_name) == 0))
            return methods;
    return NULL;
}

/* ---- The runtime's functions. A selector is its name. ---- */

const char *sel_registerName(const char *name);
object *objc_getClass(const char *name);
void *objc_autoreleasePoolPush(void);
void objc_autoreleasePoolPop(void *mark);
uintptr_t objc_msgSend(object *self, const char *selector, ...);

const char *sel_registerName(const char *name) {
    return name;
}

object *objc_getClass(const char *name) {
    static object classes[] = {{.class_name = "+NSString", .references = -1},
                               {.class_name = "+MTLCompileOptions", .references = -1}};
    for (size_t i = 0; i < COUNT_OF(classes); i++)
        if (strcmp(classes[i].class_name + 1, name) == 0) return &classes[i];
    return NULL;
}

void *objc_autoreleasePoolPush(void) {
    pool.depth++;
    return &pool.objects[pool.count];
}

void objc_autoreleasePoolPop(void *mark) {
    while (&pool.objects[pool.count] > (object **)mark) release(pool.objects[--pool.count]);
    pool.depth--;
}

/* Linux passes variadic arguments as it does any others, so this reads what each caller sent. */
uintptr_t objc_msgSend(object *self, const char *selector, ...) {
    if (!self) return 0;
    const method *found = find_method(foundation_methods, self, selector);
    if (!found) found = find_method(metal_methods, self, selector);
    if (!found) {
        report_violation("an object was sent a message that it does not know");
        return 0;
    }
    va_list arguments;
    va_start(arguments, selector);
    const uintptr_t result = found->run(self, arguments);
    va_end(arguments);
    return result;
}
