// Each `//:` is followed by text that tree_probe --facts must print for its line, and each `//!` by text that it must not.
#include <cooperative_groups.h>
#include <cuda_fp16.h>

#define N 16           //: macro N body=`16`
#define LOOSE 1 + 2
#define TIGHT (N + 1)
#define SQUARE(x) ((x) * (x)) //: macro SQUARE body=`((x) * (x))` uses=1
#define ADD(a, b) a + b
#define TWICE(a) a + a
#define SAME(a) a
#define MINUS -n
#define TX threadIdx.x
#define EACH(i, n) for (int i = 0; i < n; i++)
#define CLEAR(p) p[0] = 0; p[1] = 0

typedef float real;
typedef struct { char r, g; short b; } Pixel; //: FIELD b <short> =2
enum { RED = 3, GREEN };                      //: ENUMERATOR GREEN <(unnamed //: =4
__constant__ float table[N];                  //: VARIABLE table <float[16]> is_constant //: size=64
__managed__ int counter;                      //: is_device is_managed
constexpr int WIDTH = 2 * N;                  //: VARIABLE WIDTH <const int> =32

__device__ float twice(float x);                                  //: FUNCTION twice <float (float)> ->25
__device__ __forceinline__ float twice(float x) { return 2 * x; } //: is_forceinline //: only_called
__device__ __noinline__ void bump(int &n) { n++; }                //: is_noinline
__device__ void store(float *p) { *p = 1; }
__device__ float taken(float x) { return x; }                     //! only_called
__device__ float (*const pointer)(float) = taken;

__global__ void macros(int *p, int n)
{
    p[0] = n < N;         //: right: INTEGER <int> =16 is_from_macro  `N`
    p[0] = LOOSE;         //: right: BINARY + <int> =3 is_from_macro  `LOOSE` //: =1 is_from_macro no_splice //: operand=`(LOOSE)`
    p[0] = LOOSE * n;     //: BINARY * <int> no_splice //: right: NAME n <int> ->31  `n`
    p[0] = TIGHT;         //: operand=`TIGHT` //: =16 is_from_macro no_splice
    p[0] = SQUARE(n + 1); //: BINARY * <int> is_from_macro  `SQUARE(n + 1)` //: BINARY + <int> is_in_argument  `n + 1`
    p[0] = ADD(n, 2);     //: BINARY + <int> is_from_macro  `ADD(n, 2)`
    p[0] = TWICE(n);      //: BINARY + <int> is_from_macro  `TWICE(n)`
    p[0] = 1 + SAME(N);   //: BINARY + <int> =17  `1 + SAME(N)` //: text=`p[0] = 1 + SAME(N);`
    p[0] = MINUS;         //: UNARY - <int> is_from_macro  `MINUS` //: NAME n <int> ->31 is_from_macro no_splice
    p[TX] = blockDim.z;   //: THREAD_IDX x <const unsigned int> is_from_macro  `TX` //: BLOCK_DIM z
    EACH(i, n) p[i] = 0;  //: FOR is_from_macro  `EACH(i, n) p[i] = 0` //: step: UNARY ++ <int> is_postfix is_from_macro no_splice //: counted i
    CLEAR(p);             //: ASSIGN = <int> is_from_macro no_splice
    p[(n)] = ((n) + GREEN); //: right: BINARY + <int>  `(n) + GREEN` //: operand=`((n) + GREEN)`
}

