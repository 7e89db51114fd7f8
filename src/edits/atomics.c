// Makes fewer atomic updates, by joining their values first: in a register over a loop, or across a warp.
#include "edits/overlap.h"
#include "tree/effects.h"

static const AtomicKind atomic_kinds[] = {
    {"atomicAdd", "sum", "+="}, {"atomicSub", "sum", "+="},  {"atomicMin", "min", "min"}, {"atomicMax", "max", "max"},
    {"atomicOr", "bits", "|="}, {"atomicXor", "bits", "^="}, {"atomicAnd", "bits", "&="},
};

// The user's function does no more than pass its two parameters to an atomic. Gives that call.
static const Node *passed_on(const Node *function)
{
    if (!function || !function->body || function->arguments.count != 2 || function->body->children.count != 1)
        return NULL;
    const Node *call = function->body->children.items[0];
    call = call->kind == NODE_RETURN ? call->operand : call;
    bool passes = call && call_is_atomic(call) && call->arguments.count == 2 &&
                  node_variable(call->arguments.items[0]) == function->arguments.items[0] &&
                  node_variable(call->arguments.items[1]) == function->arguments.items[1];
    const NodeType *given = function->arguments.items[1]->type, *wanted = function->arguments.items[0]->type->target;
    given = given->kind == TYPE_REFERENCE ? given->target : given;
    bool converts = !given->is_dependent && (!wanted || given->kind != wanted->kind || given->size != wanted->size);
    return passes && !converts ? call : NULL;
}

// In a template, a name may stand for several functions. One of the user's by an atomic's name may do anything.
static const AtomicKind *kind_of(Proposer *proposer, const Node *call)
{
    const char *name = call->name;
    NodeList named = call->declaration ? (NodeList){(const Node **)&call->declaration, !!call->declaration->file, 1}
                                       : tree_functions_named(proposer->scratch, proposer->tree, name);
    EACH_OF (function, named) {
        const Node *inner = passed_on(function);
        if (!inner || (function != named.items[0] && strcmp(inner->name, name) != 0))
            return NULL;
        name = inner->name;
    }
    for (size_t i = 0; i < COUNT_OF(atomic_kinds); i++)
        if (!strcmp(name, atomic_kinds[i].name))
            return &atomic_kinds[i];
    return NULL;
}

static bool read_site(Proposer *proposer, const Node *call, AtomicSite *site)
{
    if (call->kind != NODE_CALL || call->arguments.count != 2 || !node_is_statement(call))
        return false;
    const Node *address = call->arguments.items[0];
    *site = (AtomicSite){call, address, call->arguments.items[1], kind_of(proposer, call), address->type->target};
    if (!site->type && node_is_operator(address, OPERATOR_ADDRESS))
        site->type = address->operand->type;
    return site->kind && site->type;
}

AtomicSiteList atomic_sites(Proposer *proposer, const Node *root)
{
    AtomicSiteList sites = {0};
    AtomicSite site;
    EACH_NODE (call, root)
        if (read_site(proposer, call, &site) && call->can_splice && !call->is_in_argument && site.address->can_splice &&
            site.value->can_splice && node_runs(proposer, call) &&
            (site.type->kind == TYPE_INTEGER || site.type->kind == TYPE_FLOAT ||
             (site.type->kind == TYPE_OTHER && site.type->is_dependent && !strchr(site.type->plain, '<'))))
            PUSH(proposer->scratch, sites, site);
    return sites;
}

// It is an update of the same kind, or the address of one, or the atomic inside a function that passes it on.
static bool is_like(Proposer *proposer, const Node *access, const AtomicSite *site)
{
    AtomicSite other;
    const Node *function = node_function(access);
    if (access->kind == NODE_CALL && passed_on(function) == access && !strcmp(access->name, site->kind->name)) {
        EACH_OF (use, function->uses)
            if (!node_is_statement(use->parent))
                return false;
        return true;
    }
    if (node_is_operator(access->parent, OPERATOR_ADDRESS))
        access = access->parent->parent;
    while (access->kind == NODE_CAST)
        access = access->parent;
    return read_site(proposer, access, &other) && other.kind == site->kind &&
           (other.type->is_dependent || site->type->is_dependent ||
            !strcmp(other.type->canonical, site->type->canonical));
}

// It spins, perhaps for someone who waits to see the update.
static bool is_wait(Proposer *proposer, const Node *loop)
{
    if (loop->kind != NODE_WHILE && loop->kind != NODE_DO)
        return false;
    Effects body = node_effects(proposer->scratch, loop->body);
    return !body.writes.count && !body.stores.count && loop_effects(proposer, loop->condition).synchronises;
}

