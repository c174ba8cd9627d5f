/* Choosing the instruction set. */
#include "base/error.h"
#include "cpu/cpu.h"
#include "cpu/simd.h"

#include <stdlib.h>
#include <string.h>

extern const simd glia_simd_avx512, glia_simd_avx2, glia_simd_baseline, glia_simd_neon;

static const simd *supported(size_t index) {
#ifdef __x86_64__
    static const simd *const sets[] = {&glia_simd_avx512, &glia_simd_avx2, &glia_simd_baseline};
    bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    bool avx512 = avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
                  __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw");
    index += !avx512 + !avx2;
#else
    static const simd *const sets[] = {&glia_simd_neon};
#endif
    return index < COUNT_OF(sets) ? sets[index] : NULL;
}

const char *glia_instruction_set(size_t index) {
    const simd *set = supported(index);
    return set ? set->name : NULL;
}

const simd *glia_choose_simd(glia_error *error) {
    const char *wanted = getenv("GLIA_ISA");
    const simd *set;
    char names[64] = "", *end = names;
    for (size_t i = 0; (set = supported(i)) && wanted && *wanted && strcmp(set->name, wanted) != 0; i++)
        end = stpcpy(stpcpy(end, i ? ", " : ""), set->name);
    if (!set)
        glia_fail(error, GLIA_ERROR_UNSUPPORTED, "GLIA_ISA is \"%s\", but this processor has only %s", wanted, names);
    return set;
}
