/* Each block copies the next tile of bodies into shared memory while it works on the current one. */
#include "tandem.h"
#include "body.h"
#include "pull.h"

extern "C" __global__ void gravity(int count, int total, const Body* own, const Body* all, Vector* acceleration) {
    __shared__ Body tiles[2][TILE];
    /* Threads beyond the count have no body, but must still help with the copies. */
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    const Body body = i < count ? own[i] : all[0];
    Vector sum = {0.0f, 0.0f, 0.0f};

    tandem_event copied = tandem_copy_async(tiles[0], all, min(TILE, total));
    for (int first = 0, now = 0; first < total; first += TILE, now ^= 1) {
        tandem_copy_wait(copied);
        const int next = first + TILE;
        if (next < total) copied = tandem_copy_async(tiles[now ^ 1], all + next, min(TILE, total - next));
        for (int j = 0; j < min(TILE, total - first); j++) ADD_PULL(sum, body, tiles[now][j]);
    }
    if (i < count) acceleration[i] = sum;
}
