"""Finds modifiers with bits of their own, such as a rounding, so that one form stands for all their combinations.

Two forms whose texts differ in one modifier alone show its bits. Modifiers whose bits overlap make one choice.
"""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache, cached_property

from fields import UNKNOWN, Field
from forms import Form, Shown, mask_of, misreadings, peculiarities

# Some modifiers are printed as several words, and the depth in a wgmma's shape belongs to its type.
MODIFIER = (
    r"\.(?:STRONG|MMIO|CONSTANT)\.(?:SM|CTA|GPU|SYS|VC)\b|\.B?F\d+(?:x\d)?(?:\.FTZ)?\.RN\b"
    r"|\.U\.128|\.64x\d+|x\d+\b|\.\w+"
)
PLACE = re.compile(rf"(^\w+|(?:\{{U?R(\d+)[^}}]*\}}|\])(?:\{{\|\d+\}})?)((?:{MODIFIER})*)")
TYPED = re.compile(r"\.(64|U32|[BH]\d)")  # after an operand, what these bits mean depends on the opcode's modifiers
WIDEST = 6


@dataclass(frozen=True)
class Run:
    """The modifiers after an opcode or an operand."""

    place: str
    start: int
    end: int
    words: tuple[str, ...]


@dataclass(eq=False)
class Choice:
    place: str
    bits: Field
    texts: dict[int, str] = field(default_factory=dict)
    company: dict[int, set[str]] = field(default_factory=lambda: defaultdict(set))  # that each value was seen in

    @cached_property
    def is_type(self) -> bool:
        return any(re.search(r"\d", text) for text in self.texts.values())


Item = Choice | str


@cache
def runs_of(pattern: str) -> list[Run]:
    runs: list[Run] = []
    register = ""
    for match in PLACE.finditer(pattern):
        register = match[2] or register
        if not (runs and TYPED.search(match[3])):
            place = register + "]" * match[1].startswith("]") + "c" * (match[1][0] == "]" and not register) * len(runs)
            runs.append(Run(place, match.start(3), match.end(3), tuple(re.findall(MODIFIER, match[3]))))
    return [run for run in runs if sum(other.place == run.place for other in runs) == 1]


def field_over(mask: int) -> Field | None:
    pieces = tuple((run.start(), len(run[0])) for run in re.finditer("1+", f"{mask:b}"[::-1]))
    return Field("m", pieces) if 0 < len(pieces) <= 2 and mask.bit_count() <= WIDEST else None


def changes(forms: Iterable[Form]) -> Iterator[tuple[str, int, tuple[tuple[int, str], ...]]]:
    """Pairs of forms that differ in one modifier: its place, the bits that change, and each one's bits and text."""
    alike: dict[tuple[int, int, str, str], list[tuple[int, int, str]]] = defaultdict(list)
    together: set[tuple[str, ...]] = set()
    for form in forms:
        for run in runs_of(form.pattern):
            together.update(itertools.combinations(sorted(run.words), 2))
            for left_out in range(-1, len(run.words)):
                rest = "".join(word for i, word in enumerate(run.words) if i != left_out)
                key = form.opcode, form.mask, run.place, form.pattern[: run.start] + rest + form.pattern[run.end :]
                alike[key].append((left_out, form.bits, run.words[left_out] if left_out >= 0 else ""))
    pairs = defaultdict(list)
    for (_, _, place, _), members in alike.items():
        for a, b in itertools.combinations(members, 2):
            if a[2] != b[2] and (a[0] == b[0] or min(a[0], b[0]) < 0):
                pairs[place, min(a[2], b[2]), max(a[2], b[2])].append((a[1] ^ b[1], (a[1:], b[1:])))
    for (place, one, other_one), found in pairs.items():
        if (one, other_one) in together or ((place, "", one) in pairs and (place, "", other_one) in pairs):
            continue  # two changes at once
        masks = {mask for mask, _ in found}
        least = {mask for mask in masks if not any(other != mask and not other & ~mask for other in masks)}
        yield from ((place, mask, ends) for mask, ends in found if mask in least)


def has_neighbours(run: Run, words: set[str]) -> bool:
    """Types aside, as a conversion names two."""
    return any({a, b} <= words and not (a[-1].isdigit() and b[-1].isdigit()) for a, b in itertools.pairwise(run.words))


def choices_of(forms: Shown) -> list[Choice]:
    found = list(changes(forms))
    joined: dict[str, list[int]] = defaultdict(list)
    for place, mask in sorted({(place, mask) for place, mask, _ in found}):
        touching = [other for other in joined[place] if other & mask]
        joined[place] = [other for other in joined[place] if not other & mask] + [mask | sum(touching)]
    choices = []
    for place, masks in joined.items():
        for bits in filter(None, map(field_over, masks)):
            texts = defaultdict(set)
            for word, text in (end for at, mask, ends in found if at == place and mask & bits.mask for end in ends):
                texts[bits.bits(word)].add(text)
            sure = {value: min(own) for value, own in texts.items() if len(own) == 1}
            # A value that prints two of its words at once has no single text.
            words = set().union(*texts.values())
            crowded = {
                bits.bits(form.bits)
                for form in forms
                for run in runs_of(form.pattern)
                if run.place == place and not bits.mask & ~form.mask and has_neighbours(run, words)
            }
            choices.append(Choice(place, bits, {value: sure[value] for value in sure if value not in crowded}))
    return choices


