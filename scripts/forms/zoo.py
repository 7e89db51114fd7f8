#!/usr/bin/env python3
"""Compile rare PTX instructions with every kind of operand, for forms that libraries seldom hold.

scripts/forms/zoo.py FOLDER [PTXAS...]    writes cubins for each family, of divergent.cu too
"""

import itertools
import random
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

ARCHITECTURES = (75, 80, 89, 90, 100, 120)
DIVERGENT = Path(__file__).with_name("divergent.cu")
A_KERNEL = 24  # instructions, whose results all stay live so that registers vary

# (a|b) stands for each in turn. Operands: the result's type, then the inputs'. `g`, `m` and `n` are a global, a
# shared and a generic address. A digit is a vector of so many words. A leading number is
# the oldest architecture that has it.
INSTRUCTIONS = """
(add|sub|min|max|mul.lo|mul.hi|div|rem).(s|u)32 r r r; (add|sub|min|max|mul.lo|mul.hi).(s|u)64 l l l
(add|min|max|mul.lo).(s|u)16 h h h; mad.(lo|hi).(s|u)32 r r r r; mad.wide.(s|u)32 l r r l; mul24.(lo|hi).(s|u)32 r r r
(and|or|xor|shl).b32 r r r; (and|or|xor).b64 l l l; shr.(s|u)32 r r r; shl.b64 l l r; shr.(s|u)64 l l r
(popc|clz|brev|not).b32 r r; (popc|clz).b64 r l; bfind(|.shiftamt).(s|u)32 r r; (abs|neg).s32 r r; (abs|neg).s64 l l
bfe.(s|u)32 r r R R; bfi.b32 r r r R R; bmsk.(wrap|clamp).b32 r r r; szext.(wrap|clamp).(s|u)32 r r r
shf.(l|r).(wrap|clamp).b32 r r r r; prmt.b32(|.f4e|.b4e|.rc8|.ecl|.ecr|.rc16) r r r r; sad.(s|u)32 r r r r
dp4a.(s|u)32.(s|u)32 r r r r; dp2a.(lo|hi).(s|u)32.(s|u)32 r r r r; vabsdiff4.u32.u32.u32(|.add) r R R R
setp.(lt|le|gt|ge|eq|ne).(and|or|xor).(s|u)32 p r r p; setp.(lt|le|gt|ge|eq|ne).(and|or).(s|u)64 p l l p
setp.(lt|le|gt|ge|eq|ne|ltu|leu|gtu|geu|equ|neu|num|nan).(and|or)(|.ftz).f32 p f f p
setp.(lt|le|gt|ge|eq|ne|ltu|leu|gtu|geu|equ|neu|num|nan).(and|or).f64 p d d p
set.(lt|le|gt|ge|eq|ne|ltu|gtu|neu)(|.ftz).f32.f32 f f f; selp.b32 r r r p; selp.f32 f f f p; selp.b64 l l l p
(add|sub|mul).(rn|rz|rm|rp)(|.ftz)(|.sat).f32 f f f; fma.(rn|rz|rm|rp)(|.ftz)(|.sat).f32 f f f f
(add|sub|mul).(rn|rz|rm|rp).f64 d d d; fma.(rn|rz|rm|rp).f64 d d d d; (min|max)(|.ftz).f32 f f f; (min|max).f64 d d d
80 (min|max).NaN.f32 f f f; div.(rn|rz|rn.ftz|approx|full).f32 f f f; div.(rn|rz|rm|rp).f64 d d d
(rcp|sqrt).(rn|rz|rm|rp|approx)(|.ftz).f32 f f; (rcp|sqrt).(rn|rz).f64 d d
(rsqrt|sin|cos|lg2|ex2).approx(|.ftz).f32 f f
tanh.approx.f32 f f; (tanh|ex2).approx.f16 h H; (tanh|ex2).approx.f16x2 r R
cvt.(rni|rzi|rmi|rpi)(|.ftz).(s|u)(8|16|32).f32 r f; cvt.(rni|rzi|rmi|rpi).(s|u)64.f32 l f
cvt.(rni|rzi|rmi|rpi).(s|u)(16|32).f64 r d; cvt.(rni|rzi|rmi|rpi).(s|u)64.f64 l d; cvt.(rni|rzi|rmi|rpi).(s|u)32.f16 r H
cvt.(rn|rz|rm|rp).f32.(s|u)(8|16|32) f r; cvt.(rn|rz|rm|rp).f32.(s|u)64 f l; cvt.rn.f64.(s|u)(8|16|32) d r
cvt.(rn|rz|rm|rp).f64.(s|u)64 d l; cvt.(rn|rz|rm|rp).f32.f64 f d; cvt.f64.f32 d f; cvt.(rn|rz|rm|rp).f16.f32 h f
cvt.f32.f16 f H; cvt.rn.f16.f64 h d; cvt.rn.f16.(s|u)32 h r; cvt.(rni|rzi|rmi|rpi)(|.ftz).f32.f32 f f
cvt.(rni|rzi|rmi|rpi).f64.f64 d d; cvt.sat.(s|u)(8|16).(s|u)32 r R; cvt.pack.sat.(s|u)8.s32.b32 r r r r
80 cvt.(rn|rz)(|.relu).(f16x2|bf16x2).f32 r f f; 80 cvt.rna.tf32.f32 r F; 89 cvt.rn.satfinite.(e4m3x2|e5m2x2).f32 h f f
89 cvt.rn.f16x2.(e4m3x2|e5m2x2) r H; (add|sub|mul)(|.sat).f16 h H H; (add|sub|mul)(|.sat).f16x2 r R R
fma.rn(|.sat).f16 h H H H; fma.rn(|.sat).f16x2 r R R R; 80 fma.rn(|.relu).bf16x2 r R R R; 80 fma.rn.bf16 h H H H
80 (min|max)(|.NaN).(f16x2|bf16x2) r R R; 90 (add|sub|mul).bf16x2 r R R; abs.f16 h H
setp.(lt|le|gt|ge|eq|ne|ltu|leu|gtu|geu|equ|neu|num|nan).(and|or).f16 p H H p
90 setp.(lt|le|gt|ge|eq|ne|ltu|gtu|geu|neu|nan).(and|or).bf16 p H H p
set.(lt|le|gt|ge|eq|ne).f16x2.f16x2 r R R; 90 (add|min|max).(s|u)16x2 r R R; 90 (min|max).relu.s32 r r r
shfl.sync.(up|down|bfly|idx).b32 r r r r -1; vote.sync.(any|all|uni).pred p p -1; vote.sync.ballot.b32 r p r
match.any.sync.b32 r r -1; match.any.sync.b64 r l -1; activemask.b32 r; 80 redux.sync.(add|min|max).(s|u)32 r r -1
80 redux.sync.(and|or|xor).b32 r r -1; bar.red.popc.u32 r 0x1 p; bar.red.(and|or).pred p 0x0 p; nanosleep.u32 _ r
ld.global(|.nc|.ca|.cg|.cs|.lu|.cv|.nc.L1::no_allocate|.L1::evict_last|.L2::128B|.nc.L2::128B).(u8|s8|u16|s16|u32) r g
ld.global(|.nc|.cg|.cs|.lu).u64 l g; st.global(|.cg|.cs|.wt|.L1::no_allocate).(u8|u16|u32) _ g r
st.global(|.cg|.cs).u64 _ g l
ld.(volatile|relaxed.cta|relaxed.gpu|acquire.cta|acquire.gpu|acquire.sys).global.(u8|u16|u32) r g
ld.(weak|volatile|relaxed.cta|relaxed.gpu).(u8|s8|u16|s16|u32) r n; ld.(weak|volatile|relaxed.cta|relaxed.gpu).u64 l n
st.(volatile|relaxed.cta|release.cta|release.gpu|release.sys).global.(u8|u16|u32) _ g r
st.(weak|volatile|relaxed.cta|relaxed.gpu).(u8|u16|u32) _ n r; ld.shared.(u8|s8|u16|s16|u32) r m; ld.shared.u64 l m
st.shared.(u8|u16|u32) _ m r; st.shared.u64 _ m l; prefetch.global.(L1|L2) _ g; membar.(cta|gl|sys) _
fence.acq_rel.(cta|gpu|sys) _
atom(|.cta|.sys).global.(add.u32|min.s32|max.s32|min.u32|max.u32|inc.u32|dec.u32|and.b32|or.b32|xor.b32|exch.b32) r g r
red(|.cta|.sys).global.(add.u32|min.s32|max.s32|min.u32|max.u32|inc.u32|and.b32|or.b32|xor.b32) _ g r
atom.shared.(add.u32|min.s32|max.s32|min.u32|max.u32|inc.u32|dec.u32|and.b32|or.b32|xor.b32|exch.b32) r m r
red.shared.(add.u32|min.s32|max.s32|min.u32|max.u32|and.b32|or.b32|xor.b32) _ m r
atom.(add.u32|max.s32|or.b32|exch.b32) r n r
atom.global.(add.u64|min.s64|max.s64|min.u64|max.u64|and.b64|or.b64|exch.b64) l g l
red(|.cta|.sys).global.(add.u64|max.u64|or.b64) _ g l
atom.shared.(add.u64|exch.b64) l m l; atom(|.cta|.sys).global.cas.b32 r g r r; atom.global.cas.b64 l g l l
atom.cas.b32 r n r r
atom.shared.cas.b32 r m r r; atom(|.cta|.sys).global.add.f32 f g f; red(|.cta|.sys).global.add.f32 _ g f
atom.shared.add.f32 f m f
atom.add.f32 f n f; atom.global.add.f64 d g d; red.global.add.f64 _ g d; atom.shared.add.f64 d m d; atom.add.f64 d n d
atom.global.add.noftz.f16x2 r g R; red.global.add.noftz.f16x2 _ g R; 90 atom.global.add.noftz.bf16x2 r g R
mov.u32 r %(laneid|warpid|smid|nsmid|clock|lanemask_eq|lanemask_lt|lanemask_le|lanemask_gt|lanemask_ge|tid.z|ctaid.z)
ld.global(|.nc|.ca|.cg|.cs|.lu|.cv|.nc.L1::no_allocate|.L1::evict_last|.L2::128B|.nc.L2::128B).(v2.b32 2|v4.b32 4) g
ld(|.volatile|.relaxed.cta|.relaxed.gpu).(v2.b32 2|v4.b32 4) n; ld.volatile.global.(v2.b32 2|v4.b32 4) g
st.global(|.cg|.cs|.wt|.L1::no_allocate).(v2.b32 _ g 2|v4.b32 _ g 4); st(|.volatile).(v2.b32 _ n 2|v4.b32 _ n 4)
ld.shared.(v2.b32 2|v4.b32 4) m; st.shared.(v2.b32 _ m 2|v4.b32 _ m 4); bar.warp.sync _ (r|-1); bar.(sync|arrive) _ R 64
ldmatrix.sync.aligned.m8n8(|.trans).shared.b16.(x1 1|x2 2|x4 4) m; movmatrix.sync.aligned.m8n8.trans.b16 r R
90 stmatrix.sync.aligned.m8n8(|.trans).shared.b16.(x1 _ m 1|x2 _ m 2|x4 _ m 4); 100 (min|max)(|.ftz)(|.NaN).f32 f f f f
80 cp.async.ca.shared.global(|.L2::128B) _ m g (0x4|0x8|0x10)(| R)
80 cp.async.cg.shared.global(|.L2::128B) _ m g 0x10(| R)
mma.sync.aligned.m16n8k8.row.col.(f16.f16.f16.f16 2 2 1 2|f32.f16.f16.f32 4 2 1 4)
mma.sync.aligned.m8n8k16.row.col.s32.(s|u)8.(s|u)8.s32 2 1 1 2
80 mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 4 4 2 4
80 mma.sync.aligned.m16n8k16.row.col.(f16.f16.f16.f16 2 4 2 2|f32.f16.f16.f32 4 4 2 4|f32.bf16.bf16.f32 4 4 2 4)
80 mma.sync.aligned.m16n8k32.row.col.s32.(s|u)8.(s|u)8.s32 4 4 2 4
mov.u64 l %(clock64|globaltimer); 90 griddepcontrol.(wait|launch_dependents) _; 90 barrier.cluster.(arrive|wait) _
tex.(1d|2d|3d).v4.f32.f32 T; tex.(1d|2d).v4.(s32|f32).s32 T; tex.level.2d.v4.f32.f32 T; tld4.(r|g).2d.v4.f32.f32 T
"""
TYPES = {"r": "b32", "l": "b64", "h": "b16", "f": "f32", "d": "f64", "p": "pred"}
VECTORS = ("1", "2", "4")
HEAD = ".version 9.0\n.target sm_{}\n.address_size 64\n.extern .shared .b8 near[];\n"
START = """.visible .entry k{}(.param .u64 far, .param .align 8 .b8 given[512]) {{
.reg .b64 base, own, common; .reg .b32 lane, block, spot; ld.param.u64 base, [far]; mov.u32 lane, %tid.x;
mov.u32 block, %ctaid.x;
mad.wide.u32 own, lane, 4096, base; mad.wide.u32 common, block, 4096, base; mov.u32 spot, near;
mad.lo.u32 spot, lane, 16, spot;
"""


