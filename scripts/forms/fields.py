"""Finds the bits that hold an operand. A field is accepted only if it alone explains every sample."""

import math
import re
import struct
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from atoms import FULL, Sample

Pieces = tuple[tuple[int, int], ...]  # the first bit and the width of each, low piece first
RESULT = 16  # where the register that is written lies
UNKNOWN = "?"
POSITIONS = range(16, 105)
RELATIVE = ("BRA", "BSSY", "CALL.REL", "RET.REL", "LEPC", "WARPSYNC.COLLECTIVE")


@dataclass(frozen=True)
class Field:
    kind: str
    pieces: Pieces
    scale: int = 1
    is_never_full: bool = False
    plus: int = 0
    is_inverted: bool = False  # a predicate that counts down from PT
    texts: tuple[str, ...] = ()  # of a modifier, for each value

    @property
    def first(self) -> int:
        return self.pieces[0][0]

    @cached_property
    def width(self) -> int:
        return sum(width for _, width in self.pieces)

    @cached_property
    def mask(self) -> int:
        return sum((1 << width) - 1 << first for first, width in self.pieces)

    def with_uniform_width(self, width: int) -> "Field":
        return replace(self, pieces=((self.first, width),)) if self.kind == "UR" else self

    def bits(self, word: int) -> int:
        bits = 0
        for first, width in reversed(self.pieces):
            bits = bits << width | word >> first & (1 << width) - 1
        return bits

    def admits(self, word: int) -> bool:
        if self.kind == "m":
            return self.texts[self.bits(word)] != UNKNOWN
        if self.is_inverted:
            return bool(word & self.mask)
        return not self.is_never_full or word & self.mask != self.mask

    def value(self, sample: Sample) -> float:
        if self.kind in ("R", "UR", "P", "UP"):
            full = (1 << (sample.uniform_width if self.kind == "UR" else self.width)) - 1
            bits = sample.word >> self.pieces[0][0] & full ^ full * self.is_inverted
            return FULL if bits == full else bits + self.plus
        bits = self.bits(sample.word)
        if self.kind in ("s", "t"):
            signed = bits - (bits >> self.width - 1 << self.width)
            return signed * self.scale + (sample.offset + 16 if self.kind == "t" else 0)
        if self.kind in ("f", "d", "h", "b"):
            code, size = {"f": ("f", 4), "d": ("d", 8), "h": ("e", 2), "b": ("f", 4)}[self.kind]
            return float(struct.unpack("<" + code, (bits << 8 * size - self.width).to_bytes(size, "little"))[0])
        return bits * self.scale

    def explains(self, sample: Sample, atom: int) -> bool:
        own, shown = self.value(sample), sample.values[atom]
        return own == shown or (math.isnan(own) and math.isnan(shown))

    def __str__(self) -> str:
        if self.is_inverted:
            return str(Field("m", self.pieces, texts=(UNKNOWN, *(f"{self.kind}{7 - value}" for value in range(1, 8)))))
        has_width = self.kind in ("UR", "B", "x", "s", "t", "_", "S", "m")
        pieces = ",".join(f"{first}:{width}" if has_width else str(first) for first, width in self.pieces)
        return (
            "{"
            + self.kind
            + pieces
            + f"*{self.scale}" * (self.scale > 1)
            + "+1" * self.plus
            + "'" * self.is_never_full
            + re.sub(r"(\|\?)+$", "", "=" * bool(self.texts) + "|".join(self.texts))
            + "}"
        )


# The usual places of integers. Others are taken to be only as wide as their largest sample.
JUMPS: list[tuple[Pieces, int]] = [(((16, 8), (34, 48)), 4), (((34, 48),), 4), (((34, 30),), 4), (((24, 58),), 1)]
IMMEDIATES: list[Pieces] = [((32, 32),), ((24, 32), (56, 32)), ((72, 4),), ((72, 8),), ((64, 3), (72, 5)), ((75, 5),)]
OFFSETS: list[Pieces] = [((40, 24),), ((40, 23),), ((32, 32),), ((44, 20),), ((37, 17),), ((38, 16),), ((32, 12),)]
WIDE_OFFSETS: list[tuple[Pieces, int]] = [(((40, width),), 32) for width in (19, 17, 16)]
SIGN_APART = Field("s", ((32, 33),))  # where no third register lies, as in SEL.64
BANK = Field("x", ((54, 5),), is_never_full=True)  # most forms show only bank 0


def survivors(fields: Iterable[Field], samples: Sequence[Sample], atom: int) -> list[Field]:
    return [field for field in fields if all(field.explains(sample, atom) for sample in samples)]


def only(fields: list[Field]) -> Field | None:
    return fields[0] if len(fields) == 1 else None


