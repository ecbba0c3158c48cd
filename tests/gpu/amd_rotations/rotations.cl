/* Kernels that use the 64-bit rotation of the OpenCL prelude, which `check` includes before this
 * file. */

#ifdef KNOWN_ANSWERS
void rotation_is_wrong(void);

/* The compiler works this out, so a call is left only if a rotation is wrong. */
__kernel void known_answers(void) {
    const ulong x = 0x0123456789abcdefUL;
#pragma unroll
    for (uint bits = 1; bits < 64; bits++)
        if (ROR64(x, bits) != (x >> bits | x << (64 - bits))) rotation_is_wrong();
}
#else
/* BLAKE2b's rotations. */
__kernel void rotations(__global volatile ulong *words) {
    words[0] = ROR64(words[0], 24u);
    words[1] = ROR64(words[1], 16u);
    words[2] = ROR64(words[2], 63u);
}
#endif
