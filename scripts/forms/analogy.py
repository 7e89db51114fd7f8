"""Infers forms that no sample showed, where those that were shown leave no doubt."""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

from atoms import grouped
from fields import Field
from forms import Form, Shown, misreadings, peculiarities

Operands = tuple[int, str, int]  # the opcode, the operands' pattern and the mask
FEWEST_IN_COMMON = 2
NEXT_OF_KIN = {"A": "L", "L": "A", "C": "B", "R": "B"}  # one of the two runs the other's code
GENERATIONS = ("TALH", "BCRG")  # the later have wider fields for uniform registers


def operands_of(form: Form) -> Operands:
    return form.opcode, form.pattern.partition(" ")[2], form.mask


def mnemonic_of(form: Form) -> str:
    return form.pattern.partition(" ")[0]


def undisputed(guesses: Iterable[Form], known: Iterable[Form]) -> list[Form]:
    """Leaves out a guess whose bits a known form or a different guess also claims."""
    new = dict.fromkeys(guesses)
    by_opcode = grouped([*known, *new], lambda form: form.opcode)

    def is_disputed(guess: Form) -> bool:
        rivals = (form for form in by_opcode[guess.opcode] if form.overlaps(guess) and form != guess)
        return any(
            mnemonic_of(form) != mnemonic_of(guess)
            or (form.mask == guess.mask and form.pattern.replace("'", "") != guess.pattern.replace("'", ""))
            for form in rivals
        )

    return [guess for guess in new if not is_disputed(guess)]


def with_false(known: Shown) -> Iterator[Form]:
    """An input that is left out when it is PT is printed when it is !PT."""
    for form in known:
        for own in form.fields:
            both, text = 0xF << own.first, f"{{!{own.first + 3}}}{own}"
            if not own.is_never_full or text not in form.pattern:
                continue
            unprinted = {
                other.bits & both for other in known if other.mask & both == both and "PT" not in other.pattern
            }
            if unprinted == {own.mask}:
                others = (field for field in form.fields if not field.mask & both)
                yield changed(
                    form, form.pattern.replace(text, f"!{own.kind}T"), form.mask | both, form.bits | both, others
                )


def with_other_modifiers(known: Shown) -> list[Form]:
    """If the modifiers that two kinds of operands share change the same bits in both, so do the others."""
    kinds: dict[Operands, dict[str, Form]] = defaultdict(dict)
    for form in known:
        kinds[operands_of(form)][mnemonic_of(form)] = form
    guesses = []
    for rich, poor in itertools.permutations(kinds.values(), 2):
        shifts = {rich[name].bits ^ poor[name].bits for name in rich.keys() & poor.keys()}
        if len(rich.keys() & poor.keys()) < FEWEST_IN_COMMON or len(shifts) > 1:
            continue
        shift, model = shifts.pop(), next(iter(poor.values()))
        if not peculiarities(model.pattern) <= peculiarities(next(iter(rich.values())).pattern):
            continue
        for name in sorted(rich.keys() - poor.keys()):
            bits = rich[name].bits ^ shift
            if not bits & ~model.mask:
                guesses.append(changed(model, f"{name} {operands_of(model)[1]}", model.mask, bits, model.fields))
    return guesses


def changed(form: Form, pattern: str, mask: int, bits: int, fields: Iterable[Field]) -> Form:
    example = replace(form.example, word=form.example.word & ~mask | bits)
    return Form(pattern, mask, bits, tuple(fields), example)


def with_zero_base(known: Iterable[Form]) -> Iterator[Form]:
    """An address leaves out a first register that is zero, unless that shows a width."""
    for form in known:
        for own in form.fields:
            for old, new in ((f"[{own}+{{", "[{"), (f"[{own}.U32+", "[RZ.U32+")):
                if (
                    own.kind in ("R", "UR")
                    and own.is_never_full
                    and old in form.pattern
                    and form.pattern.count(str(own)[:5]) == 1
                ):
                    others = (field for field in form.fields if field != own)
                    yield changed(
                        form, form.pattern.replace(old, new), form.mask | own.mask, form.bits | own.mask, others
                    )


