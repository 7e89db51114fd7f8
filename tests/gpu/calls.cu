// Makes one call of each kind that a log of events knows. Each copy and memset has a size of its own.
#include <cstdio>
#include <cstdlib>
#include <thread>

#define CHECK(call) ((call) ? (fprintf(stderr, "failed: %s\n", #call), exit(1)) : (void)0)

__device__ char table[1024];

__global__ void spin(char *out, long cycles)
{
    for (long start = clock64(); clock64() - start < cycles;)
        continue;
    out[4096] = table[0];
}

int main()
{
    static char pageable[1 << 20], registered[1 << 20];
    char *device, *other, *pinned, *managed, *pooled;
    cudaStream_t apart, plain;
    cudaEvent_t begun, ended;
    CHECK(cudaMalloc(&device, 1 << 20));
    CHECK(cudaMalloc(&other, 1 << 20));
    CHECK(cudaMallocHost(&pinned, 1 << 20));
    CHECK(cudaMallocManaged(&managed, 1 << 20));
    CHECK(cudaHostRegister(registered, sizeof registered, 0));
    CHECK(cudaStreamCreateWithFlags(&apart, cudaStreamNonBlocking));
    CHECK(cudaStreamCreate(&plain));
    CHECK(cudaEventCreate(&begun));
    CHECK(cudaEventCreate(&ended));

    pageable[7] = 7;
    CHECK(cudaMemcpy(device, pageable, 1000, cudaMemcpyHostToDevice));
    CHECK(cudaMemcpy(registered, device, 1000, cudaMemcpyDefault));
    CHECK(cudaMemcpyAsync(pageable, device, 1000, cudaMemcpyDeviceToHost, plain));
    CHECK(cudaMemcpyAsync(pinned, device, 1000, cudaMemcpyDeviceToHost, apart));
    CHECK(cudaStreamSynchronize(apart));
    CHECK(cudaMemcpy(other, device, 1001, cudaMemcpyDeviceToDevice));
    CHECK(cudaMemcpy(managed, pageable, 1002, cudaMemcpyDefault));
    CHECK(cudaMemcpyToSymbol(table, pageable, 1003));
    CHECK(cudaMemcpy2D(other, 512, pageable, 256, 251, 4, cudaMemcpyHostToDevice));
    CHECK(cudaMemset(other, 0, 1005));
    CHECK(cudaMemset2DAsync(other, 512, 0, 503, 2, plain));
    CHECK(cudaMallocAsync(&pooled, 1007, apart));
    CHECK(cudaFreeAsync(pooled, apart));

    CHECK(cudaEventRecord(begun, apart));
    spin<<<1, 1, 0, apart>>>(device, 4000000);
    CHECK(cudaEventRecord(ended, apart));
    CHECK(cudaStreamWaitEvent(plain, ended));
    while (cudaEventQuery(ended) == cudaErrorNotReady)
        continue;
    float ms;
    CHECK(cudaEventElapsedTime(&ms, begun, ended));
    std::thread([&] { spin<<<2, 1, 0, cudaStreamPerThread>>>(device, 0); }).join();

    cudaStream_t capturing;
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    CHECK(cudaStreamCreate(&capturing));
    CHECK(cudaStreamBeginCapture(capturing, cudaStreamCaptureModeGlobal));
    CHECK(cudaMemcpyAsync(other, pinned, 1008, cudaMemcpyHostToDevice, capturing));
    spin<<<3, 1, 0, capturing>>>(device, 0);
    CHECK(cudaStreamEndCapture(capturing, &graph));
    CHECK(cudaGraphInstantiate(&executable, graph));
    CHECK(cudaGraphLaunch(executable, plain));
    CHECK(cudaDeviceSynchronize());
    CHECK(cudaHostUnregister(registered));
    CHECK(cudaFreeHost(pinned));
    CHECK(cudaFree(device));
}
