// Programs whose launches `cuwhy profile` must save without changing what they compute: `gather_cases NAME`.
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>
#include <thread>
#include <vector>

constexpr int N = 1 << 20, BLOCK = 256;

static void check(cudaError_t result)
{
    if (result) {
        fprintf(stderr, "%s\n", cudaGetErrorName(result));
        exit(1);
    }
}

template <typename T> static T *allocate(size_t count, int byte = 1)
{
    T *memory = nullptr;
    check(cudaMalloc(&memory, count * sizeof(T)));
    check(cudaMemset(memory, byte, count * sizeof(T)));
    return memory;
}

static void print_and_free(unsigned *values)
{
    std::vector<unsigned> copy(N);
    check(cudaDeviceSynchronize());
    check(cudaMemcpy(copy.data(), values, N * sizeof *values, cudaMemcpyDefault));
    unsigned sum = 0;
    for (unsigned value : copy)
        sum = sum * 31 + value;
    printf("result %08x\n", sum);
    check(cudaFree(values));
}

__device__ void stir_one(unsigned *value, int rounds)
{
    unsigned x = *value + threadIdx.x;
    for (int i = 0; i < rounds; i++)
        x = x * x + 12345;
    *value = x;
}

__global__ void stir(unsigned *values, int rounds)
{
    stir_one(values + blockIdx.x * BLOCK + threadIdx.x, rounds);
}

template <int Number> __global__ void stage(unsigned *values, int rounds)
{
    stir_one(values + blockIdx.x * BLOCK + threadIdx.x, rounds + Number);
}

// The data decide how long it takes, and it uses them up.
__global__ void drain(unsigned *values, unsigned *work)
{
    int i = blockIdx.x * BLOCK + threadIdx.x;
    stir_one(values + i, work[i]);
    work[i] = 0;
}

__global__ void order(unsigned *work, unsigned rounds)
{
    work[blockIdx.x * BLOCK + threadIdx.x] = rounds;
}

__global__ void follow(unsigned **table, int rounds)
{
    stir_one(table[0] + blockIdx.x * BLOCK + threadIdx.x, rounds);
}

__global__ void await(volatile int *flag)
{
    while (!*flag)
        continue;
}

__global__ void release(volatile int *flag, unsigned *values)
{
    stir_one(values + threadIdx.x, 100);
    *flag = 1;
}

static void stir_times(size_t count, std::vector<int> rounds)
{
    unsigned *values = allocate<unsigned>(count);
    for (int each : rounds)
        stir<<<count / BLOCK, BLOCK>>>(values, each);
    print_and_free(values);
}

static void single()
{
    unsigned *values = allocate<unsigned>(N), *work = allocate<unsigned>(N);
    order<<<N / BLOCK, BLOCK>>>(work, 2000);
    drain<<<N / BLOCK, BLOCK>>>(values, work);
    print_and_free(values);
    check(cudaFree(work));
}

static void growing()
{
    unsigned *values = allocate<unsigned>(8 * N);
    for (int i = 1; i <= 200; i++)
        stir<<<8 * N / BLOCK * i / 200, BLOCK>>>(values, 1000);
    print_and_free(values);
}

// Only the sixth launch of each kernel is long, and nothing tells that beforehand.
static void late()
{
    unsigned *values = allocate<unsigned>(N);
    for (int i = 0; i < 7; i++) {
        stage<0><<<N / BLOCK, BLOCK>>>(values, i == 5 ? 20000 : 1);
        stage<1><<<N / BLOCK, BLOCK>>>(values, i == 5 ? 20000 : 1);
        stage<2><<<N / BLOCK, BLOCK>>>(values, i == 5 ? 20000 : 1);
    }
    print_and_free(values);
}

static void pointers(size_t count)
{
    unsigned *values = allocate<unsigned>(count), **table = allocate<unsigned *>(1);
    check(cudaMemcpy(table, &values, sizeof values, cudaMemcpyDefault));
    follow<<<N / BLOCK, BLOCK>>>(table, 2000);
    print_and_free(values);
}

// It takes nearly all the memory that was free before its first launch.
static void greedy()
{
    unsigned *values = allocate<unsigned>(256 * N);
    size_t before = 0, after = 0, total = 0;
    stir<<<1, BLOCK>>>(values, 0);
    check(cudaMemGetInfo(&before, &total));
    stir<<<N / BLOCK, BLOCK>>>(values, 2000);
    check(cudaMemGetInfo(&after, &total));
    printf("%s\n", after + (64 << 20) > before ? "the memory is still free" : "memory has gone");
    void *all = nullptr;
    check(cudaMalloc(&all, before - (256 << 20)));
    print_and_free(values);
}

static void pool()
{
    cudaStream_t stream;
    unsigned *values = allocate<unsigned>(N), *passing = nullptr;
    check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    check(cudaDeviceSynchronize());
    check(cudaMallocAsync(&passing, N * sizeof *passing, stream));
    order<<<N / BLOCK, BLOCK, 0, stream>>>(passing, 2000);
    drain<<<N / BLOCK, BLOCK, 0, stream>>>(values, passing);
    check(cudaFreeAsync(passing, stream));
    print_and_free(values);
}

