// Proves that nothing else relies on a function or table that is edited: no other file, no host code, and no kernel
// that knows which memory it is in. The PTX is built as for linking, which shows what the file offers to others.
#include <dirent.h>

#include "base/file.h"
#include "binary/names.h"
#include "edits/proofs.h"

enum { MOST_NEIGHBOURS = 512 };

static Bytes compile_for_linking(Prover *prover, SpliceList splices)
{
    return prover_compile(prover, (TrialBuild){splices, .flag = "-rdc=true"});
}

static bool is_declaration(const Definition *definition)
{
    return definition->kind == DEFINES_FUNCTION ? token_is(definition->span.end, ";")
                                                : definition->variable && definition->variable->is_extern;
}

// NULL unless it holds the name. Nothing of it is quoted, so it need not look like device code.
static const SourceFile *read_neighbour(Sources *sources, const char *path, const char *name)
{
    Bytes text;
    Error ignored;
    if (!file_map(path, &text, &ignored))
        return NULL;
    const SourceFile *file = text.size && memmem(text.data, text.size, name, strlen(name))
                                 ? sources_add_text(sources, (const char *)text.data, text.size)
                                 : NULL;
    file_unmap(text);
    return file;
}

static bool only_declares(Sources *sources, const char *path, const char *name)
{
    const SourceFile *file = read_neighbour(sources, path, name);
    if (!file)
        return false;
    bool declares = false;
    EACH (const Definition, definition, source_syntax(file)->definitions) {
        if (!definition->name || !token_is(definition->name, name))
            continue;
        if (!is_declaration(definition))
            return false;
        declares = true;
    }
    return declares;
}

// A file beside the source that declares the name and does not define it, or NULL.
static const char *find_neighbour(Prover *prover, const char *name, const char *extensions)
{
    const char *source = prover->files->items[0].path, *folder = path_folder(prover->arena, source), *found = NULL;
    DIR *stream = opendir(folder);
    uint32_t count = 0;
    for (const struct dirent *entry; stream && count < MOST_NEIGHBOURS && (entry = readdir(stream));) {
        const char *path = path_join(prover->arena, folder, entry->d_name);
        if (!path_has_extension(path, extensions) || !strcmp(path, source))
            continue;
        count++;
        if ((!found || strcmp(path, found) < 0) && only_declares(prover->sources, path, name))
            found = path;
    }
    if (stream)
        closedir(stream);
    return found ? path_base(found) : NULL;
}

// Whether host code can link to it, or a header offers it to others.
static bool is_published(Prover *prover, const char *name)
{
    const HostCode *host = prover_host(prover);
    if (!host->tokens.count)
        return true;
    EACH (const Definition, definition, source_syntax(host->file)->definitions) {
        if (!definition->name || !token_is(definition->name, name))
            continue;
        bool is_in_source = !strcmp(path_base(host_place(host, definition->name).file), path_base(prover->source));
        if (span_find(definition->span, "__host__") < definition->span.end ||
            (is_declaration(definition) && !is_in_source))
            return true;
    }
    return false;
}

static void weigh_loss(Prover *prover, const char *name, Proof *proof)
{
    bool is_linked = prover->original.items[0].cubin->is_relocatable;
    const char *user = is_linked ? find_neighbour(prover, name, ".cu") : NULL;
    if (user)
        proof->flaw = PROVER_SAY("%s declares %s as it is now, and could no longer link to it", user, name);
    else if (is_linked || is_published(prover, name) || find_neighbour(prover, name, ".cu .cuh .h .hpp .cpp .cc"))
        proof_assume(prover, proof, PROVER_SAY("No other file links to %s.", name));
}

void prove_links(Prover *prover, const Edit *edit, Proof *proof)
{
    Arena *arena = prover->arena;
    Bytes before = compile_for_linking(prover, (SpliceList){0}), after = compile_for_linking(prover, edit->splices);
    if (!before.data || !after.data) {
        proof_assume(prover, proof, "No other file links to what is edited.");
        return;
    }
    PtxSymbolList old = ptx_symbols(arena, before), new = ptx_symbols(arena, after);
    EACH (const PtxSymbol, was, old) {
        const PtxSymbol *is = was->is_exported && !was->is_kernel ? ptx_symbol_like(new, was) : was;
        if (!is || is->is_exported != was->is_exported || is->space != was->space)
            weigh_loss(prover, name_bare(arena, was->stable_name), proof);
    }
}

