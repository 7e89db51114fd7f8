#include "tree/tables.h"

#include "base/path.h"
#include "base/text.h"

enum { DEEPEST_TYPE = 32, STORAGE_EXTERN = 2, STORAGE_STATIC = 3, LAYOUT_DEPENDENT = -3 };
enum { TEMPLATE_TYPE = 1, TEMPLATE_INTEGER = 4 };

void tables_start(Exporter *exporter, Arena *arena, void *unit)
{
    Map empty = {.arena = arena};
    *exporter = (Exporter){arena, unit, .strings = empty, empty, empty, empty};
    PUSH(arena, exporter->wire.strings, 0);
    PUSH(arena, exporter->wire.files, (WireFile){0});
    PUSH(arena, exporter->wire.types, (WireType){0});
    PUSH(arena, exporter->wire.stubs, (WireNode){0});
}

static uint32_t add_bytes(Exporter *exporter, const char *bytes, size_t size)
{
    uint32_t start = exporter->wire.strings.count;
    for (size_t i = 0; i < size; i++)
        PUSH(exporter->arena, exporter->wire.strings, bytes[i]);
    PUSH(exporter->arena, exporter->wire.strings, 0);
    return start;
}

uint32_t export_string(Exporter *exporter, const char *string)
{
    if (!*string)
        return 0;
    uint32_t *index = MAP_SLOT(&exporter->strings, string, strlen(string), uint32_t);
    if (!*index)
        *index = add_bytes(exporter, string, strlen(string));
    return *index;
}

static uint32_t export_text(Exporter *exporter, ClangString string)
{
    return export_string(exporter, clang_string(exporter->arena, string));
}

uint32_t export_file(Exporter *exporter, void *file)
{
    if (!file)
        return 0;
    uint32_t *index = MAP_SLOT(&exporter->files, (void *)&file, sizeof file, uint32_t);
    if (*index)
        return *index;
    // One file has a handle for each name that it is reached by.
    const char *name = clang_string(exporter->arena, libclang.getFileName(file)),
               *real = path_real(exporter->arena, name);
    uint32_t path = export_string(exporter, real ? real : name);
    for (uint32_t i = 1; i < exporter->wire.files.count; i++)
        if (exporter->wire.files.items[i].path == path)
            return *index = i;
    size_t size = 0;
    const char *text = libclang.getFileContents(exporter->unit, file, &size);
    size = text ? size : 0;
    *index = exporter->wire.files.count;
    PUSH(exporter->arena, exporter->wire.files, (WireFile){path, add_bytes(exporter, text, size), (uint32_t)size});
    return *index;
}

WirePlace export_place(Exporter *exporter, ClangPlace place)
{
    void *file = NULL, *spelt_file = NULL;
    unsigned offset = 0, spelt_offset = 0;
    libclang.getFileLocation(place, &file, NULL, NULL, &offset);
    libclang.getSpellingLocation(place, &spelt_file, NULL, NULL, &spelt_offset);
    const uint32_t *index = map_get(&exporter->files, (void *)&file, sizeof file);
    return (WirePlace){index ? *index : 0, offset, file != spelt_file || offset != spelt_offset};
}

static TypeClass class_of(int kind)
{
    if (kind >= CLANG_FIRST_UNSIGNED && kind <= CLANG_LAST_SIGNED)
        return TYPE_INTEGER;
    static const TypeClass classes[] = {
        [CLANG_VOID] = TYPE_VOID,
        [CLANG_BOOL] = TYPE_BOOL,
        [CLANG_FLOAT] = TYPE_FLOAT,
        [CLANG_DOUBLE] = TYPE_FLOAT,
        [CLANG_LONG_DOUBLE] = TYPE_FLOAT,
        [CLANG_POINTER] = TYPE_POINTER,
        [CLANG_LVALUE_REFERENCE] = TYPE_REFERENCE,
        [CLANG_RVALUE_REFERENCE] = TYPE_REFERENCE,
        [CLANG_RECORD] = TYPE_RECORD,
        [CLANG_ENUM] = TYPE_ENUM,
        [CLANG_FUNCTION] = TYPE_FUNCTION,
        [CLANG_ARRAY] = TYPE_ARRAY,
        [CLANG_OPEN_ARRAY] = TYPE_ARRAY,
        [CLANG_VARIABLE_ARRAY] = TYPE_ARRAY,
        [CLANG_DEPENDENT_ARRAY] = TYPE_ARRAY,
    };
    return (size_t)kind < COUNT_OF(classes) ? classes[kind] : TYPE_OTHER;
}

