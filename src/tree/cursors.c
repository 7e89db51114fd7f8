// Turns libclang's cursors into the records of nodes, leaving out what the source does not show.
#include "tree/tables.h"

#include "base/text.h"
#include "tree/tree.h"

enum { EVALUATED_INTEGER = 1, EVALUATED_REAL = 2, LAST_POSTFIX = 2, ANY_COUNT = -1 };

// A node in the making.
typedef struct Exported {
    ClangCursor cursor, target; // the second is what it refers to
    WireNode record;
    CursorList children;
    IndexList slots; // of those
} Exported;

static bool is_expression(ClangCursor cursor)
{
    return libclang.isExpression(cursor.kind);
}

static bool have_one_extent(ClangCursor a, ClangCursor b)
{
    ClangRange first = libclang.getCursorExtent(a), second = libclang.getCursorExtent(b);
    return first.begin == second.begin && first.end == second.end;
}

static const char *spelling(Exporter *exporter, ClangCursor cursor)
{
    return clang_string(exporter->arena, libclang.getCursorSpelling(cursor));
}

// Those that are written: a default argument has no extent.
static CursorList expressions_in(Exporter *exporter, ClangCursor cursor)
{
    CursorList all = clang_children(exporter->arena, cursor), written = {0};
    EACH (ClangCursor, child, all)
        if (is_expression(*child) && libclang.getCursorExtent(*child).begin)
            PUSH(exporter->arena, written, *child);
    return written;
}

static bool is_implicit_call(Exporter *exporter, ClangCursor call, ClangCursor *operand)
{
    ClangCursor callee = libclang.getCursorReferenced(call);
    if (callee.kind != CURSOR_CONSTRUCTOR && callee.kind != CURSOR_CONVERSION)
        return false;
    CursorList inner = expressions_in(exporter, call);
    if (inner.count == 1 && callee.kind == CURSOR_CONVERSION)
        inner = expressions_in(exporter, inner.items[0]);
    if (inner.count != 1)
        return false;
    *operand = inner.items[0];
    return callee.kind == CURSOR_CONVERSION || have_one_extent(call, *operand) ||
           libclang.CXXConstructor_isCopyConstructor(callee) || libclang.CXXConstructor_isMoveConstructor(callee);
}

// The `(a, b)` of `T x(a, b)` in a template.
static bool is_open_init(ClangCursor cursor)
{
    return cursor.kind == CURSOR_EXPRESSION && !libclang.getCursorType(cursor).kind;
}

// Whether it only wraps `inner`: in parentheses, a conversion, a copy or a pragma.
static bool unwrap(Exporter *exporter, ClangCursor cursor, ClangCursor *inner)
{
    if (cursor.kind == CURSOR_CALL)
        return is_implicit_call(exporter, cursor, inner);
    if (cursor.kind != CURSOR_EXPRESSION && cursor.kind != CURSOR_PARENTHESES && cursor.kind != CURSOR_STATEMENT)
        return false;
    CursorList children = clang_children(exporter->arena, cursor);
    if (children.count != 1 || !(is_expression(children.items[0]) || libclang.isStatement(children.items[0].kind)))
        return false;
    *inner = children.items[0];
    return cursor.kind != CURSOR_EXPRESSION || is_open_init(cursor) || have_one_extent(cursor, *inner);
}

static ClangCursor peel(Exporter *exporter, ClangCursor cursor, ClangRange *outer)
{
    bool is_wrapped = false;
    for (ClangCursor inner; unwrap(exporter, cursor, &inner); cursor = inner) {
        if (!is_wrapped && (cursor.kind == CURSOR_PARENTHESES || cursor.kind == CURSOR_STATEMENT)) {
            *outer = libclang.getCursorExtent(cursor);
            is_wrapped = true;
        }
    }
    if (!is_wrapped)
        *outer = libclang.getCursorExtent(cursor);
    return cursor;
}

