// Checks the searches against the CPU, and times them.
#include "../example.h"
#include "search.h"

enum { FULL_COUNT = 1 << 22, POISON = 0xff };

typedef struct Variant {
    const char *role, *name;
    Search *search;
} Variant;

static const Variant variants[] = {
    {"first", "atomicAdd in the unrolled loop", search_first},
    {"variant", "printf in the unrolled loop", search_printf},
    {"variant", "#pragma unroll 1", search_rolled},
    {"variant", "capped at 48 registers", search_capped},
    {"variant", "one shared cold path", search_one_cold_path},
    {"tuned", "one shared cold path behind a filter", search_tuned},
    {"limit", "keep only one hit", search_keep_one},
};
static const Variant *const variants_end = variants + sizeof variants / sizeof *variants;

static void reference_words(uint64_t key, uint64_t *words)
{
    for (uint64_t i = 0; i < SEARCH_WORDS; i++)
        words[i] = (key + i) * (2 * i + 1) * 0xd1342543de82ef95;
    for (unsigned step = 0; step < SEARCH_ROUNDS * SEARCH_WORDS; step++) {
        uint64_t sum = words[step % SEARCH_WORDS] + words[(step + 13) % SEARCH_WORDS];
        unsigned turn = 1 + step % 31;
        words[step % SEARCH_WORDS] = (sum << turn | sum >> (64 - turn)) ^ words[(step + 27) % SEARCH_WORDS];
    }
}

static uint64_t reference_word(uint64_t key, int word)
{
    uint64_t words[SEARCH_WORDS];
    reference_words(key, words);
    return words[word];
}

// Returns the number of matches, and stores the first `capacity`, in the order of hits_compare.
static size_t reference_search(const uint64_t *keys, Query query, Hit *hits, size_t capacity)
{
    size_t found = 0;
    for (size_t key = 0; key < query.count; key++) {
        uint64_t words[SEARCH_WORDS];
        reference_words(keys[key], words);
        for (unsigned word = 0; word < SEARCH_WORDS; word++)
            for (unsigned token = 0; token < SEARCH_TOKENS; token++)
                if (words[word] == query.tokens[token] && found++ < capacity)
                    hits[found - 1] = Hit{key, word, token};
    }
    return found;
}

static int keys_compare(const void *left, const void *right)
{
    uint64_t a = ((const Hit *)left)->key, b = ((const Hit *)right)->key;
    return (a > b) - (a < b);
}

static int hits_compare(const void *left, const void *right)
{
    const Hit *a = (const Hit *)left, *b = (const Hit *)right;
    if (a->key != b->key)
        return keys_compare(a, b);
    return a->word != b->word ? (a->word < b->word ? -1 : 1) : (a->token > b->token) - (a->token < b->token);
}

// One search, on the host and on the device.
typedef struct Problem {
    uint64_t *keys;
    Query query;
    HitBuffer buffer; // with one more slot than it admits to, which must stay as it is
    Search *search;
} Problem;

// The tokens are taken from this key's words.
static const uint64_t planted = 0x0123456789abcdef;

// Random keys, with `planted` as the last one and at every `spacing` before it.
static Problem problem_create(size_t count, size_t spacing, size_t capacity)
{
    Problem problem = {
        (uint64_t *)host_alloc(count * sizeof(uint64_t)), {NULL, count, {}}, {NULL, capacity, NULL}, NULL};
    unsigned long long state = count;
    for (size_t i = 0; i < count; i++) {
        uint64_t high = random_word(&state), key = high << 32 | random_word(&state);
        problem.keys[i] = (count - 1 - i) % spacing ? key : planted;
    }
    if (count) {
        CHECK(cudaMalloc((void **)&problem.query.keys, count * sizeof(uint64_t)));
        CHECK(cudaMemcpy((void *)problem.query.keys, problem.keys, count * sizeof(uint64_t), cudaMemcpyHostToDevice));
    }
    CHECK(cudaMalloc(&problem.buffer.hits, (capacity + 1) * sizeof(Hit)));
    CHECK(cudaMalloc(&problem.buffer.found, sizeof *problem.buffer.found));
    return problem;
}

static void problem_destroy(Problem *problem)
{
    free(problem->keys);
    CHECK(cudaFree((void *)problem->query.keys));
    CHECK(cudaFree(problem->buffer.hits));
    CHECK(cudaFree(problem->buffer.found));
}

static void problem_aim(Problem *problem, uint64_t first_token, uint64_t second_token)
{
    problem->query.tokens[0] = first_token;
    problem->query.tokens[1] = second_token;
}

// Runs a search on a poisoned buffer, copies all its slots to `hits`, and returns *found.
static size_t problem_run(const Problem *problem, Search *search, Hit *hits)
{
    size_t bytes = (problem->buffer.capacity + 1) * sizeof(Hit);
    unsigned long long found;
    CHECK(cudaMemset(problem->buffer.hits, POISON, bytes));
    CHECK(cudaMemset(problem->buffer.found, POISON, sizeof found));
    CHECK(search(problem->query, problem->buffer, 0));
    CHECK(cudaMemcpy(hits, problem->buffer.hits, bytes, cudaMemcpyDeviceToHost));
    CHECK(cudaMemcpy(&found, problem->buffer.found, sizeof found, cudaMemcpyDeviceToHost));
    return found;
}

