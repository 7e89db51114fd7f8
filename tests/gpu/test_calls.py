"""The log of events that a real driver and CUPTI give."""

import json
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent


@pytest.mark.parametrize("default_stream", ["legacy", "per-thread"])
def test_each_kind_of_call_is_logged_with_its_work(cuwhy, nvcc, tmp_path, default_stream):
    probe = cuwhy.path.parent / "events_probe"
    program = nvcc(HERE / "calls.cu", f"--default-stream={default_stream}", kind="-link", arch="native")
    cuwhy("run", "--", HERE.parent.parent / "bench" / "keep_run.sh", tmp_path, program)
    (log,) = tmp_path.glob("*.events")
    events = [json.loads(line) for line in subprocess.check_output([probe, log]).splitlines()[1:]]

    def of(kind, **fields):
        return [event for event in events if event["kind"] == kind and fields.items() <= event.items()]

    same_data = of("copy", bytes=1000)
    assert [copy["way"] for copy in same_data] == [
        "pageable>device",
        "device>pinned",
        "device>pageable",
        "device>pinned",
    ]
    assert len({copy["hash"] for copy in same_data}) == 1 and all("hashed" in copy["flags"] for copy in same_data)
    assert ("legacy" in same_data[0]["flags"]) == (default_stream == "legacy") and "apart" in same_data[3]["flags"]
    assert of("copy", bytes=1001, way="device>device") and "strided" in of("copy", bytes=1004)[0]["flags"]
    assert of("set", bytes=1005) and of("set", bytes=1006) and of("free", to=of("alloc", bytes=1007)[0]["to"])
    assert "captured" in of("copy", bytes=1008)[0]["flags"] and "in_graph" in of("COPY", bytes=1008)[0]["flags"]
    (first,), (work,), (polls,) = of("launch", threads=1), of("KERNEL", threads=1), of("wait", flags="polled")
    assert "loads" in first["flags"] and work["stream"] == first["stream"]
    assert first["start"] < work["start"] and work["start"] + work["ns"] < polls["start"] + polls["ns"] + 20_000
    assert polls["to"] == of("order")[0]["to"] == of("elapsed")[0]["from"]
    assert of("launch", threads=2)[0]["lane"] != first["lane"]
    assert of("KERNEL", threads=3)[0]["stream"] == of("graph")[0]["stream"]
    assert of("start", name="cuDevicePrimaryCtxRetain")