static ClangCursor bare(Exporter *exporter, ClangCursor cursor)
{
    return peel(exporter, cursor, &(ClangRange){0});
}

static void add_child(Exporter *exporter, Exported *made, ClangCursor child, WireSlot slot)
{
    PUSH(exporter->arena, made->children, child);
    PUSH(exporter->arena, made->slots, slot);
}

// The last expressions among the children get the slots, and the other children none.
static void add_children(Exporter *exporter, Exported *made, const WireSlot *slots, uint32_t count)
{
    CursorList children = clang_children(exporter->arena, made->cursor);
    uint32_t left = 0;
    EACH (ClangCursor, child, children)
        left += is_expression(*child);
    if (left < count)
        made->record.node.kind = NODE_OTHER_EXPRESSION;
    EACH (ClangCursor, child, children) {
        bool has_slot = is_expression(*child) && --left < count;
        add_child(exporter, made, *child, has_slot ? slots[count - 1 - left] : WIRE_ASIDE);
    }
}

static void add_arguments(Exporter *exporter, Exported *made, ClangCursor from)
{
    CursorList children = clang_children(exporter->arena, from);
    EACH (ClangCursor, child, children)
        add_child(exporter, made, *child, is_expression(*child) ? WIRE_ARGUMENT : WIRE_ASIDE);
}

static void set_operator(Node *node, const char *text, bool is_unary)
{
    Operator first = is_unary ? OPERATOR_INCREMENT : OPERATOR_MULTIPLY,
             end = is_unary ? OPERATOR_COUNT : OPERATOR_INCREMENT;
    node->kind = !strcmp(text, "=") ? NODE_ASSIGN : !strcmp(text, "[]") ? NODE_SUBSCRIPT : NODE_OTHER_EXPRESSION;
    for (Operator op = first; op < end; op++) {
        const char *own = operator_text(op), *rest = starts_with(text, own) ? text + strlen(own) : "?";
        if (!*rest ||
            (!strcmp(rest, "=") && (op < OPERATOR_LESS || (op >= OPERATOR_BIT_AND && op <= OPERATOR_BIT_OR)))) {
            node->kind = is_unary ? NODE_UNARY : *rest ? NODE_ASSIGN : NODE_BINARY;
            node->op = op;
        }
    }
}

static bool takes_reference(ClangCursor function)
{
    ClangType type = libclang.getCursorType(function);
    for (int i = 0; i < libclang.getNumArgTypes(type); i++) {
        ClangType parameter = libclang.getArgType(type, (unsigned)i);
        if (parameter.kind == CLANG_LVALUE_REFERENCE &&
            !libclang.isConstQualifiedType(libclang.getPointeeType(parameter)))
            return true;
    }
    return false;
}

// Among a library's overloads any will do, unless one may change its argument. The user's must be the only one.
static ClangCursor choose_overload(ClangCursor overloads, int count)
{
    ClangCursor chosen = {0};
    unsigned viable = 0, users = 0;
    for (int exact = 1; exact >= 0 && !viable; exact--) {
        for (unsigned i = 0; i < libclang.getNumOverloadedDecls(overloads); i++) {
            ClangCursor candidate = libclang.getOverloadedDecl(overloads, i);
            int parameters = libclang.getNumArgTypes(libclang.getCursorType(candidate));
            if (exact && (parameters < 0 || parameters != count))
                continue;
            users += !libclang.Location_isInSystemHeader(libclang.getCursorLocation(candidate));
            if (!viable++ || takes_reference(candidate))
                chosen = candidate;
        }
    }
    return users && viable > 1 ? (ClangCursor){0} : chosen;
}

