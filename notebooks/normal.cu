// A normal sampler: Philox4x32-10 and Box-Muller, in a grid-stride loop.
//   randviz run normal --impl torch --impl normal.cu:fill --impl randviz
#include <algorithm>
#include <cstdint>

// Four random words from a counter and a key (Salmon et al., "Parallel random numbers", 2011).
__device__ uint4 philox(uint64_t counter, uint64_t seed) {
    uint4 x = {uint32_t(counter), uint32_t(counter >> 32), 0, 0};
    uint2 key = {uint32_t(seed), uint32_t(seed >> 32)};
#pragma unroll
    for (int round = 0; round < 10; round++) {
        uint64_t a = uint64_t(x.x) * 0xD2511F53u, b = uint64_t(x.z) * 0xCD9E8D57u;
        x = {uint32_t(b >> 32) ^ x.y ^ key.x, uint32_t(b), uint32_t(a >> 32) ^ x.w ^ key.y, uint32_t(a)};
        key = {key.x + 0x9E3779B9u, key.y + 0xBB67AE85u};
    }
    return x;
}

// Two independent normal values from two words.
__device__ float2 box_muller(uint32_t first, uint32_t second, float mean, float std) {
    float u = (first + 0.5f) * 0x1p-32f;  // never 0, so its logarithm is finite
    float radius = std * sqrtf(-2 * logf(u)), sine, cosine;
    sincospif(int32_t(second) * 0x1p-31f, &sine, &cosine);
    return {mean + radius * sine, mean + radius * cosine};
}

__global__ void normal(float* out, int64_t n, float mean, float std, uint64_t seed) {
    bool aligned = uintptr_t(out) % sizeof(float4) == 0;
    int64_t threads = int64_t(gridDim.x) * blockDim.x;
    for (int64_t i = int64_t(blockIdx.x) * blockDim.x + threadIdx.x; 4 * i < n; i += threads) {
        uint4 words = philox(i, seed);
        float2 a = box_muller(words.x, words.y, mean, std), b = box_muller(words.z, words.w, mean, std);
        if (aligned && 4 * i + 4 <= n) {
            reinterpret_cast<float4*>(out)[i] = {a.x, a.y, b.x, b.y};
        } else {
            float values[] = {a.x, a.y, b.x, b.y};
#pragma unroll
            for (int j = 0; j < 4; j++)
                if (4 * i + j < n) out[4 * i + j] = values[j];
        }
    }
}

extern "C" void fill(float* out, int64_t n, double mean, double std, uint64_t seed, void* stream) {
    constexpr int threads = 256;
    constexpr int64_t most_blocks = 4096;
    int blocks = std::clamp<int64_t>((n + 4 * threads - 1) / (4 * threads), 1, most_blocks);
    normal<<<blocks, threads, 0, cudaStream_t(stream)>>>(out, n, mean, std, seed);
}