def spelled_out(text: str) -> Iterator[str]:
    pieces = [piece.split("|") for piece in re.split(r"[()]", text)]
    yield from map("".join, itertools.product(*pieces))


class Kernel:
    def __init__(self, chance: random.Random) -> None:
        self.chance, self.count = chance, 0
        self.lines: list[str] = []
        self.stores: list[str] = []

    def register(self, letter: str) -> str:
        self.count += 1
        self.lines.append(f".reg .{TYPES[letter]} v{self.count};")
        return f"v{self.count}"

    def value(self, letter: str, origin: str) -> str:
        """From the thread's own data, from the block's index, from an argument, or a literal, unless in capitals."""
        if origin == "literal" and letter in "rlhfd":
            return self.chance.choice(["1.5", "-0.25", "300.0"] if letter in "fd" else ["3", "-77", "12345", "16"])
        letter = letter.lower()
        name = self.register(letter)
        kind, place = TYPES[letter], 8 * self.chance.randrange(64)
        if letter == "p":
            self.lines.append(f"setp.gt.u32 {name}, {self.value('R', origin)}, {place};")
        elif origin == "block" and letter in "rl":
            self.lines.append(f"mad.{'lo' if letter == 'r' else 'wide'}.u32 {name}, block, block, {place};")
        elif origin == "own":
            self.lines.append(f"ld.volatile.global.{kind} {name}, [own+{place}];")
        else:
            self.lines.append(f"ld.param.{kind} {name}, [given+{place}];")
        if letter in "fd":
            self.lines += [f"{mark}.{kind} {name}, {name};" for mark in ("abs", "neg") if self.chance.random() < 0.25]
        return name

    def operand(self, word: str, origin: str) -> str:
        if word in ("g", "n", "m"):
            places = ("spot", "near") if word == "m" else ("own", "common")
            return f"[{places[origin != 'own']}+{16 * self.chance.randrange(64)}]"
        if word in VECTORS:
            return "{" + ", ".join(self.value("R", "own") for _ in range(int(word))) + "}"
        return self.value(word, origin) if word.lower() in TYPES else word

    def result(self, letter: str, origin: str) -> str:
        """Where its inputs are the same in all threads, ptxas keeps it so only if a thread's own value is added."""
        if letter in VECTORS:
            return "{" + ", ".join(self.result("r", "own") for _ in range(int(letter))) + "}"
        name = kept = self.register(letter)
        if origin != "own" and letter in "rlf":
            kept, operation = self.register(letter), "mul" if letter == "f" else "xor"
            self.stores.append(f"{operation}.{TYPES[letter]} {kept}, {self.value(letter, 'own')}, {name};")
        if letter == "p":
            kept, letter = self.register("r"), "r"
            self.stores.append(f"selp.b32 {kept}, {self.value('r', origin)}, 7, {name};")
        self.stores.append(f"st.volatile.global.{TYPES[letter]} [own+{8 * self.count}], {kept};")
        return name

    def texture(self, opcode: str) -> str:
        size = {"1d": 1, "2d": 2, "3d": 4}[re.findall(r"\dd", opcode)[0]]
        places = ", ".join(self.value("R", "own") for _ in range(size))
        used = self.chance.choice([1, 2, 4])
        results = ", ".join(self.result("r", "own") if i < used else self.register("r") for i in range(4))
        level = f", {self.value('F', 'own')}" * ("level" in opcode)
        return f"{opcode} {{{results}}}, [{self.value('L', 'argument')}, {{{places}}}]{level};"

    def add(self, opcode: str, words: list[str], origins: tuple[str, ...]) -> None:
        if words == ["T"]:
            self.lines.append(self.texture(opcode))
            return
        inputs = [self.operand(word, origin) for word, origin in zip(words[1:], origins, strict=False)]
        results = [] if words[0] == "_" else [self.result(words[0], origins[0])]
        self.lines.append(f"{opcode} {', '.join(results + inputs)};")


