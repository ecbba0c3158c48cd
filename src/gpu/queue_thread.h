/* The thread of a GPU queue, which alone calls the driver. */
#ifndef CMILL_GPU_QUEUE_THREAD_H
#define CMILL_GPU_QUEUE_THREAD_H

/* The thread's main function, whose `state` is the gpu_queue. It runs the queue's commands until
 * the last user has released the queue, and then closes the device and frees the queue. */
void *cmill_queue_thread_main(void *state);

#endif
