#!/usr/bin/env python3
"""Compile the instructions of zoo.txt with every kind of operand, for forms that libraries seldom hold.

scripts/forms/zoo.py PTXAS ARCH CUBIN [SEED]
"""

import random
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

A_KERNEL = 24  # instructions, whose results all stay live so that registers vary
FEWEST_USES = 40  # of a line, with its spellings together
CHAINS, A_CHAIN = 1500, 4
ORIGINS: tuple[str, ...] = ("own", "block", "argument", "literal")
TYPES = {"b": "b8", "h": "b16", "r": "b32", "l": "b64", "q": "b128", "f": "f32", "d": "f64", "p": "pred"}
ELEMENTS = {"w": "h", "v": "r", "V": "f", "D": "d", "t": "r", "T": "f"}
VECTOR = re.compile(r"([wvVDtT])(\d+)")
LITERALS = {"f": ("1.5", "-0.3", "300.7", "0.0"), "d": ("1.5", "-0.25", "300.0", "0.0"), "h": ("3", "-77", "12345")}
INTEGERS = ("3", "-77", "12345", "16", "0", "0", "1", "-1", "0x7654321f")
HEAD = """.version {}
.target {}
.address_size 64
.extern .shared .align 16 .b8 near[];
.const .align 16 .b8 fixed[4096];
"""
START = """.visible .entry k{}(.param .u64 far, .param .align 16 .b8 given[512]) {{
.reg .b64 base, own, common; .reg .b32 lane, block, spot, shared; .local .align 16 .b8 stack[1024];
ld.param.u64 base, [far]; mov.u32 lane, %tid.x; mov.u32 block, %ctaid.x;
mad.wide.u32 own, lane, 4096, base; mad.wide.u32 common, block, 4096, base; mov.u32 spot, near;
mad.lo.u32 shared, block, 16, spot; mad.lo.u32 spot, lane, 16, spot;
"""
Use = tuple[str, ...]  # an opcode, its result and its inputs


def spelled_out(text: str) -> Iterator[str]:
    if group := re.search(r"\(([^()]*)\)", text):
        for choice in group[1].split("|"):
            yield from spelled_out(text[: group.start()] + choice + text[group.end() :])
    elif "#" in text:
        for width in range(8, 257, 8):
            yield text.replace("n#", f"n{width}").replace("#", f"v{width // 2}")
    else:
        yield text


def uses_of(line: str) -> list[Use]:
    spellings = map(str.split, dict.fromkeys(spelled_out(line.removeprefix("+ "))))
    return [
        (name + "".join(word for word in words if word[0] == "."), *(word for word in words if word[0] != "."))
        for name, *words in spellings
    ]


