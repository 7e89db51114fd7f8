#include "base/pages.h"

#include <sys/mman.h>
#include <unistd.h>

static void advise(Bytes bytes, int advice)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE), before = -(uintptr_t)bytes.data % page;
    if (bytes.size >= before + page)
        madvise((void *)(bytes.data + before), (bytes.size - before) / page * page, advice);
}

void pages_release(Bytes bytes)
{
    advise(bytes, MADV_DONTNEED);
}

// A kernel before 5.14 refuses, which only costs the faults.
void pages_prepare(Bytes bytes)
{
    enum { HUGE_PAGE_BYTES = 2 << 20 };
    enum { POPULATE_WRITE = 23 }; // glibc names it only from 2.35 on
    if (bytes.size >= HUGE_PAGE_BYTES)
        advise(bytes, MADV_HUGEPAGE);
    advise(bytes, POPULATE_WRITE);
}