def uses(sm: int) -> Iterator[tuple[str, list[str], tuple[str, ...]]]:
    for entry in re.split(r"[;\n]\s*", INSTRUCTIONS.strip()):
        oldest, _, rest = entry.partition(" ") if entry[0].isdigit() else ("0", "", entry)
        for text in spelled_out(rest) if int(oldest) <= sm else ():
            opcode, *words = text.split()
            mixes: set[tuple[str, ...]] = {
                ("own",) * 5,
                ("block",) * 5,
                ("block", "literal", "block", "block", "block"),
            }
            mixes |= {("argument",) * 5, ("argument", "literal", "argument", "argument", "argument")}
            mixes |= {("argument", "argument", "literal", "argument", "argument")}
            for place, origin in itertools.product(range(len(words) - 1), ("block", "argument", "literal")):
                mixes.add(tuple(origin if i == place else "own" for i in range(5)))
            yield from ((opcode, words, mix) for mix in sorted({mix[: max(len(words) - 1, 1)] for mix in mixes}))


def module(sm: int) -> str:
    chance = random.Random(sm)
    everything = list(uses(sm))
    chance.shuffle(everything)
    text = HEAD.format(sm)
    for first in range(0, len(everything), A_KERNEL):
        kernel = Kernel(chance)
        for use in everything[first : first + A_KERNEL]:
            kernel.add(*use)
        text += START.format(first) + "\n".join(kernel.lines + kernel.stores) + "\nret;\n}\n"
    return text


def main() -> int:
    if len(sys.argv) < 2 or not Path(sys.argv[1]).is_dir():
        print(__doc__, file=sys.stderr)
        return 2
    for sm in ARCHITECTURES:
        ptx = Path(sys.argv[1], f"zoo-sm_{sm}.ptx")
        ptx.write_text(module(sm))
        for number, ptxas in enumerate(sys.argv[2:] or ["ptxas"]):
            subprocess.run([ptxas, f"-arch=sm_{sm}", ptx, "-o", ptx.with_suffix(f".{number}.cubin")], check=True)
        ptx.unlink()
        for kind, flag in (("plain", "-O3"), ("unlinked", "-rdc=true"), ("debug", "-G")):
            cubin = ptx.with_name(f"divergent-{kind}-sm_{sm}.cubin")
            subprocess.run(["nvcc", "-cubin", f"-arch=sm_{sm}", flag, DIVERGENT, "-o", cubin], check=True)
    return 0


if __name__ == "__main__":
    sys.exit(main())