static void shape_name(Exporter *exporter, Exported *made, int argument_count)
{
    CursorList children = clang_children(exporter->arena, made->cursor);
    ClangCursor named = made->target.kind == CURSOR_OVERLOADS ? made->target : made->cursor;
    made->record.name = export_string(exporter, spelling(exporter, named));
    made->record.name_at = export_place(exporter, libclang.getCursorLocation(named));
    if (named.kind == CURSOR_OVERLOADS)
        made->target = choose_overload(named, argument_count);
    bool wants_object = made->cursor.kind == CURSOR_MEMBER;
    unsigned start = libclang.getCursorExtent(made->cursor).begin;
    EACH (ClangCursor, child, children) {
        bool is_object = wants_object && is_expression(*child) && libclang.getCursorExtent(*child).begin == start;
        add_child(exporter, made, *child, is_object ? WIRE_OPERAND : WIRE_ASIDE);
        wants_object &= !is_object;
    }
}

static void shape_builtin(Exporter *exporter, Exported *made)
{
    static const char *const names[] = {"threadIdx", "blockIdx", "blockDim", "gridDim"};
    if (made->children.count != 1 || made->target.kind != CURSOR_FIELD)
        return;
    ClangCursor object = bare(exporter, made->children.items[0]), variable = libclang.getCursorReferenced(object);
    if (object.kind != CURSOR_NAME || !libclang.Location_isInSystemHeader(libclang.getCursorLocation(variable)))
        return;
    for (unsigned i = 0; i < COUNT_OF(names); i++) {
        if (!strcmp(spelling(exporter, variable), names[i])) {
            made->record.node.kind = NODE_THREAD_IDX + i;
            made->record.node.axis = (unsigned)(spelling(exporter, made->target)[0] - 'x') % 3;
            made->record.name = export_string(exporter, names[i]);
            made->children.count = 0;
            made->target = (ClangCursor){0};
            return;
        }
    }
}

// libclang gives an operator's first operand before the operator's name. One that a template leaves open is taken to
// be the built-in one.
static bool shape_operator_call(Exporter *exporter, Exported *made, CursorList parts)
{
    int count = libclang.Cursor_getNumArguments(made->cursor);
    ClangCursor first = libclang.Cursor_getArgument(made->cursor, 0);
    if (count < 1 || !parts.count || !have_one_extent(parts.items[0], first))
        return false;
    Node *node = &made->record.node;
    node->is_overloaded = cursor_node_kind(made->target.kind) == NODE_FUNCTION &&
                          starts_with(spelling(exporter, made->target), "operator");
    ClangCursor named =
        node->is_overloaded || parts.count < 2 ? made->target : libclang.getCursorReferenced(parts.items[1]);
    const char *name = spelling(exporter, named);
    if (!starts_with(name, "operator"))
        return false;
    name += strlen("operator");
    made->target = node->is_overloaded ? made->target : (ClangCursor){0};
    if (!strcmp(name, "()")) {
        for (int i = 0; i < count; i++)
            add_child(exporter, made, libclang.Cursor_getArgument(made->cursor, (unsigned)i),
                      i ? WIRE_ARGUMENT : WIRE_CALLEE);
        return true;
    }
    node->is_postfix = count == 2 && (!strcmp(name, "++") || !strcmp(name, "--"));
    bool is_unary = count == 1 || node->is_postfix;
    set_operator(node, name, is_unary);
    add_child(exporter, made, first, is_unary ? WIRE_OPERAND : WIRE_LEFT);
    if (!is_unary)
        add_child(exporter, made, libclang.Cursor_getArgument(made->cursor, 1), WIRE_RIGHT);
    return true;
}