__global__ void __launch_bounds__(N * 8, 2) loops(float *__restrict__ out, const real *in, float *other, int n) //: has_launch_bounds //: <const real *>
{
    int i = 0, k = 2;                        //: variable i size=4 uses //: variable k size=4 uses=2 fixed
    for (;;) break;                          //: body: BREAK //! counted
    for (i = 0;;) break;                     //: init: ASSIGN
    for (; i < n; /* ; */) i++;              //: condition: BINARY < //! step:
    for (; /* ; */; i++) break;              //: step: UNARY //! condition:
    for (i = 1;; i--) break;                 //: init: ASSIGN //: step: UNARY
    for (int j = 0; j < WIDTH; j += 3) {}    //: counted j from `0` while < `WIDTH` stride=3 iterations=11 regular
    for (int j = N; 0 <= j; j = j - 2) {}    //: while >= `0` stride=-2 iterations=9
    for (unsigned j = N; j >= 0; j--) break; //: iterations=-1 irregular
    for (unsigned j = N; j >= 0; j--) {}     //: iterations=-1
    for (char j = 0; j < 200; j++) {}        //: iterations=-1
    for (int j = 0; j < i; j++) i--;         //: irregular
    for (int j = 0; j < n; j++) bump(j);     //! counted
    for (int j = 1; j < n; j *= 2) {}        //! counted
    for (int j = 0; j < other[0]; j++) *(float *)in = 0; //: irregular
    for (int j = TX; j < n; j += blockDim.x) switch (j) { case 1: break; } //: stride=0 iterations=-1 regular
#pragma unroll 4
    for (int j = 0; j < n; j++) {            //: loop pragma counted
        out[j] = in[k] * twice(n);           //: loads=[in[k]] stores=[out[j]] invariant
        out[j] = in[j];                      //: varies
        out[j] = out[0];                     //: varies
        int local = k;
        out[j] = local;                      //: varies
    }
    for (int j = 0; j < n; j++) {
        float *row = other + j;
        row[0] = in[0];                      //: varies
        row[1] = table[1];                   //: invariant
    }
    __shared__ float tile[N][N + 1];         //: <float[16][17]> is_shared
    for (int j = 0; j < n; j++) tile[j][0] = in[0];   //: invariant
    for (int j = 0; j < n; j++) { out[j] = tile[0][0]; __syncthreads(); } //: varies
    while (i) if (n) i--; else return;       //: then: UNARY //: otherwise: RETURN //: text=`while (i) if (n) i--; else return;`
    do i++; while (i < n);                   //: body: UNARY //: text=`do i++; while (i < n);`
    if (i = 2; i) i++;                       //: init: ASSIGN //: condition: NAME i //! otherwise
    for (float x : table) out[0] += x;       //: init: VARIABLE x //: operand: NAME table //! __begin
}

__global__ void effects(float *p, float4 *v, half *h, volatile int *flag, Pixel pixels[], int n)
{
    float a[4], s, c;             //: variable a size=16 uses=2 changes //! escapes
    int byName = 0;               //: changes //! escapes
    int byAddress = 0;            //: escapes
    int byReference = 0;          //: escapes
    int byLambda = 0;             //: escapes
    int unseen = 0;               //: changes
    int byCast = 0;               //: changes
    const int &view = n;
    int *address = &byAddress, &reference = byReference;
    auto change = [&] { byLambda++; };
    bump(byName);                 //: writes=[byName]
    (unsigned &)byCast = 1;       //: writes=[byCast]
    a[n] = a[0];                  //: reads=[n; a] writes=[a] loads=[] stores=[]
    v[n].x += 1;                  //: loads=[v[n].x] stores=[v[n].x]
    v[0] = v[1];                  //: loads=[v[1]] stores=[v[0]] operand
    pixels->r = 0;                //: <Pixel *> //: stores=[pixels->r]
    h[0] + h[1];                  //: BINARY + <__half> ->library is_overloaded //: pure
    h[0] += h[1];                 //: ASSIGN += //: stores=[h[0]]
    sqrtf(p[0]) + fmaxf(1, n);    //: pure
    make_float2(1, sizeof(n++));  //: pure
    __ldg(p + 1);                 //: loads=[__ldg(p + 1)] stores=[] pure
    atomicAdd(p, 1);              //: stores=[atomicAdd(p, 1)] //! pure
    sincosf(1, &s, &c);           //: writes=[s; c] //! opaque
    store(p);                     //: stores=[*p]
    __shfl_down_sync(~0u, n, 1);  //: synchronises
    cooperative_groups::this_thread_block().sync(); //: synchronises
    n + *flag;                    //: synchronises
    clock();                      //: opaque
    printf("{");                  //: opaque
    pointer(1);                   //: opaque
    counter++;                    //: stores=[counter]
#ifndef __CUDA_ARCH__
    unseen = 1;
#endif
}

