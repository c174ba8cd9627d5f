#include <glia/nn.h>
#include <math.h>

float glia_schedule_rate(glia_schedule schedule, double progress) {
    progress = fmin(fmax(progress, 0), 1);
    if (progress < schedule.warmup)
        return (float)(schedule.peak * progress / schedule.warmup);
    if (schedule.decay == GLIA_DECAY_STEP)
        return schedule.peak * (progress < 0.5 ? 1 : progress < 0.75 ? 0.1F : 0.01F);
    double done = schedule.warmup < 1 ? (progress - schedule.warmup) / (1 - schedule.warmup) : 0;
    double left = schedule.decay == GLIA_DECAY_COSINE   ? (1 + cos(M_PI * done)) / 2
                  : schedule.decay == GLIA_DECAY_LINEAR ? 1 - done
                                                        : 1;
    return (float)(schedule.peak * (schedule.floor + (1 - schedule.floor) * left));
}
