/* Bare loops that show what a card can do at most. card_limits.py compiles and times them. */

/* A turn is 16 funnel shifts and 16 three-input logic operations, which is what hashing is made of.
 */
extern "C" __global__ void shift_and_logic(unsigned *out, int turns) {
    unsigned x[16];
    for (int i = 0; i < 16; i++) x[i] = threadIdx.x * 2654435761u + i + turns;
#pragma unroll 8
    for (int turn = 0; turn < turns; turn++)
#pragma unroll
        for (int i = 0; i < 16; i++)
            x[i] = __funnelshift_r(x[i], x[i], 7) ^ x[(i + 5) % 16] ^ x[(i + 11) % 16];
    unsigned sum = 0;
    for (int i = 0; i < 16; i++) sum += x[i];
    out[blockIdx.x * blockDim.x + threadIdx.x] = sum;
}

/* Each thread reads 32 random rows of 32 bytes, as an Ergo try does. */
extern "C" __global__ void random_reads(unsigned *out, const uint4 *table, unsigned rows) {
    const unsigned thread = blockIdx.x * blockDim.x + threadIdx.x;
    unsigned long long state = (thread + 1ULL) * 0x9e3779b97f4a7c15ULL;
    unsigned sum = 0;
#pragma unroll 4
    for (int i = 0; i < 32; i++) {
        state = (state ^ state >> 29) * 0xbf58476d1ce4e5b9ULL;
        const uint4 *row = table + 2ULL * __umulhi(state >> 32, rows);
        const uint4 low = __ldcs(row), high = __ldcs(row + 1);
        sum += low.x + low.y + low.z + low.w + high.x + high.y + high.z + high.w;
    }
    out[thread] = sum;
}

#if __CUDA_ARCH__ >= 800

static __device__ void multiply_add(float sums[4], const unsigned a[4], const unsigned b[2]) {
    asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, "
                 "{%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                 : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
                 : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
}

/* A turn is 8 tensor-core products of 16 x 8 x 16 for each warp, on scrambled finite values. */
extern "C" __global__ void tensor_products(unsigned *out, int turns) {
    unsigned words[6];
    for (int i = 0; i < 6; i++) words[i] = (threadIdx.x * 6 + i) * 2654435761u & 0xbbffbbffu;
    float sums[8][4] = {};
    for (int turn = 0; turn < turns; turn++)
#pragma unroll
        for (int i = 0; i < 8; i++) multiply_add(sums[i], words, words + 4);
    float total = 0;
    for (int i = 0; i < 8; i++) total += sums[i][0] + sums[i][1] + sums[i][2] + sums[i][3];
    out[blockIdx.x * blockDim.x + threadIdx.x] = __float_as_uint(total);
}

/* Each warp does one product. Its 16 x 16 and 8 x 16 float16 inputs and its 16 x 8 sums lie by rows.
 */
extern "C" __global__ void one_product(float *sums, const unsigned *a, const unsigned *b) {
    const unsigned warp = (blockIdx.x * blockDim.x + threadIdx.x) / 32;
    const unsigned row = threadIdx.x % 32 / 4, pair = threadIdx.x % 4;
    a += warp * 128 + row * 8 + pair;
    b += warp * 64 + row * 8 + pair;
    sums += warp * 128 + row * 8 + 2 * pair;
    const unsigned left[] = {a[0], a[64], a[4], a[68]}, right[] = {b[0], b[4]};
    float own[] = {sums[0], sums[1], sums[64], sums[65]};
    multiply_add(own, left, right);
    sums[0] = own[0];
    sums[1] = own[1];
    sums[64] = own[2];
    sums[65] = own[3];
}

#endif