static void managed()
{
    unsigned *values = nullptr;
    check(cudaMallocManaged(&values, N * sizeof *values));
    for (int i = 0; i < N; i++)
        values[i] = i;
    for (int i = 0; i < 10; i++)
        stir<<<N / BLOCK, BLOCK>>>(values, 2000);
    print_and_free(values);
}

// The first kernel ends only when the second runs beside it.
static void together()
{
    cudaStream_t streams[2];
    cudaFuncAttributes loaded;
    check(cudaFuncGetAttributes(&loaded, release));
    for (cudaStream_t &stream : streams)
        check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    unsigned *values = allocate<unsigned>(N);
    int *flag = allocate<int>(1, 0);
    check(cudaDeviceSynchronize());
    await<<<1, 1, 0, streams[0]>>>(flag);
    release<<<1, BLOCK, 0, streams[1]>>>(flag, values);
    print_and_free(values);
}

// As PyTorch does, it destroys the graph that it recorded.
static cudaGraphExec_t record(cudaStream_t stream, unsigned *values)
{
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    stir<<<N / BLOCK, BLOCK, 0, stream>>>(values, 10);
    stir<<<N / BLOCK, BLOCK, 0, stream>>>(values, 4000);
    check(cudaStreamEndCapture(stream, &graph));
    check(cudaGraphInstantiate(&executable, graph));
    check(cudaGraphDestroy(graph));
    return executable;
}

static void graph(int launches)
{
    cudaStream_t stream;
    unsigned *values = allocate<unsigned>(N);
    check(cudaStreamCreate(&stream));
    cudaGraphExec_t executable = record(stream, values);
    for (int i = 0; i < launches; i++)
        check(cudaGraphLaunch(executable, stream));
    print_and_free(values);
}

static void built_graph()
{
    cudaGraph_t graph;
    cudaGraphNode_t node;
    cudaGraphExec_t executable;
    unsigned *values = allocate<unsigned>(N);
    int rounds = 2000;
    void *arguments[] = {&values, &rounds};
    cudaKernelNodeParams launch = {(void *)stir, N / BLOCK, BLOCK, 0, arguments};
    check(cudaGraphCreate(&graph, 0));
    check(cudaGraphAddKernelNode(&node, graph, nullptr, 0, &launch));
    check(cudaGraphInstantiate(&executable, graph));
    check(cudaGraphLaunch(executable, nullptr));
    print_and_free(values);
}

// One thread records a graph all the while that another launches.
static void recording()
{
    cudaStream_t streams[2];
    cudaGraph_t graph;
    unsigned *values = allocate<unsigned>(N);
    for (cudaStream_t &stream : streams)
        check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    check(cudaDeviceSynchronize());
    check(cudaStreamBeginCapture(streams[0], cudaStreamCaptureModeGlobal));
    stir<<<1, BLOCK, 0, streams[0]>>>(values, 1);
    std::thread([&] { stir<<<N / BLOCK, BLOCK, 0, streams[1]>>>(values, 2000); }).join();
    check(cudaStreamEndCapture(streams[0], &graph));
    print_and_free(values);
}

// One long kernel, and then a graph of another for 4 s.
static void server()
{
    using namespace std::chrono;
    cudaStream_t stream;
    unsigned *values = allocate<unsigned>(N);
    check(cudaStreamCreate(&stream));
    cudaGraphExec_t executable = record(stream, values);
    stage<0><<<N / BLOCK, BLOCK, 0, stream>>>(values, 100000);
    for (auto start = steady_clock::now(); steady_clock::now() - start < 4s; std::this_thread::sleep_for(5ms)) {
        check(cudaGraphLaunch(executable, stream));
        check(cudaStreamSynchronize(stream));
    }
    puts("the server has ended by itself");
}

int main(int, char **arguments)
{
    const std::map<std::string, void (*)()> cases = {
        {"single", single},
        {"repeated", [] { stir_times(N, std::vector<int>(100, 100)); }},
        {"large", [] { stir_times(256 * N, {1}); }},
        {"warm_up",
         [] {
             std::vector<int> rounds(50, 2000);
             rounds[0] = 1;
             stir_times(N, rounds);
         }},
        {"growing", growing},
        {"late", late},
        {"near_pointers", [] { pointers(N); }},
        {"far_pointers", [] { pointers(80 * N); }},
        {"reset",
         [] {
             single();
             check(cudaDeviceReset());
         }},
        {"two_lives",
         [] {
             stir_times(N, {1});
             check(cudaDeviceReset());
             single();
         }},
        {"greedy", greedy},
        {"pool", pool},
        {"managed", managed},
        {"together", together},
        {"graph", [] { graph(20); }},
        {"graph_once", [] { graph(1); }},
        {"built_graph", built_graph},
        {"recording", recording},
        {"server", server},
    };
    cases.at(arguments[1])();
    puts("program finished");
}