static bool is_on_device(const HostCode *host, const Token *token)
{
    EACH (const ParsedFunction, function, source_syntax(host->file)->functions) {
        Span head = {function->span.begin, function->name};
        if (span_holds(function->span, token))
            return span_find(head, "__device__ __global__") < head.end && span_find(head, "__host__") == head.end;
    }
    return false;
}

static bool is_defined_at(const HostCode *host, const Token *token)
{
    EACH (const Definition, definition, source_syntax(host->file)->definitions)
        if (definition->name == token)
            return true;
    return false;
}

// The function whose argument it is, through casts and parentheses; else NULL.
static const char *runtime_call_around(const Token *name)
{
    for (const Token *at = name - 1; at->kind != TOKEN_END && !token_in(at, "; { }"); at--)
        if (token_opens(at, "(") && at->partner > name && starts_with(at[-1].name->text, "cuda"))
            return at[-1].name->text;
    return "";
}

// Whether host code can get at the table's memory here, as it cannot through an element or through sizeof.
static bool is_handed_over(const HostCode *host, const Token *at, const char *name)
{
    if (at->kind == TOKEN_STRING)
        return strlen(at->name->text) == strlen(name) + 2 && starts_with(at->name->text + 1, name);
    return token_is(at, name) && !token_in(at - 1, ". -> sizeof") && !token_is(at - 2, "sizeof") &&
           (!token_is(at + 1, "[") || token_is(at - 1, "&")) && !host_local(host, at) && !is_defined_at(host, at) &&
           !is_on_device(host, at);
}

// Gives whether there is any such use. It is a flaw to pass the table to a function whose name starts so.
static bool check_host_uses(Prover *prover, const char *name, const char *fatal, Proof *proof)
{
    const HostCode *host = prover_host(prover);
    bool is_used = !host->tokens.count;
    EACH (const Token, at, host->tokens) {
        if (!is_handed_over(host, at, name))
            continue;
        is_used = true;
        if (starts_with(runtime_call_around(at), fatal))
            proof->flaw = PROVER_SAY("%s passes %s to %s", host_where(host, at), name, runtime_call_around(at));
    }
    return is_used;
}

static bool is_symbol_of(const PtxSymbol *symbol, const char *name)
{
    const char *scope = strrchr(symbol->stable_name, ':');
    return symbol->space && !strcmp(scope ? scope + 1 : symbol->stable_name, name);
}

static void check_only_read(Prover *prover, const Edit *edit, const char *name, Proof *proof)
{
    Bytes ptx = compile_for_linking(prover, (SpliceList){0});
    PtxSymbolList symbols = ptx.data ? ptx_symbols(prover->arena, ptx) : (PtxSymbolList){0};
    EACH (const PtxSymbol, symbol, symbols) {
        PtxReach reach = is_symbol_of(symbol, name) ? prover_reach(ptx, symbol->name) : (PtxReach){0};
        if (reach.is_written)
            proof->flaw = PROVER_SAY("a compiled kernel writes to %s", name);
        else if (reach.escapes)
            proof_assume(prover, proof, edit->unproven);
    }
}

// Whether a kernel that reads the table also loads constant memory at an address that comes from no variable there.
static bool has_stray_load(Bytes ptx, PtxSymbolList symbols, const PtxSymbol *table)
{
    Arena scratch = {0};
    TrialKernelList kernels = {0};
    bool has_one = false;
    prover_read(&scratch, ptx, table->name, &kernels);
    EACH (const TrialKernel, kernel, kernels) {
        LIST(bool *) reached = {0};
        EACH (const PtxSymbol, symbol, symbols)
            if (symbol->space == PTX_CONSTANT)
                PUSH(&scratch, reached, ptx_reach(&scratch, kernel->program, kernel->operands, symbol->name).is_access);
        for (uint32_t i = 0; i < kernel->program->statements.count; i++) {
            const PtxStatement *statement = &kernel->program->statements.items[i];
            bool is_stray = statement->kind == PTX_LOAD && statement->space == PTX_CONSTANT;
            EACH (bool *, is_access, reached)
                is_stray &= !(*is_access)[i];
            has_one |= is_stray;
        }
    }
    arena_free(&scratch);
    return has_one;
}

