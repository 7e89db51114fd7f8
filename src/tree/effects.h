// What touch.c, effects.c and counted.c share.
#pragma once

#include "tree/tree.h"

enum { TOUCH_UPDATE = TOUCH_READ | TOUCH_WRITE, TOUCH_ALL = TOUCH_UPDATE | TOUCH_ESCAPE };
enum { LONGEST_CHAIN = 16 }; // of variables that are followed to their inits

bool function_is_library(const Node *function);
bool node_is_array(const Node *expression);
bool node_is_address(const Node *node);
bool call_is_atomic(const Node *call);
bool call_is_load(const Node *call);            // __ldg and the like
bool variable_is_own(const Node *variable);     // it lies in the thread's registers or stack
const Node *node_whole_place(const Node *node); // with the members and array elements that follow it
bool jump_leaves(const Node *jump, const Node *root);
bool variable_is_written(const Node *variable, const Node *within, const Node *except); // NULL `within` for anywhere