// As it is written if that can be had, which is not so behind an alias.
static ClangType target_of(ClangType type, TypeClass kind)
{
    ClangType (*get)(ClangType) = kind == TYPE_ARRAY      ? libclang.getArrayElementType
                                  : kind == TYPE_FUNCTION ? libclang.getResultType
                                                          : libclang.getPointeeType;
    return get(type).kind ? get(type) : get(libclang.getCanonicalType(type));
}

static void measure(NodeType *plain, ClangType type, ClangType canonical)
{
    plain->is_signed = canonical.kind >= CLANG_FIRST_SIGNED && canonical.kind <= CLANG_LONG_DOUBLE;
    plain->is_const = libclang.isConstQualifiedType(canonical);
    plain->is_volatile = libclang.isVolatileQualifiedType(canonical);
    plain->is_restrict = libclang.isRestrictQualifiedType(canonical);
    plain->is_dependent =
        canonical.kind == CLANG_DEPENDENT || (plain->kind == TYPE_OTHER && canonical.kind > CLANG_FUNCTION);
    bool is_placeholder = plain->kind == TYPE_OTHER && canonical.kind != CLANG_UNEXPOSED; // has no size to ask for
    if (is_placeholder || plain->kind == TYPE_VOID || plain->kind == TYPE_FUNCTION)
        return;
    if (plain->kind == TYPE_OTHER) {
        plain->is_dependent = true;
        return;
    }
    long long size = libclang.Type_getSizeOf(type);
    plain->is_dependent = size == LAYOUT_DEPENDENT;
    plain->size = (uint64_t)MAX(size, 0);
    plain->alignment = size > 0 ? (uint64_t)MAX(libclang.Type_getAlignOf(type), 0) : 0;
    plain->count = (uint64_t)MAX(libclang.getArraySize(canonical), 0);
}

static void decay(Exporter *exporter, WireType *record)
{
    WireType element = exporter->wire.types.items[record->target];
    const char *strings = exporter->wire.strings.items;
    const char *spelling = arena_format(exporter->arena, "%s *", strings + element.spelling);
    const char *canonical =
        arena_format(exporter->arena, "%s%s *", element.type.is_const ? "const " : "", strings + element.canonical);
    record->type = (NodeType){TYPE_POINTER, .size = 8, .alignment = 8, .is_dependent = record->type.is_dependent};
    if (element.type.kind != TYPE_ARRAY) {
        record->spelling = record->plain = export_string(exporter, spelling);
        record->canonical = export_string(exporter, canonical);
    }
}

// Some of clang's own names for types mean nothing in the user's file.
static uint32_t export_spelling(Exporter *exporter, ClangType type)
{
    const char *text = clang_string(exporter->arena, libclang.getTypeSpelling(type));
    bool is_private = strstr(text, "decltype(") || strstr(text, "__ptrdiff_t") || strstr(text, "__signed_size_t");
    if (is_private)
        return export_text(exporter, libclang.getTypeSpelling(libclang.getCanonicalType(type)));
    const char *size = strstr(text, "__size_t");
    return export_string(exporter,
                         size ? arena_format(exporter->arena, "%.*s%s", (int)(size - text), text, size + 2) : text);
}

static uint32_t add_type(Exporter *exporter, ClangType type, bool decays, int depth);

static void add_parameters(Exporter *exporter, ClangType function, WireType *record, int depth)
{
    IndexList types = {0};
    for (int i = 0; i < libclang.getNumArgTypes(function); i++)
        PUSH(exporter->arena, types, add_type(exporter, libclang.getArgType(function, (unsigned)i), true, depth + 1));
    record->parameters = exporter->wire.indices.count;
    record->parameter_count = types.count;
    APPEND(exporter->arena, exporter->wire.indices, types);
}