class Kernel:
    def __init__(self, chance: random.Random, arch: str) -> None:
        self.chance, self.count = chance, 0
        self.negatable = ("f16", "f16x2") if arch == "sm_75" else ("f16", "f16x2", "bf16", "bf16x2")
        self.lines: list[str] = []
        self.stores: list[str] = []

    def register(self, letter: str) -> str:
        self.count += 1
        self.lines.append(f".reg .{TYPES[letter]} v{self.count};")
        return f"v{self.count}"

    def made(self, letter: str, opcode: str, inputs: str) -> str:
        name = self.register(letter)
        self.lines.append(f"{opcode} {name}, {inputs};")
        return name

    def value(self, letter: str, origin: str) -> str:
        """From the thread's own data, from the block's index, from an argument, or a literal, unless in capitals."""
        if origin == "literal" and letter in "rlhfd":
            return self.chance.choice(LITERALS.get(letter, INTEGERS))
        letter = letter.lower()
        kind, place = TYPES[letter], 16 * self.chance.randrange(32)
        if letter == "p":
            name = self.made("p", "setp.gt.u32", f"{self.value('R', origin)}, {place}")
        elif letter == "q":
            name = self.made("q", "mov.b128", f"{{{self.value('L', origin)}, {self.value('L', origin)}}}")
        elif letter in "bh" and self.chance.random() < 0.5:  # a part of a register
            whole, parts = self.value("R", origin), [self.register(letter) for _ in range(4 if letter == "b" else 2)]
            self.lines.append(f"mov.b32 {{{', '.join(parts)}}}, {whole};")
            name = self.chance.choice(parts)
        elif origin == "block" and letter in "rl":
            name = self.made(letter, f"mad.{'lo' if letter == 'r' else 'wide'}.u32", f"block, block, {place}")
        elif origin == "own":
            name = self.made(letter, f"ld.volatile.global.{kind}", f"[own+{place}]")
        else:
            name = self.made(letter, f"ld.param.{kind}", f"[given+{place}]")
        marks = {"f": ("abs.f32", "neg.f32"), "d": ("abs.f64", "neg.f64"), "p": ("not.pred",)}.get(letter, ())
        self.lines += [f"{mark} {name}, {name};" for mark in marks if self.chance.random() < 0.25]
        return name

    def address(self, letter: str, origin: str) -> str:
        if letter == "a":
            base = self.value("R", "block")
        elif letter in "sc":
            array = self.made("r", "mov.u32", "stack" if letter == "s" else "fixed")
            base = self.made("r", "add.u32", f"{array}, {self.value('r', origin if origin != 'literal' else 'block')}")
        else:
            bases = ("spot", "shared", "shared", "near") if letter == "m" else ("own", "common", "base", "common")
            base = bases[ORIGINS.index(origin)]
            if base != "near" and self.chance.random() < 0.3:
                index, size = self.value("R", self.chance.choice(ORIGINS[:3])), self.chance.choice((1, 1, 4, 8, 16))
                base = self.made(
                    *(("r", "mad.lo.u32") if letter == "m" else ("l", "mad.wide.u32")), f"{index}, {size}, {base}"
                )
        return f"[{base}+{16 * self.chance.randrange(-8 * (base != 'near'), 64)}]"

    def marked(self, opcode: str, name: str, word: str, origin: str) -> str:
        """Negates halves, and makes pairs of one value, which ptxas then folds into the operand."""
        kind = opcode.rpartition(".")[2]
        if kind == "f32x2" and self.chance.random() < 0.7:
            low, high = (self.value("F", origin) for _ in range(2))
            low = self.chance.choice((low, high, self.made("f", "mov.f32", "0.3")))
            return self.made("l", "mov.b64", f"{{{low}, {self.chance.choice((low, high))}}}")
        if kind in {"H": ("f16", "bf16"), "R": ("f16x2", "bf16x2")}.get(word, ()) and kind in self.negatable:
            if word == "R" and self.chance.random() < 0.25:
                half = self.chance.choice((self.value("H", origin), self.made("h", "mov.b16", "0x3a66")))
                name = self.made("r", "mov.b32", f"{{{half}, {half}}}")
            self.lines += [f"{mark}.{kind} {name}, {name};" for mark in ("abs", "neg") if self.chance.random() < 0.2]
        return name

    def operand(self, opcode: str, word: str, origin: str) -> str:
        if word in ("g", "m", "n", "s", "c", "a"):
            return self.address(word, origin)
        if word == "~":
            return self.made("r", "not.b32", self.value("R", origin))
        if word[0] == "z":
            return "{" + ", ".join(["0f00000000"] * int(word[1:])) + "}"
        if vector := VECTOR.fullmatch(word):
            source = origin if opcode.startswith(("cp.", "tcgen05.mma")) or word[0] == "w" else "own"
            parts = ", ".join(self.value(ELEMENTS[word[0]].upper(), source) for _ in range(int(vector[2])))
            return f"[{self.value('L', origin)}, {{{parts}}}]" if word[0] in "tT" else f"{{{parts}}}"
        return self.marked(opcode, self.value(word, origin), word, origin) if word.lower() in TYPES else word

    def keep(self, letter: str, name: str, origin: str) -> None:
        """Where its inputs are the same in all threads, ptxas keeps it so only if a thread's own value is added."""
        if origin != "own" and letter in "rlf":
            kept, operation = self.register(letter), "mul" if letter == "f" else "xor"
            self.stores.append(f"{operation}.{TYPES[letter]} {kept}, {self.value(letter, 'own')}, {name};")
            name = kept
        if letter == "p":
            kept = self.register("r")
            self.stores.append(f"selp.b32 {kept}, {self.value('r', origin)}, 7, {name};")
            name, letter = kept, "r"
        self.stores.append(f"st{'.volatile' * (letter != 'q')}.global.{TYPES[letter]} [own+{16 * self.count}], {name};")

    def result(self, word: str, origin: str) -> str:
        if "&" in word:
            return "|".join(self.result(part, origin) for part in word.split("&"))
        if word == "x":
            used = self.chance.randrange(1, 16)
            return (
                "{"
                + ", ".join(self.result("r", "own") if used >> i & 1 else self.register("r") for i in range(4))
                + "}"
            )
        if vector := VECTOR.fullmatch(word):
            return "{" + ", ".join(self.result(ELEMENTS[word[0]], "own") for _ in range(int(vector[2]))) + "}"
        name = self.register(word)
        self.keep(word, name, origin)
        return name

    def add(self, use: Use, origins: list[str]) -> None:
        opcode, result, *words = use
        inputs = [self.operand(opcode, word, origin) for word, origin in zip(words, origins, strict=False)]

        def spelled() -> str:
            return f"{opcode} {', '.join(([] if result == '_' else [self.result(result, origins[0])]) + inputs)};"

        line = f"{spelled()} // use"
        if opcode.startswith("wgmma"):  # only the last of a group names a scoreboard; two wide ones would spill
            group = ["wgmma.fence.sync.aligned;", "" if re.search(r"n\d{3}k", opcode) else spelled(), line]
            line = "\n".join([*group, "wgmma.commit_group.sync.aligned;", "wgmma.wait_group.sync.aligned 0;"])
        elif self.chance.random() < 0.1:
            line = f"@{self.value('p', origins[0])} {line}"
        self.lines.append(line)

    def chained(
        self, makers: dict[str, list[Use]], letter: str, origins: tuple[str, ...], depth: int, user: Use = ()
    ) -> str:
        """The result of an instruction whose inputs may be such results too, often of the same instruction."""
        use = user if user[1:2] == (letter,) and self.chance.random() < 0.3 else self.chance.choice(makers[letter])
        opcode, _, *words = use
        inputs = []
        for word in words:
            if word.lower() in makers and depth > 1 and self.chance.random() < 0.55:
                inputs.append(self.chained(makers, word.lower(), origins, depth - 1, use))
            else:
                inputs.append(self.operand(opcode, word, self.chance.choice(origins)))
        if re.match("(add|sub|mad)c", opcode):
            terms = ", ".join(self.value("r", self.chance.choice(origins)) for _ in range(2))
            self.keep("r", self.made("r", "sub.cc.u32" if "sub" in opcode else "add.cc.u32", terms), origins[0])
        return self.made(letter, opcode, ", ".join(inputs))

    def text(self, number: int) -> str:
        return START.format(number) + "\n".join(self.lines + self.stores) + "\nret;\n}\n"


