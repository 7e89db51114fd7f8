// needless-copy: data that its target holds already, or that goes to the host only to come back.
#include "timeline/program_rule.h"
#include "timeline/uses.h"

// Bounds on the work: the costliest places, an even sample of each one's copies, and the calls between those.
enum { MOST_PLACES = 48, MOST_JUDGED = 256, MOST_CALLS_SCANNED = 1 << 20 };

// A place that takes less of the time is not worth reading kernels for.
static const double LEAST_SHARE = 0.002;

// Up to this size, a value that is fetched and then set to the same again is a flag or a counter.
enum { LARGEST_FLAG = 64 };

// The earlier copies that bear on one. Each is NO_CALL if there is none, or if events were dropped since.
typedef struct CopyHistory {
    uint32_t previous; // of the same device memory
    uint32_t hashed;   // likewise, with a hash
    uint32_t download; // for an upload: of as many bytes, with no launch since
    bool is_raced;     // a kernel that was launched earlier had not ended
    bool is_needless;
} CopyHistory;

typedef enum Waste {
    WASTE_UP,
    WASTE_DOWN,
    WASTE_WITHIN,
    WASTE_RETURN,
    WASTE_MOVE,
    WASTE_DETOUR,
    WASTE_MAYBE_DETOUR,
    WASTES
} Waste;

typedef struct CopySearch {
    HostRun *run;
    CopyHistory *history; // by call
    ProposedFix proposals[WASTES];
    int64_t budget; // of calls to scan
} CopySearch;

static const Event *event_at(const CopySearch *search, uint32_t call)
{
    return call_at(search->run, call)->event;
}

// The latest call from `since` on that has this key, which `call` then becomes unless it is NO_CALL.
static uint32_t latest(Map *map, MemorySpan key, uint32_t since, uint32_t call)
{
    uint32_t *slot = MAP_SLOT(map, &key, sizeof key, uint32_t), found = *slot > since ? *slot - 1 : NO_CALL;
    *slot = call == NO_CALL ? *slot : call + 1;
    return found;
}

static void trace_history(CopySearch *search)
{
    const HostRun *run = search->run;
    Map on_device = {.arena = run->scratch}, downloads = {.arena = run->scratch};
    uint32_t stretch_start = 0, last_launch = 0;
    double busy_until = 0;
    for (uint32_t at = 0; at < run->whatif->calls.count; at++) {
        const TimedCall *call = call_at(run, at);
        const Event *event = call->event;
        if (at && call->stretch != call[-1].stretch)
            last_launch = stretch_start = at;
        if (event->kind == CALL_LAUNCH || event->kind == CALL_GRAPH) {
            last_launch = at;
            busy_until = MAX(busy_until, call->work_end);
        }
        CopyHistory *it = &search->history[at];
        *it = (CopyHistory){NO_CALL, NO_CALL, NO_CALL, .is_raced = busy_until > call->work_start};
        CopyWay way = copy_way(event);
        if (way == COPY_OTHER || event->flags & EVENT_STRIDED)
            continue;
        it->previous = latest(&on_device, copy_device_side(event), stretch_start, at);
        if (it->previous != NO_CALL)
            it->hashed = event_at(search, it->previous)->flags & EVENT_HASHED ? it->previous
                                                                              : search->history[it->previous].hashed;
        if (way == COPY_WITHIN)
            continue;
        const MemorySpan keys[] = {copy_host_side(event), copy_device_side(event), {0, event->bytes}};
        for (size_t i = 0; i < COUNT_OF(keys) && it->download == NO_CALL; i++) {
            uint32_t found = latest(&downloads, keys[i], last_launch, way == COPY_DOWN ? at : NO_CALL);
            it->download = way == COPY_UP ? found : NO_CALL;
        }
    }
}

// Kernels' code is read only if nothing else tells.
static bool is_written_between(CopySearch *search, uint32_t first, uint32_t last, MemorySpan memory)
{
    search->budget -= last - first;
    for (int reads_code = 0; reads_code < 2; reads_code++)
        for (uint32_t at = last - 1; at > first; at--)
            if (call_may_use(search->run->process, event_at(search, at), memory, USE_WRITTEN, reads_code))
                return true;
    return false;
}

