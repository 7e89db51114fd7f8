"""A row of the table, and how it reads a word."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from atoms import FULL, SWIZZLES, Sample, grouped
from fields import Field

MEANINGFUL = (1 << 105) - 1
GUARD = 0xF << 12
CONVERTS_INTEGER = re.compile("U?I2")  # and prints a literal with a sign or without, by its type
PRINTED_AS = {"s": "x", "t": "x", "d": "f", "h": "f", "b": "f"}


def literal(kind: str, value: float) -> str:
    kind = kind.removeprefix("[")
    if kind in "-~!|":
        return kind * int(value)
    if kind == "S":
        return "{" + ",".join(str(bit) for bit in range(5, -1, -1) if int(value) >> bit & 1) + "}"
    if kind == "w":
        return SWIZZLES[int(value)]
    if kind == "f" and not math.isfinite(value):
        return "+-"[math.copysign(1, value) < 0] + ("QNAN" if math.isnan(value) else "INF")
    if kind == "f":
        return f"{value:.20g}"
    return hex(int(value)) if kind == "x" else kind + ("ZT"["P" in kind] if value == FULL else str(value))


@dataclass(frozen=True)
class Form:
    pattern: str
    mask: int  # of the bits that must match
    bits: int
    fields: tuple[Field, ...] = field(compare=False)
    example: Sample = field(compare=False)  # its word matches; for an inferred form, it is never shown to nvdisasm

    @property
    def opcode(self) -> int:
        return self.bits & 0xFFF

    @cached_property
    def narrowness(self) -> int:
        """How many bits are not those of operands."""
        return self.mask.bit_count() + sum(field.width for field in self.fields if field.kind == "m")

    def overlaps(self, other: "Form") -> bool:
        return not (self.bits ^ other.bits) & self.mask & other.mask

    def matches(self, word: int) -> bool:
        return word & self.mask == self.bits and all(field.admits(word) for field in self.fields)

    def text(self, sample: Sample) -> str:
        shown = self.pattern
        for own in self.fields:
            if own.kind in "m_":
                value = own.texts[own.bits(sample.word)] if own.texts else ""
            else:
                value = literal(PRINTED_AS.get(own.kind, own.kind), own.value(sample))
            shown = shown.replace(str(own), value)
        return shown.removesuffix(", {}")  # an empty set

    def covers(self, other: "Form") -> bool:
        """Whether it reads all that the other does, and alike."""
        if self.mask & ~other.mask or not self.matches(other.example.word):
            return False
        return all(self.covers_field(theirs) for theirs in other.fields) and (
            self.text(other.example) == other.text(other.example)
        )

    def covers_field(self, theirs: Field) -> bool:
        def is_as_wide(own: Field) -> bool:
            if own.kind == "m":
                return own.pieces == theirs.pieces and all(
                    text in (mine, "?") for mine, text in zip(own.texts, theirs.texts, strict=False)
                )
            return not theirs.mask & ~own.mask and own.is_never_full <= theirs.is_never_full

        return any(
            own.first == theirs.first
            and own.kind.replace("s", "x") == theirs.kind.replace("s", "x")
            and is_as_wide(own)
            for own in self.fields
        )


def form_of(sample: Sample, fields: list[Field | None], hidden: list[Field]) -> Form:
    words = [
        str(own) if own else literal(kind, value)
        for own, kind, value in zip(fields, sample.kinds, sample.values, strict=True)
    ]
    pattern = f"{sample.mnemonic} {sample.text.format(*words)}".strip() + "".join(map(str, hidden))
    used = (*filter(None, fields), *hidden)
    mask = MEANINGFUL & ~GUARD & ~mask_of(used)
    return Form(pattern, mask, sample.word & mask, used, sample)


def mask_of(fields: Iterable[Field | None]) -> int:
    mask = 0
    for own in filter(None, fields):
        mask |= own.mask
    return mask


Shown = dict[Form, list[Sample]]  # forms, with the samples that showed them


def misreadings(forms: Iterable[Form], shown: Shown) -> Iterator[tuple[Form, Form, Sample]]:
    """Each form that would take a sample of another for something else, with that other."""
    by_opcode = grouped(shown, lambda own: own.opcode)
    for form in forms:
        for own in by_opcode.get(form.opcode, ()):
            if form.overlaps(own) and form != own and not form.covers(own):
                wrong = (s for s in shown[own] if form.matches(s.word) and form.text(s) != own.text(s))
                if sample := next(wrong, None):
                    yield form, own, sample


def peculiarities(pattern: str) -> set[str]:
    """What in its operands may be printed otherwise under another type: floats, and the parts of a register."""
    operands = re.sub(r"\{m[^}]*\}", "", pattern).partition(" ")[2]
    spellings = {"unsigned": r"\{x32:32|(?<!-)0x[89a-f]\w{7}", "signed": r"\{s32:32|-0x"}
    signs = [sign for sign, text in spellings.items() if CONVERTS_INTEGER.match(pattern) and re.search(text, operands)]
    return set(signs + re.findall(r"\{[fdhbw](?=\d)|\.(?!64\b|U32\b)\w+|(?<=[ ,])[-+]?(?!0x)(?:\d|INF|QNAN)", operands))


def without_covered(forms: Iterable[Form]) -> dict[Form, Form]:
    """For each form, the widest that covers it."""
    kept: dict[int, list[Form]] = defaultdict(list)
    stand_ins = {}
    for form in sorted(
        forms, key=lambda f: (f.mask.bit_count(), f.pattern.count("'"), -len(f.pattern), f.pattern, f.bits)
    ):
        stand_ins[form] = next((wider for wider in kept[form.opcode] if wider.covers(form)), form)
        if stand_ins[form] is form:
            kept[form.opcode].append(form)
    return stand_ins
