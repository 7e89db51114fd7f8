"""Places the operands of one operation: from the samples where they vary, and else from its other forms."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, replace

from atoms import FULL, Sample, grouped
from fields import Field, find_field, is_target, only, survivors
from forms import CONVERTS_INTEGER, Form, Shown, form_of, mask_of

MARKS = ("-", "~", "|", "!", "w")
NUMBERS = ("x", "[x", "S", "[R", "[UR")
# Where operands lie, in the order of the text. If the third input is no plain register, the second takes its place.
REGISTER_ORDERS = ((16, 24, 32, 64), (16, 24, 64, 32))
SWAPPED_KINDS = (2, 3, 7)  # in the opcode's top three bits
PREDICATE_ORDER = (81, 84, 87, 77, 68)
CARRY = 87  # is printed only by an instruction that takes one
HIDDEN_PLACES = (32, 64)  # of a memory descriptor's register, which the listings of sm_80 to sm_89 leave out
FamilyOf = Callable[[Sample], str]


@dataclass
class Layout:
    """Samples of one family that keep their operands in the same bits."""

    samples: list[Sample]
    fields: list[Field | None]

    @property
    def model(self) -> Sample:
        return self.samples[0]

    def taken(self) -> int:
        """The bits of its operands, where a mark or a predicate can fit only by chance."""
        width = max(sample.uniform_width for sample in self.samples)
        return mask_of(own.with_uniform_width(width) for own in self.fields if own and own.kind not in MARKS)

    def fitting(self, candidates: list[Field], atom: int) -> list[Field]:
        own = self.fields[atom]
        taken = (mask_of(self.fields) | self.taken()) & ~(own.mask if own else 0)
        return survivors((field for field in candidates if not field.mask & taken), self.samples, atom)

    def role(self, atom: int) -> Hashable:
        """What a mark or an integer is, by the place of the operand that it belongs to or follows."""
        kinds = self.model.kinds
        kind = kinds[atom]
        is_leading = kind in "-~!" or (kind == "|" and kinds[atom - 1] == "~")
        others = range(atom + 1, len(kinds)) if is_leading else range(atom - 1, -1, -1)
        owners = [other for other in others if kinds[other] not in MARKS]
        if kind in MARKS and kinds[owners[0]][0] == "[":
            return kind, 32  # a constant
        owner = self.fields[owners[0]] if owners else None
        return (kind, owner.first) if owner else None if owners else (kind, 0)


def takes_carry(sample: Sample) -> bool:
    return "X" in sample.mnemonic.split(".")


def settled(
    samples: list[Sample], fields: list[Field | None], splits: list[Callable[[Sample], str]]
) -> Iterator[Layout]:
    """What all families and modifiers have in common is found on all their samples, and the rest on fewer."""
    first = samples[0]
    if CONVERTS_INTEGER.match(first.name) and "x" in first.kinds and len({sample.mnemonic for sample in samples}) > 1:
        for alike in grouped(samples, lambda sample: sample.mnemonic).values():
            yield from settled(alike, fields, splits)
        return
    fields = list(fields)
    for atom in sorted(range(len(fields)), key=lambda atom: (first.kinds[atom] in MARKS, "P" in first.kinds[atom])):
        taken = Layout(samples, fields).taken() if first.kinds[atom] in (*MARKS, "P", "UP") else 0
        fields[atom] = fields[atom] or find_field(samples, atom, taken)
    is_done = all(
        field or (first.kinds[atom] != "f" and all(sample.values[atom] == first.values[atom] for sample in samples))
        for atom, field in enumerate(fields)
    )
    if is_done or not splits:
        yield Layout(samples, fields)
        return
    for alike in grouped(samples, splits[0]).values():
        yield from settled(alike, fields, splits[1:])


def borrow_in_order(layout: Layout, kinds: tuple[str, str], order: tuple[int, ...], known: set[Field]) -> None:
    """An operand that never varied, such as RZ or P0, lies where the order of the others leaves one place for it."""
    atoms = [atom for atom, kind in enumerate(layout.model.kinds) if kind in kinds]
    options = []
    for atom in atoms:
        kind, own = layout.model.kinds[atom], layout.fields[atom]
        usual = [Field(kind, ((first, {"R": 8, "UR": 6}.get(kind, 3)),)) for first in order]
        mark = layout.fields[atom - 1] if "P" in kind else None  # a predicate's lies right after it
        before, total = (sum(other in ("R", "UR") for other in layout.model.kinds[:end]) for end in (atom, None))
        if "P" in kind and before > 1:  # it follows an input
            usual = usual[2:]
        elif "P" in kind and 1 == before < total:  # it lies between the result and an input
            usual = usual[:2]
        if mark:
            usual = [Field(kind, ((mark.first - 3, 3),), is_inverted=is_inverted) for is_inverted in (False, True)]
            known = known | set(usual)
        options.append([own] if own else layout.fitting(usual, atom))
    ways = [
        way
        for way in itertools.product(*options)
        if all(field.first in order for field in way)
        and all(order.index(a.first) < order.index(b.first) for a, b in itertools.pairwise(way))
    ]
    for place, atom in enumerate(atoms):
        candidates = {way[place] for way in ways}
        if layout.model.values[atom] != FULL or len(candidates) > 1:  # zeros fit in many places by chance
            candidates &= known
        layout.fields[atom] = layout.fields[atom] or only(list(candidates))


def borrow_registers(layout: Layout, known: set[Field]) -> None:
    borrow_in_order(layout, ("R", "UR"), REGISTER_ORDERS[layout.model.opcode >> 9 in SWAPPED_KINDS], known)
    borrow_in_order(layout, ("P", "UP"), PREDICATE_ORDER, known)


def borrow_marks(layout: Layout, roles: dict[Hashable, set[Field]]) -> None:
    """With a carry, the bit that would negate an input inverts it."""
    carries = {takes_carry(sample) for sample in layout.samples}
    used = {kind for kind, field in zip(layout.model.kinds, layout.fields, strict=True) if field}
    found = {}
    for atom, kind in enumerate(layout.model.kinds):
        role = layout.role(atom) if kind in MARKS and not layout.fields[atom] else None
        if not isinstance(role, tuple):
            continue
        places = set(roles[role])
        if kind == "!" and role[1] in PREDICATE_ORDER[2:]:
            places = {Field(kind, ((role[1] + 3, 1),))}
        elif kind == "-" and (carries != {False} or "~" in used):
            places = set()
        elif kind == "~" and carries == {True}:
            places |= {replace(field, kind="~") for field in roles["-", role[1]]}
        elif kind == "~" and roles["-", role[1]]:
            places = set()
        found[atom] = only(layout.fitting(list(places), atom)) if len(places) == 1 else None
    for atom, field in found.items():
        layout.fields[atom] = layout.fields[atom] or field


def borrow_numbers(layout: Layout, roles: dict[Hashable, set[Field]]) -> None:
    """The widest place that another form has for it, if that is the only one that fits."""
    found = {}
    for atom, kind in enumerate(layout.model.kinds):
        own = layout.fields[atom]
        if kind not in NUMBERS or is_target(layout.model, atom) or (own and own.is_never_full):
            continue
        is_telling = any(sample.values[atom] for sample in layout.samples)
        places = [
            field
            for field in roles[kind if is_telling else layout.role(atom)]
            if field.kind != "t"
            and not field.is_never_full
            and not (own and own.mask & ~field.mask)
            and not (field.width == 32 and CONVERTS_INTEGER.match(layout.model.name))
        ]
        fitting = layout.fitting(places, atom)
        widest = [field for field in fitting if all(not other.mask & ~field.mask for other in fitting)]
        if (field := only(widest)) and len({other.first for other in fitting}) == 1:
            found[atom] = field
    claims = Counter(field.first for field in found.values())
    for atom, field in found.items():
        if claims[field.first] == 1:
            layout.fields[atom] = field


def borrow(layouts: list[Layout]) -> None:
    known = {field for layout in layouts for field in layout.fields if field}
    known |= {Field(kind, ((CARRY, 3),)) for kind in ("P", "UP")}
    for layout in layouts:
        borrow_registers(layout, known)
    roles: dict[Hashable, set[Field]] = defaultdict(set)
    for layout in layouts:
        for atom, (kind, field) in enumerate(zip(layout.model.kinds, layout.fields, strict=True)):
            if field and (kind in MARKS or kind in NUMBERS):
                roles[kind].add(field)
                roles[layout.role(atom)].add(field)
    roles.pop(None, None)
    for layout in layouts:
        borrow_numbers(layout, roles)
        borrow_registers(layout, known)  # again, as a literal of all ones looks like RZ
        borrow_marks(layout, roles)


def hidden_of(layout: Layout) -> list[Field]:
    """A descriptor is a pair of uniform registers, and the first four are not used for that."""
    model = layout.model
    if not 80 <= model.sm < 90 or not model.word >> 91 & 1 or ".64" not in model.text or "[UR" in model.kinds:
        return []
    fields = (Field("_", ((first, 6),), is_never_full=True) for first in HIDDEN_PLACES)
    return [
        field
        for field in fields
        if not field.mask & mask_of(layout.fields)
        and all(field.bits(sample.word) in range(4, 63, 2) for sample in layout.samples)
    ]


class Ones:
    """Where the samples of an operation have all ones, in an operand that is printed or in bits that are not."""

    def __init__(self, layouts: list[Layout]) -> None:
        self.printed: set[int] = set()
        self.unprinted: dict[bool, set[int]] = {False: set(), True: set()}  # by whether it takes a carry
        for layout in layouts:
            taken = mask_of(layout.fields)
            for own in filter(None, layout.fields):
                self.printed |= {own.mask for sample in layout.samples if sample.word & own.mask == own.mask}
            if all(own or "P" not in kind for own, kind in zip(layout.fields, layout.model.kinds, strict=True)):
                for sample in layout.samples:
                    self.unprinted[takes_carry(sample)].add(sample.word & ~taken)

    def may_vanish(self, field: Field, mark: Field | None, layout: Layout) -> bool:
        """Unless the layout prints it wherever others do not. With its mark, PT and !PT count apart."""
        kin = set(map(takes_carry, layout.samples)) if field.first == CARRY else {False, True}
        words = (word for carries in kin for word in self.unprinted[carries])
        mask = field.mask | (mark.mask if mark else 0)
        left_out = {word & mask for word in words if word & field.mask == field.mask}
        is_untried = field.width <= 4 and field.mask not in self.printed
        return is_untried or not left_out <= {sample.word & mask for sample in layout.samples}


def finished(layout: Layout, atom: int, ones: Ones) -> Field | None:
    """nvdisasm leaves out many an operand that is all ones, such as PT, and such a line is another form."""
    field, kind = layout.fields[atom], layout.model.kinds[atom]
    field = field and field.with_uniform_width(layout.model.uniform_width)
    if (
        not field
        or field.is_never_full
        or field.is_inverted
        or kind in ("R", "UR", "w", "S")
        or not 1 < field.width <= 8
    ):
        return field
    if not field.plus and layout.model.text.split("{}")[atom].endswith("desc["):  # there is no sum to leave it out of
        return field
    if kind in ("[R", "[UR"):
        return replace(field, is_never_full=all(sample.values[atom] != FULL for sample in layout.samples))
    return replace(
        field, is_never_full=ones.may_vanish(field, layout.fields[atom - 1] if "P" in kind else None, layout)
    )


def without_true(layout: Layout) -> Iterator[Layout]:
    """Where a predicate counts down, PT is left out and !PT is not, so the second has a form of its own."""
    inverted = [atom for atom, field in enumerate(layout.fields) if field and field.is_inverted]
    for true, alike in grouped(layout.samples, lambda s: tuple(a for a in inverted if s.values[a] == FULL)).items():
        yield Layout(
            alike, [None if {atom, atom + 1} & set(true) else field for atom, field in enumerate(layout.fields)]
        )


def forms_of(layout: Layout, ones: Ones) -> Iterator[tuple[Form, list[Sample]]]:
    atoms = range(len(layout.fields))
    if any(is_target(layout.model, atom) and not layout.fields[atom] for atom in atoms):
        return
    fields, hidden = [finished(layout, atom, ones) for atom in atoms], hidden_of(layout)
    mask, literals = form_of(layout.model, fields, hidden).mask, [atom for atom in atoms if not fields[atom]]
    for alike in grouped(
        layout.samples, lambda s: (s.word & mask, s.mnemonic, s.text, *(repr(s.values[atom]) for atom in literals))
    ).values():
        yield form_of(alike[0], fields, hidden), alike


def learn_forms(samples: list[Sample], family_of: FamilyOf) -> dict[str, Shown]:
    """The forms that the samples of one operation show, for each family."""
    layouts = [
        layout
        for alike in grouped(samples, lambda sample: sample.skeleton).values()
        for layout in settled(alike, [None] * len(alike[0].kinds), [family_of, lambda sample: sample.mnemonic])
    ]
    borrow(layouts)
    ones = Ones(layouts)
    shown: dict[str, Shown] = defaultdict(lambda: defaultdict(list))
    for layout in layouts:
        for family, alike in grouped(layout.samples, family_of).items():
            for part in without_true(Layout(alike, layout.fields)):
                for form, showing in forms_of(part, ones):
                    shown[family][form] += showing
    return shown
