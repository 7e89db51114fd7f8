// Scores the table on binaries: counts the kernels that it decodes in full, and compares instructions of every kind in
// them with nvdisasm. usage: forms_score FOLDER BINARY...
// The samples and their listings stay in FOLDER. Exit status: 0 all agree; 1 not so; 2 it could not do the job.
#include <stdio.h>

#include "agree.h"
#include "base/file.h"
#include "base/process.h"
#include "binary/names.h"
#include "sampler.h"
#include "sass/decoder.h"
#include "sass/listing.h"

typedef struct Score {
    uint64_t kernels, whole_kernels, instructions, undecoded, compared, disagreeing;
    Text unknown; // the bytes of one instruction for each miss
} Score;

// The functions that an unknown pattern keeps from being decoded.
typedef struct Miss {
    uint64_t functions, last_function;
} Miss;

static Arena arena;
static Score scores[NEWEST_SM + 1];
static Map misses = {.arena = &arena};

static bool is_unknown(const Instruction *in)
{
    return in->opcode == OP_UNKNOWN && !in->text;
}

static Miss *miss_of(unsigned sm, Word word)
{
    uint64_t key[] = {sm, word_bits(word, 0, 12), sampler_pattern(word)};
    return MAP_SLOT(&misses, key, sizeof key, Miss);
}

static bool count_function(const Cubin *cubin, const CubinFunction *function)
{
    static uint64_t serial;
    Arena scratch = {0};
    InstructionList code = {0};
    Bytes bytes = function->code->bytes;
    uint32_t unknown = decoder_read(&scratch, cubin->arch.sm, bytes, false, &code);
    scores[cubin->arch.sm].instructions += code.count;
    scores[cubin->arch.sm].undecoded += unknown;
    serial++;
    for (uint32_t i = 0; unknown && i < code.count; i++) {
        if (!is_unknown(&code.items[i]))
            continue;
        Miss *miss = miss_of(cubin->arch.sm, word_read(bytes.data + code.items[i].offset));
        scores[cubin->arch.sm].unknown.arena = &arena;
        if (!miss->functions)
            text_add_bytes(&scores[cubin->arch.sm].unknown, (const char *)bytes.data + code.items[i].offset,
                           INSTRUCTION_BYTES);
        miss->functions += miss->last_function != serial;
        miss->last_function = serial;
    }
    arena_free(&scratch);
    return !unknown;
}

// A kernel is whole if all that it calls is, too.
static void count_cubin(const Cubin *cubin)
{
    const CubinFunction *functions = cubin->functions.items;
    uint32_t count = cubin->arch.sm <= NEWEST_SM ? cubin->functions.count : 0;
    bool *is_whole = NEW_ARRAY(&arena, bool, count);
    for (uint32_t i = 0; i < count; i++)
        is_whole[i] = name_is_closed(functions[i].symbol->name) || count_function(cubin, &functions[i]);
    for (bool spreads = true; spreads;) {
        spreads = false;
        for (uint32_t i = 0; i < count; i++)
            EACH (const CubinFunction *, callee, functions[i].callees)
                if (is_whole[i] && !is_whole[*callee - functions])
                    is_whole[i] = false, spreads = true;
    }
    for (uint32_t i = 0; i < count; i++) {
        if (functions[i].symbol->is_kernel && !name_is_closed(functions[i].symbol->name)) {
            scores[cubin->arch.sm].kernels++;
            scores[cubin->arch.sm].whole_kernels += is_whole[i];
        }
    }
}

