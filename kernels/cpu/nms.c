/* Non-maximum suppression (NMS): takes boxes by falling score, and drops each whose intersection
 * over union (IoU) with one already taken passes a threshold. */
#include <math.h>
#include <stdlib.h>

#include "graph/params/sampling.h"
#include "kernels/cpu/cpu.h"

typedef struct box {
    float low[2], high[2];
} box;

static box box_at(const float *b, bool centred)
{
    if (centred)
        return (box){{b[0] - b[2] / 2, b[1] - b[3] / 2}, {b[0] + b[2] / 2, b[1] + b[3] / 2}};
    return (box){{fminf(b[0], b[2]), fminf(b[1], b[3])}, {fmaxf(b[0], b[2]), fmaxf(b[1], b[3])}};
}

/* The intersection over the union. */
static float overlap_of(const box *a, const box *b)
{
    float shared = 1, area_a = 1, area_b = 1;
    for (int i = 0; i < 2; i++) {
        float low = a->low[i] > b->low[i] ? a->low[i] : b->low[i],
              high = a->high[i] < b->high[i] ? a->high[i] : b->high[i];
        if (!(high > low))
            return 0;
        shared *= high - low;
        area_a *= a->high[i] - a->low[i];
        area_b *= b->high[i] - b->low[i];
    }
    return shared / (area_a + area_b - shared);
}

typedef struct candidate {
    int64_t index;
    int64_t compared; /* With so many of the chosen ones. */
    float score;
} candidate;

typedef struct selection {
    int64_t most, count;
    float most_overlap, least_score, sigma;
    bool has_least_score;
    box *boxes;
    candidate *heap;
} selection;

static bool comes_first(candidate a, candidate b)
{
    return a.score > b.score || (a.score == b.score && a.index < b.index);
}

static void sift_down(candidate *heap, int64_t count, int64_t at)
{
    candidate moving = heap[at];
    for (int64_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && comes_first(heap[child + 1], heap[child]);
        if (!comes_first(heap[child], moving))
            break;
        heap[at] = heap[child];
    }
    heap[at] = moving;
}

static bool is_good_enough(const selection *s, float score)
{
    return !s->has_least_score || score > s->least_score;
}

/* Suppresses it, or in Soft-NMS decays its score, by each box chosen since the last comparison. */
static bool survives(const selection *s, candidate *c, const candidate *chosen, int64_t count)
{
    for (int64_t i = count - 1; i >= c->compared; i--) {
        float overlap = overlap_of(&s->boxes[c->index], &s->boxes[chosen[i].index]);
        if (s->sigma > 0)
            c->score *= expf(-0.5F / s->sigma * overlap * overlap);
        if (s->sigma > 0 ? !is_good_enough(s, c->score) : overlap > s->most_overlap)
            return false;
    }
    c->compared = count;
    return true;
}

/* Returns how many it chose. */
static int64_t choose(const selection *s, const float *scores, candidate *chosen)
{
    int64_t waiting = 0, count = 0;
    for (int64_t i = 0; i < s->count; i++)
        if (is_good_enough(s, scores[i]))
            s->heap[waiting++] = (candidate){i, 0, scores[i]};
    for (int64_t i = waiting / 2 - 1; i >= 0; i--)
        sift_down(s->heap, waiting, i);

    while (waiting > 0 && count < s->most) {
        candidate *best = s->heap;
        float score = best->score;
        bool stays = survives(s, best, chosen, count);
        if (stays && (s->sigma == 0 || best->score == score)) {
            chosen[count++] = *best;
            stays = false;
        }
        if (!stays)
            *best = s->heap[--waiting];
        sift_down(s->heap, waiting, 0);
    }
    return count;
}

static bool has_number(const tn_job *job, int index)
{
    return tn_job_input(job, index) && job->in[index]->count > 0;
}

static tn_status prepare(tn_job *job, selection *s)
{
    if (!(s->most_overlap >= 0 && s->most_overlap <= 1 && s->sigma >= 0))
        return tn_fail(TN_INVALID, "the overlap must be from 0 to 1, and sigma at least 0");
    s->most = tn_clamp(s->most, 0, s->count);
    s->boxes = TN_TEMPORARIES(job, box, s->count);
    s->heap = TN_TEMPORARIES(job, candidate, s->count);
    return tn_spend_steps(job->kernel->runtime, (double)job->in[1]->count * (double)s->most);
}

/* `counts` has how many were chosen for each image and class. */
static tn_status write_rows(tn_job *job, const candidate *chosen, const int64_t *counts,
                            int64_t total)
{
    TN_TRY(tn_choose_result_shape(job, 0, TN_SHAPE_OF(total, 3)));
    int64_t *y = tn_result_as(job, 0, TN_INT64), classes = job->in[1]->shape.dims[1];
    for (int64_t list = 0; total > 0; total -= counts[list++]) {
        for (int64_t i = 0; i < counts[list]; i++) {
            *y++ = list / classes;
            *y++ = list % classes;
            *y++ = chosen++->index;
        }
    }
    return TN_OK;
}