static void shape_call(Exporter *exporter, Exported *made)
{
    CursorList parts = expressions_in(exporter, made->cursor);
    Node *node = &made->record.node;
    bool is_dependent_cast = libclang.Cursor_getNumArguments(made->cursor) < 0;
    if (is_dependent_cast && parts.count == 1) {
        node->kind = NODE_CAST;
        add_children(exporter, made, (WireSlot[]){WIRE_OPERAND}, 1);
    } else if (is_dependent_cast || made->target.kind == CURSOR_CONSTRUCTOR) {
        node->kind = NODE_CONSTRUCT;
        add_arguments(exporter, made, made->cursor);
    } else if (!shape_operator_call(exporter, made, parts)) {
        made->target = (ClangCursor){0}; // the callee tells
        for (uint32_t i = 0; i < parts.count; i++) {
            ClangCursor part = parts.items[i];
            if (i != 1 || part.kind != CURSOR_CALL ||
                strcmp(spelling(exporter, part), "__cudaPushCallConfiguration") != 0) {
                add_child(exporter, made, part, i ? WIRE_ARGUMENT : WIRE_CALLEE);
                continue;
            }
            node->kind = NODE_LAUNCH;
            CursorList configuration = expressions_in(exporter, part);
            for (uint32_t j = 1; j < MIN(configuration.count, 5); j++)
                add_child(exporter, made, configuration.items[j], WIRE_GRID + j - 1);
        }
    }
}

// `dim3(n)` is a cast around a constructor's call, and `float2{a, b}` one around a list.
static void shape_cast(Exporter *exporter, Exported *made)
{
    add_children(exporter, made, (WireSlot[]){WIRE_OPERAND}, 1);
    if (made->cursor.kind != CURSOR_FUNCTIONAL_CAST || made->record.node.kind != NODE_CAST)
        return;
    ClangCursor inner = bare(exporter, LAST(made->children)), constructor = libclang.getCursorReferenced(inner);
    if (inner.kind != CURSOR_CALL || constructor.kind != CURSOR_CONSTRUCTOR || !have_one_extent(inner, made->cursor))
        return;
    made->record.node.kind = NODE_CONSTRUCT;
    made->target = constructor;
    made->children.count--, made->slots.count--;
    add_arguments(exporter, made, inner);
}

static void shape_operator(Exporter *exporter, Exported *made)
{
    Node *node = &made->record.node;
    bool is_unary = node->kind == NODE_UNARY;
    int kind = (is_unary ? libclang.getCursorUnaryOperatorKind : libclang.getCursorBinaryOperatorKind)(made->cursor);
    ClangString text =
        (is_unary ? libclang.getUnaryOperatorKindSpelling : libclang.getBinaryOperatorKindSpelling)(kind);
    set_operator(node, clang_string(exporter->arena, text), is_unary);
    node->is_postfix = is_unary && kind <= LAST_POSTFIX;
    add_children(exporter, made, is_unary ? (WireSlot[]){WIRE_OPERAND} : (WireSlot[]){WIRE_LEFT, WIRE_RIGHT},
                 is_unary ? 1 : 2);
}

static bool is_init(ClangCursor declaration, ClangCursor child)
{
    if (declaration.kind == CURSOR_VARIABLE || declaration.kind == CURSOR_PARAMETER) {
        ClangCursor init = libclang.Cursor_getVarDeclInitializer(declaration);
        return is_expression(init) && have_one_extent(init, child);
    }
    return !libclang.Cursor_isBitField(declaration) &&
           libclang.getCursorExtent(child).end == libclang.getCursorExtent(declaration).end;
}

static WireSlot slot_in(const Exported *made, ClangCursor child)
{
    NodeKind kind = made->record.node.kind;
    if (kind == NODE_FUNCTION || kind == NODE_LAMBDA)
        return child.kind == CURSOR_PARAMETER     ? WIRE_ARGUMENT
               : libclang.isStatement(child.kind) ? WIRE_BODY
                                                  : WIRE_ASIDE;
    if (kind == NODE_VARIABLE || kind == NODE_PARAMETER || kind == NODE_FIELD || kind == NODE_ENUMERATOR)
        return is_expression(child) && is_init(made->cursor, child) ? WIRE_INIT : WIRE_ASIDE;
    return kind >= NODE_IF && kind <= NODE_RETURN ? WIRE_PART : WIRE_ASIDE;
}