// The count must be exact, even on overflow, and the stored hits real and all different.
static void variant_check(const Variant *variant, const Problem *problem, const Hit *matches, size_t match_count)
{
    bool keeps_one = variant->search == search_keep_one;
    size_t capacity = problem->buffer.capacity, expected = keeps_one ? match_count > 0 : match_count;
    Hit *hits = (Hit *)host_alloc((capacity + 1) * sizeof(Hit));
    size_t found = problem_run(problem, variant->search, hits), stored = found < capacity ? found : capacity;
    EXPECT(found == expected, "%s: %zu hits in %zu keys, not %zu", variant->name, found, problem->query.count,
           expected);
    qsort(hits, stored, sizeof(Hit), hits_compare);
    for (size_t i = 0; i < stored; i++) {
        EXPECT(bsearch(&hits[i], matches, match_count, sizeof(Hit), keeps_one ? keys_compare : hits_compare),
               "%s: hit %zu is no match", variant->name, i);
        EXPECT(!i || hits_compare(&hits[i - 1], &hits[i]), "%s: hit %zu is stored twice", variant->name, i);
    }
    for (size_t i = stored; i <= capacity; i++)
        EXPECT(hits[i].key == UINT64_MAX, "%s: wrote slot %zu, with %zu hits to store", variant->name, i, stored);
    free(hits);
}

static void problem_check(const Problem *problem, size_t planted_matches)
{
    Hit *matches = (Hit *)host_alloc(planted_matches * sizeof(Hit));
    size_t found = reference_search(problem->keys, problem->query, matches, planted_matches);
    EXPECT(found == planted_matches, "the reference finds %zu of %zu planted matches", found, planted_matches);
    for (const Variant *variant = variants; variant < variants_end; variant++)
        if (variant->search != search_printf)
            variant_check(variant, problem, matches, found);
    free(matches);
}

static void check_tokens(size_t count, size_t spacing, size_t capacity)
{
    Problem problem = problem_create(count, spacing, capacity);
    size_t copies = (count + spacing - 1) / spacing;
    uint64_t head = reference_word(planted, 0), tail = reference_word(planted, SEARCH_WORDS - 1);
    problem_aim(&problem, head, tail); // two hits in one thread
    problem_check(&problem, 2 * copies);
    problem_aim(&problem, tail, tail); // two hits on one word
    problem_check(&problem, 2 * copies);
    problem_aim(&problem, head ^ 1ULL << 63, tail ^ 1); // one half of each word matches
    problem_check(&problem, 0);
    problem_destroy(&problem);
}

static void check_every_pair(void)
{
    Problem problem = problem_create(3, 3, 1);
    for (int pair = 0; pair < SEARCH_WORDS * SEARCH_TOKENS; pair++) {
        problem_aim(&problem, 0, 0);
        problem.query.tokens[pair % SEARCH_TOKENS] = reference_word(planted, pair / SEARCH_TOKENS);
        problem_check(&problem, 1);
    }
    problem_destroy(&problem);
}

static void check_arguments(void)
{
    Problem problem = problem_create(1, 1, 1);
    Query query = problem.query;
    HitBuffer buffer = problem.buffer;
    EXPECT(search_tuned(Query{NULL, 1, {}}, buffer, 0) == cudaErrorInvalidValue, "no keys, and no error");
    EXPECT(search_tuned(Query{query.keys, SIZE_MAX, {}}, buffer, 0) == cudaErrorInvalidValue, "too many keys pass");
    EXPECT(search_tuned(query, HitBuffer{NULL, 1, buffer.found}, 0) == cudaErrorInvalidValue,
           "no buffer, and no error");
    EXPECT(search_tuned(query, HitBuffer{buffer.hits, 1, NULL}, 0) == cudaErrorInvalidValue,
           "no counter, and no error");
    problem_destroy(&problem);
}

static void check_small(void)
{
    check_tokens(0, 1, 4);
    check_tokens(1, 1, 2);       // an exact fit
    check_tokens(127, 127, 1);   // one slot too few
    check_tokens(129, 64, 0);    // only counting
    check_tokens(1001, 1, 4096); // every thread hits
    check_tokens(10007, 3, 333); // many blocks compete for a full buffer
    check_every_pair();
    check_arguments();
    printf("all results match the reference\n");
}

static cudaError_t problem_enqueue(const void *context, cudaStream_t stream)
{
    const Problem *problem = (const Problem *)context;
    return problem->search(problem->query, problem->buffer, stream);
}

static void time_variants(Problem *problem)
{
    for (const Variant *variant = variants; variant < variants_end; variant++) {
        Problem timed = *problem;
        timed.search = variant->search;
        if (variant->search == search_printf)
            problem_aim(&timed, 0, 0); // it is timed without a hit, so that it prints nothing among the rows
        print_row(variant->role, variant->name, time_job(problem_enqueue, &timed, 10), 1e-9 * FULL_COUNT, "Gkeys");
    }
}

int main(int argc, char **argv)
{
    Mode mode = example_start(argc, argv);
    if (mode == MODE_CHECK) {
        check_small();
        return 0;
    }
    Problem problem = problem_create(FULL_COUNT, FULL_COUNT / 4, 1024);
    problem_aim(&problem, reference_word(planted, 5), reference_word(planted, 22));
    if (mode == MODE_TIME) {
        problem_check(&problem, 8);
        time_variants(&problem);
    } else {
        CHECK((mode == MODE_FIRST ? search_first : search_tuned)(problem.query, problem.buffer, 0));
        CHECK(cudaDeviceSynchronize());
    }
    problem_destroy(&problem);
}
