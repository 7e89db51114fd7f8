"""Types into real shells, presses Tab, and reads what the line became."""

import os
import pty
import re
import select
import shutil
import subprocess
from contextlib import contextmanager

import pytest

FILES = ["kernel.cu", "kernel.txt", "kernel.cu.bak", "SHOUT.CU", "libk.so.1", "libk.map", "notes.txt", "saved.launch"]
FILES += ["include/k.cuh", "include/kilo/x", "inputs.txt", "home/mine.cu", "home/mine.txt", "app.cu"]
FILES += ["object.o", "obscure.ptx", "two words.cu", "it's.cu", "my headers/h.h", "a:b.cu"]
PROGRAMS = ["apply", "tool", "bin/gpuprogram"]

# What is typed after "cuwhy ", and what it has become after Tab. A ^ marks the cursor, if it is not at the end.
CASES = {
    "expl": "explain ",
    "help doc": "help doctor ",
    "--block 32 ben": "--block 32 bench ",
    "completion z": "completion zsh ",
    "explain split-s": "explain split-store ",
    "explain split-store bank": "explain split-store bank-conflict ",
    # Each command's own options, and check's if there is none
    "show --cou": "show --counts ",
    "bench --cou": "bench --counters ",
    "run ": "run -",
    "check --cou": "check --cou",
    "capture --job": "capture --job",
    "kernel.cu --al": "kernel.cu --all ",
    "--kernel show --al": "--kernel show --all ",
    "--kernel=k show --cou": "--kernel=k show --counts ",
    "show --cou^ kernel.cu": "show --counts kernel.cu",
    # Values
    "check --format sa": "check --format sarif ",
    "check --format=sa": "check --format=sarif ",
    "show --format sa": "show --format sa",
    "fix --format=p": "fix --format=patch ",
    "diff --fail-on r": "diff --fail-on regression ",
    "check --arch sm_7": "check --arch sm_75 ",
    "diff --arch sm_80 --only 2 --arch=sm_7": "diff --arch sm_80 --only 2 --arch=sm_75 ",
    "check --block ker": "check --block ker",
    "check --build-cache of": "check --build-cache off ",
    "check --build-cache=in": "check --build-cache=include/",
    "check -I in": "check -I include/",
    "check -Iin": "check -Iinclude/",
    "check -Iinclude/k": "check -Iinclude/kilo/",
    "check -p my": r"check -p my\ headers/",
    "check -I not": "check -I not",
    "check --nvcc ./app": "check --nvcc ./apply ",
    "bench --launch sav": "bench --launch saved.launch ",
    "check --output=not": "check --output=notes.txt ",
    "diff --git top": "diff --git topic ",
    # Files that fit, and any file if none does
    "ker": "kernel.cu ",
    "check libk": "check libk.so.1 ",
    "check too": "check tool ",
    "check SH": "check SHOUT.CU ",
    "check not": "check notes.txt ",
    "diff kernel.cu ker": "diff kernel.cu kernel.cu ",
    "bench kernel.cu libk": "bench kernel.cu libk.so.1 ",
    "fix ap": "fix app.cu ",
    "cost ob": "cost obscure.ptx ",
    "doctor ker": "doctor ker",
    "check ~/mi": "check ~/mine.cu ",
    "check two": r"check two\ words.cu ",
    r"check two\ w": r"check two\ words.cu ",
    'check "two w': 'check "two words.cu" ',
    "check 'two w": "check 'two words.cu' ",
    "check it": r"check it\'s.cu ",
    "check a:": "check a:b.cu ",
    # The program, and its own arguments
    "run -- ./app": "run -- ./apply ",
    "run -- gpuprog": "run -- gpuprogram ",
    "run --format=json -o r -- gpuprogram --ow": "run --format=json -o r -- gpuprogram --own ",
    "cost kernel.cu:17 -- gpuprogram --ow": "cost kernel.cu:17 -- gpuprogram --own ",
    "run -- ./apply not": "run -- ./apply notes.txt ",
    "run -- ./apply --form": "run -- ./apply --form",
    "run --al^ -- ./apply": "run --all -- ./apply",
    "check -- gpuprog": "check -- gpuprog",
}

# Ctrl-T prints the line between marks, and clears it.
BASH = r"""
PS1='$ '
show() { printf '<<%s>>' "$READLINE_LINE"; READLINE_LINE=; }
bind -x '"\C-t": show'
bind 'set page-completions off'
own() { [[ $1 == gpuprogram && ${COMP_WORDS[0]} == gpuprogram ]] && COMPREPLY=($(compgen -W --own -- "$2")); }
complete -F own gpuprogram
"""
ZSH = r"""
PS1='$ ' LISTMAX=1000
unsetopt auto_menu
show() { print -rn -- "<<$BUFFER>>"; BUFFER=; }
zle -N show; bindkey -e; bindkey '^T' show
own() { ((CURRENT == 2)) && compadd -- --own; }
"""
COMPINIT = "autoload compinit; compinit -u -D; compdef own gpuprogram\n"
PACKAGE = "source /usr/share/bash-completion/bash_completion\n"
SETUPS = {
    "bash": BASH + "source <(cuwhy completion bash)",
    "bash-autoloaded": BASH + PACKAGE,
    "zsh": ZSH + COMPINIT + "source <(cuwhy completion zsh)",
    "zsh-autoloaded": ZSH + "fpath=(~/completions $fpath)\n" + COMPINIT,
}


