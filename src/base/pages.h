// Advice to the kernel on memory. It applies to the whole pages that lie within the bytes.
#pragma once

#include "base/bytes.h"

// A mapped file's pages are read again when touched. Other memory then holds zeros.
void pages_release(Bytes bytes);

// For memory that is about to be written from end to end: one call is cheaper than a fault on each page.
void pages_prepare(Bytes bytes);
