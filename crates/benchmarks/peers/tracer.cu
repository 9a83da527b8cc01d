// The path tracer of examples/language, by hand. Built with --fmad=false, it does the same arithmetic.

struct V { float x, y, z; };
struct Sphere { V centre; float radius; V colour; float detail; unsigned kind; };
struct Camera { V eye, ahead, right, up; };

#define INLINE __device__ __forceinline__

INLINE V operator+(V a, V b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
INLINE V operator-(V a, V b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
INLINE V operator-(V a) { return {-a.x, -a.y, -a.z}; }
INLINE V operator*(V a, V b) { return {a.x * b.x, a.y * b.y, a.z * b.z}; }
INLINE V operator*(float t, V a) { return {t * a.x, t * a.y, t * a.z}; }
INLINE V operator/(V a, float t) { return {a.x / t, a.y / t, a.z / t}; }
INLINE float dot(V a, V b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
INLINE V unit(V a) { return a / sqrtf(dot(a, a)); }

INLINE float next(unsigned& state) {
    state = state * 747796405u + 2891336453u;
    unsigned word = (state >> ((state >> 28) + 4) ^ state) * 277803737u;
    return (float)((word >> 22 ^ word) >> 8) * (1.0f / 16777216.0f);
}

INLINE V any_direction(unsigned& state) {
    for (;;) {
        float u = 2.0f * next(state) - 1.0f;
        float v = 2.0f * next(state) - 1.0f;
        float square = u * u + v * v;
        if (square < 1.0f) {
            float scale = 2.0f * sqrtf(1.0f - square);
            return {u * scale, v * scale, 1.0f - 2.0f * square};
        }
    }
}

INLINE V light(const Sphere* __restrict__ spheres, int count, V origin, V direction, unsigned& state) {
    V tint = {1.0f, 1.0f, 1.0f};
    for (int bounce = 0; bounce < 12; bounce++) {
        int nearest = -1;
        float least = __int_as_float(0x7f800000);
        for (int at = 0; at < count; at++) {
            V to_centre = spheres[at].centre - origin;
            float middle = dot(to_centre, direction), radius = spheres[at].radius;
            float square = middle * middle - dot(to_centre, to_centre) + radius * radius;
            if (square < 0.0f) continue;
            float half = sqrtf(square), distance = middle - half > 1e-3f ? middle - half : middle + half;
            if (distance > 1e-3f && distance < least) nearest = at, least = distance;
        }
        if (nearest < 0) {
            float height = 0.5f * (direction.y + 1.0f), rest = 1.0f - height;
            return tint * (V{rest, rest, rest} + height * V{0.5f, 0.7f, 1.0f});
        }
        Sphere sphere = spheres[nearest];
        origin = origin + least * direction;
        V outward = (origin - sphere.centre) / sphere.radius;
        bool is_entering = dot(direction, outward) < 0.0f;
        V normal = is_entering ? outward : -outward, jitter = any_direction(state);
        float cosine = -dot(direction, normal);
        V onward = direction + 2.0f * cosine * normal;
        if (sphere.kind == 0) {
            onward = normal + 0.999f * jitter;
        } else if (sphere.kind == 1) {
            onward = onward + sphere.detail * jitter;
            if (!(dot(onward, normal) > 0.0f)) break;
        } else {
            float ratio = is_entering ? 1.0f / sphere.detail : sphere.detail;
            float square = 1.0f - ratio * ratio * (1.0f - cosine * cosine);
            float head_on = (1.0f - ratio) / (1.0f + ratio), slant = 1.0f - cosine;
            float reflects = head_on * head_on + (1.0f - head_on * head_on) * slant * slant * slant * slant * slant;
            if (!(square < 0.0f || next(state) < reflects))
                onward = ratio * direction + (ratio * cosine - sqrtf(square)) * normal;
        }
        tint = tint * sphere.colour;
        direction = unit(onward);
    }
    return {0.0f, 0.0f, 0.0f};
}

extern "C" __global__ void shade(Camera camera, const Sphere* __restrict__ spheres, int count, unsigned samples,
                                 unsigned width, unsigned height, V* __restrict__ pixels) {
    unsigned column = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
    if (column >= width || row >= height) return;
    unsigned flat = row * width + column, state = flat * 0x9e3779b9u;
    V sum = {0.0f, 0.0f, 0.0f};
    for (unsigned sample = 0; sample < samples; sample++) {
        float x = ((float)column + next(state) - 0.5f * (float)width) / (float)height;
        float y = 0.5f - ((float)row + next(state)) / (float)height;
        sum = sum + light(spheres, count, camera.eye, unit(camera.ahead + x * camera.right + y * camera.up), state);
    }
    pixels[flat] = sum / (float)samples;
}