template <class T> __device__ T helper(T x) { return x; }
template <class T> __device__ T overloaded(T x) { return x; }
template <class T> __device__ T overloaded(T *x) { return *x; }
template <class T, int B> __global__ void pattern(T *p, int n); //: ->130
template <class T, int B> __global__ void pattern(T *p, int n)  //: is_template //: calls=3 //: reach=[pattern; helper; overloaded; overloaded] kernel //! has_error
{
    extern __shared__ T dynamic[];
    p[0] = helper(p[1]) * T(2);        //: CALL helper <<dependent type>> ->126 //: CAST <T>
    p[0] = overloaded(p[1]);           //: opaque
    sqrt(p[1]) + max(p[2], p[3]);      //: pure
    atomicAdd(&p[0], p[1]);            //: CALL atomicAdd //! opaque
    for (T i = 0; i < B; i++) p[i] = 0; //: counted i from `0` while < `B` stride=1 iterations=-1 regular
}
template <class T> __global__ void special(T *p) {}   //: calls=1
template <> __global__ void special<int>(int *p) {}   //: calls=1
template <class T> struct Box { T x; __device__ T get() const { return x; } }; //: function get calls=1
__global__ void boxed(Box<float> box, float *p) { *p = box.get() + box.x; } //: MEMBER x <float> ->141 //: variable box size=4 uses=2 fixed

template <class T> void start(T *p) { pattern<T, 4><<<1, 2>>>(p, 3); } //: LAUNCH pattern <<dependent type>> ->130

__global__ void broken(int *p) { p[0] = undeclared; } //: has_error

namespace outer {
extern "C" __global__ void inner(int i, int i2) {} //: fresh=i3,i4,min2
}

#define CHECK(call) do { call; } while (0)
int main()
{
    dim3 grid(N, 2), single(4), copy = dim3(5), moved; //: CONSTRUCT <dim3> ->library no_splice  `single(4)` //: init: CONSTRUCT <dim3> ->library  `dim3(5)`
    const int blocks = (1000 + N - 1) / N;
    float *p;                                          //! escapes
    cudaMalloc(&p, 4);
    moved.x = 3;
    pattern<float, N><<<blocks, (N), 64, 0>>>(p, 1);   //: [float] [16] //: inside=`blocks, (N), 64, 0` grid=`(1000 + N - 1) / N` element=float //: stream: INTEGER
    pattern<real, 1> <<< moved, dim3(1, 2) >>> (p, 1); //: grid=`moved` element=float //! shared:
    special<<<grid, 1>>>(p);                           //: ->139 [float]
    special<<<1, 1>>>((int *)p);                       //: ->140
    CHECK((outer::inner<<<1, N>>>(1, 2)));             //: LAUNCH inner <void> ->149 is_in_argument  `outer::inner<<<1, N>>>(1, 2)`
    ceil(1.5) + sizeof(Pixel);                         //: pure
    rand();                                            //: opaque
    start((double *)p);
    min(blocks, 3u) + rsqrtf(2);                       //: CALL min <unsigned int> //: pure
}

__device__ int copied = 1, symbols[2], fixed = 2; //: variable copied size=4 uses=1 changes //: variable symbols size=8 uses=1 changes escapes //: variable fixed size=4 uses=1 fixed
void symbolic(void **p)
{
    cudaMemcpyToSymbol(copied, p, 4);
    cudaGetSymbolAddress(p, symbols);
    cudaMemcpyFromSymbol(p, fixed, 4);
}

template <class T, class I> __global__ void open_types(T *p, I i)
{
    T one(1), pair(i, i);                               //: init: INTEGER //: init: CONSTRUCT no_splice //! opaque
    T sums[2][2];                                       //: changes
    extern __shared__ float again[];                    //: uses=1
    sums[i][i] = *(p + i) + again[0];                   //: writes=[sums] loads=[*(p + i); again[0]] stores=[] //: UNARY * <T>
}

__global__ void lambdas(int *p)
{
    extern __shared__ float again[];                    //: uses=0
    auto put = [=] __device__(int i) { return p[i] = 1; };
    put(1);                                             //: opaque
    sizeof(p) + (p - p);                                //: SIZEOF <size_t> //: BINARY - <long>
}

#ifdef __NVCC__
__global__ void only_nvcc(float4 *v, int *p, const __grid_constant__ int n) //: is_grid_constant //! has_error
{
    atomicAdd(v, v[1]);
    __stcs(p, __nv_atomic_load_n(p, __NV_ATOMIC_RELAXED)); //: opaque
}
#endif