static tn_status write_lists(tn_job *job, const candidate *chosen, int64_t count)
{
    const tn_suppression_params *p = job->params;
    if (!p->pads)
        TN_TRY(tn_choose_result_shape(job, 0, TN_SHAPE_OF(count)));
    if (!p->pads && p->scores > 0)
        TN_TRY(tn_choose_result_shape(job, p->scores, TN_SHAPE_OF(count)));
    int64_t *indices = tn_result_as(job, 0, TN_INT64);
    float *scores = p->scores > 0 ? tn_result_as(job, p->scores, TN_FLOAT32) : NULL;
    for (int64_t i = 0, size = tn_result_count(job, 0); i < size; i++) {
        indices[i] = i < count ? chosen[i].index : 0;
        if (scores)
            scores[i] = i < count ? chosen[i].score : 0;
    }
    if (p->count > 0)
        *(int64_t *)tn_result_as(job, p->count, TN_INT64) = count;
    return TN_OK;
}

static tn_status run_suppression(tn_job *job)
{
    const tn_suppression_params *p = job->params;
    tn_shape shape = job->in[1]->shape;
    selection s = {has_number(job, 2) ? tn_tensor_integer(job->in[2], 0) : 0,
                   shape.dims[shape.rank - 1],
                   (float)tn_scalar_or(job, 3, p->most_overlap),
                   (float)tn_scalar_or(job, 4, -INFINITY),
                   (float)tn_scalar_or(job, 5, 0),
                   has_number(job, 4) || !p->batched};
    TN_TRY(prepare(job, &s));

    int64_t lists = s.count ? job->in[1]->count / s.count : 0, total = 0,
            classes = p->batched ? shape.dims[1] : 1, *counts = tn_temporary(job, TN_INT64, lists);
    candidate *chosen = TN_TEMPORARIES(job, candidate, lists * s.most);
    const float *boxes = tn_input_as(job, 0, TN_FLOAT32), *scores = tn_input_as(job, 1, TN_FLOAT32);
    for (int64_t list = 0; list < lists; list++) {
        for (int64_t i = 0; list % classes == 0 && i < s.count; i++)
            s.boxes[i] = box_at(boxes + 4 * (list / classes * s.count + i), p->centred);
        total += counts[list] = choose(&s, scores + list * s.count, chosen + total);
    }
    return p->batched ? write_rows(job, chosen, counts, total) : write_lists(job, chosen, total);
}

static int compare_candidates(const void *a, const void *b)
{
    const candidate *first = a, *second = b;
    return comes_first(*second, *first) - comes_first(*first, *second);
}

typedef struct detector {
    selection selection;
    int64_t classes, boxes_each; /* A box may have coordinates for each class. */
    const float *boxes, *scores;
    float *class_scores;
    candidate *found; /* Here an index is one into `scores`. */
} detector;

static const float *box_of_score(const detector *d, int64_t index)
{
    return d->boxes + 4 * (d->boxes_each == 1 ? index / d->classes : index);
}

/* Returns how many it found, the best first. */
static int64_t detect(const detector *d, int64_t image)
{
    const selection *s = &d->selection;
    int64_t total = 0;
    for (int64_t c = 0; c < d->classes; c++) {
        int64_t first = image * s->count * d->classes + c;
        for (int64_t i = 0; i < s->count; i++) {
            s->boxes[i] = box_at(box_of_score(d, first + i * d->classes), false);
            d->class_scores[i] = d->scores[first + i * d->classes];
        }
        for (int64_t end = total + choose(s, d->class_scores, d->found + total); total < end;
             total++)
            d->found[total].index = first + d->found[total].index * d->classes;
    }
    if (total > 0)
        qsort(d->found, (size_t)total, sizeof *d->found, compare_candidates);
    return total;
}

static tn_status run_detections(tn_job *job)
{
    bool clips = ((const tn_detections_params *)job->params)->clips;
    const tn_dim *dims = job->in[1]->shape.dims, room = tn_result_shape(job, 1).dims[1];
    detector d = {{tn_tensor_integer(job->in[2], 0), dims[1], (float)tn_scalar_or(job, 4, 0),
                   (float)tn_scalar_or(job, 5, 0), .has_least_score = true},
                  dims[2],
                  job->in[0]->shape.dims[2],
                  tn_input_as(job, 0, TN_FLOAT32),
                  tn_input_as(job, 1, TN_FLOAT32),
                  tn_temporary(job, TN_FLOAT32, dims[1])};
    TN_TRY(prepare(job, &d.selection));
    d.found = TN_TEMPORARIES(job, candidate, d.classes * d.selection.most);
    float *boxes = tn_result_as(job, 0, TN_FLOAT32), *scores = tn_result_as(job, 1, TN_FLOAT32),
          *classes = tn_result_as(job, 2, TN_FLOAT32);
    int64_t *counts = tn_result_as(job, 3, TN_INT64);
    for (int64_t image = 0; image < dims[0]; image++) {
        counts[image] = tn_min(detect(&d, image), room);
        for (int64_t i = 0; i < room; i++) {
            const candidate *c = i < counts[image] ? &d.found[i] : NULL;
            *scores++ = c ? c->score : 0;
            *classes++ = c ? (float)(c->index % d.classes) : 0;
            for (int k = 0; k < 4; k++) {
                float x = c ? box_of_score(&d, c->index)[k] : 0;
                *boxes++ = clips ? fminf(fmaxf(x, 0), 1) : x;
            }
        }
    }
    return TN_OK;
}

const tn_kernel_spec tn_nms_kernels[] = {
    {TN_NON_MAX_SUPPRESSION, run_suppression},
    {TN_BEST_DETECTIONS, run_detections},
    {0},
};
