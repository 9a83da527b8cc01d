/* Transposes `rows` by `columns` elements, whose rows are `pitch` apart, into a dense array. A work-group takes a square
   through local memory, so that it both reads and writes along rows. The host defines SIDE and THREADS, and that an
   element is WORDS of WORD. */

#define AT_ONCE (THREADS / SIDE)

TDM_ENTRY(THREADS) tdm_transpose(u64 rows, u64 columns, u64 pitch, TDM_ARRAY(const WORD, from), TDM_ARRAY(WORD, to)) {
    TDM_OPEN(const WORD, from);
    TDM_OPEN(WORD, to);
    TDM_SHARED WORD square[SIDE][SIDE + 1];
    u32 x = TDM_THREAD % SIDE, y = TDM_THREAD / SIDE;
    u64 down = (rows + SIDE - 1) / SIDE, squares = down * ((columns + SIDE - 1) / SIDE);
    for (u64 number = TDM_GROUP; number < squares; number += TDM_GROUPS) {
        u64 top = number % down * SIDE, start = number / down * SIDE;
        u32 height = rows - top < SIDE ? rows - top : SIDE, width = columns - start < SIDE ? columns - start : SIDE;
        for (u32 word = 0; word < WORDS; word++) {
            WORD held[SIDE / AT_ONCE];
            UNROLL for (u32 k = 0; k < SIDE / AT_ONCE; k++)
                held[k] = x < width && y + k * AT_ONCE < height ? from[((top + y + k * AT_ONCE) * pitch + start + x) * WORDS + word] : 0;
            TDM_BARRIER;
            UNROLL for (u32 k = 0; k < SIDE / AT_ONCE; k++) square[y + k * AT_ONCE][x] = held[k];
            TDM_BARRIER;
            UNROLL for (u32 k = 0; k < SIDE / AT_ONCE; k++)
                if (x < height && y + k * AT_ONCE < width)
                    to[((start + y + k * AT_ONCE) * rows + top + x) * WORDS + word] = square[x][y + k * AT_ONCE];
        }
    }
}