def mixes(chance: random.Random, use: Use, count: int) -> Iterator[list[str]]:
    """Where the operands come from: all the thread's own, all but one, or none."""
    yield ["own"] * len(use)
    for _ in range(count):
        origins = [chance.choice(("own", "own", "block", "argument"))] * len(use)
        if chance.random() < 0.8:
            origins[chance.randrange(max(len(use) - 2, 1))] = chance.choice(ORIGINS[1:])
        yield origins


def assemble(ptxas: str, arch: str, cubin: Path, kernels: list[Kernel]) -> tuple[str, str]:
    release = subprocess.run([ptxas, "--version"], check=True, capture_output=True, text=True).stdout
    ptx, (major, minor) = cubin.with_suffix(".ptx"), re.findall(r"release (\d+)\.(\d+)", release)[0]
    text = HEAD.format(f"{int(major) - 4}.{minor}", arch) + "".join(map(Kernel.text, kernels, range(len(kernels))))
    ptx.write_text(text)
    done = subprocess.run([ptxas, "-w", f"-arch={arch}", ptx, "-o", cubin], capture_output=True, text=True)
    if not done.returncode:
        ptx.unlink()
    return text, f"{done.stderr}zoo: ptxas ended with {done.returncode}\n" if done.returncode else ""


def accepted(ptxas: str, arch: str, cubin: Path, uses: list[Use]) -> set[Use]:
    """ptxas names the lines that it refuses, and stops before the slow part of its work."""
    kernel = Kernel(random.Random(0), arch)
    for use in uses:
        kernel.add(use, ["own"] * len(use))
    text, errors = assemble(ptxas, arch, cubin, [kernel])
    if "syntax error" in errors:
        sys.exit(errors[-500:])
    refused = set(map(int, re.findall(r"line (\d+); error", errors)))
    places = [number for number, line in enumerate(text.splitlines(), 1) if line.endswith("// use")]
    return {use for use, place in zip(uses, places, strict=True) if place not in refused}


