"""Which launches `profile` saves, in how many runs, and windows of time: tests/recorded/scripted.c on the stand-in.

The kernels' times are made up here. The tests wait for events, and only ask that a sleep of seconds is long.
"""

import json
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest
from recorded.record import RECORDING, SOURCE

NAMES = {"cool": "_Z4coolPfPKfi", "crossings": "_Z9crossingsPiPKfi", "row_products": "_Z12row_productsPfPKfi"}
KEEP_CAPTURES = ("sh", "-c", '"$@" && cp "$CUWHY_TRACE_FOLDER"/../*/*.capture .', "sh")


class Scripted:
    def __init__(self, cuwhy, folder):
        self.cuwhy, self.folder, self.report = cuwhy, folder, folder / "report.json"
        built = cuwhy.path.parent / "recorded"
        self.program = built / "scripted"
        self.env = {"LD_LIBRARY_PATH": built, "CUWHY_CUPTI": built / "libcuda.so.1", "ANY_CODE": 1}
        self.env |= {"RECORDING": folder / "recording", "TMPDIR": folder}
        self.take_us()

    def take_us(self, **times):
        """Each kernel's launches take these times in turn."""
        paragraphs = [RECORDING.read_text().split("\n\n")[0]]
        for name, mangled in NAMES.items():
            ns = " ".join(str(1000 * us) for us in times.get(name, [100]))
            paragraphs.append(f"launch {mangled} grid 1024,1,1 block 256,1,1 code 0\nns {ns}")
        self.env["RECORDING"].write_text("\n\n".join(paragraphs) + "\n")

    def words(self, command, script, options, wrapper=()):
        return [command, "--format", "json", "-o", self.report, *options, "--", *wrapper, self.program, *script.split()]

    def __call__(self, command, script, *options, wrapper=(), **more):
        self.done = self.cuwhy(*self.words(command, script, options, wrapper), cwd=self.folder, env=self.env, **more)
        return json.loads(self.report.read_text())

    def profile(self, script, *options, **more):
        """The number of runs, and the program's time of each kernel's saved launch."""
        report = self("profile", script, "--no-counters", *options, **more)
        self.kernels = {kernel["bare_name"]: kernel for kernel in report["kernels"]}
        saved = {name: kernel["profile"]["program_us"] for name, kernel in self.kernels.items() if kernel["profile"]}
        return report["program"]["runs"], saved

    def start(self, command, script, *options, wrapper=()):
        """In a session of its own. Returns once the report is there."""
        words = map(str, [self.cuwhy.path, *self.words(command, script, options, wrapper)])
        env = os.environ | {name: str(value) for name, value in self.env.items()}
        process = subprocess.Popen(words, cwd=self.folder, env=env, start_new_session=True)
        while not self.report.exists():
            assert process.poll() is None or self.report.exists()
            time.sleep(0.02)
        return process, json.loads(self.report.read_text())

    def saved_fill(self):
        files = [capture.read_bytes() for capture in self.folder.glob("*.capture")]
        return {byte for byte in range(1, 10) for file in files if bytes([byte]) * 4096 in file}


@pytest.fixture
def scripted(cuwhy, nvcc, tmp_path):
    (tmp_path / "kernels.cubin").symlink_to(nvcc(SOURCE))
    return Scripted(cuwhy, tmp_path)


def test_one_run_saves_the_kernels_that_make_up_most_of_the_time(scripted):
    scripted.take_us(cool=[50], crossings=[100], row_products=[20])
    assert scripted.profile("cool*3 crossings row_products") == (1, {"cool": 50, "crossings": 100})
    assert scripted.done.stdout.count("the program ran") == 1 and "second time" in scripted.done.stderr
    assert scripted.profile("cool*3 crossings row_products", "--kernel", "row*") == (1, {"row_products": 20})


@pytest.mark.parametrize(("script", "is_profiled"), [("cool*3", True), ("cool", False)])
def test_a_launch_that_was_held_up_is_profiled_if_its_replay_is_like_the_others(scripted, script, is_profiled):
    scripted.take_us(cool=[400, *[100] * 14])
    scripted.profile(script)
    kernel = scripted.kernels["cool"]
    assert bool(kernel["profile"]) == is_profiled
    assert "took 400 us" in (kernel["profile"]["gaps"][0] if is_profiled else kernel["not_profiled"])


@pytest.mark.parametrize("end", ["", "reset"])
def test_memory_is_saved_as_the_launch_found_it(scripted, end):
    assert scripted.profile(f"fill=1 cool fill=2 {end}", wrapper=KEEP_CAPTURES) == (1, {"cool": 100})
    assert scripted.saved_fill() == {1}


def test_a_cheap_first_launch_needs_no_second_run(scripted):
    scripted.take_us(cool=[2] + [100] * 9)
    assert scripted.profile("fill=1 cool fill=2 cool*9", wrapper=KEEP_CAPTURES) == (1, {"cool": 100})
    assert scripted.saved_fill() == {2}


def test_one_more_run_saves_all_the_costly_launches_that_were_missed(scripted):
    scripted.take_us(cool=[2, 300, 2], crossings=[2, 2, 200])
    script = "cool fill=1 cool fill=2 cool fill=0 crossings fill=3 crossings fill=4 crossings"
    assert scripted.profile(script, wrapper=KEEP_CAPTURES)[0] == 2 and scripted.saved_fill() == {1, 4}
    assert scripted.done.stdout.count("the program ran") == 2 and "once more" in scripted.done.stderr


