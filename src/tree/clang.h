// The part of libclang's stable interface that cuwhy calls. It is declared here so that a build needs nothing of
// clang's.
#pragma once

#include "base/error.h"
#include "base/list.h"

enum { OLDEST_CLANG = 19 }; // earlier ones do not tell a macro's body from its use

typedef struct ClangCursor {
    int kind, extra;
    const void *data[3];
} ClangCursor;

typedef struct ClangType {
    int kind;
    void *data[2];
} ClangType;

typedef struct ClangString {
    const void *data;
    unsigned flags;
} ClangString;

typedef struct ClangPlace {
    const void *data[2];
    unsigned id; // the same only for the same token of the same expansion
} ClangPlace;

typedef struct ClangRange {
    const void *data[2];
    unsigned begin, end;
} ClangRange;

typedef struct ClangRanges {
    unsigned count;
    ClangRange *items;
} ClangRanges;

typedef struct ClangOverlay {
    const char *path, *text;
    unsigned long size;
} ClangOverlay;

typedef int ClangVisitor(ClangCursor cursor, ClangCursor parent, void *context); // 1 to go on

// clang-format off
enum {
    CURSOR_UNEXPOSED = 1, CURSOR_STRUCT, CURSOR_UNION, CURSOR_CLASS, CURSOR_ENUM, CURSOR_FIELD, CURSOR_ENUMERATOR,
    CURSOR_FUNCTION, CURSOR_VARIABLE, CURSOR_PARAMETER,
    CURSOR_TYPEDEF = 20, CURSOR_METHOD, CURSOR_NAMESPACE, CURSOR_LINKAGE, CURSOR_CONSTRUCTOR, CURSOR_DESTRUCTOR,
    CURSOR_CONVERSION, CURSOR_TYPE_PARAMETER, CURSOR_VALUE_PARAMETER, CURSOR_TEMPLATE_PARAMETER,
    CURSOR_FUNCTION_TEMPLATE, CURSOR_CLASS_TEMPLATE, CURSOR_PARTIAL_CLASS, CURSOR_ALIAS = 36,
    CURSOR_TYPE_NAME = 43, CURSOR_TEMPLATE_NAME = 45, CURSOR_OVERLOADS = 49,
    CURSOR_EXPRESSION = 100, CURSOR_NAME, CURSOR_MEMBER, CURSOR_CALL,
    CURSOR_INTEGER = 106, CURSOR_REAL, CURSOR_STRING = 109, CURSOR_CHARACTER, CURSOR_PARENTHESES, CURSOR_UNARY,
    CURSOR_SUBSCRIPT, CURSOR_BINARY, CURSOR_COMPOUND_ASSIGN, CURSOR_CONDITIONAL, CURSOR_C_CAST, CURSOR_LIST = 119,
    CURSOR_NULL = 123, CURSOR_STATIC_CAST, CURSOR_DYNAMIC_CAST, CURSOR_REINTERPRET_CAST, CURSOR_CONST_CAST,
    CURSOR_FUNCTIONAL_CAST, CURSOR_BOOL = 130, CURSOR_NULLPTR, CURSOR_THIS, CURSOR_SIZEOF = 136, CURSOR_LAMBDA = 144,
    CURSOR_STATEMENT = 200, CURSOR_LABEL, CURSOR_BLOCK, CURSOR_CASE, CURSOR_DEFAULT, CURSOR_IF, CURSOR_SWITCH,
    CURSOR_WHILE, CURSOR_DO, CURSOR_FOR, CURSOR_GOTO, CURSOR_INDIRECT_GOTO, CURSOR_CONTINUE, CURSOR_BREAK,
    CURSOR_RETURN, CURSOR_ASM, CURSOR_RANGE_FOR = 225, CURSOR_EMPTY = 230, CURSOR_DECLARATIONS,
    CURSOR_ATTRIBUTE = 400, CURSOR_ANNOTATION = 406, CURSOR_CONSTANT = 412, CURSOR_DEVICE, CURSOR_GLOBAL, CURSOR_HOST,
    CURSOR_SHARED, CURSOR_ALIGNED = 441,
    CURSOR_DIRECTIVE = 500, CURSOR_MACRO, CURSOR_EXPANSION, CURSOR_INCLUDE,
};

