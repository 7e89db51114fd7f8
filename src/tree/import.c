// Builds the tree from the child's tables, and links its nodes.
#include <stddef.h>

#include "base/map.h"
#include "base/reader.h"
#include "tree/tree.h"
#include "tree/wire.h"

typedef struct Importer {
    Arena *arena;
    Wire wire;
    Tree *tree;
    const char *strings;
    TreeFile *files;
    NodeType *types;
    Node *nodes, *stubs;
    Map declarations; // by key
} Importer;

// No index may lead outside its table, whatever libclang did to the child.
#define WITHIN(table, index) ((index) < importer->wire.table.count ? (index) : 0)

static const char *string_at(const Importer *importer, uint32_t index)
{
    return importer->strings + WITHIN(strings, index);
}

static const NodeType *type_at(const Importer *importer, uint32_t index)
{
    return &importer->types[WITHIN(types, index)];
}

static TreeFile *file_at(const Importer *importer, WirePlace place)
{
    return WITHIN(files, place.file) ? &importer->files[place.file] : NULL;
}

static Node *own(const Node *node)
{
    return (Node *)node;
}

static bool read_tables(Wire *wire, Bytes bytes)
{
    Reader reader = reader_at(bytes, 0);
#define READ_TABLE(Type, name)                                                                                         \
    wire->name.count = (uint32_t)read_u64(&reader);                                                                    \
    wire->name.items = (Type *)read_bytes(&reader, round_up(wire->name.count * sizeof(Type), 8)).data;
    WIRE_TABLES(READ_TABLE)
    return !reader.failed && wire->strings.count && wire->files.count > 1 && wire->types.count && wire->stubs.count &&
           wire->nodes.count;
}

static void import_files(Importer *importer)
{
    importer->files = NEW_ARRAY(importer->arena, TreeFile, importer->wire.files.count);
    for (uint32_t i = 1; i < importer->wire.files.count; i++) {
        WireFile record = importer->wire.files.items[i];
        TreeFile *file = &importer->files[i];
        size_t size = WITHIN(strings, (uint64_t)record.text + record.size) ? record.size : 0;
        *file = (TreeFile){importer->tree, string_at(importer, record.path),
                           .text = {(const uint8_t *)string_at(importer, record.text), size}};
        PUSH(importer->arena, file->lines, 0);
        for (uint32_t at = 0; at < size; at++)
            if (file->text.data[at] == '\n')
                PUSH(importer->arena, file->lines, at + 1);
        PUSH(importer->arena, importer->tree->files, file);
    }
}

static void import_types(Importer *importer)
{
    importer->types = NEW_ARRAY(importer->arena, NodeType, importer->wire.types.count);
    for (uint32_t i = 0; i < importer->wire.types.count; i++) {
        const WireType *record = &importer->wire.types.items[i];
        NodeType *type = &importer->types[i];
        *type = record->type;
        type->spelling = string_at(importer, record->spelling);
        type->plain = string_at(importer, record->plain);
        type->canonical = string_at(importer, record->canonical);
        if (type->kind == TYPE_POINTER || type->kind == TYPE_REFERENCE || type->kind == TYPE_ARRAY ||
            type->kind == TYPE_FUNCTION)
            type->target = type_at(importer, record->target);
        for (uint64_t at = record->parameters;
             at < MIN((uint64_t)record->parameters + record->parameter_count, importer->wire.indices.count); at++)
            PUSH(importer->arena, type->parameters, type_at(importer, importer->wire.indices.items[at]));
    }
}