// The listing is kept under the words' hash, so that scoring another table needs little of nvdisasm.
static bool list_words(const char *folder, unsigned sm, Bytes words, InstructionList *listed, Error *error)
{
    const char *stem = arena_format(&arena, "%s/%lx", folder, hash_bytes(words.data, words.size, sm));
    const char *saved = arena_format(&arena, "%s.txt", stem);
    Outcome outcome = {0};
    if (!file_read(&arena, saved, &outcome.output, error)) {
        const char *target = arena_format(&arena, "SM%u%s", sm, sm >= 90 ? "a" : "");
        const char *line[] = {"nvdisasm", "--no-dataflow", "--binary", target, stem};
        if (!file_write(stem, words, error) ||
            !process_run(&arena, &(Command){.words = {line, COUNT_OF(line), 0}}, &outcome, error))
            return false;
        if (outcome.status)
            return fail(error, "%s: %s", stem, outcome.errors);
        if (!file_write(saved, outcome.output, error))
            return false;
    }
    const char *section = arena_format(&arena, ".section\twords,\n%s", (const char *)outcome.output.data);
    const Listing *listing = listing_index(&arena, (Bytes){(const uint8_t *)section, strlen(section)});
    return listing_parse(listing, "words", &arena, listed, error) &&
           (listed->count == words.size / INSTRUCTION_BYTES || fail(error, "%s lacks some instructions", saved));
}

static bool say_misses(const char *folder, unsigned sm, Error *error)
{
    Bytes words = {(const uint8_t *)scores[sm].unknown.data, scores[sm].unknown.size};
    InstructionList listed = {0};
    if (words.size && !list_words(folder, sm, words, &listed, error))
        return false;
    EACH (const Instruction, in, listed)
        printf("sm_%u: unknown in %lu functions: %s\n", sm, miss_of(sm, word_read(words.data + in->offset))->functions,
               in->text);
    return true;
}

static void compare_sample(unsigned sm, Instruction *own, const Instruction *listed)
{
    // Outside a cubin, nvdisasm gives a target as a number.
    for (unsigned i = 0; i < own->operand_count && i < listed->operand_count; i++) {
        if (own->operands[i].kind == OPERAND_TARGET && own->operands[i].value == (uint32_t)listed->operands[i].value)
            own->operands[i].kind = OPERAND_INTEGER, own->operands[i].value = listed->operands[i].value;
    }
    scores[sm].compared++;
    if (!instructions_agree(own, listed)) {
        scores[sm].disagreeing++;
        printf("sm_%u: DISAGREES: %s    is read as    %s\n", sm, listed->text, own->text);
    }
}

static bool compare_samples(const char *folder, unsigned sm, Error *error)
{
    Bytes words;
    InstructionList own = {0}, listed = {0};
    if (!file_read(&arena, arena_format(&arena, "%s/sm_%u.bin", folder, sm), &words, error) ||
        !list_words(folder, sm, words, &listed, error))
        return false;
    decoder_read(&arena, sm, words, true, &own);
    for (uint32_t i = 0; i < own.count && i < listed.count; i++)
        if (!is_unknown(&own.items[i]))
            compare_sample(sm, &own.items[i], &listed.items[i]);
    return true;
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return fputs("usage: forms_score FOLDER BINARY...\n", stderr), 2;
    static Sampler sampler = {.also = count_cubin};
    sampler.folder = argv[1];
    if (!sampler_run(&sampler, argv + 2, argc - 2))
        return 2;
    bool disagrees = false;
    for (unsigned sm = OLDEST_SM; sm <= NEWEST_SM; sm++) {
        const Score *score = &scores[sm];
        Error error;
        if (!score->instructions)
            continue;
        if (!say_misses(argv[1], sm, &error) || !compare_samples(argv[1], sm, &error))
            return fprintf(stderr, "forms_score: %s\n", error.message), 2;
        printf("sm_%u: %lu of %lu kernels in full (%.2f%%); %lu of %lu instructions unknown; %lu of %lu samples "
               "disagree\n",
               sm, score->whole_kernels, score->kernels,
               100.0 * (double)score->whole_kernels / (double)MAX(score->kernels, 1), score->undecoded,
               score->instructions, score->disagreeing, score->compared);
        disagrees |= score->disagreeing > 0;
    }
    return disagrees;
}