def with_optional_operands(known: Iterable[Form]) -> Iterator[Form]:
    """If one form is another with one more operand, so it is for its other types, shapes and kinds of input."""
    for alike in grouped(known, lambda form: re.sub(r"\.\w*\d\w*", "", mnemonic_of(form))).values():
        by_text = {(form.opcode, form.pattern): form for form in alike}
        for long in alike:
            operands = [*operands_of(long)[1].split(", "), ""]
            for place in range(1, len(operands) - 1):
                full = ", ".join(operands[place - 1 : place + 2])
                brief = ", ".join(operands[place - 1 : place + 2 : 2])
                short = by_text.get((long.opcode, f"{long.pattern}, ".replace(full, brief)[:-2]))
                if not short:
                    continue
                for form in alike:
                    yield from likewise(form, long, short, full, brief)
                    yield from likewise(form, short, long, brief, full)


def likewise(form: Form, old: Form, new: Form, old_text: str, new_text: str) -> Iterator[Form]:
    """The form with the change that makes one other of another, if it has the same bits there."""
    text, region = f"{form.pattern}, ", old.mask ^ new.mask | old.bits ^ new.bits
    is_there = text.endswith(" " + old_text) if old_text.endswith(" ") else f" {old_text}, " in text
    if is_there and not (form.mask ^ old.mask | form.bits ^ old.bits) & region and text.count(old_text) == 1:
        fields = [own for own in form.fields if not own.mask & region] + [
            own for own in new.fields if own.mask & region
        ]
        mask, bits = form.mask ^ old.mask ^ new.mask, form.bits ^ old.bits ^ new.bits
        pattern = text.replace(old_text, new_text)[:-2]
        if all(str(own) in pattern for own in fields):
            yield changed(form, pattern, mask, bits, fields)


def by_analogy(known: Shown) -> list[Form]:
    guesses = undisputed([*with_other_modifiers(known), *with_optional_operands(known)], known)
    guesses += [*with_false(known), *with_zero_base(known)]
    wrong = {form for form, _, _ in misreadings(guesses, known)}
    return [form for form in guesses if form not in wrong]


def contradicts(one: Shown, other: Shown) -> bool:
    """Whether one family would misread a sample of the other. Its narrowest form for a word holds."""
    return any(
        not any(own.narrowness > form.narrowness and own.matches(sample.word) for own in one)
        for form, _, sample in misreadings(one, other)
    )


def is_uniform_arithmetic(shown: Shown) -> bool:
    """No source can make ptxas choose it, so a family may well lack samples."""
    return all(form.example.name[0] == "U" and "UR" in form.pattern and "[" not in form.pattern for form in shown)


def joined(one: Shown, other: Shown) -> Shown:
    return {form: one.get(form, []) + other.get(form, []) for form in one | other}


def alliances(families: dict[str, Shown]) -> dict[str, Shown]:
    """Families pool their forms if they have one in common, and neither misreads the other's samples."""
    pools: dict[str, Shown] = {}
    for letter, own in families.items():
        for letters, pool in reversed(pools.items()):
            is_kin = NEXT_OF_KIN.get(letter, "?") in letters or any(form in pool for form in own)
            if (is_kin or is_uniform_arithmetic(pool)) and not contradicts(own, pool) and not contradicts(pool, own):
                del pools[letters]
                pools[letters + letter] = joined(pool, own)
                break
        else:
            pools |= {letter: own} if own else {}
    return pools


def without_uniform_registers(shown: Shown) -> Shown:
    return {form: samples for form, samples in shown.items() if "UR" not in form.pattern and not form.bits >> 91 & 1}


def pooled(families: dict[str, Shown]) -> dict[str, Shown]:
    """The forms of one operation, under the letters of the families that share them."""
    pools: dict[str, Shown] = {}
    for generation in GENERATIONS:
        members = sorted(filter(families.__contains__, generation), key=lambda letter: not families[letter])
        pools |= alliances({letter: families[letter] for letter in members})
    for others, shared in alliances(
        {letter: without_uniform_registers(own) for letter, own in families.items()}
    ).items():
        for letters, pool in pools.items():
            if set(letters) < set(others):
                pools[letters] = shared | pool
    return pools