def test_a_second_run_that_goes_another_way_leaves_the_first_runs_launch(scripted):
    scripted.take_us(cool=[20, 300])
    once = ("sh", "-c", 'mkdir ran && "$@"', "sh")
    assert scripted.profile("cool*2", wrapper=once) == (2, {"cool": 20})


@pytest.mark.parametrize(("mib", "runs"), [(1, 1), (300, 2)])
def test_a_stored_pointer_is_followed(scripted, mib, runs):
    assert scripted.profile(f"point={mib} cool") == (runs, {"cool": 100})


def test_a_launch_that_is_too_large_costs_no_second_run(scripted):
    assert scripted.profile("cool", "--max-size", 4096) == (1, {})
    assert "--max-size" in scripted.kernels["cool"]["not_profiled"]


def test_the_program_sees_and_gets_all_the_free_memory(scripted):
    assert scripted.profile("free cool free take=65533") == (2, {"cool": 100})
    assert scripted.done.stdout.count("65534 MiB are free") == 4


@pytest.mark.parametrize(("script", "fill"), [("fill=1 graph fill=2", 1), ("fill=1 graph fill=2 graph fill=3", 2)])
def test_a_graphs_node_is_saved_between_launches(scripted, script, fill):
    assert scripted.profile(f"node=cool {script}", wrapper=KEEP_CAPTURES) == (1, {"cool": 100})
    assert scripted.saved_fill() == {fill}


def test_a_launch_outside_the_graph_is_preferred(scripted):
    assert scripted.profile("fill=1 cool fill=2 node=cool graph*9", wrapper=KEEP_CAPTURES) == (1, {"cool": 100})
    assert scripted.saved_fill() == {1}


def test_each_of_a_kernels_first_nodes_is_copied(scripted):
    scripted.take_us(cool=[5, 5, 300])
    assert scripted.profile("node=cool*3 graph")[0] == 1


def test_the_costliest_node_of_a_kernel_is_saved(scripted):
    scripted.take_us(cool=[5, 300])
    said = scripted.cuwhy(
        "capture", "-o", "node", "--", scripted.program, "node=cool*2", "graph*3", cwd=scripted.folder, env=scripted.env
    )
    assert "graph node 1 of cool" in said.stdout


@pytest.mark.parametrize("options", [[], ["--kernel", "cool", "--index", 0]])
def test_capture_and_bench_say_that_a_node_is_unverified(scripted, options):
    run = {"cwd": scripted.folder, "env": scripted.env}
    said = scripted.cuwhy("capture", *options, "-o", "node", "--", scripted.program, "node=cool", "graph*2", **run)
    assert "graph node 0 of cool" in said.stdout and "not verified" in said.stdout
    cubins = ("kernels.cubin", "kernels.cubin", "--force", "--rounds", 8)
    assert "not verified" in scripted.cuwhy("bench", "--launch", "node", *cubins, **run).stdout


def test_a_capture_of_version_2_is_still_checked_against_its_results(scripted):
    stored = Path(__file__).parent / "captures" / "version-2.capture"
    words = ("bench", "--launch", stored, "kernels.cubin", "kernels.cubin", "--force", "--rounds", 8)
    assert "prove nothing" in scripted.cuwhy(*words, cwd=scripted.folder, env=scripted.env, status=2).stderr
    scripted.cuwhy(*words, cwd=scripted.folder, env=scripted.env | {"RECORDING": RECORDING})


def launches(report):
    return {kernel["bare_name"]: kernel["launches"] for kernel in report["kernels"]}


def test_only_launches_in_the_window_count(scripted):
    report = scripted("run", "cool*3 sleep=2000 crossings*2 cool", "--after", "1.5s")
    assert launches(report) == {"crossings": 2, "cool": 1}


def test_a_program_that_ends_before_the_window_is_an_error(scripted):
    words = scripted.words("run", "cool", ["--after", "1h"])
    done = scripted.cuwhy(*words, cwd=scripted.folder, env=scripted.env, status=2)
    assert "before the window" in done.stderr


@pytest.mark.parametrize("command", ["run", "profile"])
def test_the_report_comes_while_the_program_runs_on(scripted, command):
    process, report = scripted.start(command, "cool*2 sleep=100000", "--for", "1.5s")
    try:
        assert launches(report) == {"cool": 2} and report["program"]["is_running"] and process.poll() is None
        assert command == "run" or report["kernels"][0]["profile"]["program_us"] == 100
        while any(scripted.folder.glob("cuwhy-*/*/*.trace")):
            time.sleep(0.02)
        process.send_signal(signal.SIGTERM)
        assert process.wait() == 2
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
    assert not list(scripted.folder.glob("cuwhy-*"))
    with pytest.raises(ProcessLookupError):
        os.killpg(process.pid, 0)


def test_after_the_window_the_next_launch_of_a_missing_kernel_is_saved(scripted):
    script = "point=300 cool sleep=2000 fill=3 cool crossings"
    assert scripted.profile(script, "--for", "1.5s") == (1, {"cool": 100})
    assert list(scripted.kernels) == ["cool"] and scripted.kernels["cool"]["launches"] == 1


def test_stop_ends_the_program_with_its_children_and_politely(scripted):
    family = '(sleep 100 & echo $! > orphan); trap "touch asked; exit" TERM; "$@" & wait'
    report = scripted("run", "cool sleep=100000", "--for", "1.5s", "--stop", wrapper=("sh", "-c", family, "sh"))
    assert launches(report) == {"cool": 1} and report["program"]["was_stopped"]
    orphan = Path("/proc", (scripted.folder / "orphan").read_text().strip(), "stat")
    assert (scripted.folder / "asked").exists() and (not orphan.exists() or ") Z " in orphan.read_text())
