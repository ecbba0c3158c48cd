/* How long a path may be on this system, and what separates its parts. */
#ifndef CMILL_OS_PATH_LIMITS_H
#define CMILL_OS_PATH_LIMITS_H

#include <limits.h>

/* The bytes that the longest path takes, and the longest name within a folder. Both count the
 * terminator. */
#ifdef _WIN32
/* A name has up to 255 units of UTF-16, and each may take three bytes of UTF-8. */
enum { PATH_CAPACITY = 4096, NAME_CAPACITY = 3 * 255 + 1 };
#define PATH_SEPARATORS "/\\"
#else
enum { PATH_CAPACITY = PATH_MAX, NAME_CAPACITY = NAME_MAX + 1 };
#define PATH_SEPARATORS "/"
#endif

#endif