static uint32_t add_type(Exporter *exporter, ClangType type, bool decays, int depth)
{
    if (!type.kind || depth > DEEPEST_TYPE)
        return 0;
    ClangType canonical = libclang.getCanonicalType(type);
    WireType record = {.type.kind = class_of(canonical.kind)};
    TypeClass kind = record.type.kind;
    uintptr_t key[] = {(uintptr_t)type.data[0], decays && kind == TYPE_ARRAY};
    uint32_t *index = MAP_SLOT(&exporter->types, key, sizeof key, uint32_t);
    if (*index)
        return *index;
    record.spelling = export_spelling(exporter, type);
    record.plain = export_spelling(exporter, libclang.getUnqualifiedType(type));
    record.canonical = export_text(exporter, libclang.getTypeSpelling(libclang.getUnqualifiedType(canonical)));
    measure(&record.type, type, canonical);
    if (kind == TYPE_POINTER || kind == TYPE_REFERENCE || kind == TYPE_ARRAY || kind == TYPE_FUNCTION)
        record.target = add_type(exporter, target_of(type, kind), false, depth + 1);
    else
        record.key = cursor_key(libclang.getTypeDeclaration(kind == TYPE_OTHER ? type : canonical));
    if (kind == TYPE_FUNCTION)
        add_parameters(exporter, type, &record, depth);
    if (key[1])
        decay(exporter, &record);
    *index = exporter->wire.types.count;
    PUSH(exporter->arena, exporter->wire.types, record);
    return *index;
}

uint32_t export_type(Exporter *exporter, ClangType type, bool decays)
{
    return add_type(exporter, type, decays, 0);
}

NodeKind cursor_node_kind(int kind)
{
    // clang-format off
    static const uint8_t kinds[] = {
        [CURSOR_STRUCT] = NODE_RECORD, [CURSOR_UNION] = NODE_RECORD, [CURSOR_CLASS] = NODE_RECORD,
        [CURSOR_CLASS_TEMPLATE] = NODE_RECORD, [CURSOR_PARTIAL_CLASS] = NODE_RECORD, [CURSOR_FIELD] = NODE_FIELD,
        [CURSOR_ENUMERATOR] = NODE_ENUMERATOR, [CURSOR_FUNCTION] = NODE_FUNCTION, [CURSOR_METHOD] = NODE_FUNCTION,
        [CURSOR_CONSTRUCTOR] = NODE_FUNCTION, [CURSOR_DESTRUCTOR] = NODE_FUNCTION, [CURSOR_CONVERSION] = NODE_FUNCTION,
        [CURSOR_FUNCTION_TEMPLATE] = NODE_FUNCTION, [CURSOR_VARIABLE] = NODE_VARIABLE,
        [CURSOR_PARAMETER] = NODE_PARAMETER, [CURSOR_TYPEDEF] = NODE_ALIAS, [CURSOR_ALIAS] = NODE_ALIAS,
        [CURSOR_TYPE_PARAMETER] = NODE_TEMPLATE_PARAMETER, [CURSOR_VALUE_PARAMETER] = NODE_TEMPLATE_PARAMETER,
        [CURSOR_TEMPLATE_PARAMETER] = NODE_TEMPLATE_PARAMETER, [CURSOR_TYPE_NAME] = NODE_TYPE_NAME,
        [CURSOR_TEMPLATE_NAME] = NODE_TYPE_NAME, [CURSOR_NAME] = NODE_NAME, [CURSOR_MEMBER] = NODE_MEMBER,
        [CURSOR_CALL] = NODE_CALL, [CURSOR_INTEGER] = NODE_INTEGER, [CURSOR_CHARACTER] = NODE_INTEGER,
        [CURSOR_BOOL] = NODE_INTEGER, [CURSOR_NULL] = NODE_INTEGER, [CURSOR_NULLPTR] = NODE_INTEGER,
        [CURSOR_REAL] = NODE_REAL, [CURSOR_STRING] = NODE_STRING, [CURSOR_UNARY] = NODE_UNARY,
        [CURSOR_SUBSCRIPT] = NODE_SUBSCRIPT, [CURSOR_BINARY] = NODE_BINARY, [CURSOR_COMPOUND_ASSIGN] = NODE_ASSIGN,
        [CURSOR_CONDITIONAL] = NODE_CONDITIONAL, [CURSOR_C_CAST] = NODE_CAST, [CURSOR_STATIC_CAST] = NODE_CAST,
        [CURSOR_DYNAMIC_CAST] = NODE_CAST, [CURSOR_REINTERPRET_CAST] = NODE_CAST, [CURSOR_CONST_CAST] = NODE_CAST,
        [CURSOR_FUNCTIONAL_CAST] = NODE_CAST, [CURSOR_LIST] = NODE_LIST, [CURSOR_THIS] = NODE_THIS,
        [CURSOR_SIZEOF] = NODE_SIZEOF, [CURSOR_LAMBDA] = NODE_LAMBDA, [CURSOR_LABEL] = NODE_LABEL,
        [CURSOR_CASE] = NODE_LABEL, [CURSOR_DEFAULT] = NODE_LABEL, [CURSOR_BLOCK] = NODE_BLOCK, [CURSOR_IF] = NODE_IF,
        [CURSOR_SWITCH] = NODE_SWITCH, [CURSOR_WHILE] = NODE_WHILE, [CURSOR_DO] = NODE_DO, [CURSOR_FOR] = NODE_FOR,
        [CURSOR_GOTO] = NODE_GOTO, [CURSOR_INDIRECT_GOTO] = NODE_GOTO, [CURSOR_CONTINUE] = NODE_CONTINUE,
        [CURSOR_BREAK] = NODE_BREAK, [CURSOR_RETURN] = NODE_RETURN, [CURSOR_ASM] = NODE_ASM,
        [CURSOR_RANGE_FOR] = NODE_RANGE_FOR, [CURSOR_EMPTY] = NODE_EMPTY, [CURSOR_DECLARATIONS] = NODE_DECLARATIONS,
        [CURSOR_MACRO] = NODE_MACRO, [CURSOR_EXPANSION] = NODE_EXPANSION,
    };
    // clang-format on
    if ((size_t)kind < COUNT_OF(kinds) && kinds[kind])
        return kinds[kind];
    return libclang.isDeclaration(kind)  ? NODE_OTHER_DECLARATION
           : libclang.isExpression(kind) ? NODE_OTHER_EXPRESSION
           : libclang.isStatement(kind)  ? NODE_OTHER_STATEMENT
           : libclang.isAttribute(kind)  ? NODE_ATTRIBUTE
                                         : NODE_ROOT;
}

