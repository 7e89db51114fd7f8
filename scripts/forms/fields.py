"""Finds the bits that hold an operand. A field is accepted only if it alone explains every sample."""

import dataclasses
import math
import struct
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from atoms import FULL, Sample

Pieces = tuple[tuple[int, int], ...]  # the first bit and the width of each, low piece first
RESULT = 16  # where the register that is written lies
POSITIONS = range(16, 105)
RELATIVE = ("BRA", "BSSY", "CALL.REL", "RET.REL", "LEPC", "WARPSYNC.COLLECTIVE")


@dataclass(frozen=True)
class Field:
    kind: str
    pieces: Pieces
    scale: int = 1
    is_never_full: bool = False
    plus: int = 0

    @cached_property
    def width(self) -> int:
        return sum(width for _, width in self.pieces)

    @cached_property
    def mask(self) -> int:
        return sum((1 << width) - 1 << first for first, width in self.pieces)

    def bits(self, word: int) -> int:
        bits = 0
        for first, width in reversed(self.pieces):
            bits = bits << width | word >> first & (1 << width) - 1
        return bits

    def value(self, sample: Sample) -> float:
        bits = self.bits(sample.word)
        if self.kind in ("R", "UR", "P", "UP"):
            return FULL if bits == (1 << self.width) - 1 else bits + self.plus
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
        has_width = self.kind in ("UR", "B", "x", "s", "t", "_")
        pieces = ",".join(f"{first}:{width}" if has_width else str(first) for first, width in self.pieces)
        return (
            "{"
            + self.kind
            + pieces
            + f"*{self.scale}" * (self.scale > 1)
            + "+1" * self.plus
            + "'" * self.is_never_full
            + "}"
        )


@dataclass(frozen=True)
class Form:
    pattern: str
    fields: tuple[Field, ...] = dataclasses.field(compare=False)
    mask: int
    bits: int

    def overlaps(self, other: "Form") -> bool:
        return not (self.bits ^ other.bits) & self.mask & other.mask

    def matches(self, word: int) -> bool:
        return word & self.mask == self.bits and not any(
            field.is_never_full and word & field.mask == field.mask for field in self.fields
        )


# The usual places of integers, widest first. Others are taken to be only as wide as their largest sample.
JUMPS: list[tuple[Pieces, int]] = [(((16, 8), (34, 48)), 4), (((34, 48),), 4), (((34, 30),), 4), (((24, 58),), 1)]
IMMEDIATES: list[Pieces] = [((32, 32),), ((24, 32), (56, 32)), ((72, 8),), ((64, 3), (72, 5)), ((75, 5),)]
OFFSETS: list[Pieces] = [((40, 24),), ((32, 32),), ((44, 20),), ((37, 17),), ((38, 16),), ((32, 12),)]
BANK = Field("x", ((54, 5),), is_never_full=True)  # most forms show only bank 0
REALS = [
    Field(kind, ((first, 32 if kind in "fd" else 16),)) for kind in "fdhb" for first in (32, 48)[: 1 + (kind in "hb")]
]


def survivors(fields: Iterable[Field], samples: Sequence[Sample], atom: int) -> list[Field]:
    return [field for field in fields if all(field.explains(sample, atom) for sample in samples)]


def only(fields: list[Field]) -> Field | None:
    return fields[0] if len(fields) == 1 else None


def usual_integer(places: Iterable[tuple[Pieces, int]], samples: Sequence[Sample], atom: int) -> Field | None:
    for pieces, scale in places:
        fitting = survivors((Field(kind, pieces, scale) for kind in "xs"), samples, atom)
        if fitting and pieces == OFFSETS[0] and "[R" in samples[0].kinds:  # signed wherever a sample shows it
            return fitting[-1]
        if len(fitting) == 2 and fitting[0].width > 8:  # no sample shows how the top bit is printed, so it stays zero
            return Field("x", (*pieces[:-1], (pieces[-1][0], pieces[-1][1] - 1)), scale)
        if fitting:
            return fitting[0]
    return None


def find_integer(samples: Sequence[Sample], atom: int) -> Field | None:
    is_offset = samples[0].kinds[atom] == "[x"
    places = [(pieces, 1) for pieces in (OFFSETS if is_offset else IMMEDIATES)]
    if usual := usual_integer(JUMPS if samples[0].mnemonic.startswith("BRX") else places, samples, atom):
        return usual
    width = max(int(sample.values[atom]) for sample in samples).bit_length()
    return only(survivors((Field("x", ((first, width),)) for first in POSITIONS), samples, atom)) if width else None


def is_target(sample: Sample, atom: int) -> bool:
    return sample.mnemonic.startswith(RELATIVE) and sample.kinds[atom] == "x" and atom == len(sample.kinds) - 1


def is_bank(sample: Sample, atom: int) -> bool:
    return sample.text.replace("{{", "").split("{}")[atom].endswith("c[") and sample.kinds[atom] == "[x"


def find_any(samples: Sequence[Sample], atom: int, uniform_width: int) -> Field | None:
    kind = samples[0].kinds[atom].removeprefix("[")
    if kind == "x":
        return find_integer(samples, atom)
    if kind == "f":
        return only(survivors(REALS, samples, atom))
    width = {"R": 8, "UR": uniform_width, "P": 3, "UP": 3, "B": 4, "w": 2}.get(kind, 1)
    fields = [Field(kind, ((first, width),)) for first in POSITIONS]
    fitting = survivors(fields, samples, atom)
    if len(fitting) > 1 and kind in ("R", "UR"):  # a register starts on a byte, so a shifted match is chance
        fitting = [field for field in fitting if field.pieces[0][0] % 8 == 0]
    if len(fitting) == 2 and fitting[0].pieces[0][0] == RESULT:  # it was always written to where it was read from
        fitting = [fitting[any(other.lstrip("[") == kind for other in samples[0].kinds[:atom])]]
    if not fitting and samples[0].kinds[atom] == "[UR":  # the second of a pair that one field names
        fitting = survivors((replace(field, plus=1) for field in fields), samples, atom)
    return only(fitting)


def find_field(samples: Sequence[Sample], atom: int, uniform_width: int) -> Field | None:
    """None if the atom does not vary, or cannot be placed: its bits then stay part of the form."""
    if is_target(samples[0], atom):
        return next(iter(survivors((Field("t", pieces, scale) for pieces, scale in JUMPS), samples, atom)), None)
    if is_bank(samples[0], atom) and survivors([BANK], samples, atom):
        return BANK
    first = repr(samples[0].values[atom])
    is_plain_register = samples[0].kinds[atom].lstrip("[") in ("R", "UR") and samples[0].values[atom] > 0
    if not is_plain_register and all(repr(sample.values[atom]) == first for sample in samples):
        return None
    field = find_any(samples, atom, uniform_width)
    if not field or samples[0].kinds[atom] in ("R", "UR", "w") or not 1 < field.width <= 8:
        return field
    # nvdisasm leaves out many an operand that is all ones, such as PT, and such a line is another form.
    return replace(field, is_never_full=all(sample.word & field.mask != field.mask for sample in samples))
