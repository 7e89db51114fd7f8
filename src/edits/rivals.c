// Tells apart the kernels of one name that a launch in a template may start.
#include "edits/launches.h"

// The specialisations and overloads that the launch may start in place of the kernel.
static NodeList rivals_of(const Proposer *proposer, const Node *launch)
{
    NodeList rivals = {0}, namesakes = tree_functions_named(proposer->scratch, proposer->tree, proposer->kernel->name);
    EACH_OF (other, namesakes)
        if (other != proposer->kernel && launch_is_open(launch))
            PUSH(proposer->scratch, rivals, other);
    return rivals;
}

bool have_rivals(const Proposer *proposer, NodeList launches)
{
    EACH_OF (launch, launches)
        if (rivals_of(proposer, launch).count)
            return true;
    return false;
}

static bool is_pattern(const Node *function)
{
    EACH_OF (child, function->children)
        if (child->kind == NODE_TEMPLATE_PARAMETER)
            return true;
    return false;
}

// The first pointer among the pattern's parameters that points to this T; else -1.
static int pointer_to(const Node *pattern, const Node *type)
{
    for (uint32_t i = 0; i < pattern->arguments.count; i++) {
        const NodeType *pointer = pattern->arguments.items[i]->type;
        if (pointer->kind == TYPE_POINTER && !strcmp(pointer->target->canonical, type->type->canonical))
            return (int)i;
    }
    return -1;
}

// True where the launch starts `special` and not `pattern`. It spoils the draft unless the types of pointers tell.
static const char *picks_text(Proposer *proposer, const Node *launch, const Node *special, const Node *pattern)
{
    const char *test = NULL;
    uint32_t count = launch->arguments.count;
    proposer->is_spoiled |= is_pattern(special) || !is_pattern(pattern) || special->arguments.count != count ||
                            pattern->arguments.count != count || launch->is_from_macro;
    for (uint32_t i = 0; i < count && !proposer->is_spoiled; i++) {
        const NodeType *own = special->arguments.items[i]->type, *open = pattern->arguments.items[i]->type;
        proposer->is_spoiled |=
            !open->is_dependent ? strcmp(own->canonical, open->canonical) != 0
                                : open->kind == TYPE_POINTER &&
                                      (own->kind != TYPE_POINTER || own->target->is_const != open->target->is_const);
    }
    EACH_OF (type, pattern->children) {
        if (type->kind != NODE_TEMPLATE_PARAMETER || proposer->is_spoiled)
            continue;
        int at = pointer_to(pattern, type);
        if ((proposer->is_spoiled = at < 0 || !launch->arguments.items[at]->can_splice))
            break;
        const char *one = SAY("std::is_convertible<decltype(%s), %s *>::value",
                              node_text(proposer->scratch, launch->arguments.items[at]),
                              special->arguments.items[at]->type->target->spelling);
        test = test ? SAY("%s && %s", test, one) : one;
    }
    return test ? test : "";
}

const char *rivals_test(Proposer *proposer, const Node *launch, StringList *taken)
{
    const char *test = NULL;
    NodeList rivals = rivals_of(proposer, launch);
    EACH_OF (rival, rivals) {
        if (!is_pattern(proposer->kernel) && !is_pattern(rival) && rivals.count > 1)
            continue; // the pattern's test tells these apart too
        const char *one = is_pattern(proposer->kernel)
                              ? picks_text(proposer, launch, rival, proposer->kernel)
                              : SAY("!(%s)", picks_text(proposer, launch, proposer->kernel, rival));
        test = test ? SAY("(%s) || (%s)", test, one) : one;
    }
    proposer->is_spoiled |= rivals.count && !test;
    if (!test)
        return NULL;
    const char *name = tree_fresh_name(proposer->scratch, launch, "starts_other", taken);
    splice_lines_before(proposer, node_statement(launch), SAY("const bool %s = %s;", name, test));
    return name;
}
