// CUB, and bins by plain atomics: algorithms ITEMS. It follows the protocol in src/peers/external.rs, and its data is that
// of benches/algorithms. The works are `scan u32`, `scan f32`, `filter`, `sort keys`, `sort pairs`, `host scan`,
// `host filter`, `count BINS` and `deposit BINS`.
#include <chrono>
#include <cub/cub.cuh>
#include <functional>
#include <iostream>
#include <string>

using Word = unsigned;

static void require(bool holds, const char* problem) {
    if (!holds) std::cerr << problem << std::endl, exit(1);
}

static void require(cudaError_t error) { require(error == cudaSuccess, cudaGetErrorString(error)); }

template <class T> static T* on_device(size_t len) {
    T* array;
    require(cudaMalloc(&array, len * sizeof(T)));
    return array;
}

__device__ Word hashed(Word at) {
    Word x = (at ^ at >> 15) * 0x2c1b3c6du;
    x = (x ^ x >> 12) * 0x297a2d39u;
    return x ^ x >> 15;
}
__device__ float charge(Word key) { return float(hashed(key) >> 8) / (1 << 23) - 1; }
__device__ Word here() { return blockIdx.x * blockDim.x + threadIdx.x; }

struct IsLow {
    __device__ bool operator()(Word key) const { return key < 1u << 31; }
};

__global__ void prepare(Word* keys, float* values) { values[here()] = charge(keys[here()] = hashed(here())); }
__global__ void count(const Word* keys, Word* bins, Word mask) { atomicAdd(&bins[keys[here()] & mask], 1); }
__global__ void deposit(const Word* keys, const float* values, float* bins, Word mask) {
    atomicAdd(&bins[keys[here()] & mask], values[here()]);
}
template <class Test> __global__ void find_wrong(Test is_right, Word len, Word* wrong) {
    if (here() < len && !is_right(here())) *wrong = 1;
}

struct Sums {
    const Word *keys, *out;
    __device__ bool operator()(Word at) const { return out[at] - (at ? out[at - 1] : 0) == keys[at]; }
};
struct FloatSums {
    const float *values, *out;
    __device__ bool operator()(Word at) const { return fabsf(out[at] - (at ? out[at - 1] : 0) - values[at]) < 0.1f; }
};
struct Kept {
    const Word* out;
    __device__ bool operator()(Word at) const { return IsLow()(out[at]); }
};
struct Sorted {
    const Word* out;
    const float* moved;
    __device__ bool operator()(Word at) const { return (!at || out[at - 1] < out[at]) && (!moved || moved[at] == charge(out[at])); }
};
struct Filled {
    const Word* bins;
    __device__ bool operator()(Word at) const { return at % 4 || bins[at] | bins[at + 1] | bins[at + 2] | bins[at + 3]; }
};

int main(int, char** args) {
    const int len = std::stoi(args[1]), groups = len / 256;
    const size_t bytes = size_t(len) * sizeof(Word);
    size_t room = 2 * bytes + bytes / 4 + (1 << 24);
    Word *keys = on_device<Word>(len), *out = on_device<Word>(len), *number = on_device<Word>(1), *from, *to, kept;
    float *values = on_device<float>(len), *moved = on_device<float>(len);
    char* spare = on_device<char>(room);
    prepare<<<groups, 256>>>(keys, values);
    require(cudaMallocHost(&from, bytes)), require(cudaMallocHost(&to, bytes));
    require(cudaMemcpy(from, keys, bytes, cudaMemcpyDeviceToHost));

    auto check = [&](auto is_right, Word count) {
        Word wrong;
        cudaMemset(number, 0, sizeof wrong);
        find_wrong<<<count / 256 + 1, 256>>>(is_right, count, number);
        require(cudaMemcpy(&wrong, number, sizeof wrong, cudaMemcpyDeviceToHost));
        require(!wrong && count, "wrong result");
    };
    // The first run wakes the device, as it does for the other contestants.
    auto timed = [](const std::function<void()>& work) {
        work(), require(cudaDeviceSynchronize());
        auto start = std::chrono::steady_clock::now();
        work(), require(cudaDeviceSynchronize());
        return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    };
    std::cout << "ready" << std::endl;
    for (std::string work; std::getline(std::cin, work);) {
        const bool is_host = work.rfind("host", 0) == 0, has_values = work == "sort pairs";
        auto copy = [&](Word* into, const Word* source, size_t size) {
            if (is_host) require(cudaMemcpyAsync(into, source, size, cudaMemcpyDefault));
        };
        double seconds;
        cudaMemset(out, 0xff, bytes), cudaMemset(moved, 0xff, bytes);
        if (work == "scan u32" || work == "host scan") {
            seconds = timed([&] { copy(keys, from, bytes), require(cub::DeviceScan::InclusiveSum(spare, room, keys, out, len)), copy(to, out, bytes); });
            check(Sums{keys, out}, len);
        } else if (work == "scan f32") {
            seconds = timed([&] { require(cub::DeviceScan::InclusiveSum(spare, room, values, moved, len)); });
            check(FloatSums{values, moved}, len);
        } else if (work == "filter" || work == "host filter") {
            seconds = timed([&] {
                copy(keys, from, bytes), require(cub::DeviceSelect::If(spare, room, keys, out, number, len, IsLow()));
                require(cudaMemcpy(&kept, number, sizeof kept, cudaMemcpyDeviceToHost)), copy(to, out, kept * sizeof(Word));
            });
            check(Kept{out}, kept);
        } else if (work == "sort keys" || has_values) {
            seconds = timed([&] {
                require(has_values ? cub::DeviceRadixSort::SortPairs(spare, room, keys, out, values, moved, len)
                                   : cub::DeviceRadixSort::SortKeys(spare, room, keys, out, len));
            });
            check(Sorted{out, has_values ? moved : nullptr}, len);
        } else {
            const Word bins = std::stoi(work.substr(work.find(' ')));
            cudaMemset(out, 0, bins * sizeof(Word));
            seconds = timed([&] {
                if (work[0] == 'c') count<<<groups, 256>>>(keys, out, bins - 1);
                else deposit<<<groups, 256>>>(keys, values, reinterpret_cast<float*>(out), bins - 1);
            });
            check(Filled{out}, bins);
        }
        std::cout << seconds << std::endl;
    }
}
