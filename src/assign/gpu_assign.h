/* The functions through which the scheduler runs an assignment on a GPU. */
#ifndef CMILL_ASSIGN_GPU_ASSIGN_H
#define CMILL_ASSIGN_GPU_ASSIGN_H

#include "scheduler/gpu_work.h"

/* The stage's state must be an `assignment`. */
extern const gpu_work cmill_assign_gpu_work;

#endif