def itemised(form: Form, run: Run, choices: list[Choice]) -> tuple[list[Item], list[Choice]]:
    """A run with choices in place of its words, and the choices that print nothing in this form."""
    items: list[Item] = list(run.words)
    silent = []
    for choice in choices:
        if choice.place != run.place or choice.bits.mask & ~form.mask:
            continue
        text = choice.texts.get(choice.bits.bits(form.bits))
        if text and run.words.count(text) == 1 and text in items:
            items[items.index(text)] = choice
        elif text == "" and not set(run.words) & set(choice.texts.values()):
            silent.append(choice)
    return items, silent


class Modifiers:
    """Those of one operation."""

    def __init__(self, shown: Shown) -> None:
        self.choices = choices_of(shown)
        self.chosen = {text for choice in self.choices for text in choice.texts.values()}
        self.after: dict[tuple[str, Item], set[Item]] = defaultdict(set)
        for form in shown:
            used = []
            for run in runs_of(form.pattern):
                items, silent = itemised(form, run, self.choices)
                used += [item for item in items if isinstance(item, Choice)] + silent
                for early, late in itertools.combinations(items, 2):
                    self.after[run.place, early].add(late)
            for choice in used:
                choice.company[choice.bits.bits(form.bits)] |= self.company(form, choice)
        for place, middle in list(self.after):
            for (other, _), later in list(self.after.items()):
                if other == place and middle in later:
                    later |= self.after[place, middle]

    def company(self, form: Form, choice: Choice) -> set[str]:
        """What a value must have been seen with, to be used in this form."""
        if choice.place:
            return set(runs_of(form.pattern)[0].words) - self.chosen
        return peculiarities(form.pattern) - self.chosen if choice.is_type else set()

    def insert(self, items: list[Item], choice: Choice) -> None:
        """Only where the samples show its order among all the others."""
        before = [choice in self.after[choice.place, item] for item in items]
        behind = [item in self.after[choice.place, choice] for item in items]
        if all(a != b for a, b in zip(before, behind, strict=True)) and before == sorted(before, reverse=True):
            items.insert(sum(before), choice)

    def crowded_out(self, form: Form) -> Iterator[Choice]:
        """Choices that were never seen together, such as .64 and .128, each need a form of their own."""
        for run in runs_of(form.pattern):
            items, silent = itemised(form, run, self.choices)
            for choice in silent:
                self.insert(items, choice)
            yield from (choice for choice in silent if choice not in items)

    def widened(self, form: Form, first: Choice | None, banned: set[tuple[int, int]]) -> Form:
        """The form with every other value of its choices, except those that are banned, by mask and value."""
        pattern, fields = form.pattern, list(form.fields)
        for run in reversed(runs_of(form.pattern)):
            items, silent = itemised(form, run, self.choices)
            for choice in sorted(silent, key=lambda choice: choice is not first):
                self.insert(items, choice)
            words = []
            for item in items:
                if isinstance(item, str):
                    words.append(item)
                    continue
                own, needed = item.bits.bits(form.bits), self.company(form, item)
                allowed = {
                    value: text
                    for value, text in item.texts.items()
                    if value == own or (needed <= item.company[value] and (item.bits.mask, value) not in banned)
                }
                if len(allowed) == 1 or item.bits.mask & mask_of(fields):
                    words.append(allowed[own])
                    continue
                fields.append(
                    replace(item.bits, texts=tuple(allowed.get(v, UNKNOWN) for v in range(1 << item.bits.width)))
                )
                words.append(str(fields[-1]))
            pattern = pattern[: run.start] + "".join(words) + pattern[run.end :]
        mask = form.mask & ~mask_of(fields)
        return Form(pattern, mask, form.bits & mask, tuple(fields), form.example)


def with_choices(forms: Iterable[Form], shown: Shown) -> Iterator[tuple[Form, Form]]:
    """Each form, with what it becomes when widened as far as no sample contradicts."""
    modifiers = Modifiers(shown)
    errors: dict[Form, list[int]] = {}
    for form in forms:
        for first in (None, *modifiers.crowded_out(form)):
            banned: set[tuple[int, int]] = set()
            while True:
                wide = modifiers.widened(form, first, banned)
                if wide not in errors:
                    errors[wide] = [sample.word for _, _, sample in misreadings([wide], shown)]
                changed = itertools.product(errors[wide], (own for own in wide.fields if own.kind == "m"))
                blamed = {(own.mask, own.bits(word)) for word, own in changed if own.bits(word ^ form.bits)}
                if not blamed:
                    break
                banned |= blamed
            yield form, wide