enum {
    CLANG_UNEXPOSED = 1, CLANG_VOID, CLANG_BOOL, CLANG_FIRST_UNSIGNED, CLANG_FIRST_SIGNED = 13, CLANG_LAST_SIGNED = 20,
    CLANG_FLOAT, CLANG_DOUBLE, CLANG_LONG_DOUBLE, CLANG_DEPENDENT = 26,
    CLANG_POINTER = 101, CLANG_LVALUE_REFERENCE = 103, CLANG_RVALUE_REFERENCE, CLANG_RECORD, CLANG_ENUM,
    CLANG_FUNCTION = 111, CLANG_ARRAY, CLANG_OPEN_ARRAY = 114, CLANG_VARIABLE_ARRAY, CLANG_DEPENDENT_ARRAY,
};
// clang-format on

#define CLANG_CALLS(X)                                                                                                 \
    X(ClangString, getClangVersion, void)                                                                              \
    X(const char *, getCString, ClangString)                                                                           \
    X(void, disposeString, ClangString)                                                                                \
    X(void *, createIndex, int, int)                                                                                   \
    X(int, parseTranslationUnit2, void *, const char *, const char *const *, int, ClangOverlay *, unsigned, unsigned,  \
      void **)                                                                                                         \
    X(ClangCursor, getTranslationUnitCursor, void *)                                                                   \
    X(unsigned, getNumDiagnostics, void *)                                                                             \
    X(void *, getDiagnostic, void *, unsigned)                                                                         \
    X(int, getDiagnosticSeverity, void *)                                                                              \
    X(ClangPlace, getDiagnosticLocation, void *)                                                                       \
    X(ClangString, getDiagnosticSpelling, void *)                                                                      \
    X(void *, getChildDiagnostics, void *)                                                                             \
    X(unsigned, getNumDiagnosticsInSet, void *)                                                                        \
    X(void *, getDiagnosticInSet, void *, unsigned)                                                                    \
    X(void *, getFile, void *, const char *)                                                                           \
    X(ClangString, getFileName, void *)                                                                                \
    X(const char *, getFileContents, void *, void *, size_t *)                                                         \
    X(ClangRanges *, getAllSkippedRanges, void *)                                                                      \
    X(ClangPlace, getRangeStart, ClangRange)                                                                           \
    X(ClangPlace, getRangeEnd, ClangRange)                                                                             \
    X(void, getFileLocation, ClangPlace, void **, unsigned *, unsigned *, unsigned *)                                  \
    X(void, getSpellingLocation, ClangPlace, void **, unsigned *, unsigned *, unsigned *)                              \
    X(int, Location_isInSystemHeader, ClangPlace)                                                                      \
    X(unsigned, visitChildren, ClangCursor, ClangVisitor *, void *)                                                    \
    X(ClangPlace, getCursorLocation, ClangCursor)                                                                      \
    X(ClangRange, getCursorExtent, ClangCursor)                                                                        \
    X(ClangString, getCursorSpelling, ClangCursor)                                                                     \
    X(ClangString, getCursorPrettyPrinted, ClangCursor, void *)                                                        \
    X(ClangType, getCursorType, ClangCursor)                                                                           \
    X(ClangCursor, getCursorReferenced, ClangCursor)                                                                   \
    X(ClangCursor, getCanonicalCursor, ClangCursor)                                                                    \
    X(ClangCursor, getCursorSemanticParent, ClangCursor)                                                               \
    X(ClangCursor, getSpecializedCursorTemplate, ClangCursor)                                                          \
    X(ClangCursor, Cursor_getVarDeclInitializer, ClangCursor)                                                          \
    X(unsigned, getNumOverloadedDecls, ClangCursor)                                                                    \
    X(ClangCursor, getOverloadedDecl, ClangCursor, unsigned)                                                           \
    X(unsigned, isDeclaration, int)                                                                                    \
    X(unsigned, isExpression, int)                                                                                     \
    X(unsigned, isStatement, int)                                                                                      \
    X(unsigned, isAttribute, int)                                                                                      \
    X(unsigned, isCursorDefinition, ClangCursor)                                                                       \
    X(unsigned, isInvalidDeclaration, ClangCursor)                                                                     \
    X(int, Cursor_getStorageClass, ClangCursor)                                                                        \
    X(int, Cursor_getNumArguments, ClangCursor)                                                                        \
    X(ClangCursor, Cursor_getArgument, ClangCursor, unsigned)                                                          \
    X(int, Cursor_getNumTemplateArguments, ClangCursor)                                                                \
    X(int, Cursor_getTemplateArgumentKind, ClangCursor, unsigned)                                                      \
    X(ClangType, Cursor_getTemplateArgumentType, ClangCursor, unsigned)                                                \
    X(long long, Cursor_getTemplateArgumentValue, ClangCursor, unsigned)                                               \
    X(long long, Cursor_getOffsetOfField, ClangCursor)                                                                 \
    X(unsigned, Cursor_isBitField, ClangCursor)                                                                        \
    X(unsigned, Cursor_isMacroFunctionLike, ClangCursor)                                                               \
    X(unsigned, CXXMethod_isConst, ClangCursor)                                                                        \
    X(unsigned, CXXMethod_isStatic, ClangCursor)                                                                       \
    X(unsigned, CXXConstructor_isCopyConstructor, ClangCursor)                                                         \
    X(unsigned, CXXConstructor_isMoveConstructor, ClangCursor)                                                         \
    X(long long, getEnumConstantDeclValue, ClangCursor)                                                                \
    X(int, getCursorUnaryOperatorKind, ClangCursor)                                                                    \
    X(ClangString, getUnaryOperatorKindSpelling, int)                                                                  \
    X(int, getCursorBinaryOperatorKind, ClangCursor)                                                                   \
    X(ClangString, getBinaryOperatorKindSpelling, int)                                                                 \
    X(void *, Cursor_Evaluate, ClangCursor)                                                                            \
    X(int, EvalResult_getKind, void *)                                                                                 \
    X(long long, EvalResult_getAsLongLong, void *)                                                                     \
    X(double, EvalResult_getAsDouble, void *)                                                                          \
    X(void, EvalResult_dispose, void *)                                                                                \
    X(ClangString, getTypeSpelling, ClangType)                                                                         \
    X(ClangType, getCanonicalType, ClangType)                                                                          \
    X(ClangType, getUnqualifiedType, ClangType)                                                                        \
    X(ClangType, getPointeeType, ClangType)                                                                            \
    X(ClangType, getArrayElementType, ClangType)                                                                       \
    X(ClangType, getResultType, ClangType)                                                                             \
    X(ClangType, getArgType, ClangType, unsigned)                                                                      \
    X(ClangCursor, getTypeDeclaration, ClangType)                                                                      \
    X(int, getNumArgTypes, ClangType)                                                                                  \
    X(long long, getArraySize, ClangType)                                                                              \
    X(long long, Type_getSizeOf, ClangType)                                                                            \
    X(long long, Type_getAlignOf, ClangType)                                                                           \
    X(unsigned, isConstQualifiedType, ClangType)                                                                       \
    X(unsigned, isVolatileQualifiedType, ClangType)                                                                    \
    X(unsigned, isRestrictQualifiedType, ClangType)

#define CLANG_FIELD(Result, name, ...) Result (*name)(__VA_ARGS__); // NOLINT(*-macro-parentheses)
extern struct ClangCalls {
    CLANG_CALLS(CLANG_FIELD)
} libclang;

bool clang_load(const char *path, Error *error); // fills that in; only the child process does

const char *clang_string(Arena *arena, ClangString string); // a copy; it disposes of the other

typedef LIST(ClangCursor) CursorList;
CursorList clang_children(Arena *arena, ClangCursor cursor);
