/* Adapts the configuration that libmicrohttpd has for Microsoft's compiler to gcc. Running its
 * configure script instead would take ten times as long as compiling it. */
#include <w32/common/MHD_config.h>

#undef MSVC
#undef bool
#undef false
#undef true
#undef _MHD_static_inline

#define HAVE_INTTYPES_H 1
#define HAVE_SNPRINTF 1
#define HAVE_STDBOOL_H 1
#define HAVE_UNISTD_H 1
#define MINGW 1
/* NOLINTNEXTLINE(bugprone-reserved-identifier): the name is libmicrohttpd's */
#define _MHD_static_inline static inline
