// The cheaper form of one call of the maths library, or of one division of floats. fast_math.c chooses among them.
#pragma once

#include "edits/proposer.h"

// The last is only tried alone: it is coarse, and older toolkits lack it.
typedef enum Family { FAMILY_ANGLES, FAMILY_POWERS, FAMILY_QUOTIENTS, FAMILY_WRAPS, FAMILY_TANH, FAMILY_COUNT } Family;

// What a form needs of its operands.
enum {
    NEEDS_ANGLE = 1,
    NEEDS_BASE = 2,
    NEEDS_DIVISOR = 4,
    NEEDS_WRAP = 8,
    NEEDS_FLOAT = 16,
    NEEDS_ROOT = 32,
    NEEDS_HOST = 64,
    NEEDS_WHOLE = 128
};

typedef struct Shortcut Shortcut;
struct Shortcut {
    const Node *node;
    void (*splice)(Proposer *proposer, const Shortcut *shortcut);
    const char *with; // the function that it calls instead
    Family family;
    unsigned needs;
    double saving;      // the part of its line's work that goes
    double share;       // of its line
    bool is_guarded;    // the host must not see it
    const char *helper; // the text of `with`, if the edit must add that
};
typedef LIST(Shortcut) ShortcutList;

extern const char SHORTCUT_FUNCTIONS[]; // that may have one, for is_math_call

Shortcut shortcut_of(Proposer *proposer, const Node *node); // without a node if there is none

// Its text is already spoken for: copied, dropped, or the root of a division.
bool shortcuts_cover(ShortcutList shortcuts, const Node *node);

// Where its statement cannot stand behind #ifdef, a helper's can.
bool shortcut_into_helper(Proposer *proposer, Shortcut *shortcut);

bool statement_has_mark(Proposer *proposer, const Node *node, Mark mark); // on its lines, up to the node's end