def company_of(use: Use) -> str:
    """Some instructions cannot share a kernel with others."""
    return "".join(re.findall(r"^wgmma|^tcgen05|^brkpt", use[0])) + "2" * ("cta_group::2" in use[0])


def wgmma_origins(use: Use) -> list[str]:
    """Descriptors are the same in all threads, and a sparse matrix's metadata is not."""
    return ["own" if word == "R" else "block" for word in use[2:]]


def kernels_of(chance: random.Random, arch: str, lines: list[list[Use]], links: list[Use]) -> Iterator[Kernel]:
    everything = [
        (use, origins)
        for uses in lines
        for use in uses
        for origins in mixes(chance, use, 0 if use[0].startswith("wgmma") else max(FEWEST_USES // len(uses), 1))
    ]
    chance.shuffle(everything)
    for company in sorted({company_of(use) for use, _ in everything}):
        alike = [(use, origins) for use, origins in everything if company_of(use) == company]
        step = 1 if company == "wgmma" else A_KERNEL
        for first in range(0, len(alike), step):
            kernel = Kernel(chance, arch)
            for use, origins in alike[first : first + step]:
                kernel.add(use, wgmma_origins(use) if company == "wgmma" else origins)
            yield kernel
    makers = {letter: [use for use in links if use[1] == letter] for letter in "hrlfdp"}
    for _ in range(CHAINS // A_KERNEL):
        kernel = Kernel(chance, arch)
        for _ in range(A_KERNEL):
            letter, sources = chance.choice("hrrrllllfdpp"), chance.choice([ORIGINS[1:], ("own", *ORIGINS)])
            kernel.keep(letter, kernel.chained(makers, letter, sources, A_CHAIN), sources[0])
        yield kernel


def main() -> int:
    if len(sys.argv) not in (4, 5):
        print(__doc__, file=sys.stderr)
        return 2
    ptxas, arch, cubin = sys.argv[1], sys.argv[2], Path(sys.argv[3])
    texts = Path(__file__).with_name("zoo.txt").read_text().splitlines()
    lines = {line: uses_of(line) for line in texts if line and not line.startswith("#")}
    known = accepted(ptxas, arch, cubin, [use for uses in lines.values() for use in uses])
    lines = {line: [use for use in uses if use in known] for line, uses in lines.items()}
    links = [use for line, uses in lines.items() for use in uses if line.startswith("+")]
    kernels = kernels_of(random.Random(" ".join([arch, *sys.argv[4:]])), arch, list(lines.values()), links)
    _, errors = assemble(ptxas, arch, cubin, list(kernels))
    print(errors, end="", file=sys.stderr)
    return bool(errors)


if __name__ == "__main__":
    sys.exit(main())
