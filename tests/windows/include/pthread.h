/* Gives the C suites the two calls of POSIX threads that they use. MinGW-w64's own library for them
 * is built for another C runtime. */
#ifndef CMILL_TESTS_WINDOWS_PTHREAD_H
#define CMILL_TESTS_WINDOWS_PTHREAD_H

typedef struct test_thread *pthread_t;

int pthread_create(pthread_t *thread, const void *attributes, void *(*task)(void *), void *state);
int pthread_join(pthread_t thread, void **result);

#endif
