// Keccak-f[1600] and SHA3-256 on the CPU, step by step as FIPS 202 defines them. The rotations and round constants
// are computed, so that a mistake in the kernels' tables shows.
#pragma once

#include "keccak.h"

#include <string.h>

static inline uint64_t reference_rotate(uint64_t lane, int by)
{
    return lane << by % 64 | lane >> (64 - by % 64) % 64;
}

static inline void reference_theta(uint64_t a[KECCAK_LANES])
{
    uint64_t parity[5] = {0};
    for (int i = 0; i < KECCAK_LANES; i++)
        parity[i % 5] ^= a[i];
    for (int i = 0; i < KECCAK_LANES; i++)
        a[i] ^= parity[(i + 4) % 5] ^ reference_rotate(parity[(i + 1) % 5], 1);
}

static inline void reference_rho(uint64_t a[KECCAK_LANES])
{
    for (int t = 0, x = 1, y = 0; t < 24; t++) {
        a[x + 5 * y] = reference_rotate(a[x + 5 * y], (t + 1) * (t + 2) / 2);
        int next_y = (2 * x + 3 * y) % 5;
        x = y;
        y = next_y;
    }
}

static inline void reference_pi_chi(uint64_t a[KECCAK_LANES])
{
    uint64_t b[5][5];
    for (int x = 0; x < 5; x++)
        for (int y = 0; y < 5; y++)
            b[x][y] = a[(x + 3 * y) % 5 + 5 * x];
    for (int x = 0; x < 5; x++)
        for (int y = 0; y < 5; y++)
            a[x + 5 * y] = b[x][y] ^ (~b[(x + 1) % 5][y] & b[(x + 2) % 5][y]);
}

static inline void reference_iota(uint64_t a[KECCAK_LANES], unsigned *shift_register)
{
    for (int j = 0; j < 7; j++) {
        a[0] ^= (uint64_t)(*shift_register & 1) << ((1 << j) - 1);
        *shift_register = *shift_register << 1 ^ (*shift_register & 0x80 ? 0x171 : 0);
    }
}

static inline void reference_permute(uint64_t a[KECCAK_LANES])
{
    unsigned shift_register = 1;
    for (int round = 0; round < KECCAK_ROUNDS; round++) {
        reference_theta(a);
        reference_rho(a);
        reference_pi_chi(a);
        reference_iota(a, &shift_register);
    }
}

// Like every host that CUDA runs on, this is little-endian.
static inline Sha3Digest reference_sha3_256(const uint8_t *message, size_t length)
{
    uint64_t state[KECCAK_LANES] = {0};
    uint8_t *state_bytes = (uint8_t *)state;
    for (size_t i = 0; i < length; i++) {
        state_bytes[i % SHA3_256_RATE] ^= message[i];
        if ((i + 1) % SHA3_256_RATE == 0)
            reference_permute(state);
    }
    state_bytes[length % SHA3_256_RATE] ^= 0x06;
    state_bytes[SHA3_256_RATE - 1] ^= 0x80;
    reference_permute(state);
    Sha3Digest digest;
    memcpy(digest.bytes, state, sizeof digest.bytes);
    return digest;
}
