/* A linear-chain CRF's algorithms for one sequence. EXP is the includer's, and so are EACH, a loop from 0 whose turns
 * are independent, and FOLD, the same but for reducing to one variable. `gap` is the stride between tags in the inputs
 * and the marginals; the other arrays are the op's own, and dense. */
#ifndef GLIA_OPS_CHAINS_H
#define GLIA_OPS_CHAINS_H

#include "ops/sequence.h"

enum { CRF_EMISSIONS, CRF_TRANSITIONS, CRF_LENGTHS, CRF_TAGS };

/* An emission this far below its step's best counts as no less likely, so that no step's total underflows. */
#define LEAST_EMISSION (-50.0F)

typedef struct {
    const operands *k;
    int64_t example, length, tags;
    int64_t emission_gap, transition_gap;
} tag_chain;

SHARED tag_chain chain_of(const operands *k, int64_t example, bool dense) {
    const view *e = &k->in[CRF_EMISSIONS];
    tag_chain c = {k,
                   example,
                   length_at(&k->in[CRF_LENGTHS], example, e->shape.dims[1]),
                   e->shape.dims[2],
                   dense ? 1 : e->strides[2],
                   dense ? 1 : k->in[CRF_TRANSITIONS].strides[1]};
    return c;
}

SHARED const float *emissions_at(tag_chain c, int64_t t) {
    return float_at2(&c.k->in[CRF_EMISSIONS], c.example, t);
}

SHARED const float *transitions_from(tag_chain c, int64_t tag) {
    return float_at2(&c.k->in[CRF_TRANSITIONS], tag, 0);
}

SHARED float largest_of(const float *values, int64_t count, int64_t gap) {
    float largest = -INFINITY;
    FOLD(max : largest, i, count) largest = values[i * gap] > largest ? values[i * gap] : largest;
    return largest;
}

/* Scales the values to sum to 1, and returns what they summed to. */
SHARED float normalise(float *values, int64_t count) {
    float sum = 0;
    FOLD(+ : sum, i, count) sum += values[i];
    EACH(i, count) values[i] /= sum;
    return sum;
}

/* Multiplies by the step's emissions as probabilities, over their largest, whose logarithm is returned. */
SHARED float weigh_by_emissions(tag_chain c, int64_t t, float *values) {
    const float *e = emissions_at(c, t);
    float largest = largest_of(e, c.tags, c.emission_gap);
    EACH(i, c.tags) {
        float below = e[i * c.emission_gap] - largest;
        values[i] *= EXP(below < LEAST_EMISSION ? LEAST_EMISSION : below);
    }
    return largest;
}

/* Leaves each step's normalised forward probabilities in `alphas`, and returns the log of the sum over paths. */
SHARED double forward_pass(tag_chain c, float *alphas) {
    double total = 0, ending = 0;
    for (int64_t t = 0; t < c.length; t++) {
        float *alpha = alphas + t * c.tags;
        const float *start = transitions_from(c, c.tags);
        EACH(j, c.tags) alpha[j] = t ? 0 : start[j * c.transition_gap];
        for (int64_t i = 0; t && i < c.tags; i++) {
            const float *row = transitions_from(c, i), before = alpha[i - c.tags];
            EACH(j, c.tags) alpha[j] += before * row[j * c.transition_gap];
        }
        total += weigh_by_emissions(c, t, alpha);
        total += logf(normalise(alpha, c.tags));
    }
    for (int64_t i = 0; i < c.tags; i++)
        ending += alphas[(c.length - 1) * c.tags + i] * transitions_from(c, i)[c.tags * c.transition_gap];
    return total + log(ending);
}

