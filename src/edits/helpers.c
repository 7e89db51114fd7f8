#include "edits/helpers.h"

#include "base/text.h"
#include "edits/numbers.h"

const char HELPER_FOR_POWERS[] = "// x to the power of N, by multiplying.\n"
                                 "template <int N, class T>\n"
                                 "inline __host__ __device__ auto @(T x) -> decltype(1.0f * x) {\n"
                                 "\tauto product = 1.0f * x;\n"
                                 "\tfor (int i = 1; i < N; i++)\n"
                                 "\t\tproduct *= x;\n"
                                 "\treturn product;\n"
                                 "}";

static const char *with_name(Proposer *proposer, const char *pattern, const char *name)
{
    Text text = {.arena = proposer->scratch};
    for (const char *at = pattern; *at; at++)
        text_add_bytes(&text, *at == '@' ? name : at, *at == '@' ? strlen(name) : 1);
    return text_string(&text);
}

static HelperUse *first_use(HelperUseList uses, HelperUse *use)
{
    HelperUse *first = use;
    EACH (HelperUse, other, uses)
        if (other->node->file == use->node->file && other->node < first->node && !strcmp(other->text, use->text))
            first = other;
    return first;
}

// A second fast_exp must not become fast_exp2.
static const char *fresh_name(Proposer *proposer, const HelperUse *use, StringList *taken)
{
    const char *name = use->name;
    for (unsigned number = 2; strcmp(tree_fresh_name(proposer->scratch, use->node, name, taken), name) != 0; number++)
        name = SAY("%s_%u", use->name, number);
    return name;
}

void splice_helpers(Proposer *proposer, HelperUseList uses)
{
    StringList taken = {0};
    EACH (HelperUse, use, uses)
        if (first_use(uses, use) == use) {
            use->name = fresh_name(proposer, use, &taken);
            splice_above(proposer, use->node, with_name(proposer, use->text, use->name));
        }
    EACH (HelperUse, use, uses)
        use->name = first_use(uses, use)->name;
}

// As in `1 / x`, an int must find the overload for floats too.
static const char *operand_type(Proposer *proposer, const Node *operand)
{
    return numeric_of(proposer, operand).kind != TYPE_INTEGER ? "float" : "int";
}

const char *helper_for_floats(Proposer *proposer, const Node *node, const char *fast)
{
    bool is_call = node->kind == NODE_CALL, has_two = !is_call || node->arguments.count == 2;
    bool is_host = node_function(node)->is_host;
    const char *space = is_host ? "inline __host__ __device__" : "inline __device__";
    const char *exact =
        is_call ? SAY("%s(%s)", node_text(proposer->scratch, node->callee), has_two ? "x, y" : "x") : "x / y";
    const char *floats =
        !has_two ? "float x"
                 : SAY("%s x, %s y", operand_type(proposer, is_call ? node->arguments.items[0] : node->left),
                       operand_type(proposer, is_call ? node->arguments.items[1] : node->right));
    const char *body = is_host
                           ? SAY("{\n#ifdef __CUDA_ARCH__\n\treturn %s;\n#else\n\treturn %s;\n#endif\n}", fast, exact)
                           : SAY("{ return %s; }", fast);
    const char *others =
        is_call && ends_with(node->name, "f") && !node->callee->is_from_macro
            ? ""
            : SAY("template <%s>\n%s auto @(%s) -> decltype(%s) { return %s; }\n",
                  has_two ? "class X, class Y" : "class X", space, has_two ? "X x, Y y" : "X x", exact, exact);
    return SAY("// %s, a little less exact for floats.\n%s%s float @(%s) %s", exact, others, space, floats, body);
}
