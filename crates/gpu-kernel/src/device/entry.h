/* What the entry points stand on. Neighbouring threads run neighbouring items, and each runs TDM_EACH.
 * Those lie a warp apart along a row, or under TDM_COLUMNS one below another, so that a stencil's thread
 * finds most of the rows that it reads already loaded. */

#define TDM_STRIDE 32
#define TDM_TILE (TDM_THREADS * TDM_EACH)

/* An OpenCL buffer has no address, so a part of one is passed as the buffer and an offset. */
#ifdef __OPENCL_VERSION__
#define TDM_ARRAY(T, name) __global T* restrict name##_buffer, u64 name##_offset
#define TDM_OPEN(T, name) __global T* name = (__global T*)((__global char*)name##_buffer + name##_offset)
#define TDM_ALIGNED(name, bytes)
#else
#define TDM_ARRAY(T, name) T* __restrict__ name
#define TDM_OPEN(T, name)
#define TDM_ALIGNED(name, bytes) name = (decltype(name + 0))__builtin_assume_aligned(name, bytes)
#endif

/* The items of one launch, as offsets from `first`. */
typedef struct {
    u64 first, width, height, depth;
    u64 x, y, z;               /* the position of `first` */
    u64 per_width, per_height; /* 2^64 / length, rounded up: exact for dividing any u32 */
    u32 count;
    u32 lead;                  /* how far into its tile `first` lies */
    u32 tiles;
    u32 head, tail;            /* where the nodes of the first and last tile go, if they are cut */
    u32 blame;                 /* the offset under which a failing merge is reported */
} tdm_launch;

TDM_FN u32 tdm_place(void) {
    return TDM_THREAD / TDM_STRIDE * (TDM_STRIDE * TDM_EACH) + TDM_THREAD % TDM_STRIDE;
}

TDM_FN tdm_index tdm_position(tdm_launch l, u32 offset) {
    tdm_index at;
    at.flat = l.first + offset;
#if TDM_AXES <= 1
    at.x = at.flat;
    at.y = at.z = 0;
#elif defined TDM_WIDE
    at.x = at.flat % l.width;
    at.y = at.flat / l.width % l.height;
    at.z = at.flat / l.width / l.height;
#else
    u32 along = (u32)l.x + offset;
    u32 rows = TDM_AXES & 1 ? (u32)tdm_mul_hi(l.per_width, (u64)along) : along;
    u32 down = (u32)l.y + rows;
    u32 slabs = !(TDM_AXES & 4) ? 0 : TDM_AXES & 2 ? (u32)tdm_mul_hi(l.per_height, (u64)down) : down;
    at.x = along - rows * (u32)l.width;
    at.y = down - slabs * (u32)l.height;
    at.z = TDM_AXES & 4 ? l.z + slabs : 0;
#endif
    return at;
}

/* Whether the box from `at` to `right` and `down` further lies at least `radius` from every edge. */
TDM_FN int tdm_inside(tdm_launch l, tdm_index at, u32 right, u32 down, u64 radius) {
    return (TDM_AXES & 1 ? at.x >= radius && at.x + right + radius < l.width : right == 0)
        && (!(TDM_AXES & 2) || (at.y >= radius && at.y + down + radius < l.height))
        && (!(TDM_AXES & 4) || (at.z >= radius && at.z + radius < l.depth));
}

#ifdef TDM_COLUMNS
#define TDM_STEP ((u32)l.width)
#define TDM_RIGHT 0
#define TDM_DOWN 1
/* The offset of the thread's first item. Threads are numbered along bands of TDM_EACH rows. */
TDM_FN u32 tdm_start(tdm_launch l, u32 index) {
    u32 thread = index * TDM_THREADS + TDM_THREAD;
    return thread + (u32)tdm_mul_hi(l.per_width, (u64)thread) * (TDM_EACH - 1) * TDM_STEP - (u32)l.x;
}
#else
#define TDM_STEP TDM_STRIDE
#define TDM_RIGHT TDM_STRIDE
#define TDM_DOWN 0
TDM_FN u32 tdm_start(tdm_launch l, u32 index) {
    return index * TDM_TILE + tdm_place() - l.lead;
}
#endif

/* The thread's item `k`, if all of them lie inside the domain without wrapping. */
TDM_FN tdm_index tdm_along(tdm_launch l, tdm_index at, u32 k) {
    at.flat += k * TDM_STEP;
    at.x += k * TDM_RIGHT;
    at.y += k * TDM_DOWN;
    return at;
}

#ifdef __OPENCL_VERSION__
#define TDM_ALL(test) (test)
#define tdm_hold(value)
#else
/* Lets a warp take one path, where the other would be right for some of its threads too. */
#define TDM_ALL(test) __all_sync(__activemask(), test)

/* Keeps a load where it is. NVRTC would move it down to its first use, and so wait for each in turn. */
template <typename T> TDM_FN void tdm_hold(T& value) {
    if constexpr (alignof(T) >= 4 && sizeof(T) <= 16) {
        u32 words[sizeof(T) / 4];
        memcpy(words, &value, sizeof(T));
#pragma unroll
        for (u32 i = 0; i < sizeof(T) / 4; i++) asm volatile("" : "+r"(words[i]));
        memcpy(&value, words, sizeof(T));
    }
}
#endif

TDM_FN tdm_window tdm_around(tdm_launch l, tdm_index at, u64 centre, int edges, int interior) {
    tdm_window w;
    w.x = at.x, w.y = at.y, w.z = at.z;
    w.width = l.width, w.height = l.height, w.depth = l.depth;
#if TDM_AXES > 1 && !defined TDM_WIDE
    /* The same type as TDM_STEP, so that the compiler sees which loads of a column are the same. */
    w.width = (u32)l.width;
#endif
    w.centre = centre;
    w.edges = edges, w.interior = interior;
    return w;
}

#ifdef TDM_STATUS
/* Each word has the offset in its upper half, so the lowest failing item wins all five. */
TDM_FN void tdm_report(TDM_GLOBAL u64* status, u32 offset, tdm_fault fault) {
    if (fault.code == 0) return;
    u64 key = (u64)offset << 32;
    tdm_min64(status, key | fault.code);
    tdm_min64(status + 1, key | (u32)fault.a);
    tdm_min64(status + 2, key | fault.a >> 32);
    tdm_min64(status + 3, key | (u32)fault.b);
    tdm_min64(status + 4, key | fault.b >> 32);
}
#else
#define tdm_report(status, offset, fault)
#endif
