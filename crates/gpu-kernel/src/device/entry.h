/* What the entry points stand on. A thread runs TDM_EACH items, TDM_STRIDE apart, so that neighbouring
 * threads touch neighbouring elements. */

#define TDM_STRIDE 32
#define TDM_TILE (TDM_THREADS * TDM_EACH)

/* An OpenCL buffer has no address, so a part of one is passed as the buffer and an offset. */
#ifdef __OPENCL_VERSION__
#define TDM_ARRAY(T, name) __global T* restrict name##_buffer, u64 name##_offset
#define TDM_OPEN(T, name) __global T* name = (__global T*)((__global char*)name##_buffer + name##_offset)
#else
#define TDM_ARRAY(T, name) T* __restrict__ name
#define TDM_OPEN(T, name)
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

TDM_FN tdm_index tdm_along(tdm_index at, u32 steps) {
    at.flat += steps;
    at.x += steps;
    return at;
}

/* Whether the items from `at` to `steps` further lie in one row, at least `radius` from every edge. */
TDM_FN int tdm_inside(tdm_launch l, tdm_index at, u32 steps, u64 radius) {
    return (TDM_AXES & 1 ? at.x >= radius && at.x + steps + radius < l.width : steps == 0)
        && (!(TDM_AXES & 2) || (at.y >= radius && at.y + radius < l.height))
        && (!(TDM_AXES & 4) || (at.z >= radius && at.z + radius < l.depth));
}

TDM_FN tdm_window tdm_around(tdm_launch l, tdm_index at, u64 first, u64 centre, int edges, int interior) {
    tdm_window w;
    w.x = at.x, w.y = at.y, w.z = at.z;
    w.width = l.width, w.height = l.height, w.depth = l.depth;
    w.first = first, w.centre = centre;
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