def usual_integer(places: Iterable[tuple[Pieces, int]], samples: Sequence[Sample], atom: int) -> Field | None:
    for pieces, scale in places:
        fitting = survivors((Field(kind, pieces, scale) for kind in "xs"), samples, atom)
        if fitting and pieces in OFFSETS[:2] and "[R" in samples[0].kinds:  # signed wherever a sample shows it
            return fitting[-1]
        if len(fitting) == 2 and fitting[0].width > 8:  # no sample shows how the top bit is printed, so it stays zero
            return Field("x", (*pieces[:-1], (pieces[-1][0], pieces[-1][1] - 1)), scale)
        if fitting:
            return fitting[0]
    return None


def find_integer(samples: Sequence[Sample], atom: int) -> Field | None:
    is_offset = samples[0].kinds[atom] == "[x"
    has_both_signs = len({sample.values[atom] < 0 for sample in samples}) == 2
    if (
        has_both_signs
        and sum(kind.endswith("R") for kind in samples[0].kinds) < 3
        and survivors([SIGN_APART], samples, atom)
    ):
        return SIGN_APART
    places = [(pieces, 1) for pieces in (OFFSETS if is_offset else IMMEDIATES)]
    places += WIDE_OFFSETS if is_offset and ".256" in samples[0].mnemonic else []
    if usual := usual_integer(JUMPS if samples[0].mnemonic.startswith("BRX") else places, samples, atom):
        return usual
    width = max(int(sample.values[atom]) for sample in samples).bit_length()
    return only(survivors((Field("x", ((first, width),)) for first in POSITIONS), samples, atom)) if width else None


def find_real(samples: Sequence[Sample], atom: int) -> Field | None:
    """Of a pair of halves, the high one is printed first."""
    kinds = samples[0].kinds
    is_pair = kinds.count("f") == 2
    first = 48 if is_pair and atom == kinds.index("f") else 32
    fields = (Field(kind, ((first, 32 if kind in "fd" else 16),)) for kind in ("hb" if is_pair else "fdhb"))
    return only(survivors(fields, samples, atom))


def is_target(sample: Sample, atom: int) -> bool:
    return sample.mnemonic.startswith(RELATIVE) and sample.kinds[atom] == "x" and atom == len(sample.kinds) - 1


def is_bank(sample: Sample, atom: int) -> bool:
    return sample.text.replace("{{", "").split("{}")[atom].endswith("c[") and sample.kinds[atom] == "[x"


def find_any(samples: Sequence[Sample], atom: int, taken: int) -> Field | None:
    kind = samples[0].kinds[atom].removeprefix("[")
    if kind == "x":
        return find_integer(samples, atom)
    if kind == "f":
        return find_real(samples, atom)
    width = {"R": 8, "UR": 6, "P": 3, "UP": 3, "B": 4, "S": 6, "w": 2}.get(kind, 1)
    fields = [Field(kind, ((first, width),)) for first in POSITIONS if not taken >> first & 1]
    fitting = survivors(fields, samples, atom)
    if len(fitting) > 1 and kind in ("R", "UR"):  # a register starts on a byte, so a shifted match is chance
        fitting = [field for field in fitting if field.first % 8 == 0]
    if len(fitting) == 2 and fitting[0].first == RESULT:  # it was always written to where it was read from
        registers = [other for other, its_kind in enumerate(samples[0].kinds) if its_kind.endswith("R")]
        twins = [other for other in registers if all(s.values[other] == s.values[atom] for s in samples)]
        fitting = [fitting[twins.index(atom)]] if len(twins) == 2 else fitting
    if not fitting and kind in ("P", "UP"):
        fitting = survivors((replace(field, is_inverted=True) for field in fields), samples, atom)
    if not fitting and kind == "UR":  # the second of a pair that one field names
        fitting = survivors((replace(field, plus=1) for field in fields), samples, atom)
    return only(fitting)


def find_field(samples: Sequence[Sample], atom: int, taken: int) -> Field | None:
    """None if the atom does not vary, or cannot be placed: its bits then stay part of the form."""
    if is_target(samples[0], atom):
        return next(iter(survivors((Field("t", pieces, scale) for pieces, scale in JUMPS), samples, atom)), None)
    if is_bank(samples[0], atom) and survivors([BANK], samples, atom):
        return BANK
    first = repr(samples[0].values[atom])
    kind, value = samples[0].kinds[atom].lstrip("["), samples[0].values[atom]
    is_telling = kind == "f" or (kind in ("R", "UR") and value > 0)  # one value is enough to show its place
    if not is_telling and all(repr(sample.values[atom]) == first for sample in samples):
        return None
    return find_any(samples, atom, taken)