static Node *import_nodes(Importer *importer, const WireNode *records, uint32_t count)
{
    Node *nodes = NEW_ARRAY(importer->arena, Node, count);
    for (uint32_t i = 0; i < count; i++) {
        const WireNode *record = &records[i];
        Node *node = &nodes[i];
        *node = record->node;
        node->name = string_at(importer, record->name);
        node->type = type_at(importer, record->type);
        node->converted = type_at(importer, record->converted);
        node->file = file_at(importer, record->begin);
        node->after = node + 1;
        for (uint64_t at = record->instance;
             at < MIN((uint64_t)record->instance + record->instance_count, importer->wire.arguments.count); at++) {
            WireArgument item = importer->wire.arguments.items[at];
            item.argument.type = item.type ? type_at(importer, item.type) : NULL;
            PUSH(importer->arena, node->instance, item.argument);
        }
    }
    return nodes;
}

static void put_in_slot(Importer *importer, Node *parent, const Node *child, WireSlot slot)
{
    const Node **fields[] = {
        [WIRE_LEFT] = &parent->left,
        &parent->right,
        &parent->operand,
        &parent->callee,
        &parent->init,
        &parent->condition,
        &parent->step,
        &parent->body,
        &parent->then,
        &parent->otherwise,
        &parent->grid,
        &parent->block,
        &parent->shared,
        &parent->stream,
    };
    if (slot == WIRE_ARGUMENT)
        PUSH(importer->arena, parent->arguments, child);
    else if (slot >= WIRE_LEFT && slot < COUNT_OF(fields))
        *fields[slot] = child;
}

// In a template clang leaves even the type of `p[i]` or `p + 1` open. Children come first.
static void infer_type(Node *node)
{
    const Node *from = node->left ? node->left : node->operand;
    if (!from || node->type->kind != TYPE_OTHER || !node->type->is_dependent || node->is_overloaded)
        return;
    const NodeType *type = from->type;
    bool is_address = type->kind == TYPE_POINTER || type->kind == TYPE_ARRAY;
    if (is_address && (node->kind == NODE_SUBSCRIPT || node_is_operator(node, OPERATOR_DEREFERENCE)))
        node->type = node->converted = type->target;
    else if (is_address && node->right && node_is_operator(node, OPERATOR_ADD))
        node->type = node->converted = type;
}

static void link_family(Importer *importer)
{
    uint32_t count = importer->wire.nodes.count;
    for (uint32_t i = 1; i < count; i++) {
        const WireNode *record = &importer->wire.nodes.items[i];
        Node *node = &importer->nodes[i], *parent = &importer->nodes[record->parent < i ? record->parent : 0];
        node->parent = parent;
        PUSH(importer->arena, parent->children, node);
        put_in_slot(importer, parent, node, record->slot);
        node->is_local = node->kind == NODE_PARAMETER || (node->kind == NODE_VARIABLE && node_is_statement(parent));
        if (node->kind == NODE_EXPANSION && node->file)
            PUSH(importer->arena, ((TreeFile *)node->file)->expansions, node);
    }
    for (Node *node = importer->nodes + count - 1; node > importer->nodes; node--) {
        Node *parent = own(node->parent);
        if (node->kind == NODE_SUBSCRIPT && !node->right) // with which a lambda copies an array
            node->kind = NODE_OTHER_EXPRESSION;
        infer_type(node);
        parent->after = MAX(parent->after, node->after);
        parent->has_error |= node->has_error && parent->kind != NODE_ROOT;
    }
}

static bool is_followed_by(const Node *node, char mark)
{
    return node->file && node->file->text.data[tree_skip_blanks(node->file, node->outer.end)] == (uint8_t)mark;
}

// libclang leaves out the parts that are missing. The text tells which those are; in a macro their forms must.
static void assign_for_parts(Node *loop, NodeList parts)
{
    EACH_OF (part, parts) {
        bool is_last = part == LAST(parts), is_written = !loop->is_from_macro && loop->inside.end;
        bool is_first = part == parts.items[0] &&
                        (part->kind == NODE_DECLARATIONS || parts.count == 3 ||
                         (is_written ? loop->file->text.data[tree_skip_blanks(loop->file, loop->inside.begin)] != ';'
                                     : part->op == OPERATOR_NONE && part->kind == NODE_ASSIGN));
        bool is_step = is_written ? is_last && !is_followed_by(part, ';')
                                  : is_last && (loop->condition || part->converted->kind != TYPE_BOOL);
        if (is_first)
            loop->init = part;
        else if (is_step)
            loop->step = part;
        else if (node_is_expression(part))
            loop->condition = part;
    }
}

