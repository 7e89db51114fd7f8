#include "toolchain/nvdisasm.h"

#include "base/file.h"
#include "base/scratch.h"
#include "base/text.h"
#include "toolchain/tools.h"

static const char *comma_separated(Arena *arena, IndexList symbols)
{
    Text text = {.arena = arena};
    EACH (uint32_t, symbol, symbols)
        text_format(&text, "%s%u", text.size ? "," : "", *symbol);
    return text_string(&text);
}

bool nvdisasm_list(Arena *arena, const char *nvcc, Bytes cubin, IndexList symbols, Bytes *listing, Error *error)
{
    const char *program = tool_find(arena, TOOL_NVDISASM, nvcc, error);
    Command command = {.tmpdir = program ? scratch_new(arena, error) : NULL};
    if (!command.tmpdir)
        return false;
    const char *path = path_join(arena, command.tmpdir, "code.cubin");
    PUSH(arena, command.words, program);
    PUSH(arena, command.words, "--print-code"); // not --no-dataflow, though faster: that pass makes the labels
    if (symbols.count) {
        PUSH(arena, command.words, "--cuda-function-index");
        PUSH(arena, command.words, comma_separated(arena, symbols));
    }
    PUSH(arena, command.words, path);
    bool ok = file_write(path, cubin, error) && tool_run(arena, TOOL_NVDISASM, &command, listing, error);
    scratch_remove(command.tmpdir);
    return ok;
}
