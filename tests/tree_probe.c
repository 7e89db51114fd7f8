// Prints the syntax tree of a source, or what the queries say of it.
// usage: tree_probe [--host] [--facts] [--summary] [--seconds N] [-p DIR] [--overlay PATH TEXT_FILE] FILE [nvcc's
// flags]
#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/file.h"
#include "tree/tree.h"

static Arena arena;

static void print_nodes(const char *label, NodeList nodes)
{
    printf(" %s=[", label);
    EACH_OF (node, nodes)
        printf("%s%s", node == nodes.items[0] ? "" : "; ",
               node_is_declaration(node) ? node->name : node_text(&arena, node));
    printf("]");
}

static void print_statement(const Node *node)
{
    Effects effects = node_effects(&arena, node);
    printf("%u statement", node->line);
    print_nodes("reads", effects.reads);
    print_nodes("writes", effects.writes);
    print_nodes("loads", effects.loads);
    print_nodes("stores", effects.stores);
    printf("%s%s%s%s", effects.synchronises ? " synchronises" : "", effects.leaves ? " leaves" : "",
           effects.is_opaque ? " opaque" : "", node_is_pure(node) ? " pure" : "");
    if (node->kind == NODE_ASSIGN && node_loop(node))
        printf(node_is_invariant(node->right, node_loop(node)) ? " invariant" : " varies");
    if (node->kind == NODE_ASSIGN)
        printf(" operand=`%s`", node_operand_text(&arena, node->right));
    if (node->line == node->last_line)
        printf(" text=`%s`", range_text(&arena, node->file, statement_range(node)));
    printf("\n");
}

static void print_loop(const Node *node)
{
    CountedLoop loop;
    printf("%u loop%s%s", node->line, loop_has_pragma(node) ? " pragma" : "",
           node_has_directive(node) ? " directive" : "");
    if (loop_is_counted(node, &loop))
        printf(" counted %s from `%s` while %s `%s` stride=%" PRId64 " iterations=%" PRId64 " %s", loop.variable->name,
               node_text(&arena, loop.start), operator_text(loop.comparison), node_text(&arena, loop.bound),
               loop.stride, loop.iterations, loop.is_regular ? "regular" : "irregular");
    printf("\n");
}

static void print_function(const Node *node)
{
    StringList taken = {0};
    const char *first = tree_fresh_name(&arena, node, "i", &taken),
               *second = tree_fresh_name(&arena, node, "i", &taken);
    printf("%u function %s calls=%u fresh=%s,%s,%s%s", node->line, node->name, function_calls(&arena, node).count,
           first, second, tree_fresh_name(&arena, node, "min", NULL),
           function_is_only_called(node) ? " only_called" : "");
    print_nodes("reach", function_reach(&arena, node));
    printf("%s\n", tree_kernel_at(node->file, node->last_line) == node ? " kernel" : "");
}

static void print_launch(const Node *node)
{
    printf("%u launch inside=`%s` grid=`%s`", node->line, range_text(&arena, node->file, node->inside),
           node_text(&arena, node_resolve(node->grid)));
    if (node->declaration && node->declaration->arguments.count && node->declaration->arguments.items[0]->type->target)
        printf(" element=%s", instance_type(node, node->declaration->arguments.items[0]->type->target)->canonical);
    printf("\n");
}

static void print_facts(const Tree *tree)
{
    EACH (const TreeFile *const, file, tree->files)
        printf("0 file %s indent=`%s` %s %s\n", path_base((*file)->path), tree_indent_unit(&arena, *file),
               strlen(tree_line_end(*file)) > 1 ? "crlf" : "lf", tree_braces_stand_alone(*file) ? "alone" : "attached");
    EACH_NODE (node, tree->root) {
        if (node_is_statement(node) && node->kind != NODE_BLOCK)
            print_statement(node);
        if (node_is_loop(node))
            print_loop(node);
        if (node->kind == NODE_FUNCTION && node->body)
            print_function(node);
        if (node->kind == NODE_LAUNCH)
            print_launch(node);
        if (node->kind == NODE_MACRO)
            printf("%u macro %s body=`%s` uses=%u\n", node->line, node->name,
                   range_text(&arena, node->file, node->inside), node->uses.count);
        if (node->kind == NODE_VARIABLE || node->kind == NODE_PARAMETER)
            printf("%u variable %s size=%" PRIu64 " uses=%u %s%s\n", node->line, node->name, node->type->size,
                   node->uses.count, variable_changes(node) ? "changes" : "fixed",
                   variable_escapes(node) ? " escapes" : "");
    }
}

static void print_summary(const Tree *tree)
{
    unsigned kernels = 0, broken = 0, open = 0;
    EACH_OF (function, tree->functions) {
        kernels += function->is_global;
        broken += function->has_error;
    }
    EACH_OF (launch, tree->launches)
        open += !launch->declaration;
    printf("nodes=%td functions=%u broken=%u kernels=%u launches=%u unresolved=%u errors=%u\n",
           tree->root->after - tree->root, tree->functions.count, broken, kernels, tree->launches.count, open,
           tree->errors.count);
}

int main(int argc, char **argv)
{
    BuildOptions options = {.arch.sm = DEFAULT_SM};
    Error error;
    StringList modes = {0};
    int at = 1;
    for (; at + 1 < argc && argv[at][0] == '-'; at++) {
        if (!strcmp(argv[at], "-p")) {
            options.build_dir = argv[++at];
        } else if (!strcmp(argv[at], "--seconds")) {
            options.deadline = clock_now() + strtod(argv[++at], NULL);
        } else if (!strcmp(argv[at], "--overlay") && at + 2 < argc) {
            PUSH(&arena, options.overlays, (Overlay){.path = argv[++at]});
            file_read(&arena, argv[++at], &LAST(options.overlays).text, &error);
        } else {
            PUSH(&arena, modes, argv[at]);
        }
    }
    for (int i = at + 1; i < argc; i++)
        PUSH(&arena, options.flags, argv[i]);
    const Tree *tree = (strings_have(modes, "--host") ? tree_parse_for_host : tree_parse)(
        &arena, at < argc ? argv[at] : "", &options, &error);
    if (!tree) {
        fprintf(stderr, "%s\n", error.message);
        return 2;
    }
    EACH (const char *const, message, tree->errors)
        fprintf(stderr, "%s\n", *message);
    Text text = {.arena = &arena};
    if (strings_have(modes, "--summary"))
        print_summary(tree);
    else
        node_dump(&text, tree->root);
    fputs(text_string(&text), stdout);
    if (strings_have(modes, "--facts"))
        print_facts(tree);
    return 0;
}
