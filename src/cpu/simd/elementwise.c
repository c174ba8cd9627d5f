/* The elementwise table's rows as vector kernels. The compiler turns each row's expression into vector code. */
#include "cpu/simd/maths.h"

typedef union {
    vec whole;
    float lanes[LANES];
} lanes;

typedef vec vector_function(vec a, vec b, vec c, float p, float q);

INLINE void map(vector_function *f, int inputs, sheet out, sheet a, sheet b, sheet c, int64_t rows, int64_t columns,
                float p, float q) {
    if (out.stride == columns && a.stride == columns && (inputs < 2 || b.stride == columns) &&
        (inputs < 3 || c.stride == columns)) {
        columns *= rows;
        rows = 1;
    }
#define MAP_ROW(row) \
    store_part(out.data + (row) * out.stride + at, \
               f(load_part(a.data + (row) * a.stride + at, part), \
                 inputs > 1 ? load_part(b.data + (row) * b.stride + at, part) : (vec){0}, \
                 inputs > 2 ? load_part(c.data + (row) * c.stride + at, part) : (vec){0}, p, q), \
               part)
#define EACH_ROW for (int64_t row = 0; row < rows; row++)
    if (columns <= LANES)
        ACROSS(min64(columns, LANES), EACH_ROW MAP_ROW(row));
    else if (columns == 2 * LANES)
        EACH_ROW UNROLLED(int64_t at = 0, part = LANES; at < 2 * LANES; at += LANES) MAP_ROW(row);
    else
        EACH_ROW ACROSS(columns, MAP_ROW(row));
}

#define KERNEL(name, inputs, p_name, q_name, costly, low, value, ...) \
    INLINE vec name##_vector(vec va, vec vb, vec vc, float p, float q) { \
        lanes as = {va}, bs = {vb}, cs = {vc}, result; \
        _Pragma("omp simd") for (int lane = 0; lane < LANES; lane++) { \
            float a = as.lanes[lane], b = bs.lanes[lane], c = cs.lanes[lane]; \
            (void)b, (void)c, (void)p, (void)q; \
            result.lanes[lane] = value; \
        } \
        return result.whole; \
    } \
    static void name##_map(const sheet *out, const sheet *a, const sheet *b, const sheet *c, int64_t rows, \
                           int64_t columns, const float *attr) { \
        map(name##_vector, inputs, *out, *a, *((inputs) > 1 ? b : a), *((inputs) > 2 ? c : a), rows, columns, attr[0], \
            attr[1]); \
    }
ELEMENTWISE(KERNEL)

#define NAME(name, ...) name##_map,
map_function *const OWN(map)[ELEMENTWISE_COUNT] = {ELEMENTWISE(NAME)};
