/* Each work-group copies a tile of bodies into local memory, and then all its threads read it. */
#include "tandem.h"
#include "body.h"
#include "pull.h"

kernel void gravity(int count, int total, global const Body* own, global const Body* all, global Vector* acceleration) {
    local Body tile[TILE];
    /* Threads beyond the count have no body, but must still help with the copies. */
    const int i = get_global_id(0);
    const Body body = i < count ? own[i] : all[0];
    Vector sum = {0.0f, 0.0f, 0.0f};

    for (int first = 0; first < total; first += TILE) {
        const int len = min(TILE, total - first);
        tandem_event copied = tandem_copy_async(tile, all + first, len);
        tandem_copy_wait(copied);
        for (int j = 0; j < len; j++) ADD_PULL(sum, body, tile[j]);
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (i < count) acceleration[i] = sum;
}
