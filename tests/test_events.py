"""The log of events that the injected library writes: tests/recorded/scripted.c on the stand-in."""

import json
import subprocess
from pathlib import Path

import pytest
from recorded.record import SOURCE
from test_gathering import NAMES, Scripted

KEEP_RUN = Path(__file__).resolve().parent.parent / "bench" / "keep_run.sh"


class Logged(Scripted):
    def logs(self, script, *options, command="run", wrapper=(), most=10_000, **more):
        self.kept = self.folder / f"kept{len(list(self.folder.glob('kept*')))}"
        self(command, script, *options, wrapper=(KEEP_RUN, self.kept, *wrapper), **more)
        return [self.read(path, most) for path in self.kept.glob("*.events")]

    def read(self, path, most):
        lines = subprocess.check_output([self.cuwhy.path.parent / "events_probe", path, str(most)]).splitlines()
        self.whole, *events = map(json.loads, lines)
        return events

    def events(self, script, *options, **more):
        (events,) = self.logs(script, *options, **more)
        return events


def of(events, *kinds):
    return [event for event in events if event["kind"] in kinds]


def hashes(events):
    return [copy["hash"] if "hashed" in copy["flags"] else None for copy in of(events, "copy")]


@pytest.fixture
def logged(cuwhy, nvcc, tmp_path):
    (tmp_path / "kernels.cubin").symlink_to(nvcc(SOURCE))
    return Logged(cuwhy, tmp_path)


def test_calls_come_in_order_and_share_all_with_their_work(logged):
    events = logged.events("up=4096 fill=1 cool pin down=64 rows cycle=512 bad sync")
    calls = sorted(
        of(events, "start", "load", "alloc", "copy", "set", "launch", "free", "wait"), key=lambda e: e["start"]
    )
    assert " ".join(call["name"][2:] for call in calls) == (
        "Init DevicePrimaryCtxRetain ModuleLoadData MemAlloc MemAlloc MemcpyHtoD MemsetD8 LaunchKernel MemHostAlloc "
        "MemcpyDtoH Memcpy2D MemAlloc MemFree MemcpyHtoD CtxSynchronize"
    )
    out, source, pinned, cycled = of(events, "alloc")
    up, down, rows, bad = of(events, "copy")
    assert (up["to"], up["bytes"], up["way"]) == (out["to"], 4096, "pageable>device")
    assert (down["to"], down["from"], down["bytes"], down["way"]) == (pinned["to"], out["to"], 64, "device>pinned")
    assert (rows["to"], rows["bytes"], rows["flags"]) == (out["to"] + 64, 48, "blocks legacy strided")
    assert bad["flags"] == "blocks failed"
    assert (cycled["bytes"], cycled["to"]) == (512, of(events, "free")[0]["to"])
    assert of(events, "launch")[0]["pointers"] == [[0, out["to"], 1 << 20], [8, source["to"], 1 << 20]]
    assert of(events, "KERNEL")[0]["kernel"] == NAMES["cool"] and of(events, "launch")[0]["threads"] == 1024 * 256
    assert of(events, "load")[0]["flags"] == "loads" and of(events, "wait")[0]["stream"] == -1
    work = of(events, "KERNEL", "COPY", "SET")
    assert len(work) == 5
    for each in work:
        (call,) = (call for call in calls if call["correlation"] == each["correlation"])
        shared = ("stream", "flags", "to", "from", "bytes", "hash", "kernel", "threads")
        assert [each.get(key) for key in shared] == [call.get(key) for key in shared]
        assert call["start"] <= each["start"] <= call["start"] + call["ns"]


def test_streams_threads_graphs_and_marks(logged):
    events = logged.events("cool stream=0 cool stream=1 cool mark thread node=crossings graph*2")
    launches = of(events, "launch")
    assert [launch["flags"].replace("loads ", "").replace("loads", "") for launch in launches] == [
        "legacy",
        "",
        "apart",
    ]
    assert len({launch["stream"] for launch in launches}) == 3
    assert [kernel["stream"] for kernel in of(events, "KERNEL")[:3]] == [launch["stream"] for launch in launches]
    record, order, wait = of(events, "record", "order", "wait")
    assert record["to"] == order["to"] == wait["to"] != 0
    assert [record["stream"], order["stream"], wait["stream"]] == [launches[2]["stream"], launches[0]["stream"], -1]
    assert (launches[0]["lane"], of(events, "copy")[0]["lane"]) == (0, 1)
    nodes = [kernel for kernel in of(events, "KERNEL") if "in_graph" in kernel["flags"]]
    assert [node["correlation"] for node in nodes] == [graph["correlation"] for graph in of(events, "graph")]