// `struct { ... } a;` shows the struct both beside the variable and in it, and `dim3 grid;` has an unwritten init, as
// has the variable of `for (x : range)`.
static void shape_other(Exporter *exporter, Exported *made)
{
    NodeKind kind = made->record.node.kind;
    bool is_declarator = kind == NODE_VARIABLE || kind == NODE_FIELD || kind == NODE_ALIAS;
    bool is_element = exporter->wire.nodes.items[made->record.parent].node.kind == NODE_RANGE_FOR && is_declarator;
    CursorList children = clang_children(exporter->arena, made->cursor);
    EACH (ClangCursor, child, children) {
        bool is_repeat = is_declarator && child->kind >= CURSOR_STRUCT && child->kind <= CURSOR_ENUM;
        bool is_unwritten = kind == NODE_VARIABLE && child->kind == CURSOR_CALL &&
                            !expressions_in(exporter, *child).count &&
                            libclang.getCursorLocation(*child).id == libclang.getCursorLocation(made->cursor).id;
        if (!is_repeat && !is_unwritten && !(is_element && is_expression(*child)))
            add_child(exporter, made, *child, slot_in(made, *child));
    }
}

static void shape(Exporter *exporter, Exported *made, int argument_count)
{
    switch (made->record.node.kind) {
    case NODE_NAME:
    case NODE_MEMBER:
        shape_name(exporter, made, argument_count);
        shape_builtin(exporter, made);
        break;
    case NODE_CALL: shape_call(exporter, made); break;
    case NODE_CAST: shape_cast(exporter, made); break;
    case NODE_UNARY:
    case NODE_BINARY:
    case NODE_ASSIGN: shape_operator(exporter, made); break;
    case NODE_SUBSCRIPT: add_children(exporter, made, (WireSlot[]){WIRE_LEFT, WIRE_RIGHT}, 2); break;
    case NODE_CONDITIONAL:
        add_children(exporter, made, (WireSlot[]){WIRE_CONDITION, WIRE_THEN, WIRE_OTHERWISE}, 3);
        break;
    case NODE_CONSTRUCT:
    case NODE_LIST: add_arguments(exporter, made, made->cursor); break;
    case NODE_ATTRIBUTE: made->record.name = export_string(exporter, attribute_name(exporter, made->cursor)); break;
    case NODE_TYPE_NAME:
    case NODE_EXPANSION:
        made->record.name = export_string(
            exporter, spelling(exporter, made->cursor.kind == CURSOR_EXPANSION ? made->cursor : made->target));
        break;
    default: shape_other(exporter, made);
    }
}

// The evaluator passes over side effects, and takes time, so it is asked only where the operands are constants.
static void evaluate(Exporter *exporter, ClangCursor cursor, WireNode *record, bool has_constant_parts)
{
    Node *node = &record->node;
    const NodeType *type = &exporter->wire.types.items[record->type].type;
    if (node->kind == NODE_ENUMERATOR || (node->kind == NODE_FIELD && !node->has_error)) {
        bool is_field = node->kind == NODE_FIELD;
        int64_t value = is_field ? libclang.Cursor_getOffsetOfField(cursor) : libclang.getEnumConstantDeclValue(cursor);
        node->has_value = is_field ? value >= 0 : has_constant_parts && !type->is_dependent;
        node->value = !node->has_value ? 0 : is_field ? value / 8 : value;
        return;
    }
    bool is_named = node->kind == NODE_VARIABLE || node->kind == NODE_MEMBER || node->kind == NODE_SUBSCRIPT;
    bool may_be_constant = is_named ? type->is_const && (node->kind != NODE_VARIABLE || has_constant_parts)
                                    : is_expression(cursor) && (has_constant_parts || node->kind == NODE_SIZEOF);
    node->has_value = node->kind == NODE_INTEGER; // a null pointer is 0
    if (!may_be_constant || type->kind < TYPE_BOOL || type->kind > TYPE_FLOAT || type->is_volatile)
        return;
    void *result = libclang.Cursor_Evaluate(cursor);
    if (!result)
        return;
    node->has_value = libclang.EvalResult_getKind(result) == EVALUATED_INTEGER;
    node->has_real = libclang.EvalResult_getKind(result) == EVALUATED_REAL;
    node->value = node->has_value ? libclang.EvalResult_getAsLongLong(result) : 0;
    node->real = node->has_real ? libclang.EvalResult_getAsDouble(result) : 0;
    libclang.EvalResult_dispose(result);
}

