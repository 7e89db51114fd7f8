"""The manual's commands that need a GPU run, and print what the pages show, measurements aside."""

import subprocess

import pytest
from manual import PAGES, commands_to_run, run_commands, words_without_measurements


def is_sm_90():
    query = ["nvidia-smi", "--query-gpu=compute_cap", "--format=csv,noheader"]
    return subprocess.run(query, capture_output=True, text=True).stdout.split()[:1] == ["9.0"]


def has_torch():
    script = "import importlib.util, sys; sys.exit(not importlib.util.find_spec('torch'))"
    return subprocess.run(["python3", "-c", script]).returncode == 0


@pytest.mark.parametrize("page", [page for page in PAGES if commands_to_run(page, on_gpu=True)])
def test_commands_print_what_the_page_shows(cuwhy, tmp_path, page):
    commands = commands_to_run(page, on_gpu=True)
    runnable = [command for command in commands if "python3 " not in command.text or has_torch()]
    if not is_sm_90():  # another architecture has other machine code
        for command in runnable:
            command.shown = None
    run_commands(runnable, tmp_path / "clone", cuwhy, words_without_measurements, {})
    if runnable != commands:
        pytest.skip("one command needs PyTorch; the others passed")
