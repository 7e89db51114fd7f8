"""Takes a line of nvdisasm's listing apart into its fixed text and the numbers and marks that vary."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from typing import TypeVar

GUARD = re.compile(r"@!?(U?P)[0-7T] +")
ALIAS = re.compile(r"^IMAD\.(?:MOV|IADD|SHL)\b")  # nvdisasm picks these by the operands' values
NO_OFFSET = re.compile(r"(?<!desc)(?<!gdesc)(?<!idesc)\[([^\]]*[RZ0-9])\]")
REAL = r"[-+]?(?:INF|[QS]NAN|\d+(?:\.\d+)?(?:e[-+]\d+)?)"
NUMBER = re.compile(r"(?<![\w.])(?:(U?[RP]|B)(\d+|[ZT])\b|(-?0x[0-9a-f]+))")
OPERAND = re.compile(r"([-~!]?)(\|?)((?:U?[RP](?:\d+|[ZT])\b|c\[)[^|]*)\|?(.*)")
SUFFIX = re.compile(r"\.(?!64\b|U32\b)\w+")
SWIZZLES = ("", ".F32", ".H0_H0", ".H1_H1")
HALF_PAIRS = ("HADD2", "HFMA2", "HMUL2", "HSET2", "HSETP2", "HMNMX2", "VHMNMX")
FULL = -1  # RZ, URZ and PT
Key = TypeVar("Key", bound=Hashable)
Item = TypeVar("Item")


@dataclass(frozen=True, slots=True)
class Sample:
    word: int
    sm: int
    offset: int  # in the listing, which targets count from
    guard: str  # "P" or "UP", or empty if it has none
    mnemonic: str
    text: str  # the operands, with "{}" for each atom
    kinds: tuple[str, ...]  # as form.h names fields; "x" for any integer, "f" for any float, "[x" in an address
    values: tuple[float, ...]

    @property
    def opcode(self) -> int:
        return self.word & 0xFFF

    @property
    def name(self) -> str:
        return self.mnemonic.partition(".")[0]

    @property
    def uniform_width(self) -> int:
        return 8 if self.sm >= 100 else 6

    @property
    def skeleton(self) -> tuple[int, str, tuple[str, ...]]:
        """Samples with one skeleton keep their operands in the same bits, whatever their modifiers."""
        return self.word & (0xFFF | 1 << 91), SUFFIX.sub("", self.text), self.kinds


def grouped(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


def with_offset(match: re.Match[str]) -> str:
    if match[1] in ("RZ", "URZ"):
        return "[0x0]"
    return match[0] if "0x" in match[1] else f"[{match[1]}+0x0]"


def take_numbers(text: str, atoms: list[tuple[str, float]]) -> str:
    def take(match: re.Match[str]) -> str:
        inside = "[" if text.count("[", 0, match.start()) > text.count("]", 0, match.start()) else ""
        if match[3]:
            atoms.append((inside + "x", int(match[3], 16)))
        else:
            atoms.append((inside + match[1], FULL if match[2] in "ZT" else int(match[2])))
        return "{}"

    return NUMBER.sub(take, text.replace("{", "{{").replace("}", "}}"))


def take_operand(text: str, atoms: list[tuple[str, float]], has_halves: bool) -> str:
    if re.fullmatch(REAL, text):
        atoms.append(("f", float(re.sub("[QS]NAN", "NAN", text))))
        return "{}"
    if re.fullmatch(r"\{[\d,]+\}", text):
        atoms.append(("S", sum(1 << int(bit) for bit in text[1:-1].split(","))))
        return "{}"
    operand = OPERAND.fullmatch(text)
    if not operand:
        return take_numbers(text, atoms)
    mark, bar, body, suffix = operand.groups()
    if "P" in body[:2]:
        atoms.append(("!", mark == "!"))
        return "{}" + take_numbers(body, atoms) + suffix
    atoms += [("-", mark == "-"), ("~", mark == "~"), ("|", bool(bar))]
    body, suffix = re.findall(r"(c\[.*\]|[^.]*)(.*)", body + suffix)[0]  # some have it inside the bars
    inner = take_numbers(body, atoms)
    atoms.append(("|", bool(bar)))
    if has_halves and suffix in SWIZZLES and "." not in body:
        atoms.append(("w", SWIZZLES.index(suffix)))
        suffix = "{}"
    return "{}{}{}" + inner + "{}" + suffix


def parse(line: str, word: int, sm: int, offset: int) -> Sample:
    guard = GUARD.match(line)
    mnemonic, _, rest = line[guard.end() if guard else 0 :].replace(".reuse", "").partition(" ")
    atoms: list[tuple[str, float]] = []
    parts = re.split(r"( *, +| +)", NO_OFFSET.sub(with_offset, rest.strip().replace("] [", "][")))
    text = "".join(
        part.lstrip() or " " if i % 2 else take_operand(part, atoms, mnemonic.startswith(HALF_PAIRS))
        for i, part in enumerate(parts)
    )
    kinds, values = tuple(kind for kind, _ in atoms), tuple(value for _, value in atoms)
    return Sample(word, sm, offset, guard[1] if guard else "", ALIAS.sub("IMAD", mnemonic), text, kinds, values)
