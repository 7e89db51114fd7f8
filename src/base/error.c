#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

bool fail(Error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    return false;
}

bool fail_in(Error *error, const char *place)
{
    Error cause = *error;
    return fail(error, "%s: %s", place, cause.message);
}