// As in `if (init; condition)` and `if (int n = f())`.
static uint32_t assign_head(Node *node)
{
    uint32_t at = 0;
    for (; at + 2 < node->children.count; at++) {
        const Node *part = node->children.items[at];
        if (node_is_expression(part) && (node->is_from_macro || !is_followed_by(part, ';')))
            break;
        node->init = part;
    }
    node->condition = node->children.items[at];
    return at + 1;
}

static void assign_parts(Node *node)
{
    NodeList parts = node->children;
    bool has_head = node->kind == NODE_IF || node->kind == NODE_WHILE || node->kind == NODE_SWITCH;
    if (parts.count < (has_head || node->kind == NODE_DO ? 2U : 1U)) {
        node->kind = node->kind == NODE_RETURN ? NODE_RETURN : NODE_OTHER_STATEMENT;
    } else if (node->kind == NODE_RETURN) {
        node->operand = parts.items[0];
    } else if (node->kind == NODE_DO) {
        node->body = parts.items[0];
        node->condition = LAST(parts);
    } else if (node->kind == NODE_IF) {
        uint32_t at = assign_head(node);
        node->then = parts.items[at];
        node->otherwise = at + 1 < parts.count ? LAST(parts) : NULL;
    } else {
        node->body = parts.items[--parts.count];
        if (has_head)
            assign_head(node);
        else if (node->kind == NODE_FOR)
            assign_for_parts(node, parts);
        else if (parts.count)
            node->operand = LAST(parts);
        if (node->kind == NODE_RANGE_FOR && parts.count > 1)
            node->init = parts.items[0];
    }
}

static Node *declaration_by(const Importer *importer, uint64_t key)
{
    return key > 1 ? map_get(&importer->declarations, &key, sizeof key) : NULL;
}

// All declarations of one thing lead to its definition.
static void index_declarations(Importer *importer)
{
    const WireNode *records = importer->wire.nodes.items;
    for (uint32_t i = 1; i < importer->wire.nodes.count; i++) {
        if (records[i].key) {
            MapEntry *entry = map_entry(&importer->declarations, &records[i].first_key, sizeof(uint64_t));
            if (!entry->value || importer->nodes[i].is_definition)
                entry->value = &importer->nodes[i];
        }
    }
    for (uint32_t i = 1; i < importer->wire.nodes.count; i++) {
        if (records[i].key) {
            Node *best = declaration_by(importer, records[i].first_key);
            importer->nodes[i].declaration = best;
            map_entry(&importer->declarations, &records[i].key, sizeof(uint64_t))->value = best;
        }
    }
    for (uint32_t i = 1; i < importer->wire.types.count; i++)
        importer->types[i].declaration = declaration_by(importer, importer->wire.types.items[i].key);
}

static void link_reference(Importer *importer, Node *node, uint32_t index)
{
    const WireNode *record = &importer->wire.stubs.items[index];
    Node *stub = &importer->stubs[index], *target = declaration_by(importer, record->key);
    target = target ? target : declaration_by(importer, record->first_key);
    if (!target && stub->kind == NODE_MACRO)
        return;
    target = target ? target : stub;
    stub->declaration = target;
    node->declaration = target;
    node->instance = stub->instance;
    PUSH(importer->arena, target->uses, node);
}