// A class's implicit functions lie at its own name.
uint64_t cursor_key(ClangCursor declaration)
{
    return (uint64_t)libclang.getCursorLocation(declaration).id << 1 |
           (cursor_node_kind(declaration.kind) == NODE_FUNCTION);
}

const char *attribute_name(Exporter *exporter, ClangCursor attribute)
{
    static const char *const cuda[] = {"constant", "device", "global", "host", "shared"};
    if (attribute.kind >= CURSOR_CONSTANT && attribute.kind <= CURSOR_SHARED)
        return cuda[attribute.kind - CURSOR_CONSTANT];
    if (attribute.kind == CURSOR_ALIGNED)
        return "aligned";
    if (attribute.kind == CURSOR_ANNOTATION)
        return clang_string(exporter->arena, libclang.getCursorSpelling(attribute));
    void *file = NULL;
    unsigned at = 0;
    size_t size = 0;
    libclang.getSpellingLocation(libclang.getCursorLocation(attribute), &file, NULL, NULL, &at);
    const char *text = file ? libclang.getFileContents(exporter->unit, file, &size) : NULL;
    if (!text || at >= size)
        return "";
    char *name = arena_copy(exporter->arena, text + at, MIN(size - at, 40));
    name[strspn(name, "abcdefghijklmnopqrstuvwxyz_")] = 0;
    if (strlen(name) > 4 && starts_with(name, "__") && ends_with(name, "__")) {
        name[strlen(name) - 2] = 0;
        name += 2;
    }
    return name;
}

// libclang does not visit an attribute's arguments, but prints them with their macros expanded.
static int64_t bounded_threads(Exporter *exporter, ClangCursor kernel)
{
    const char *bound =
        strstr(clang_string(exporter->arena, libclang.getCursorPrettyPrinted(kernel, NULL)), "((launch_bounds(");
    char *end = NULL;
    long threads = bound ? strtol(bound + strlen("((launch_bounds("), &end, 0) : 0;
    return end && (*end == ',' || *end == ')') ? threads : 0;
}