// What the host's own code writes shows only in the hashes. Equal data from another address in C is other input that
// happens to be the same, as black frames are.
static bool is_unchanged(CopySearch *search, uint32_t call)
{
    uint32_t previous = search->history[call].previous;
    const Event *copy = event_at(search, call), *before = event_at(search, previous);
    bool is_upload = copy_way(copy) == COPY_UP;
    bool is_elsewhere = copy_host_side(before).address != copy_host_side(copy).address;
    if (is_upload ? copy_way(before) == COPY_WITHIN || (is_elsewhere && !place_of_call(search->run, call)->is_python)
                  : search->history[previous].is_raced || is_elsewhere)
        return false;
    return !is_written_between(search, previous, call, copy_device_side(copy)) &&
           (is_upload || !is_written_between(search, previous, call, copy_host_side(copy)));
}

typedef struct HashTally {
    uint32_t same, different;
} HashTally;

static void tally(const CopySearch *search, HashTally *hashes, uint32_t a, uint32_t b)
{
    if (b == NO_CALL || !(event_at(search, a)->flags & event_at(search, b)->flags & EVENT_HASHED))
        return;
    ++*(event_at(search, a)->hash == event_at(search, b)->hash ? &hashes->same : &hashes->different);
}

static bool all_agree(HashTally hashes)
{
    return hashes.same >= 2 && !hashes.different;
}

// The copies that repeat an earlier one, as far as hashes tell. An upload needs a pair that agrees for its own memory.
// A download whose data keeps changing has a writer that the log lacks, such as another process.
static IndexList find_repeats(CopySearch *search, const CallGroup *group)
{
    Map by_memory = {.arena = search->run->scratch};
    IndexList repeats = {0};
    HashTally uploads = {0};
    for (int pass = 0; pass < 2; pass++)
        EACH (const uint32_t, call, group->calls) {
            if (search->history[*call].previous == NO_CALL)
                continue;
            MemorySpan memory = copy_device_side(event_at(search, *call));
            HashTally *own = MAP_SLOT(&by_memory, &memory, sizeof memory, HashTally);
            bool is_upload = copy_way(event_at(search, *call)) == COPY_UP;
            if (!pass)
                tally(search, own, *call, search->history[*call].hashed);
            if (!pass && is_upload)
                tally(search, &uploads, *call, search->history[*call].hashed);
            if (pass && (is_upload ? own->same && all_agree(uploads) : own->different <= own->same / 2))
                PUSH(search->run->scratch, repeats, *call);
        }
    return repeats;
}

// Where every copy of the sample is needless, so are those between.
static void find_unchanged(CopySearch *search, const CallGroup *group)
{
    IndexList repeats = find_repeats(search, group);
    uint32_t judged = 0, needless = 0, step = repeats.count / MOST_JUDGED | 1;
    search->budget = MOST_CALLS_SCANNED;
    for (uint32_t i = 0; i < repeats.count && search->budget > 0; i += step, judged++)
        needless += search->history[repeats.items[i]].is_needless = is_unchanged(search, repeats.items[i]);
    EACH (const uint32_t, call, repeats)
        search->history[*call].is_needless |= needless == judged && judged >= FEWEST_REPEATS;
}

static void blame(CopySearch *search, Waste waste, uint32_t call, bool drops)
{
    ProposedFix *proposal = &search->proposals[waste];
    proposal->where = proposal->where ? proposal->where : place_of_call(search->run, call);
    PUSH(search->run->scratch, proposal->calls, call);
    if (drops)
        change_call(search->run, &proposal->changes, call, CHANGE_DROP, 0);
    search->history[call].is_needless = false;
}

// What the uploads of one place have in common with the downloads before them.
typedef struct RoundTrips {
    IndexList uploads;
    HashTally with_download, with_last; // the second with the place's last upload that has a hash
    bool shares_host, shares_device;
} RoundTrips;

