#include "kernels/cpu/hashes.h"

#include "graph/params/text.h"
#include "kernels/cpu/cpu.h"

static const uint64_t MURMUR = 0xc6a4a7935bd1e995, K0 = 0xc3a5c85c97cb3127, K1 = 0xb492b66fbe98f273,
                      K2 = 0x9ae16a3b2f90404f;

static uint64_t bytes_at(const char *at, size_t size)
{
    uint64_t word = 0;
    tn_copy(&word, at, size);
    return word;
}

static uint64_t word(const char *at)
{
    return bytes_at(at, sizeof(uint64_t));
}

/* A rotation. */
static uint64_t right(uint64_t x, int bits)
{
    return x >> bits | x << (64 - bits);
}

static uint64_t folded(uint64_t x)
{
    return x ^ x >> 47;
}

/* FarmHash, by Geoff Pike */

static uint64_t blend(uint64_t u, uint64_t v, uint64_t m)
{
    return folded((v ^ folded((u ^ v) * m)) * m) * m;
}

static uint64_t up_to_16(const char *s, size_t n)
{
    uint64_t m = K2 + 2 * n;
    if (n >= 8) {
        uint64_t a = word(s) + K2, b = word(s + n - 8);
        return blend(right(b, 37) * m + a, (right(a, 25) + b) * m, m);
    }
    if (n >= 4)
        return blend(n + (bytes_at(s, 4) << 3), bytes_at(s + n - 4, 4), m);
    if (n == 0)
        return K2;
    uint64_t y = bytes_at(s, 1) + (bytes_at(s + n / 2, 1) << 8),
             z = n + (bytes_at(s + n - 1, 1) << 2);
    return folded(y * K2 ^ z * K0) * K2;
}

static uint64_t up_to_64(const char *s, size_t n)
{
    uint64_t m = K2 + 2 * n, a = word(s) * (n <= 32 ? K1 : K2), b = word(s + 8),
             c = word(s + n - 8) * m, y = right(a + b, 43) + right(c, 30) + word(s + n - 16) * K2,
             z = blend(y, a + right(b + K2, 18) + c, m);
    if (n <= 32)
        return z;
    uint64_t e = word(s + 16) * m, f = word(s + 24), g = (y + word(s + n - 32)) * m;
    return blend(right(e + f, 43) + right(g, 30) + (z + word(s + n - 24)) * m,
                 e + right(f + a, 18) + g, m);
}

typedef struct farm {
    uint64_t x, y, z, v[2], w[2];
} farm;

static void absorb_32(uint64_t pair[2], const char *s, uint64_t a, uint64_t b)
{
    uint64_t first = a + word(s), sum = first + word(s + 8) + word(s + 16);
    pair[0] = sum + word(s + 24);
    pair[1] = right(b + first + word(s + 24), 21) + right(sum, 44) + first;
}

static void absorb_64(farm *f, const char *s, uint64_t m, uint64_t weight)
{
    uint64_t x = right(f->x + f->y + f->v[0] + word(s + 8), 37) * m ^ f->w[1] * weight,
             z = right(f->z + f->w[0], 33) * m;
    f->y = right(f->y + f->v[1] + word(s + 48), 42) * m + f->v[0] * weight + word(s + 40);
    absorb_32(f->v, s, f->v[1] * m, x + f->w[0]);
    absorb_32(f->w, s + 32, z + f->w[1], f->y + word(s + 16));
    f->x = z;
    f->z = x;
}

uint64_t tn_fingerprint(tn_string text)
{
    const uint64_t seed = 81;
    const char *s = text.data;
    size_t n = text.size;
    if (n <= 64)
        return n <= 16 ? up_to_16(s, n) : up_to_64(s, n);
    farm f = {seed * K2 + word(s), seed * K1 + 113, folded((seed * K1 + 113) * K2 + 113) * K2};
    for (size_t done = 0; done + 64 < n; done += 64)
        absorb_64(&f, s + done, K1, 1);
    uint64_t m = K1 + ((f.z & 0xff) << 1);
    f.w[0] += (n - 1) % 64;
    f.v[0] += f.w[0];
    f.w[0] += f.v[0];
    absorb_64(&f, s + n - 64, m, 9);
    return blend(blend(f.v[0], f.w[0], m) + folded(f.y) * K0 + f.z, blend(f.v[1], f.w[1], m) + f.x,
                 m);
}

/* Appleby's MurmurHash64A */

static uint64_t murmur_step(uint64_t hash, uint64_t block)
{
    return (hash ^ folded(block * MURMUR) * MURMUR) * MURMUR;
}

uint64_t tn_join_fingerprints(uint64_t first, uint64_t second)
{
    return folded(folded(murmur_step(first ^ MURMUR, second)) * MURMUR);
}

static uint64_t murmur_64(tn_string text)
{
    uint64_t hash = 0xdecafcaffe ^ text.size * MURMUR;
    size_t at = 0;
    for (; at + 8 <= text.size; at += 8)
        hash = murmur_step(hash, word(text.data + at));
    if (at < text.size)
        hash = (hash ^ bytes_at(text.data + at, text.size - at)) * MURMUR;
    return folded(folded(hash) * MURMUR);
}

/* SipHash-2-4, by Aumasson and Bernstein */

static void sip_rounds(uint64_t v[4], int rounds)
{
    for (int half = 0; half < 2 * rounds; half++) {
        uint64_t a = v[0] + v[1], c = v[2] + v[3];
        v[1] = right(v[1], half % 2 ? 47 : 51) ^ a;
        v[3] = right(v[3], half % 2 ? 43 : 48) ^ c;
        v[0] = c;
        v[2] = right(a, 32);
    }
}

static uint64_t siphash(tn_string text, const uint64_t key[2])
{
    uint64_t v[] = {key[0] ^ 0x736f6d6570736575, key[1] ^ 0x646f72616e646f6d,
                    key[0] ^ 0x6c7967656e657261, key[1] ^ 0x7465646279746573};
    for (size_t at = 0; at <= text.size; at += 8) {
        uint64_t block = at + 8 <= text.size
                             ? word(text.data + at)
                             : bytes_at(text.data + at, text.size - at) | (uint64_t)text.size << 56;
        v[3] ^= block;
        sip_rounds(v, 2);
        v[0] ^= block;
    }
    v[2] ^= 0xff;
    sip_rounds(v, 4);
    return v[0] ^ v[1] ^ v[2] ^ v[3];
}

static tn_status run_hash_bucket(tn_job *job)
{
    const tn_bucket_params *p = job->params;
    int64_t *y = tn_result_as(job, 0, TN_INT64);
    for (int64_t i = 0; i < job->in[0]->count; i++) {
        tn_string text = tn_element_bytes(job->in[0], i);
        uint64_t hash = p->function == TN_FARMHASH  ? tn_fingerprint(text)
                        : p->function == TN_SIPHASH ? siphash(text, p->key)
                                                    : murmur_64(text);
        y[i] = (int64_t)(hash % p->count);
    }
    return TN_OK;
}

const tn_kernel_spec tn_hash_kernels[] = {{TN_HASH_BUCKET, run_hash_bucket}, {0}};
