/* Packs small numbers into words, and unpacks them. */
#include "graph/params/packing.h"
#include "kernels/cpu/cpu.h"

/* The bits of one fibre. Words of either width are held as uint32. */
typedef struct bit_stream {
    uint32_t *words;
    int64_t stride, word_bits, position;
} bit_stream;

/* Adds `code` to the next `width` bits, and returns what they held. */
static uint64_t exchange(bit_stream *s, int64_t width, uint64_t code)
{
    uint64_t held = 0;
    for (int64_t done = 0, count; done < width; done += count, s->position += count) {
        int64_t shift = s->position % s->word_bits;
        uint32_t *word = s->words + s->position / s->word_bits * s->stride;
        count = tn_min(width - done, s->word_bits - shift);
        uint64_t mask = ((uint64_t)1 << count) - 1;
        held |= (*word >> shift & mask) << done;
        if (code)
            *word |= (uint32_t)((code >> done & mask) << shift);
    }
    return held;
}

static tn_status pack_fibre(const tn_digits_params *p, const uint8_t *digits, bit_stream s)
{
    for (int64_t first = 0; first < p->count; first += p->group) {
        uint64_t code = 0;
        for (int64_t i = tn_min(first + p->group, p->count) - 1; i >= first; i--) {
            if (digits[i * s.stride] >= p->radix)
                return tn_fail(TN_INVALID, "%d is no digit in that radix", digits[i * s.stride]);
            code = code * (uint64_t)p->radix + digits[i * s.stride];
        }
        exchange(&s, p->width, code);
    }
    return TN_OK;
}

static tn_status unpack_fibre(const tn_digits_params *p, uint8_t *digits, bit_stream s)
{
    for (int64_t first = 0; first < p->count; first += p->group) {
        uint64_t code = exchange(&s, p->width, 0);
        if (code >= p->limit)
            return tn_fail(TN_INVALID, "%" PRIu64 " is too large for a group of digits", code);
        for (int64_t i = first; i < tn_min(first + p->group, p->count);
             i++, code /= (uint64_t)p->radix)
            digits[i * s.stride] = (uint8_t)(code % (uint64_t)p->radix);
    }
    return TN_OK;
}

static tn_status run_digits(tn_job *job)
{
    const tn_digits_params *p = job->params;
    bool packs = job->kernel->node->kind == TN_PACK_DIGITS;
    uint8_t *digits =
        packs ? (uint8_t *)tn_input_as(job, 0, TN_UINT8) : tn_result_as(job, 0, TN_UINT8);
    uint32_t *words =
        packs ? tn_zeroed_result(job, 0, TN_UINT32) : (uint32_t *)tn_input_as(job, 0, TN_UINT32);
    tn_fibres packed = tn_fibres_of(packs ? tn_result_shape(job, 0) : job->in[0]->shape, p->axis,
                                    p->axis + 1),
              loose = {packed.outer, p->count, packed.inner};
    for (int64_t i = 0; i < packed.outer * packed.inner; i++) {
        bit_stream s = {words + tn_fibre_start(packed, i), packed.inner,
                        tn_dtype_bits(packs ? tn_result_dtype(job, 0) : job->in[0]->dtype)};
        uint8_t *fibre = digits + tn_fibre_start(loose, i);
        TN_TRY(packs ? pack_fibre(p, fibre, s) : unpack_fibre(p, fibre, s));
    }
    return TN_OK;
}

const tn_kernel_spec tn_digits_kernels[] = {
    {TN_PACK_DIGITS, run_digits},
    {TN_UNPACK_DIGITS, run_digits},
    {0},
};