static RoundTrips gather_trips(const CopySearch *search, const CallGroup *group)
{
    RoundTrips trips = {.shares_host = true, .shares_device = true};
    uint32_t hashed = NO_CALL;
    EACH (const uint32_t, call, group->calls) {
        uint32_t download = search->history[*call].download;
        if (download == NO_CALL || search->history[download].is_needless)
            continue;
        const Event *up = event_at(search, *call), *down = event_at(search, download);
        const Event *sent = call_at(search->run, *call)->work, *fetched = call_at(search->run, download)->work;
        if (sent && fetched && sent->lane != fetched->lane)
            continue; // from one GPU to another, which may have no other way
        PUSH(search->run->scratch, trips.uploads, *call);
        tally(search, &trips.with_download, *call, download);
        tally(search, &trips.with_last, *call, hashed);
        hashed = up->flags & EVENT_HASHED ? *call : hashed;
        trips.shares_host &= up->from == down->to;
        trips.shares_device &= up->to == down->from;
    }
    return trips;
}

// A loop that uploads new input, computes and fetches the result looks like a detour from its second step on. So only
// one whose very first upload follows a download is taken for one.
static Waste judge_trips(const CopySearch *search, const CallGroup *group, const RoundTrips *trips)
{
    if (trips->uploads.count < FEWEST_REPEATS || 2 * trips->uploads.count < group->calls.count)
        return WASTES;
    if (all_agree(trips->with_download) && (trips->shares_host || trips->shares_device || trips->with_last.different))
        return trips->shares_device || group->where->is_python ? WASTE_RETURN : WASTE_MOVE;
    bool is_flag = event_at(search, trips->uploads.items[0])->bytes <= LARGEST_FLAG;
    bool starts_with_download = trips->uploads.items[0] == group->calls.items[0];
    bool is_same_data = trips->shares_host || (group->where->is_python && !is_flag);
    if (!trips->with_last.different && (is_flag || !starts_with_download || !is_same_data))
        return WASTES; // it restores what a kernel overwrote
    if (starts_with_download && is_same_data)
        return WASTE_DETOUR;
    return trips->shares_device && (trips->shares_host || starts_with_download) ? WASTE_MAYBE_DETOUR : WASTES;
}

// Unless the data returns as it was, a kernel takes the upload's place.
static void find_trips(CopySearch *search, const CallGroup *group)
{
    HostRun *run = search->run;
    RoundTrips trips = gather_trips(search, group);
    Waste waste = judge_trips(search, group, &trips);
    for (uint32_t i = 0; waste != WASTES && i < trips.uploads.count; i++) {
        uint32_t upload = trips.uploads.items[i];
        const Event *event = event_at(search, upload);
        bool stays = waste != WASTE_RETURN || event->to != event_at(search, search->history[upload].download)->from;
        blame(search, waste, search->history[upload].download, true);
        blame(search, waste, upload, !stays);
        if (!stays)
            continue;
        CallChangeList *changes = &search->proposals[waste].changes;
        const Gpu *gpu = run->whatif->gpu;
        change_call(run, changes, upload, CHANGE_NO_WAIT, 0);
        change_call(run, changes, upload, CHANGE_CALL, run->whatif->launch_ns);
        change_call(run, changes, upload, CHANGE_WORK,
                    1e3 * gpu->launch_us + 2 * (double)event->bytes / gpu->bandwidth.dram);
    }
}

