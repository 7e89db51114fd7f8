#include "gpu/same.h"

#include "gpu/driver.h"

enum { VECTOR = 16, BLOCKS = 2048, THREADS = 256 };

// In PTX, since cuwhy is built without nvcc. Vectors by a grid-stride loop, and then a thread for each byte of the
// tail.
static const char DIFFERS[] = ".version 6.0\n.target sm_50\n.address_size 64\n"
                              ".visible .global .u32 found;\n"
                              ".visible .entry differs(.param .u64 a, .param .u64 b, .param .u64 size) {\n"
                              "  .reg .u64 left, right, end, whole, thread, at, step, from, x<2>, y<2>;\n"
                              "  .reg .u32 block, width, lane, one, other;\n"
                              "  .reg .pred is_past, is_other;\n"
                              "  ld.param.u64 left, [a]; ld.param.u64 right, [b]; ld.param.u64 end, [size];\n"
                              "  mov.u32 block, %ctaid.x; mov.u32 width, %ntid.x; mov.u32 lane, %tid.x;\n"
                              "  mad.lo.u32 lane, block, width, lane; cvt.u64.u32 thread, lane;\n"
                              "  mov.u32 block, %nctaid.x; mul.wide.u32 step, block, width; shl.b64 step, step, 4;\n"
                              "  and.b64 whole, end, -16; shl.b64 at, thread, 4;\n"
                              "VECTORS:\n"
                              "  setp.ge.u64 is_past, at, whole; @is_past bra TAIL;\n"
                              "  add.u64 from, left, at; ld.global.v2.u64 {x0, x1}, [from];\n"
                              "  add.u64 from, right, at; ld.global.v2.u64 {y0, y1}, [from];\n"
                              "  setp.ne.u64 is_other, x0, y0; setp.ne.or.u64 is_other, x1, y1, is_other;\n"
                              "  @is_other bra FOUND;\n"
                              "  add.u64 at, at, step; bra VECTORS;\n"
                              "TAIL:\n"
                              "  add.u64 at, whole, thread; setp.ge.u64 is_past, at, end; @is_past ret;\n"
                              "  add.u64 from, left, at; ld.global.u8 one, [from];\n"
                              "  add.u64 from, right, at; ld.global.u8 other, [from];\n"
                              "  setp.eq.u32 is_past, one, other; @is_past ret;\n"
                              "FOUND:\n"
                              "  st.global.u32 [found], 1; ret;\n"
                              "}\n";

bool memory_is_same(uint64_t left, uint64_t right, size_t size)
{
    static CUmodule module; // a child has one context
    CUfunction differs = NULL;
    CUdeviceptr flag = 0;
    uint32_t found = 0;
    void *arguments[] = {&left, &right, &size};
    CUlaunchConfig config = {BLOCKS, 1, 1, THREADS, 1, 1, .numAttrs = 0};
    return (left | right) % VECTOR == 0 && (module || !driver.cuModuleLoadData(&module, DIFFERS)) &&
           !driver.cuModuleGetFunction(&differs, module, "differs") &&
           !driver.cuModuleGetGlobal(&flag, &(size_t){0}, module, "found") &&
           !driver.cuMemcpyHtoD(flag, &found, sizeof found) &&
           !driver.cuLaunchKernelEx(&config, differs, arguments, NULL) &&
           !driver.cuMemcpyDtoH(&found, flag, sizeof found) && !found;
}