// A call in a template has no declaration, so its effects are looked up by name.
static bool is_understood(Proposer *proposer, const Node *node)
{
    if (node->kind == NODE_CALL && !node->declaration)
        return call_is_atomic(node) || tree_functions_named(proposer->scratch, proposer->tree, node->name).count ||
               node_is_call(node, "min max abs fabs sqrt exp log pow floor __ldg");
    return !node_is_opaque_asm(node) && !(node->kind == NODE_CALL && starts_with(node->name, "__threadfence")) &&
           !node_is_call(node, "sync __trap memcpy");
}

// Nothing in the scope looks at the array, or tells other threads that they may.
bool atomic_can_wait(Proposer *proposer, const AtomicSite *site, const Node *scope, Premises *premises)
{
    NodeList roots = function_reach(proposer->scratch, scope);
    EACH_OF (root, roots) {
        Effects effects = node_effects(proposer->scratch, root);
        EACH_NODE (node, root)
            if (!is_understood(proposer, node) || is_wait(proposer, node))
                return false;
        APPEND(proposer->scratch, effects.loads, effects.stores);
        EACH_OF (access, effects.loads)
            if (!is_like(proposer, access, site) && !accesses_are_apart(proposer, access, site->call, premises))
                return false;
    }
    return true;
}

const char *atomic_identity(const AtomicSite *site)
{
    const NodeType *type = site->type;
    bool is_wide = type->size == sizeof(int64_t), is_minimum = !strcmp(site->kind->word, "min");
    if (strchr(site->kind->join, '='))
        return *site->kind->join != '&'     ? "0"
               : type->kind != TYPE_INTEGER ? NULL
               : is_wide                    ? "~0ull"
               : type->is_signed            ? "~0"
                                            : "~0u";
    if (type->kind != TYPE_INTEGER)
        return NULL;
    if (!type->is_signed)
        return !is_minimum ? "0" : is_wide ? "~0ull" : "~0u";
    return is_minimum ? (is_wide ? "0x7fffffffffffffffLL" : "0x7fffffff")
           : is_wide  ? "~0x7fffffffffffffffLL"
                      : "~0x7fffffff";
}

static bool is_exact(Proposer *proposer, const AtomicSite *site)
{
    NodeList calls = function_calls(proposer->scratch, node_function(site->call));
    if (site->type->kind != TYPE_OTHER)
        return site->type->kind == TYPE_INTEGER;
    EACH_OF (call, calls)
        if (instance_type(call, site->type)->kind != TYPE_INTEGER)
            return false;
    return calls.count;
}

Edit atomic_edit(Proposer *proposer, const AtomicSite *site, Edit edit)
{
    edit.place = edit.place.file ? edit.place : node_place(site->call);
    edit.grade = is_exact(proposer, site) ? edit.grade : GRADE_ROUNDING;
    edit.limits = 1 << LIMIT_ATOMICS;
    edit.moves_accesses = true;
    edit.saving = proposer->facts->limit.kind == LIMIT_ATOMICS ? 0.8 : 0;
    return edit;
}

const char *atomic_joined(Proposer *proposer, const AtomicSite *site, const char *total, const char *value)
{
    const char *join = site->kind->join;
    return strchr(join, '=') ? SAY("%s %s %s", total, join, value) : SAY("%s = %s(%s, %s)", total, join, total, value);
}

const char *atomic_value(Proposer *proposer, const AtomicSite *site)
{
    bool converts = strcmp(site->value->type->canonical, site->type->canonical) != 0 &&
                    !(site->value->has_value && strchr(site->kind->join, '='));
    return converts ? SAY("(%s)%s", site->type->plain, node_operand_text(proposer->scratch, site->value))
                    : node_text(proposer->scratch, site->value);
}

// The outermost loop over which its address stays, and its update can wait.
static const Node *summing_loop(Proposer *proposer, const AtomicSite *site, Premises *premises)
{
    const Node *found = NULL, *lambda = node_above(site->call, NODE_LAMBDA);
    const Node *address = node_is_operator(site->address, OPERATOR_ADDRESS) ? site->address->operand : site->address;
    for (const Node *loop = node_loop(site->call); loop && (!lambda || node_holds(lambda, loop));
         loop = node_loop(loop)) {
        Effects effects = loop_effects(proposer, loop);
        Premises more = *premises;
        if (effects.leaves || (effects.synchronises && node_function(loop) != proposer->kernel) ||
            !address_is_steady(proposer, address, address != site->address, loop, &effects, &more) ||
            !atomic_can_wait(proposer, site, effects.synchronises ? proposer->kernel : loop, &more))
            break;
        found = loop;
        *premises = more;
    }
    return found;
}

