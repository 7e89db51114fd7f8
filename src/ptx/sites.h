// The instructions of a PTX program whose cost depends on values that only a run can tell: the addresses of accesses,
// and the operands of divisions and roots.
#pragma once

#include "ptx/program.h"

// An operand as it is written.
typedef struct SiteValue {
    const char *text; // NULL if there is none
    uint32_t reg;     // PTX_NONE unless it is a register of the function's own
    bool is_register;
} SiteValue;

typedef struct PtxSite {
    uint32_t statement;
    const PtxStatement *in; // the statement, or a part of its scope
    PtxKind kind;           // PTX_LOAD, PTX_STORE, PTX_ATOMIC; or PTX_ARITHMETIC
    PtxSpace space;
    SiteValue value;       // the base of the address, or the operand
    SiteValue guard, size; // the last is the bytes that a copy reads, where that may be none
    int64_t offset;
    uint32_t bytes; // of a lane; or of the operand
    bool skips_l1;
    bool is_divisor;

    // Of a matrix that the warp moves as one, from a single address. `bytes` is then a lane's part of a row.
    uint32_t rows, element_bytes;
    SiteValue stride; // in elements
} PtxSite;
typedef LIST(PtxSite) PtxSiteList;

// In the order of the statements.
PtxSiteList ptx_sites(Arena *arena, const PtxProgram *program);

static inline bool ptx_site_may_be_global(const PtxSite *site)
{
    return site->kind != PTX_ARITHMETIC && (site->space == PTX_GLOBAL || site->space == PTX_GENERIC);
}

// In L1 and L2.
static inline bool ptx_site_is_cached(const PtxSite *site)
{
    return ptx_site_may_be_global(site) || site->space == PTX_LOCAL;
}
