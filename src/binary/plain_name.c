#include "binary/plain_name.h"

#include <string.h>

#include "base/number.h"
#include "base/text.h"

#define DIGITS "0123456789"

// No step writes more than it has read.
typedef struct PlainWriter {
    const char *at;
    char *start, *out;
} PlainWriter;

static bool skip(const char **at, const char *prefix)
{
    size_t size = strlen(prefix);
    bool is_there = !strncmp(*at, prefix, size);
    *at += is_there ? size : 0;
    return is_there;
}

// After the parenthesis that closes the one at `at`, or at the end.
static const char *past_parentheses(const char *at)
{
    for (int depth = 0; *(at += strcspn(at, "()"));)
        if ((depth += *at++ == '(' ? 1 : -1) <= 0)
            break;
    return at;
}

// A name does not say which of its scopes are classes, so this goes by custom: theirs start with a capital.
static bool is_namespace(const char *word, const char *end)
{
    if (end[0] != ':' || end[1] != ':' || end[2] == '{')
        return false;
    return !isupper((unsigned char)*word) || starts_with(word, "CUB_") || starts_with(word, "THRUST_");
}

static void rewrite_word(PlainWriter *it)
{
    const char *word = it->at;
    while (is_word_byte(*it->at))
        it->at++;
    if (is_namespace(word, it->at))
        it->at += strlen("::");
    else
        it->out =
            mempcpy(it->out, word, isdigit((unsigned char)*word) ? strspn(word, DIGITS) : (size_t)(it->at - word));
}

static bool follows_lambda(const PlainWriter *it)
{
    const char *at = it->out - MIN(it->out - it->start, 2), *end = at;
    while (at > it->start && strchr(DIGITS ".", at[-1]))
        at--;
    return at < end && at > it->start && at[-1] == '#' && end[0] == ':';
}

// "{lambda(float)#2}". Its parameters are rewritten next, unless it is only the scope of something else.
static bool rewrite_lambda(PlainWriter *it)
{
    const char *parameters = it->at;
    if (!skip(&parameters, "{lambda") || *parameters != '(')
        return false;
    const char *number = past_parentheses(parameters);
    size_t digits = skip(&number, "#") ? strspn(number, DIGITS) : 0;
    if (!digits || number[digits] != '}')
        return false;
    it->out = follows_lambda(it) ? stpcpy(it->out - strlen("::"), ".") : stpcpy(it->out, "lambda#");
    it->out = mempcpy(it->out, number, digits);
    it->at = number + digits + 1;
    if (!skip(&it->at, "::operator()") && parameters[1] != ')')
        it->at = parameters;
    return true;
}

static bool skip_scope_parameters(PlainWriter *it)
{
    if (skip(&it->at, "(anonymous namespace)::"))
        return true;
    const char *end = past_parentheses(it->at);
    skip(&end, " const");
    if (!starts_with(end, "::"))
        return false;
    it->at = end;
    return true;
}

const char *name_plain(Arena *arena, const char *demangled)
{
    char *plain = NEW_ARRAY(arena, char, strlen(demangled) + 1);
    PlainWriter it = {demangled, plain, plain};
    while (*it.at) {
        if (is_word_byte(*it.at))
            rewrite_word(&it);
        else if ((*it.at == '{' && rewrite_lambda(&it)) || (*it.at == '(' && skip_scope_parameters(&it)))
            continue;
        else if (*it.at == '#' && it.at > demangled && it.at[-1] == ')' && strchr(it.at, '}'))
            it.at = strchr(it.at, '}') + 1; // a lambda's number, which went before its parameters
        else if (it.at[0] == ' ' && it.at[1] == '>')
            it.at++;
        else
            *it.out++ = *it.at++;
    }
    *it.out = '\0';
    return plain;
}