static void read_attributes(Exporter *exporter, ClangCursor declaration, Node *node)
{
    CursorList children = clang_children(exporter->arena, declaration);
    EACH (ClangCursor, child, children) {
        const char *name = libclang.isAttribute(child->kind) ? attribute_name(exporter, *child) : "";
        node->is_global |= !strcmp(name, "global");
        node->is_device |= !strcmp(name, "device");
        node->is_host |= !strcmp(name, "host");
        node->is_shared |= !strcmp(name, "shared");
        node->is_constant |= !strcmp(name, "constant");
        node->is_managed |= !strcmp(name, "managed");
        node->is_forceinline |= !strcmp(name, "always_inline");
        node->is_noinline |= !strcmp(name, "noinline");
        node->is_grid_constant |= !strcmp(name, "grid_constant");
        node->has_launch_bounds |= !strcmp(name, "launch_bounds");
        node->is_template |= cursor_node_kind(child->kind) == NODE_TEMPLATE_PARAMETER;
    }
    if (node->has_launch_bounds)
        node->value = bounded_threads(exporter, declaration);
}

void export_declaration(Exporter *exporter, ClangCursor declaration, WireNode *record)
{
    Node *node = &record->node;
    node->kind = cursor_node_kind(declaration.kind);
    record->name = export_text(exporter, libclang.getCursorSpelling(declaration));
    record->key = record->first_key = cursor_key(declaration);
    if (node->kind == NODE_MACRO) {
        node->takes_arguments = libclang.Cursor_isMacroFunctionLike(declaration);
        return;
    }
    ClangType type = libclang.getCursorType(declaration);
    record->type = record->converted = export_type(exporter, type, node->kind == NODE_PARAMETER);
    read_attributes(exporter, declaration, node);
    NodeKind scope = cursor_node_kind(libclang.getCursorSemanticParent(declaration).kind);
    if (scope != NODE_FUNCTION && !node->is_shared) // each `extern __shared__` array stands for itself
        record->first_key = cursor_key(libclang.getCanonicalCursor(declaration));
    node->is_static = libclang.Cursor_getStorageClass(declaration) == STORAGE_STATIC;
    node->is_extern = libclang.Cursor_getStorageClass(declaration) == STORAGE_EXTERN;
    node->is_definition = libclang.isCursorDefinition(declaration);
    node->is_union = declaration.kind == CURSOR_UNION;
    node->is_bit_field = libclang.Cursor_isBitField(declaration);
    node->has_error = libclang.isInvalidDeclaration(declaration);
    node->is_method = node->kind == NODE_FUNCTION && scope == NODE_RECORD && !libclang.CXXMethod_isStatic(declaration);
    node->keeps_object = libclang.CXXMethod_isConst(declaration);
}

void export_reference(Exporter *exporter, ClangCursor declaration, WireNode *record)
{
    if (!libclang.isDeclaration(declaration.kind) && declaration.kind != CURSOR_MACRO)
        return;
    uintptr_t key[] = {cursor_key(declaration), declaration.kind == CURSOR_MACRO ? 0 : (uintptr_t)declaration.data[0]};
    uint32_t *index = MAP_SLOT(&exporter->stubs, key, sizeof key, uint32_t);
    if (!*index) {
        WireNode stub = {.instance = exporter->wire.arguments.count};
        export_declaration(exporter, declaration, &stub);
        stub.first_key = cursor_key(libclang.getSpecializedCursorTemplate(declaration));
        int count = stub.node.kind == NODE_FUNCTION ? libclang.Cursor_getNumTemplateArguments(declaration) : 0;
        for (unsigned i = 0; (int)i < count; i++, stub.instance_count++) {
            int kind = libclang.Cursor_getTemplateArgumentKind(declaration, i);
            WireArgument argument = {.argument.has_value = kind == TEMPLATE_INTEGER};
            if (kind == TEMPLATE_INTEGER)
                argument.argument.value = libclang.Cursor_getTemplateArgumentValue(declaration, i);
            if (kind == TEMPLATE_TYPE)
                argument.type = export_type(exporter, libclang.Cursor_getTemplateArgumentType(declaration, i), false);
            PUSH(exporter->arena, exporter->wire.arguments, argument);
        }
        *index = exporter->wire.stubs.count;
        PUSH(exporter->arena, exporter->wire.stubs, stub);
    }
    record->stub = *index;
}
