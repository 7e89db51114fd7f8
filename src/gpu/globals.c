#include "gpu/globals.h"

#include "base/reader.h"
#include "base/text.h"
#include "binary/cubin_reader.h"

static bool holds_variables(const CubinSection *section)
{
    return starts_with(section->name, ".nv.global") || !strcmp(section->name, ".nv.constant3");
}

static bool is_the_builds_own(const CubinSection *section, const CubinSymbol *symbol)
{
    EACH (const Relocation, relocation, section->relocations)
        if (relocation->symbol->is_function && relocation->offset - symbol->value < symbol->size)
            return true;
    return strchr(symbol->name, '$') || strstr(symbol->name, "__unnamed_") || starts_with(symbol->name, "__cudart_");
}

bool globals_list(Arena *arena, Bytes bytes, GlobalList *globals, Error *error)
{
    const Cubin *cubin = cubin_read(arena, bytes, error);
    if (!cubin)
        return false;
    EACH (const CubinSection, section, cubin->sections) {
        for (uint32_t i = 0; i < section->symbols.count && holds_variables(section); i++) {
            const CubinSymbol *symbol = section->symbols.items[i];
            Reader reader = reader_at(section->bytes, symbol->value);
            if (symbol->size && !is_the_builds_own(section, symbol))
                PUSH(arena, *globals, (Global){symbol->name, read_bytes(&reader, symbol->size)});
        }
    }
    return true;
}

bool global_is_initial(const Global *global, Bytes contents)
{
    if (global->initial.size)
        return bytes_equal(global->initial, contents);
    for (size_t i = 0; i < contents.size; i++)
        if (contents.data[i])
            return false;
    return true;
}
