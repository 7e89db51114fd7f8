"""Infers forms that no sample showed, where those that were shown leave no doubt."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

from atoms import grouped
from forms import Form, Shown, misreadings, peculiarities

Operands = tuple[int, str, int]  # the opcode, the operands' pattern and the mask
FEWEST_IN_COMMON = 2
RUNS_CODE_OF = {"L": "A", "C": "B", "R": "B"}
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
                fields = tuple(field for field in form.fields if not field.mask & both)
                example = replace(form.example, word=form.example.word | both)
                yield Form(
                    form.pattern.replace(text, f"!{own.kind}T"), form.mask | both, form.bits | both, fields, example
                )


def by_analogy(known: Shown) -> list[Form]:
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
                example = replace(model.example, word=model.example.word & ~model.mask | bits)
                guesses.append(replace(model, pattern=f"{name} {operands_of(model)[1]}", bits=bits, example=example))
    sound = undisputed(guesses, known) + list(with_false(known))
    wrong = {form for form, _, _ in misreadings(sound, known)}
    return [form for form in sound if form not in wrong]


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
            is_kin = RUNS_CODE_OF.get(letter, "?") in letters or any(form in pool for form in own)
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