def test_hashes_tell_data_that_has_not_changed_and_grow_rare(logged):
    sent, same, changed, back, *rest = hashes(logged.events("cool up=64*2 host=1 up=64 down=64 up=8*1000"))
    assert sent and sent == same != changed == back
    assert all(rest[:12]) and 20 < sum(map(bool, rest)) < 50


def test_a_copy_to_pinned_memory_is_hashed_once_it_has_arrived(logged):
    events = logged.events(
        "cool pin host=7 up=64 stream=1 host=0 later=64 wait host=0 later=64 poll later=64 mark wait"
    )
    sent, *brought = hashes(events)
    assert sent and brought == [sent, sent, None]


def test_polls_in_a_row_are_one_wait_and_one_alone_is_none(logged):
    waits = of(logged.events("cool stream=1 poll later=64 poll poll"), "wait")
    assert [(wait["name"], wait["flags"]) for wait in waits] == [("cuStreamQuery", "apart polled")]


def test_compilation_marks_its_call(logged):
    logged.env["COMPILES"] = 1
    assert [event["name"] for event in logged.events("cool") if "compiles" in event["flags"]] == ["cuModuleLoadData"]


def test_a_killed_program_leaves_its_log_and_a_fork_adds_nothing(logged):
    events = logged.events("up=1 fork up=2 cool sync kill", status=2)
    assert [copy["bytes"] for copy in of(events, "copy")] == [1, 2] and of(events, "KERNEL")


def test_each_process_has_its_log(logged):
    logs = logged.logs("cool", wrapper=("sh", "-c", '"$@" && "$@" cool', "sh"))
    assert sorted(len(of(events, "launch")) for events in logs) == [1, 2]


def test_only_the_window_is_logged(logged):
    events = logged.events("up=1 cool sleep=2000 up=2 cool", "--after", "1.9")
    assert [copy["bytes"] for copy in of(events, "copy")] == [2] and not of(events, "alloc")
    assert logged.whole["dropped"] == 0


def test_a_log_without_room_ends_and_the_program_does_not(logged):
    limited = ("prlimit", "--fsize=200000")
    assert logged.events("cool sync up=8*200000", wrapper=limited)
    assert "the program ran" in logged.done.stdout and logged.whole["kept"] < 400_000


def test_saving_a_launch_is_own_time_and_its_copies_are_not_the_programs(logged):
    events = logged.events("up=64 cool*3 sync", "--no-counters", command="profile")
    assert [copy["bytes"] for copy in of(events, "COPY")] == [64]
    assert of(events, "own") and all(event["own"] <= 400_000 for event in events)


def test_a_long_run_keeps_its_start_and_then_whole_stretches(logged):
    logged.events("cool up=1*800000 crossings", most=0)
    whole = logged.whole
    assert 1_600_000 < whole["kept"] + whole["dropped"] < 1_601_000 and 1_030_000 < whole["kept"] < 1_100_000
    bounds = [bound for stretch in whole["stretches"] for bound in stretch]
    assert len(bounds) in (6, 8) and bounds == sorted(bounds) and bounds[0] == 0 and bounds[-1] <= whole["ns"]
    assert [kernel["launches"] for kernel in json.loads(logged.report.read_text())["kernels"]] == [1, 1]


def test_capture_asks_for_no_log(logged):
    kept = logged.folder / "kept"
    words = ("capture", "--kernel", "cool", "-o", "cool.capture", "--", KEEP_RUN, kept, logged.program, "cool")
    logged.cuwhy(*words, cwd=logged.folder, env=logged.env)
    assert list(kept.glob("*.trace")) and not list(kept.glob("*.events"))
