// Groups of wgmma that stay in flight together.
// flags: -arch=sm_90a
#define WGMMA(what) asm volatile("wgmma." what ";" ::: "memory")

__device__ __forceinline__ void step(float (&d)[4], unsigned long long a)
{
    asm volatile("wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%0,%1,%2,%3}, %4, %4, 1, 1, 1, 0, 0;"
                 : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
                 : "l"(a));
}

// Only the last of four is waited for.
// launch: block=128
__global__ void waits_once(float4 *out, unsigned long long a, int n) // wants: silence
{
    float d[4] = {};
    for (int i = 0; i < n; i++) {
        WGMMA("fence.sync.aligned");
#pragma unroll
        for (int k = 0; k < 4; k++)
            step(d, a + 2 * k);
        WGMMA("commit_group.sync.aligned");
        WGMMA("wait_group.sync.aligned 0");
    }
    out[blockIdx.x * 128 + threadIdx.x] = make_float4(d[0], d[1], d[2], d[3]);
}
