/* The one microkernel, behind dense layers and every pass of every convolution. */
#include "cpu/simd/vector.h"

/* Narrower vectors have more multiplications for each byte and usually slower memory, where early requests only queue.
 */
enum { MOST_ROWS = 8, MULTIPLIES_PER_BURST = LANES < WIDEST_LANES ? 192 : 48 };

/* `rows` and `vectors` are constants, so the sums stay in registers. They start from 0 even when accumulating, which
 * keeps long sums accurate. */
INLINE void tile(const product *p, int first_row, const float *b, float *c, const int rows, const int vectors) {
    enum { STEPS = 16 }; /* between requests to memory */
    vec sums[MOST_ROWS][TILE_VECTORS];
    const float *a[MOST_ROWS];
    UNROLLED(int i = 0; i < rows; i++) {
        a[i] = p->a + p->a_rows[first_row + i];
        UNROLLED(int j = 0; j < vectors; j++) sums[i][j] = (vec){0};
    }
    const int64_t a_step = p->a_step, b_step = p->b_step;
    const int depth = p->depth, blocks = p->blocks;
    lookahead *ahead = p->ahead && p->ahead->count ? p->ahead : NULL;
    if (ahead && depth < 2 * STEPS && blocks * depth < 8 * STEPS) {
        fetch(ahead, divide_up(blocks * depth * rows * vectors, MULTIPLIES_PER_BURST));
        ahead = NULL;
    }
    int block = 0;
    do {
        int64_t k = p->a_blocks[block];
        int left = depth;
        do {
            int steps = left;
            if (__builtin_expect(ahead && ahead->count, 0)) {
                steps = left < 2 * STEPS ? left : STEPS;
                fetch(ahead, (steps * rows * vectors + MULTIPLIES_PER_BURST - 1) / MULTIPLIES_PER_BURST);
            }
            const float *end = b + steps * b_step;
            left -= steps;
            do {
                vec row[TILE_VECTORS];
                UNROLLED(int j = 0; j < vectors; j++) row[j] = load(b + j * LANES);
                UNROLLED(int i = 0; i < rows; i++) {
                    vec x = splat(a[i][k]);
                    UNROLLED(int j = 0; j < vectors; j++) sums[i][j] += x * row[j];
                }
                k += a_step;
                b += b_step;
            } while (b != end);
        } while (left);
    } while (++block < blocks);
    const int32_t *c_rows = p->c_rows + first_row;
    if (p->accumulate)
        UNROLLED(int i = 0; i < rows; i++)
    UNROLLED(int j = 0; j < vectors; j++) sums[i][j] += load(c + c_rows[i] + j * LANES);
    UNROLLED(int i = 0; i < rows; i++) {
        float *to = c + c_rows[i];
        UNROLLED(int j = 0; j < vectors; j++) store(to + j * LANES, sums[i][j]);
    }
}

INLINE void panel(const product *p, const float *b, float *c, const int vectors) {
    const int most = TILE_ROWS(vectors);
    int row = 0;
    for (; p->rows - row >= 2 * most || p->rows - row == most; row += most)
        tile(p, row, b, c, most, vectors);
    while (row < p->rows) { /* two middling tiles are faster than a full one and a thin one */
        int left = p->rows - row, rows = left > most ? (left + 1) / 2 : left;
#define HEIGHT(n) \
    if ((n) <= most && rows == (n)) \
    tile(p, row, b, c, n, vectors)
        HEIGHT(1);
        else HEIGHT(2);
        else HEIGHT(3);
        else HEIGHT(4);
        else HEIGHT(5);
        else HEIGHT(6);
        else HEIGHT(7);
        else HEIGHT(8);
        row += rows;
    }
}

#define PANEL(vectors) \
    static __attribute__((noinline)) void panel##vectors(const product *p, const float *b, float *c) { \
        panel(p, b, c, vectors); \
    }
PANEL(1)
PANEL(2)
#if TILE_VECTORS == 4
PANEL(3)
PANEL(4)
#define PANELS panel1, panel2, panel3, panel4
#else
#define PANELS panel1, panel2
#endif

void OWN(multiply)(const product *p) {
    static void (*const panels[])(const product *, const float *, float *) = {PANELS};
    const float *b = p->b;
    for (int column = 0; column < p->columns; column += LANES * TILE_VECTORS, b += p->b_panel)
        panels[min64(TILE_VECTORS, divide_up(p->columns - column, LANES)) - 1](p, b, p->c + column);
}

/* A tile is LANES sums. Zipping pairs of them leaves half as many, until one vector holds every total. */
INLINE void dot_tile(const product *p, int first_row, const int rows, const int columns) {
    vec sums[LANES] = {0};
    const float *a[MOST_ROWS], *b = p->b;
    UNROLLED(int i = 0; i < rows; i++) a[i] = p->a + p->a_rows[min64(first_row + i, p->rows - 1)];
    for (int block = 0; block < p->blocks; block++)
        for (int64_t k = p->a_blocks[block], end = k + p->depth; k < end; k += LANES, b += LANES) {
            UNROLLED(int i = 0; i < rows; i++) {
                vec x = load(a[i] + k);
                UNROLLED(int j = 0; j < columns; j++) sums[i * columns + j] += x * load(b + j * p->b_panel);
            }
        }
    UNROLLED(int round = 1; round <= __builtin_ctz(LANES); round++) {
        UNROLLED(int i = 0; i < LANES >> round; i++) {
            vec x = sums[i], y = sums[i + (LANES >> round)];
            sums[i] = __builtin_shufflevector(x, y, ZIP(0)) + __builtin_shufflevector(x, y, ZIP(LANES / 2));
        }
    }
    float totals[LANES];
    store(totals, sums[0]);
    for (int i = 0; i < rows && first_row + i < p->rows; i++) {
        float *to = p->c + p->c_rows[first_row + i];
        UNROLLED(int j = 0; j < columns; j++) to[j] = totals[i * columns + j] + (p->accumulate ? to[j] : 0);
    }
}

INLINE void dot_rows(const product *p, const int columns) {
    const int rows = LANES / columns < MOST_ROWS ? LANES / columns : MOST_ROWS;
    for (int row = 0; row < p->rows; row += rows)
        dot_tile(p, row, rows, columns);
}

void OWN(dot)(const product *p) {
    if (p->columns == 1)
        dot_rows(p, 1);
    else if (p->columns == 2)
        dot_rows(p, 2);
    else
        dot_rows(p, MOST_DOT_COLUMNS);
}
