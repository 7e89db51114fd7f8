"""`--format trace`, of the made-up logs of timeline_probe.c."""

import collections
import json
from decimal import Decimal

import pytest
from made_up_run import made_up_run

STEPS, ODD = 50, 'a "b"\\\x1b[2J'


class Trace:
    def __init__(self, path):
        events = json.loads(path.read_text(), parse_float=Decimal)["traceEvents"]
        self.processes = {e["pid"]: e["args"]["name"] for e in events if e["name"] == "process_name"}
        self.threads = {(e["pid"], e["tid"]): e["args"]["name"] for e in events if e["name"] == "thread_name"}
        self.slices = [event for event in events if event["ph"] == "X"]

    def on(self, process, name):
        return [e for e in self.slices if e["pid"] == process and self.threads[process, e["tid"]].endswith(name)]


@pytest.fixture(scope="module")
def trace(cuwhy, tmp_path_factory):
    return Trace(made_up_run(cuwhy.path, tmp_path_factory.mktemp("trace") / "run.trace", STEPS, ODD))


def test_every_event_is_on_a_named_track(trace):
    assert trace.processes == {1: "train", 2: 'a "b"\\\\x1b[2J'}
    counts = {"thread 0 ranges": 2 * STEPS, "thread 0 calls": 2 + 12 * STEPS}
    counts |= {"GPU 0 default stream": 1 + 10 * STEPS, "GPU 0 stream 2": STEPS}
    assert {name: len(trace.on(1, name)) for name in counts} == counts
    start, copy = trace.on(1, "calls")[:2]
    assert (start["name"], start["ts"], start["dur"]) == ("cuInit", 0, 200_000)
    assert copy["args"] == {"at": "train.py:2", "detail": "copy, pageable to device", "bytes": 1 << 20}
    assert trace.on(1, "default stream")[2]["args"] == {"at": "train.py:4", "threads": 1024}


def test_slices_nest_and_those_that_cannot_go_to_another_track(trace):
    open_ends = collections.defaultdict(list)
    for event in sorted(trace.slices, key=lambda event: event["ts"]):
        ends, end = open_ends[event["tid"]], event["ts"] + event["dur"]
        ends[:] = [each for each in ends if each > event["ts"]]
        assert end <= min(ends, default=end)
        assert not ends or event["cat"] in ("range", "finding")
        ends.append(end)
    assert (len(trace.on(2, "ranges, overlapping")), len(trace.on(2, "stream, overlapping"))) == (1, 2)


def test_a_flow_leads_from_each_call_to_its_work(trace):
    given = [event for event in trace.slices if event.get("flow_out")]
    calls = {event["bind_id"]: event for event in given}
    work = [event for event in trace.slices if trace.threads[event["pid"], event["tid"]].startswith("GPU")]
    assert len(given) == len(calls) == len(work) - 2  # a graph has three kernels
    for event in work:
        call = calls[event["bind_id"]]
        assert event["flow_in"] and call["ts"] < event["ts"]
        assert (call["pid"], call["args"]["at"]) == (event["pid"], event["args"]["at"])


def test_findings_and_gaps_are_marked(trace):
    whole, *marks = trace.on(1, "[sync-in-loop]")
    assert whole["args"]["at"] == "train.py:6" and whole["args"]["fix"]
    waits = [event for event in trace.on(1, "calls") if event["name"] == "cudaDeviceSynchronize"]
    assert [(mark["ts"], mark["dur"]) for mark in marks] == [(wait["ts"], wait["dur"]) for wait in waits]
    (gap,) = trace.on(2, "not kept")
    assert 19_000 < gap["dur"] < 20_000 and trace.on(1, "not kept") == []