@pytest.fixture
def folder(cuwhy, tmp_path):
    for name in [*FILES, *PROGRAMS, "home/completions/cuwhy"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch(0o755 if name in PROGRAMS else 0o644)
    (tmp_path / "bin/cuwhy").symlink_to(cuwhy.path)
    cuwhy("completion", "bash", "-o", tmp_path / "home/completions/cuwhy")
    cuwhy("completion", "zsh", "-o", tmp_path / "home/completions/_cuwhy")
    git = ["git", "-C", tmp_path, "-c", "user.name=test", "-c", "user.email=test@example.com"]
    subprocess.run([*git, "init", "-qb", "topic"], check=True)
    subprocess.run([*git, "commit", "-qm", "empty", "--allow-empty"], check=True)
    return tmp_path


@contextmanager
def shell(setup, folder):
    """Gives a function that types keys, and returns the line that they made and all that was shown."""
    name, home = setup.split("-")[0], folder / "home"
    (home / f".{name}rc").write_text(SETUPS[setup] + "\necho '<<ready>>'\n")
    environment = {"HOME": home, "BASH_COMPLETION_USER_DIR": home, "TERM": "xterm", "LC_ALL": "C.UTF-8"}
    environment |= {"LINES": "200", "COLUMNS": "200"}
    environment["PATH"] = f"{folder}/bin:{os.path.dirname(shutil.which('git'))}"
    words = [shutil.which(name), *(["--rcfile", home / ".bashrc"] if name == "bash" else ["--no-globalrcs"]), "-i"]
    keyboard, terminal = pty.openpty()
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], terminal)
    process = subprocess.Popen([shutil.which("setsid"), "--ctty", *words], cwd=folder, env=environment, **streams)
    os.close(terminal)

    def press(keys):
        os.write(keyboard, keys.encode())
        shown = ""
        while not (line := re.search(r"<<(.*)>>", shown)):
            assert select.select([keyboard], [], [], 60)[0], repr(shown)
            shown += os.read(keyboard, 65536).decode()
        return line[1], re.sub(r"\x1b\[[\d;?]*[A-Za-z]", "", shown)

    try:
        press("")
        yield press
    finally:
        process.kill()
        process.wait()
        os.close(keyboard)


def keys_for(typed, tabs=1):
    before, _, after = typed.partition("^")
    return f"cuwhy {before}{after}" + "\x02" * len(after) + "\t" * tabs + "\x14"


def check_cases(press, cases):
    results = {typed: press(keys_for(typed)) for typed in cases}
    lines = {typed: line.removeprefix("cuwhy ").replace("  ", " ") for typed, (line, _) in results.items()}
    assert {typed: line for typed, line in lines.items() if line != CASES[typed]} == {}
    assert [shown for _, shown in results.values() if re.search(r"bash: |_\w+:\d*:? ", shown)] == []


@pytest.mark.parametrize("setup", ["bash", "zsh-autoloaded"])
def test_tab_completes_and_lists(cuwhy, folder, setup):
    with shell(setup, folder) as press:
        check_cases(press, CASES)
        commands = re.findall(r"^  (\w+)", cuwhy("--help").stdout, re.M)
        assert set(commands) <= set(re.findall(r"\w+", press(keys_for("", tabs=2))[1]))
        for command in commands:
            listed = set(re.findall(r"(?<!\S)--\w[\w-]*", press(keys_for(f"{command} --", tabs=2))[1]))
            named = set(re.findall(r"^  (?:-\w, )?(--[\w-]+)", cuwhy(command, "--help").stdout, re.M))
            assert named <= listed
            assert ("--baseline" in listed) == (command == "check")
        assert {"warm", "cold"} <= set(re.findall(r"\w+", press(keys_for("bench --cache=", tabs=2))[1]))


@pytest.mark.parametrize("setup", ["bash-autoloaded", "zsh"])
def test_the_other_way_of_loading_works_too(folder, setup):
    with shell(setup, folder) as press:
        check_cases(press, ["expl", "check --format=sa", "check two", *(typed for typed in CASES if " -- " in typed)])


def test_every_architecture_offered_is_accepted(cuwhy):
    names = re.search(r"'--arch words (.*)'", cuwhy("completion", "bash").stdout)[1].split()
    assert {"sm_75", "sm_90a", "sm_100f", "sm_121"} <= set(names)
    cuwhy("--version", *(f"--arch={name}" for name in names))


@pytest.mark.parametrize("words", [[], ["fish"], ["bash", "zsh"]])
def test_it_needs_one_known_shell(cuwhy, words):
    assert "`cuwhy completion zsh`" in cuwhy("completion", *words, status=2).stderr
