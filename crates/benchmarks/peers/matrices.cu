// cuBLAS with no tensor cores: matrices SIDE. It follows the protocol in src/peers/external.rs, and its data is that of
// benches/matrices.rs. The works are `matmul` and `transpose`.
#include <cublas_v2.h>

#include <chrono>
#include <iostream>
#include <string>

static void require(bool holds, const char* problem) {
    if (!holds) std::cerr << problem << std::endl, exit(1);
}

__host__ __device__ float element(size_t at) { return float(unsigned(at) * 2654435761u >> 28) - 7; }

__global__ void prepare(float* a, size_t len) {
    size_t at = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
    if (at < len) a[at] = element(at);
}

int main(int, char** arguments) {
    const int side = atoi(arguments[1]), calls = 3;
    const size_t len = size_t(side) * side, row = side - 2, column = side / 3;
    const float one = 1, zero = 0;
    float *a, *out, ours;
    cublasHandle_t blas;
    require(!cudaMalloc(&a, 4 * len) && !cudaMalloc(&out, 4 * len) && !cublasCreate(&blas), "cannot start");
    prepare<<<(len + 255) / 256, 256>>>(a, len);
    std::cout << "ready" << std::endl;
    for (std::string work; std::getline(std::cin, work);) {
        require(!cudaMemset(out, 0xff, 4 * len) && !cudaDeviceSynchronize(), "cannot poison the output");
        auto start = std::chrono::steady_clock::now();
        for (int call = 0; call < calls; call++) {
            // The default math mode does not round the factors for tensor cores.
            auto status = work == "matmul"
                ? cublasSgemm(blas, CUBLAS_OP_N, CUBLAS_OP_N, side, side, side, &one, a, side, a, side, &zero, out, side)
                : cublasSgeam(blas, CUBLAS_OP_T, CUBLAS_OP_N, side, side, &one, a, side, &zero, out, side, out, side);
            require(!status && !cudaDeviceSynchronize(), "cuBLAS failed");
        }
        std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
        float right = work == "matmul" ? 0 : element(column * side + row);
        for (size_t k = 0; work == "matmul" && k < size_t(side); k++) right += element(row * side + k) * element(k * side + column);
        require(!cudaMemcpy(&ours, out + row * side + column, 4, cudaMemcpyDeviceToHost) && ours == right, "wrong result");
        std::cout << took.count() / calls << std::endl;
    }
}