static const struct {
    const char *message, *seen, *fix, *python_fix;
} WORDS[WASTES] = {
    [WASTE_UP] = {"are copied to the GPU again, though they have not changed",
                  "nothing wrote the GPU's copy since the last, and the sampled hashes of the host's are equal",
                  "copy them once, before the loop, and again only if the host or a kernel changes them",
                  "move the tensor to the GPU once, before the loop, and again only if it changes"},
    [WASTE_DOWN] = {"are copied back from the GPU, though nothing there has written them",
                    "no kernel, copy or memset wrote that memory since its last copy with the same host buffer",
                    "fetch only what a kernel has written since. If the host overwrites or frees its buffer in "
                    "between, keep a copy there",
                    "call .cpu() only after the tensor has changed, and keep its result"},
    [WASTE_WITHIN] = {"are copied within the GPU again, though they have not changed",
                      "no kernel, copy or memset wrote either side since the same copy",
                      "copy them once, before the loop, and again only if either side changes",
                      "copy or clone the tensor once, before the loop, and again only if either changes"},
    [WASTE_RETURN] = {"go to the host and come back unchanged on every step",
                      "the sampled hashes of each download and of the upload after it are equal",
                      "leave the data on the GPU between the steps: fetch it only when the host needs it, and send it "
                      "only if the host changed it",
                      "keep the tensor on the GPU between the steps, without .cpu() or .numpy()"},
    [WASTE_MOVE] = {"go through the host, unchanged, to another place on the same GPU",
                    "the sampled hashes of each download and of the upload after it are equal",
                    "unless the host needs the data too, copy it with cudaMemcpyDeviceToDevice or swap the pointers",
                    "unless the host needs the data too, use .clone() on the GPU"},
    [WASTE_DETOUR] =
        {"go to the host and come back on every step",
         "each upload follows a download of the same size, with no kernel between them",
         "if the host only computes on the data, and does not exchange it with a file or by MPI, do that "
         "in a kernel, so that the data stays on the GPU",
         "if the host only computes on the data, do that with torch operations, without .cpu() or .numpy()"},
};

static void offer(HostRun *run, ProposedFix it, Waste waste)
{
    it.calls = indices_sort_unique(it.calls);
    double bytes = 0;
    EACH (const uint32_t, call, it.calls)
        bytes += (double)call_at(run, *call)->event->bytes;
    if (waste == WASTE_MAYBE_DETOUR) {
        it.doubt = "The host may be uploading new input instead.";
        waste = WASTE_DETOUR;
    }
    if (run->has_peers && waste >= WASTE_RETURN)
        it.doubt = "Other processes run beside this one, and the data may go to them, as by MPI.";
    it.message = arena_format(run->arena, "%s %s", bytes_words(run->arena, whole_count(bytes / it.calls.count)),
                              WORDS[waste].message);
    it.evidence = arena_format(run->arena, "%u copies move %s; %s", it.calls.count,
                               bytes_words(run->arena, whole_count(bytes)), WORDS[waste].seen);
    it.why = waste < WASTE_RETURN ? "Memory on the GPU keeps its contents from one kernel to the next."
                                  : "The data crosses PCIe twice, and the GPU idles from the download to the upload.";
    it.fix = it.where->is_python ? WORDS[waste].python_fix : WORDS[waste].fix;
    propose(run, it);
}

void rule_needless_copy(HostRun *run)
{
    LIST(const CallGroup *) places = {0};
    EACH (const CallGroup, group, run->groups) {
        if (group->kind != CALL_COPY || group->count < FEWEST_REPEATS || places.count == MOST_PLACES)
            continue;
        double ns = 0;
        EACH (const uint32_t, call, group->calls)
            ns += (call_at(run, *call)->call_ns + call_at(run, *call)->work_ns) * call_at(run, *call)->weight;
        if (MAX(ns, group->ns) >= LEAST_SHARE * run->working_ns)
            PUSH(run->scratch, places, group);
    }
    if (!places.count)
        return;
    CopySearch search = {run, .history = NEW_ARRAY(run->scratch, CopyHistory, run->whatif->calls.count)};
    trace_history(&search);
    EACH (const CallGroup *, group, places)
        find_unchanged(&search, *group);
    EACH (const CallGroup *, group, places)
        find_trips(&search, *group);
    EACH (const CallGroup *, group, places)
        EACH (const uint32_t, call, (*group)->calls)
            if (search.history[*call].is_needless)
                blame(&search, (Waste)copy_way(event_at(&search, *call)), *call, true);
    for (Waste waste = 0; waste < WASTES; waste++)
        if (search.proposals[waste].calls.count + 1 >= FEWEST_REPEATS)
            offer(run, search.proposals[waste], waste);
}