// The compiler answers such a question at once, so the PTX need not show it.
static bool asks_for_spaces(Prover *prover)
{
    const char *text =
        host_own_text(prover->arena, prover_compile(prover, (TrialBuild){.only_preprocesses = true}), NULL);
    return strstr(text, "__isConstant") || strstr(text, "__isGlobal") || strstr(text, "__cvta_generic_to_constant");
}

static void check_new_space(Prover *prover, const Edit *edit, Proof *proof)
{
    Bytes before = compile_for_linking(prover, (SpliceList){0}), after = compile_for_linking(prover, edit->splices);
    if (!before.data || !after.data)
        return; // prove_links says so
    PtxSymbolList old = ptx_symbols(prover->arena, before), new = ptx_symbols(prover->arena, after);
    EACH (const PtxSymbol, is, new) {
        const PtxSymbol *was = ptx_symbol_like(old, is);
        if (!was || was->space == is->space)
            continue;
        PtxReach reach = prover_reach(after, is->name);
        if (reach.is_tested || reach.spaces & 1U << was->space || has_stray_load(after, new, is))
            proof->flaw = "the compiled code relies on which memory the table is in";
        else if (reach.widest > is->alignment)
            proof_assume(prover, proof,
                         PROVER_SAY("The table is again placed at a multiple of %u bytes, though it is "
                                    "not declared so.",
                                    reach.widest));
    }
}

void prove_table(Prover *prover, const Edit *edit, Proof *proof)
{
    bool is_constexpr = !strcmp(edit->kind, "constexpr-table"); // which has no memory for the host to reach
    if (strcmp(edit->kind, "table-to-global") != 0)
        EACH (const char *const, name, edit->names) {
            if (check_host_uses(prover, *name, is_constexpr ? "cuda" : "cudaGetSymbolAddress", proof) && is_constexpr)
                proof_assume(prover, proof, edit->unproven);
            check_only_read(prover, edit, *name, proof);
        }
    if (asks_for_spaces(prover))
        proof_assume(prover, proof, "No code relies on which memory the table is in.");
    if (!proof->flaw)
        check_new_space(prover, edit, proof);
}

static uint32_t count_readers(Bytes ptx, const char *name)
{
    Arena scratch = {0};
    TrialKernelList kernels = {0};
    PtxSymbolList symbols = ptx.data ? ptx_symbols(&scratch, ptx) : (PtxSymbolList){0};
    EACH (const PtxSymbol, symbol, symbols)
        if (is_symbol_of(symbol, name))
            prover_read(&scratch, ptx, symbol->name, &kernels);
    arena_free(&scratch);
    return kernels.count;
}

// Once its indices are constants, the compiler takes a const table's values from its initialiser.
void prove_uploads_count(Prover *prover, const Edit *edit, Proof *proof)
{
    const HostCode *host = prover_host(prover);
    if (!host->tokens.count)
        return;
    EACH (const Definition, table, source_syntax(host->file)->definitions) {
        if (!table->variable || !table->name || span_find(table->span, "const") == table->span.end ||
            span_find(table->span, "__constant__ __device__") == table->span.end)
            continue;
        const char *name = table->name->name->text;
        Proof uses = {0};
        if (!check_host_uses(prover, name, "cudaMemcpyToSymbol", &uses) ||
            count_readers(compile_for_linking(prover, edit->splices), name) >=
                count_readers(compile_for_linking(prover, (SpliceList){0}), name))
            continue;
        if (uses.flaw)
            proof->flaw = PROVER_SAY("builds in the values that %s starts with, though %s", name, uses.flaw);
        proof_assume(prover, proof, PROVER_SAY("Nothing changes %s at run time, from the host or a kernel.", name));
    }
}