/* Turns the alphas into marginals, and sets the slope of the log of the sum with respect to each transition. */
SHARED void backward_pass(tag_chain c, float *alphas, float *slopes, float *beta, float *ahead) {
    int64_t side = c.tags + 1;
    for (int64_t t = c.length - 1; t >= 0; t--) {
        float *alpha = alphas + t * c.tags, total = 0;
        bool last = t == c.length - 1;
        for (int64_t i = 0; i < c.tags; i++) {
            const float *row = transitions_from(c, i);
            float sum = last ? row[c.tags * c.transition_gap] : 0;
            FOLD(+ : sum, j, last ? 0 : c.tags) sum += row[j * c.transition_gap] * ahead[j];
            beta[i] = sum;
            total += alpha[i] * sum;
        }
        for (int64_t i = 0; i < c.tags; i++) {
            float share = alpha[i] / total, *row = slopes + i * side;
            row[c.tags] += last ? share : 0;
            EACH(j, last ? 0 : c.tags) row[j] += share * ahead[j];
            alpha[i] = share * beta[i];
        }
        EACH(i, c.tags) ahead[i] = beta[i];
        weigh_by_emissions(c, t, ahead);
        normalise(ahead, c.tags);
    }
    float total = 0;
    for (int64_t j = 0; j < c.tags; j++)
        total += transitions_from(c, c.tags)[j * c.transition_gap] * ahead[j];
    EACH(j, c.tags) slopes[c.tags * side + j] = ahead[j] / total;
}

/* crf_loss(emissions, exp(transitions), lengths, tags) gives the loss, its gradients with respect to the first two, and
 * room to work in. All outputs are flat for each example. */
SHARED void chain_loss(const operands *k, int64_t example, bool dense) {
    tag_chain c = chain_of(k, example, dense);
    float *marginals = float_at2(&k->out[1], example, 0), *slopes = float_at2(&k->out[2], example, 0);
    float *work = float_at2(&k->out[3], example, 0);
    EACH(i, k->out[1].shape.dims[1]) marginals[i] = 0;
    EACH(i, k->out[2].shape.dims[1]) slopes[i] = 0;
    double loss = 0;
    if (c.length) {
        loss = forward_pass(c, marginals);
        backward_pass(c, marginals, slopes, work, work + c.tags);
    }
    for (int64_t t = 0, from = c.tags; c.length && t <= c.length; t++) {
        int64_t to = t < c.length ? int_at(&k->in[CRF_TAGS], example, t) : c.tags;
        to = t < c.length && (to < 0 || to >= c.tags) ? 0 : to;
        float weight = transitions_from(c, from)[to * c.transition_gap];
        loss -= logf(weight) + (t < c.length ? emissions_at(c, t)[to * c.emission_gap] : 0);
        slopes[from * (c.tags + 1) + to] -= 1 / weight;
        if (t < c.length)
            marginals[t * c.tags + to] -= 1;
        from = to;
    }
    ((float *)k->out[0].data)[example * k->out[0].strides[0]] = (float)loss;
}

/* crf_decode(emissions, transitions, lengths) gives the paths, and the best score of reaching each tag at each step.
 * Finding each step's tag again from those costs less than keeping a pointer for every tag. */
SHARED void chain_decode(const operands *k, int64_t example, bool dense) {
    tag_chain c = chain_of(k, example, dense);
    float *scores = float_at2(&k->out[1], example, 0);
    for (int64_t t = 0; t < c.length; t++) {
        float *best = scores + t * c.tags, lead = t ? largest_of(best - c.tags, c.tags, 1) : 0;
        const float *start = transitions_from(c, c.tags), *e = emissions_at(c, t);
        EACH(j, c.tags) best[j] = t ? -INFINITY : start[j * c.transition_gap];
        for (int64_t i = 0; t && i < c.tags; i++) {
            const float *row = transitions_from(c, i), before = best[i - c.tags] - lead;
            EACH(j, c.tags) {
                float score = before + row[j * c.transition_gap];
                best[j] = score > best[j] ? score : best[j];
            }
        }
        EACH(j, c.tags) best[j] += e[j * c.emission_gap];
    }
    int64_t next = c.tags;
    for (int64_t t = k->out[0].shape.dims[1] - 1; t >= 0; t--) {
        int64_t chosen = t < c.length ? 0 : -1;
        float best = -INFINITY;
        for (int64_t i = 0; t < c.length && i < c.tags; i++) {
            float score = scores[t * c.tags + i] + transitions_from(c, i)[next * c.transition_gap];
            chosen = score > best ? i : chosen;
            best = score > best ? score : best;
        }
        next = t < c.length ? chosen : next;
        ((int32_t *)k->out[0].data)[example * k->out[0].strides[0] + t * k->out[0].strides[1]] = (int32_t)chosen;
    }
}

#endif
