/* Defines CUDA's keywords and intrinsics for the host's C compiler, so that it can compile a
 * kernel. The kernel's text is included after this file, and entry.h after that. */
#include "grid.h"
#include "os/clock.h"
#include "warp.h"

#include <math.h>
#include <string.h>

#define __CUDACC__
#define GROUP 256u
#define ENTRY_POINT static void
#define KEEP_ROLLED
#define CLOCK_NS() ((uint64_t)(monotonic_seconds() * 1e9))

#define __device__
#define __forceinline__ inline
#define __restrict__
#define __shared__ static _Thread_local
#define __align__(bytes) _Alignas(bytes)

typedef struct {
    _Alignas(16) uint32_t x;
    uint32_t y, z, w;
} uint4;

#define make_uint4(x, y, z, w) ((uint4){x, y, z, w})
#define min(a, b) ((uint32_t)min_u64(a, b))
#define max(a, b) ((uint32_t)max_u64(a, b))
#define __float_as_uint(x)                                                                         \
    ((union {                                                                                      \
         float from;                                                                               \
         uint32_t to;                                                                              \
     }){x}                                                                                         \
         .to)
#define __uint_as_float(x)                                                                         \
    ((union {                                                                                      \
         uint32_t from;                                                                            \
         float to;                                                                                 \
     }){x}                                                                                         \
         .to)
#define __double_as_longlong(x)                                                                    \
    ((union {                                                                                      \
         double from;                                                                              \
         long long to;                                                                             \
     }){x}                                                                                         \
         .to)
#define __funnelshift_r(low, high, bits)                                                           \
    ((uint32_t)(((uint64_t)(high) << 32 | (low)) >> ((bits)&31)))
#define __clz(x) __builtin_clz(x)
#define __ldcs(address) (*(address))

#define __syncthreads() wait_at_barrier()
#define __nanosleep(nanoseconds) nap_in_kernel()
#define __threadfence() atomic_thread_fence(memory_order_seq_cst)
#define __threadfence_system() atomic_thread_fence(memory_order_seq_cst)
#define atomicAdd(address, value) __atomic_fetch_add(address, value, __ATOMIC_RELAXED)

#define UNROLLED
#define ROUND_TO_HALVES(low, high) (nearest_half(low) | (uint32_t)nearest_half(high) << 16)
#define FROM_LANE(value, lane) value_of_lane(value, lane)
#define LANES_WHERE(condition) lanes_where(condition)
#define TENSOR_PRODUCT(sums, a0, a1, a2, a3, b0, b1)                                               \
    tensor_product(sums, (const uint32_t[]){a0, a1, a2, a3}, (const uint32_t[]){b0, b1})

static inline void atomicMax(uint32_t *address, uint32_t value) {
    uint32_t seen = __atomic_load_n(address, __ATOMIC_RELAXED);
    while (seen < value && !__atomic_compare_exchange_n(address, &seen, value, true,
                                                        __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        continue;
}