static void describe(Exporter *exporter, Exported *made, ClangCursor wrapped, ClangRange outer)
{
    ClangCursor cursor = made->cursor;
    WireNode *record = &made->record;
    ClangRange range = libclang.getCursorExtent(cursor);
    record->begin = export_place(exporter, libclang.getRangeStart(range));
    record->end = export_place(exporter, libclang.getRangeEnd(range));
    record->outer_begin = export_place(exporter, libclang.getRangeStart(outer));
    record->outer_end = export_place(exporter, libclang.getRangeEnd(outer));
    record->name_at = export_place(exporter, libclang.getCursorLocation(cursor));
    if (libclang.isDeclaration(cursor.kind) || cursor.kind == CURSOR_MACRO) {
        export_declaration(exporter, cursor, record);
        return;
    }
    NodeKind kind = record->node.kind;
    if (kind == NODE_NAME || kind == NODE_MEMBER || kind == NODE_CALL || kind == NODE_TYPE_NAME ||
        kind == NODE_EXPANSION)
        made->target = libclang.getCursorReferenced(cursor);
    bool decays = kind == NODE_BINARY || kind == NODE_ASSIGN ||
                  (kind == NODE_NAME && made->target.kind == CURSOR_PARAMETER &&
                   libclang.getCursorType(made->target).kind != CLANG_LVALUE_REFERENCE);
    record->type = record->converted = export_type(exporter, libclang.getCursorType(cursor), decays);
    if (wrapped.kind != cursor.kind && is_expression(wrapped))
        record->converted = export_type(exporter, libclang.getCursorType(wrapped), decays);
}

// A callee's `argument_count` chooses among the overloads that a template leaves open.
static void export_node(Exporter *exporter, ClangCursor wrapped, WireNode record, int depth, int argument_count)
{
    ClangRange outer;
    Exported made = {peel(exporter, wrapped, &outer), .record = record};
    made.record.node.kind = is_open_init(made.cursor) ? NODE_CONSTRUCT : cursor_node_kind(made.cursor.kind);
    if (made.record.node.kind == NODE_ROOT || !outer.begin || exporter->wire.nodes.count >= MOST_NODES)
        return;
    describe(exporter, &made, wrapped, outer);
    if (depth < DEEPEST_NODE)
        shape(exporter, &made, argument_count);
    else
        made.record.node = (Node){NODE_OTHER_EXPRESSION, .has_error = true};
    export_reference(exporter, made.target, &made.record);
    uint32_t index = exporter->wire.nodes.count;
    PUSH(exporter->arena, exporter->wire.nodes, made.record);

    int arguments = 0;
    for (uint32_t i = 0; i < made.children.count; i++)
        arguments += made.slots.items[i] == WIRE_ARGUMENT;
    bool has_constant_parts = true;
    for (uint32_t i = 0; i < made.children.count; i++) {
        WireSlot slot = made.slots.items[i];
        uint32_t child = exporter->wire.nodes.count;
        export_node(exporter, made.children.items[i], (WireNode){.parent = index, slot}, depth + 1,
                    slot == WIRE_CALLEE ? arguments : ANY_COUNT);
        if (child < exporter->wire.nodes.count && slot != WIRE_ASIDE && slot != WIRE_CALLEE) {
            const Node *part = &exporter->wire.nodes.items[child].node;
            has_constant_parts &= part->has_value || part->has_real || part->kind == NODE_LIST;
        }
    }
    evaluate(exporter, made.cursor, &exporter->wire.nodes.items[index], has_constant_parts);
}

void export_cursor(Exporter *exporter, ClangCursor cursor)
{
    export_node(exporter, cursor, (WireNode){0}, 0, ANY_COUNT);
}