static void sum_in_registers(Proposer *proposer, const Finding *finding, AtomicSiteList sites)
{
    Edit edit = {"register-atomics", .then = "warp-atomics grid-size"};
    StringList taken = {0}, names = {0};
    Premises premises = {0};
    EACH (const AtomicSite, site, sites) {
        const Node *loop = atomic_identity(site) ? summing_loop(proposer, site, &premises) : NULL;
        if (!loop)
            continue;
        const char *array = access_name(proposer, site->call), *type = site->type->plain, *none = atomic_identity(site);
        const char *total = tree_fresh_name(proposer->scratch, loop, SAY("%s_%s", array, site->kind->word), &taken);
        splice_lines_before(proposer, loop, SAY("%s %s = %s;", type, total, none));
        splice_over(proposer, site->call, atomic_joined(proposer, site, total, atomic_value(proposer, site)));
        splice_lines_after(proposer, loop,
                           SAY("if (%s != %s)\n\t%s(%s, %s);", total, none, site->call->name,
                               node_text(proposer->scratch, site->address), total));
        names_add(proposer, &names, array);
        edit = atomic_edit(proposer, site, edit);
    }
    edit.title = SAY("update %s once, after the loop", names_text(proposer, names));
    edit.assumption = premises_text(proposer, &premises);
    offer(proposer, finding, edit);
}

// __syncwarp keeps each lane's later accesses behind the update that another made for it.
static const char *warp_helper(Proposer *proposer, const AtomicSite *site, const char *name)
{
    bool is_open = site->type->kind == TYPE_OTHER;
    const Node *body = node_function(site->call)->body;
    const char *type = is_open ? "T" : site->type->canonical;
    return SAY("// One %s for all the lanes of a warp that come here with the same address.\n"
               "%sstatic __device__ __forceinline__ void %s(%s *address, %s value)%s{\n"
               "\tunsigned peers = __match_any_sync(__activemask(), (unsigned long long)address);\n"
               "\tint lane = (threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z)) %% 32;\n"
               "\t%s total = value;\n"
               "\tif (peers == 0xffffffff) {\n"
               "\t\tfor (int gap = 16; gap > 0; gap /= 2)\n"
               "\t\t\t%s;\n"
               "\t} else {\n"
               "\t\tfor (unsigned rest = peers & (peers - 1); rest; rest &= rest - 1)\n"
               "\t\t\t%s;\n"
               "\t}\n"
               "\tif (lane == __ffs(peers) - 1)\n"
               "\t\t%s(address, total);\n"
               "\t__syncwarp(peers);\n"
               "}",
               site->kind->name, is_open ? "template <typename T, typename U>\n" : "", name, type, is_open ? "U" : type,
               offset_starts_line(body->file, body->range.begin) ? "\n" : " ", type,
               atomic_joined(proposer, site, "total", "__shfl_xor_sync(peers, total, gap)"),
               atomic_joined(proposer, site, "total",
                             SAY("__shfl_sync(peers, %svalue, __ffs(rest) - 1)", is_open ? "(T)" : "")),
               site->kind->name);
}

bool has_match(const Node *function)
{
    EACH_NODE (node, function)
        if (node_is_call(node, "__match_any_sync"))
            return true;
    return false;
}

static void sum_in_warps(Proposer *proposer, const Finding *finding, AtomicSiteList sites)
{
    Edit edit = {"warp-atomics", .then = "grid-size"};
    StringList taken = {0}, names = {0};
    EACH (const AtomicSite, site, sites) {
        const Node *function = node_function(site->call);
        if (function->is_host || has_match(function) || is_one_a_block(proposer, site->call) ||
            starts_with(function->name, "blockAtomic"))
            continue;
        const char *name = NULL;
        for (const AtomicSite *other = sites.items; other < site && !name; other++)
            if (other->kind == site->kind && node_function(other->call) == function &&
                !strcmp(other->type->canonical, site->type->canonical))
                name = names.items[other - sites.items];
        if (!name) {
            name = tree_fresh_name(proposer->scratch, function, SAY("warpA%s", site->kind->name + 1), &taken);
            splice_above(proposer, function, warp_helper(proposer, site, name));
        }
        while (names.count <= site - sites.items)
            PUSH(proposer->scratch, names, name);
        if (site->call->callee->can_splice && !site->call->is_from_macro)
            splice_over(proposer, site->call->callee, name);
        else
            splice_over(proposer, site->call,
                        SAY("%s(%s, %s)", name, node_text(proposer->scratch, site->address),
                            node_text(proposer->scratch, site->value)));
        edit = atomic_edit(proposer, site, edit);
    }
    edit.title = "join a warp's atomic updates of one address";
    offer(proposer, finding, edit);
}

void propose_atomics(Proposer *proposer, const Finding *finding)
{
    AtomicSiteList sites = {0};
    EACH_OF (function, proposer->functions) {
        AtomicSiteList own = passed_on(function) ? (AtomicSiteList){0} : atomic_sites(proposer, function);
        APPEND(proposer->scratch, sites, own);
    }
    sum_in_registers(proposer, finding, sites);
    if (proposer->facts->arch->sm >= FIRST_SM_WITH_MATCH)
        sum_in_warps(proposer, finding, sites);
}