// libclang has no node for what `[&other = variable]` binds.
static bool hides_reference(const Node *lambda)
{
    const TreeFile *file = lambda->file;
    if (!file)
        return false;
    uint32_t end = tree_closing_bracket(file, lambda->range.begin);
    for (TextRange sign = {0, lambda->range.begin};
         (sign = range_find_word(file, (TextRange){sign.end, end}, "&")).end;)
        if (file->text.data[tree_skip_blanks(file, tree_skip_token(file, tree_skip_blanks(file, sign.end)))] == '=')
            return true;
    return false;
}

static void finish_node(Importer *importer, Node *node)
{
    if (node->kind == NODE_LAMBDA && node_function(node) && hides_reference(node))
        own(node_function(node))->has_error = true;
    Tree *tree = importer->tree;
    if (node->kind >= NODE_IF && node->kind <= NODE_RETURN)
        assign_parts(node);
    if (node->callee && !node->is_overloaded &&
        (node->callee->kind == NODE_NAME || node->callee->kind == NODE_MEMBER)) {
        node->name = node->callee->name;
        node->declaration = node_is(node->callee->declaration, NODE_FUNCTION) ? node->callee->declaration : NULL;
        node->instance = node->callee->instance;
    }
    if (node->kind == NODE_FUNCTION && node->body)
        PUSH(importer->arena, tree->functions, node);
    else if (node->kind == NODE_LAUNCH)
        PUSH(importer->arena, tree->launches, node);
    else if (node->kind == NODE_MACRO)
        PUSH(importer->arena, tree->macros, node);
}

// An error in an instance leaves the template's pattern whole. clang says so only for the first, but by then it has
// given all of the pattern's own.
static void blame_functions(Importer *importer, const WireMark *mark, NodeList *instantiated)
{
    const TreeFile *file = file_at(importer, mark->begin);
    EACH_OF (function, importer->tree->functions) {
        if (!file || function->file != file || mark->begin.offset < function->range.begin ||
            mark->begin.offset >= function->range.end || nodes_have(*instantiated, function))
            continue;
        if (mark->is_of_instance)
            PUSH(importer->arena, *instantiated, function);
        else
            own(function)->has_error = true;
    }
}

static void import_marks(Importer *importer)
{
    NodeList instantiated = {0};
    EACH (const WireMark, mark, importer->wire.marks) {
        TreeFile *file = file_at(importer, mark->begin);
        uint32_t at = mark->begin.offset;
        if (mark->message) {
            PUSH(importer->arena, importer->tree->errors, string_at(importer, mark->message));
            blame_functions(importer, mark, &instantiated);
        } else if (file && at < mark->end.offset && mark->end.offset <= file->text.size) {
            PUSH(importer->arena, file->skipped, (TextRange){at, mark->end.offset});
        }
    }
}

const Tree *wire_import(Arena *arena, Bytes bytes, Error *error)
{
    Importer state = {arena, .tree = NEW(arena, Tree)}, *importer = &state;
    Wire *wire = &state.wire;
    if (!read_tables(wire, bytes)) {
        fail(error, "libclang gave no syntax tree");
        return NULL;
    }
    Arena scratch = {0};
    state.declarations.arena = &scratch;
    state.strings = arena_copy(arena, wire->strings.items, wire->strings.count);
    state.tree->global_names = arena_copy(arena, wire->global_names.items, wire->global_names.count);
    import_files(importer);
    import_types(importer);
    state.stubs = import_nodes(importer, wire->stubs.items, wire->stubs.count);
    state.tree->root = state.nodes = import_nodes(importer, wire->nodes.items, wire->nodes.count);
    link_family(importer);
    ranges_settle(arena, state.tree, wire->nodes.items);
    index_declarations(importer);
    for (uint32_t i = 1; i < wire->nodes.count; i++)
        if (WITHIN(stubs, wire->nodes.items[i].stub))
            link_reference(importer, &state.nodes[i], wire->nodes.items[i].stub);
    for (uint32_t i = 1; i < wire->nodes.count; i++)
        finish_node(importer, &state.nodes[i]);
    import_marks(importer);
    arena_free(&scratch);
    return state.tree;
}
