"""The GPU commands and the injected library, against a stand-in driver that plays back a real GPU: see tests/recorded.

The tests check figures, names and lines rather than wording, and are meant to hold for any card of sm_90.
"""

import json
import re
import shutil
import subprocess

import pytest
from html_page import HtmlPage
from manual import text_of
from recorded import record
from recorded.record import COMMANDS, FIX, KERNELS, RECORDING, SOURCE, line_of, variants

pytestmark = pytest.mark.xdist_group("recorded")  # they share a folder, and so their compilations
DOCUMENTS = ("text", "markdown", "html")


def recorded(word, kernel=None):
    """The words of the lines that start so: of the GPU, or of the program's own build of a kernel."""
    paragraphs = RECORDING.read_text().split("\n\n")
    paragraph = next(text for text in paragraphs if not kernel or re.match(rf"launch _Z\d+{kernel}P", text))
    return [line.split()[1:] for line in paragraph.splitlines() if line.startswith(word + " ")]


def recorded_us(kernel):
    return [int(ns) / 1000 for ns in recorded("ns", kernel)[0]]


CARD = " ".join(recorded("gpu")[0])
IS_SAME_NVCC = recorded("nvcc") == [[record.nvcc_version()]]
same_code = pytest.mark.skipif(not IS_SAME_NVCC, reason="the recorded builds are those of another nvcc")


def strings_in(value):
    if isinstance(value, dict | list):
        return [text for item in (value.values() if isinstance(value, dict) else value) for text in strings_in(item)]
    return [value] if isinstance(value, str) else []


def shows(text, *figures):
    """Whether each figure is there, to three digits."""
    numbers = [float(number) for number in re.findall(r"\d+(?:\.\d+)?", text)]
    return all(any(number == pytest.approx(figure, rel=0.005) for number in numbers) for figure in figures)


class Playback:
    """Runs cuwhy in a folder with kernels.cu, its cubin, and a capture of each kernel."""

    def __init__(self, cuwhy, folder):
        self.cuwhy, self.folder = cuwhy, folder
        built = cuwhy.path.parent / "recorded"
        self.program = built / "program"
        assert self.program.exists(), "run `make test`, which builds it"
        self.env = {"LD_LIBRARY_PATH": built, "CUWHY_CUPTI": built / "libcuda.so.1", "RECORDING": RECORDING}
        self.env |= {} if IS_SAME_NVCC else {"ANY_CODE": 1}
        self.reports = {}
        shutil.copy(SOURCE, folder)
        subprocess.run(["nvcc", "-cubin", "-arch=sm_90", "-lineinfo", SOURCE.name], cwd=folder, check=True)
        self.captures = {kernel: self(*record.capture(kernel, self.program)).stdout for kernel in KERNELS}

    def __call__(self, *words, env=None, **options):
        return self.cuwhy(*words, env=self.env | (env or {}), **{"cwd": self.folder, **options})

    def report(self, form, command, *words, **options):
        """JSON is parsed. Of a document, this is what a reader sees, on one line."""
        key, path = (form, command, *words), self.folder / f"report.{form}"
        if key not in self.reports:
            self(command, "--format", form, "-o", path, *words, **options)
            text = " ".join(strings_in(HtmlPage(path).model)) if form == "html" else path.read_text()
            text = re.sub(r"\\(\W|_)", r"\1", text) if form == "markdown" else text
            self.reports[key] = json.loads(text) if form == "json" else " ".join(text.split())
        return self.reports[key]

    def kernel(self, *words, **options):
        (kernel,) = self.report("json", *words, **options)["kernels"]
        return kernel

    def run(self, form):
        return self.report(form, "run", "--", self.program)


@pytest.fixture(scope="module")
def gpu(cuwhy, tmp_path_factory):
    return Playback(cuwhy, tmp_path_factory.mktemp("recorded"))


PLANTED = {
    "paint": ("split-store", line_of("pixel")),
    "row_products": ("bank-conflict", line_of("column")),
    "cool": ("accidental-fp64", line_of("doubles")),
}


def test_run_adds_up_each_kernels_launches(gpu):
    kernels = {kernel["bare_name"]: kernel for kernel in gpu.run("json")["kernels"]}
    # The program looks its kernel up anew for each launch, which plays the first time again.
    expected = {name: recorded_us(name)[0] * (3 if name == "row_products" else 1) for name in KERNELS}
    assert {name: kernel["total_us"] for name, kernel in kernels.items()} == pytest.approx(expected)
    assert list(kernels) == sorted(expected, key=expected.get, reverse=True)
    (config,) = kernels["row_products"]["shapes"]
    assert (config["launches"], config["grid"], config["block"]) == (3, [256, 1, 1], [32, 32, 1])
    assert config["memory"] == ["device", "device", None]
    assert [config["first_us"], config["shortest_us"]] == pytest.approx([config["total_us"] / 3] * 2)
    assert kernels["paint"]["shapes"][0]["memory"] == ["pinned"]


def test_run_finds_the_planted_problems_and_prices_them(gpu):
    kernels = {kernel["bare_name"]: kernel for kernel in gpu.run("json")["kernels"]}
    for name, planted in PLANTED.items():
        (finding,) = (each for each in kernels[name]["findings"] if (each["rule"], each["line"]) == planted)
        assert finding["severity"] == "warning"
        assert 0 < finding["stake_us"] <= kernels[name]["total_us"]
    assert kernels["paint"]["findings"][0]["pinned"]
    assert (kernels["paint"]["limit"]["kind"], kernels["paint"]["findings"][0]["severity"]) == ("pcie", "warning")
    assert kernels["paint"]["findings"][0]["share"] > 0.8
    assert 0.25 < kernels["paint"]["limit"]["predicted_us"] / kernels["paint"]["shapes"][0]["shortest_us"] < 2


@pytest.mark.parametrize("form", DOCUMENTS)
def test_the_document_of_run(gpu, form):
    text, kernels = gpu.run(form), gpu.run("json")["kernels"]
    assert CARD in text and all(name in text for name in KERNELS)
    assert shows(text, *(kernel["total_us"] for kernel in kernels), sum(kernel["total_us"] for kernel in kernels))
    for finding in (kernel["findings"][0] for kernel in kernels if kernel["bare_name"] in PLANTED):
        assert finding["rule"] in text and finding["fix"].replace("`", "") in text.replace("`", "")
        assert shows(text, finding["stake_us"])


@pytest.mark.parametrize("form", DOCUMENTS)
def test_run_gives_each_kernels_limit_and_times(gpu, form):
    text = gpu.report(form, "run", "--all", "--", gpu.program)
    for kernel in gpu.run("json")["kernels"]:
        limit = kernel["limit"]
        assert f"{limit['message']} ({limit['basis']})" in text
        assert shows(text, kernel["total_us"] / kernel["launches"], limit["predicted_us"])


def test_run_debug_prints_the_model_of_each_real_launch(gpu):
    done = gpu("run", "--debug", "--kernel", "row_products", "--", gpu.program)
    assert re.findall(r"^== (\w+)", done.stderr, re.M) == ["row_products"]
    assert "launch: 256 blocks" in done.stderr and "launch: 256 blocks" not in done.stdout


def test_gates_and_baselines_do_not_depend_on_the_local_gpu(cuwhy, gpu):
    def modelled(*options):
        return {kernel["gpu"] for kernel in json.loads(gpu("kernels.cu", "--format=json", *options).stdout)["kernels"]}

    (local,) = modelled()
    assert local in CARD
    assert modelled("--write-baseline", "here.json") == modelled("--baseline", "here.json") == {"H100"}
    assert modelled("--baseline", "here.json", "--gpu", "h200", "--kernel", "paint") == {"H200"}
    cuwhy(
        "kernels.cu", "--write-baseline", "there.json", "--arch=sm_90", cwd=gpu.folder, env={"CUDA_VISIBLE_DEVICES": ""}
    )
    assert (gpu.folder / "here.json").read_text() == (gpu.folder / "there.json").read_text()


def test_the_short_format_of_run(gpu):
    found = re.findall(r"kernels\.cu:(\d+): warning: in (\w+),.*?\[([\w-]+)\]", gpu.run("short"))
    assert {(str(line), name, rule) for name, (rule, line) in PLANTED.items()} <= set(found)


def test_run_chooses_kernels_and_fails_on_findings(gpu):
    text = gpu("run", "--kernel", "cool", "--fail-on", "warning", "--", gpu.program, status=1).stdout
    assert text.startswith("the program ran\n") and "accidental-fp64" in text and "bank-conflict" not in text


def test_run_reports_on_a_program_that_failed(gpu):
    done = gpu("run", "--", gpu.program, "kernels.cubin", 7, status=2)
    assert "status 7" in done.stdout + done.stderr and "bank-conflict" in done.stdout


def profiled(gpu, form="json", *options):
    return gpu.report(form, "profile", *options, "--", gpu.program)


def test_profile_replays_the_kernels_that_matter_and_keeps_all_that_run_has(gpu):
    report, plain = profiled(gpu), gpu.run("json")
    assert report["command"] == "profile" and report["program"]["runs"] in (1, 2) and set(plain) <= set(report)
    before = 0
    for kernel, own in zip(report["kernels"], plain["kernels"], strict=True):
        matters, before = before < 0.8 * report["total_us"], before + kernel["total_us"]
        assert set(own) <= set(kernel) and kernel["total_us"] == own["total_us"]
        assert (bool(kernel["profile"]), bool(kernel["not_profiled"])) == (matters, not matters)
        if matters:
            times = recorded_us(kernel["bare_name"])
            assert min(times) <= kernel["profile"]["replay_us"] <= max(times)
        else:
            assert kernel["limit"] == own["limit"] and kernel["findings"][0]["share_basis"] == "modelled"
    assert not report["kernels"][-1]["profile"]


def test_profile_says_beforehand_that_the_program_may_run_twice_and_keeps_to_that(gpu):
    lines = gpu("profile", "--all", "--", gpu.program, stderr=subprocess.STDOUT).stdout.splitlines()
    assert re.match("cuwhy: .*second time", lines[0]) and lines.count("the program ran") in (1, 2)
    assert sum(line.startswith("  measured with: ") for line in lines) == len(KERNELS)


@same_code
def test_profile_finds_the_lines_where_the_time_goes(gpu):
    profiles = {kernel["bare_name"]: kernel["profile"] for kernel in profiled(gpu, "json", "--all")["kernels"]}
    hottest = {name: profile["lines"][0]["line"] for name, profile in profiles.items()}
    assert hottest == {"crossings": line_of("chain")} | {name: line for name, (_, line) in PLANTED.items()}
    assert profiles["crossings"]["roofline"]["operations"] == pytest.approx(2 * 64 * 256 * 2**18, rel=0.02)
    assert [profile["launch_index"] in range(3) for profile in profiles.values()] == [True] * len(KERNELS)


@pytest.mark.parametrize("form", DOCUMENTS)
def test_the_document_of_profile(gpu, form):
    text = profiled(gpu, form)
    for kernel in profiled(gpu)["kernels"]:
        profile, limit = kernel["profile"], kernel["limit"]
        assert f"{limit['message']} ({limit['basis']})" in text
        if profile:
            assert shows(text, profile["replay_us"], limit["floor_us"]) and all(gap in text for gap in profile["gaps"])
            assert profile["lines"][0]["cause"] in text and profile["lines"][0]["source"].strip() in text


@same_code
def test_a_profiled_kernel_fits_a_screen_and_all_lifts_that(gpu):
    def lines_of(*options):
        text = gpu("profile", "--launch", "row_products", *options).stdout
        return text[text.index("row_products (") :].splitlines()

    assert len(lines_of()) <= 44 and len(lines_of()) < len(lines_of("--all"))


@same_code
def test_the_short_format_of_profile_points_to_the_hottest_line(gpu):
    assert re.search(rf"kernels\.cu:{line_of('chain')}: note: in crossings, [^[]* \[limit\]", profiled(gpu, "short"))


def test_an_experiment_that_gains_nothing_overrules_the_model(gpu):
    """With ANY_CODE, every build takes the original's time."""
    done = gpu("profile", "--launch", "paint", "--no-counters", "--format", "json", env={"ANY_CODE": 1})
    (kernel,) = json.loads(done.stdout)["kernels"]
    assert "experiments" in kernel["profile"]["ways"] and kernel["findings"] == []
    assert gpu.run("json")["kernels"][0]["findings"][0]["rule"] == "split-store"


def test_a_kernel_that_cannot_be_profiled_keeps_its_modelled_answer(gpu):
    for options, reason in ((["--budget", 0], "--budget"), (["--max-size", 4096], "--max-size")):
        kernel, own = profiled(gpu, "json", *options)["kernels"][0], gpu.run("json")["kernels"][0]
        assert reason in kernel["not_profiled"] and kernel["profile"] is None and kernel["limit"] == own["limit"]
        assert f"not profiled: {kernel['not_profiled']}" in profiled(gpu, "text", *options)


@same_code
def test_profile_of_a_capture_runs_no_program_and_fails_without_a_replay(gpu):
    report = gpu.report("json", "profile", "--launch", "paint")
    (kernel,) = report["kernels"]
    assert report["program"]["runs"] == 0 and kernel["findings"][0]["pinned"] and kernel["findings"][0]["stake_us"] > 0
    done = gpu("profile", "--launch", "paint", "--budget", 0, status=2)
    assert "not profiled" in done.stderr and "split-store" in done.stdout


@same_code
def test_profile_chooses_kernels_debugs_and_fails_on_findings(gpu):
    done = gpu("profile", "--kernel", "cool", "--debug", "--fail-on", "warning", "--", gpu.program, status=1)
    assert re.findall(r"^== (\w+)", done.stderr, re.M) == ["cool"] and "measured with" in done.stdout


def test_a_capture_lists_its_memory_and_replays(gpu):
    assert re.search(r"1\.0 MiB +device +argument 1\n *64\.0 KiB +device +argument 2", gpu.captures["row_products"])
    assert re.search(r"1\.0 MiB +pinned +argument 1", gpu.captures["paint"])
    assert all("bit for bit" in text and CARD in text for text in gpu.captures.values())


def test_capture_takes_the_costliest_kernel(gpu):
    assert gpu.run("json")["kernels"][0]["short_name"] in gpu("capture", "-o", "costliest", "--", gpu.program).stdout


@pytest.mark.parametrize(("options", "reason"), [(["--index", 3], "3 times"), (["--max-size", 4096], "--max-size")])
def test_a_capture_is_refused(gpu, options, reason):
    done = gpu("capture", "--kernel", "row_products", *options, "-o", "refused", "--", gpu.program, status=2)
    assert reason in done.stderr and not (gpu.folder / "refused").exists()


@same_code
def test_bench_times_the_builds_and_compares_their_outputs(gpu):
    kernel = gpu.kernel(*COMMANDS["counters"])
    plain, padded = kernel["variants"]
    assert (kernel["device"], kernel["clock"], plain["changed_bytes"]) == (CARD, "cupti", 1 << 20)
    assert min(recorded_us("row_products")) <= plain["us"] <= max(recorded_us("row_products"))
    assert (padded["verdict"], padded["outputs"], padded["rounds"]) == ("faster", "identical", 16)
    assert 2 < padded["speedup_low"] < plain["us"] / padded["us"] < padded["speedup_high"]
    assert plain["limit"]["kind"] == "cache" and plain["limit"]["uses"]["l1"] > padded["limit"]["uses"]["l1"]
    size, ns = max((int(size), int(ns)) for size, ns in recorded("copy"))
    assert kernel["copy_gb_per_s"] == pytest.approx(size / ns, rel=1e-3)


def column_counters(variant):
    return next(row for row in variant["counters"] if row["line"] == line_of("column"))


@same_code
def test_counters_show_the_bank_conflict_and_lose_nothing(gpu):
    plain, padded = gpu.kernel(*COMMANDS["counters"])["variants"]
    before, after = column_counters(plain), column_counters(padded)
    assert plain["counters"][0] == before and "shared" in before["stall"]
    assert before["passes"] > 8 * before["ideal_passes"] and after["passes"] == after["ideal_passes"] > 0

    def total(word, names, pattern):
        wanted = {number for number, name in recorded(names) if re.fullmatch(pattern, name)}
        pairs = (pair for row in recorded(word, "row_products") for pair in zip(row[1::2], row[2::2], strict=True))
        return sum(int(count) for number, count in pairs if number in wanted)

    assert sum(row["executed"] for row in plain["counters"]) == total("counts", "metric", ".*_inst_executed")
    assert sum(row["samples"] for row in plain["counters"]) == total("samples", "reason", ".*_stalled_.*(?<!_issued)")


@same_code
@pytest.mark.parametrize("form", DOCUMENTS)
def test_the_document_of_bench(gpu, form):
    text, (plain, padded) = gpu.report(form, *COMMANDS["counters"]), gpu.kernel(*COMMANDS["counters"])["variants"]
    assert all(words in text for words in (CARD, "row_products", "faster", "identical", "// column"))
    assert shows(text, plain["us"], padded["us"], padded["speedup"], padded["speedup_low"], padded["speedup_high"])
    assert shows(text, column_counters(plain)["passes"], column_counters(padded)["passes"])
    assert column_counters(plain)["stall"] in text
    assert plain["limit"]["message"] in text and padded["limit"]["message"] in text


@same_code
def test_a_wrong_build_and_one_that_crashes(gpu):
    plain, wrong, crashing = gpu.kernel(*COMMANDS["failures"], status=2)["variants"]
    difference = wrong["difference"]
    assert (wrong["outputs"], difference["differing"], difference["offset"]) == ("different", 1 << 18, 0)
    assert (difference["expected"], difference["actual"]) == (7.5, 15)
    assert "ILLEGAL_ADDRESS" in crashing["failure"] and crashing["us"] is None and plain["us"]


@same_code
@pytest.mark.parametrize("form", DOCUMENTS)
def test_the_document_of_a_bench_with_failures(gpu, form):
    text = gpu.report(form, *COMMANDS["failures"], status=2)
    assert "different" in text and "CUDA_ERROR_ILLEGAL_ADDRESS" in text and shows(text, 7.5, 1 << 18)


@same_code
def test_bench_captures_from_the_program_and_times_with_a_cold_cache(gpu):
    kernel = gpu.kernel(
        "bench", *variants("PITCH=65"), "--kernel", "row_products", "--cache", "cold", "--", gpu.program
    )
    assert (kernel["cache"], kernel["variants"][1]["verdict"]) == ("cold", "faster")


@same_code
def test_cost_tells_a_lines_own_cost_from_what_vanishes_with_it(gpu):
    kernel = gpu.kernel(*COMMANDS["lines"])
    store, chain, barrier = kernel["lines"]
    assert min(recorded_us("crossings")) <= kernel["original_us"] <= max(recorded_us("crossings"))
    assert abs(store["share"]) < 0.05 and store["deleted_share"] > 0.9
    assert any(span["line"] <= line_of("chain") <= span["last_line"] for span in store["vanishing"])
    assert chain["share_high"] >= chain["share"] >= chain["share_low"] > 0.5
    assert barrier["refusal"] and barrier["without_us"] is None


@same_code
@pytest.mark.parametrize("form", DOCUMENTS)
def test_the_document_of_cost(gpu, form):
    text, kernel = gpu.report(form, *COMMANDS["lines"]), gpu.kernel(*COMMANDS["lines"])
    store, chain, _ = kernel["lines"]
    assert CARD in text and "bar.sync" in text and all(line["message"] in text for line in kernel["lines"])
    assert shows(text, kernel["original_us"], store["deleted_us"], chain["builds"]["without"]["us"])


@same_code
def test_cost_annotates_a_whole_kernel(gpu):
    text = gpu(*COMMANDS["file"]).stdout
    shares = {name: re.search(rf"(\d+)% +(\d+)% .*// {name}", text).groups() for name in ("chain", "store")}
    assert int(shares["chain"][0]) > 50 and int(shares["store"][0]) < 5 and int(shares["store"][1]) > 90


@same_code
def test_fix_offers_an_edit_with_its_gain_and_assumption(gpu):
    kernel = gpu.kernel(*COMMANDS["align"])
    (edit,) = kernel["edits"]
    assert (edit["kind"], edit["grade"], edit["rule"]) == ("align-struct", "assumes", "split-store")
    assert 2 < kernel["speedup_low"] < kernel["original_us"] / kernel["patched_us"] < kernel["speedup_high"]
    assert (kernel["outputs"], kernel["applied"]) == ("identical", False)
    assert gpu(*COMMANDS["align"], "--format", "patch").stdout == kernel["patch"]
    assert (gpu.folder / SOURCE.name).read_text() == SOURCE.read_text()


@same_code
@pytest.mark.parametrize("form", DOCUMENTS)
def test_the_document_of_fix(gpu, form):
    text, kernel = gpu.report(form, *COMMANDS["align"]), gpu.kernel(*COMMANDS["align"])
    assert CARD in text and "struct alignas(4) Pixel" in text and kernel["edits"][0]["assumption"] in text
    assert shows(text, *(kernel[field] for field in ("speedup", "speedup_low", "original_us", "patched_us")))


@same_code
def test_fix_changes_rounding_only_within_a_tolerance(gpu):
    allowed, refused = gpu.kernel(*COMMANDS["round"]), gpu.kernel(*FIX, "--launch", "cool")
    assert "0.97f" in allowed["patch"] and allowed["outputs"] == "close" and allowed["speedup"] > 2
    assert "0.97f" not in refused["patch"] and any("--tolerance" in each["reason"] for each in refused["rejects"])


@same_code
def test_fix_applies_a_safe_edit(gpu, tmp_path):
    for name in (SOURCE.name, "row_products"):
        shutil.copy(gpu.folder / name, tmp_path)
    kernel = gpu.kernel(*COMMANDS["pad"], "--apply", cwd=tmp_path)
    assert kernel["applied"] and kernel["speedup"] > 2 and kernel["rejects"]
    assert (kernel["edits"][0]["kind"], kernel["edits"][0]["grade"]) == ("pad-shared", "safe")
    assert "tile[32][PITCH + " in (tmp_path / SOURCE.name).read_text()


@same_code
def test_a_build_that_was_not_recorded_gets_no_time(gpu):
    kernel = gpu.kernel("bench", "--launch", "row_products", *variants("PITCH=66"), status=2)
    assert "not in the recording" in kernel["variants"][1]["failure"]


@same_code
@pytest.mark.parametrize("lacks", ["nothing", "sm__pipe_fma"])
def test_profile_takes_uses_over_the_kernels_own_time(gpu, lacks):
    done = gpu(*COMMANDS["profile"], "--format", "json", env={"LACKS": lacks})
    profile = json.loads(done.stdout)["kernels"][0]["profile"]
    totals = {name: float(value) for name, value in recorded("total", "cool")}
    assert {"counters", "samples"} <= set(profile["ways"]) and profile["lines_basis"] == "measured"
    assert profile["lines"][0]["line"] == line_of("doubles")
    assert profile["dram_bytes"] == pytest.approx(totals["dram__bytes.sum"], rel=0.01)
    for unit, counter in (("issue", "sm__issue_active"), ("special", "sm__inst_executed_pipe_xu")):
        busy_us = 1e6 * totals[f"{counter}.avg"] / totals[f"{counter}.avg.peak_sustained_elapsed.per_second"]
        assert profile["uses"][unit] == pytest.approx(busy_us / profile["replay_us"], rel=0.01)


@pytest.mark.parametrize(
    ("refusal", "words"), [(35, "NVreg_RestrictProfilingToAdminUsers"), (33, "virtual GPU"), (26, "another profiler")]
)
def test_profile_says_once_why_it_has_no_counters(gpu, refusal, words):
    done = gpu(*COMMANDS["profile"], "--format", "json", env={"REFUSAL": refusal})
    (kernel,) = json.loads(done.stdout)["kernels"]
    (gap,) = [gap for gap in kernel["profile"]["gaps"] if "counters" in gap]
    assert words in gap and "\n" not in gap and "counters" not in kernel["profile"]["ways"]
    assert kernel["limit"]["kind"] == "compute"


def test_an_old_cupti_serves_bench_but_not_profile(gpu):
    old = gpu.program.parent / "old"
    env = {"LD_LIBRARY_PATH": old, "CUWHY_CUPTI": old / "libcuda.so.1"}
    (kernel,) = json.loads(gpu(*COMMANDS["profile"], "--format", "json", env=env).stdout)["kernels"]
    assert any("too old" in gap for gap in kernel["profile"]["gaps"])
    done = gpu("bench", "--launch", "row_products", "--counters", "--format", "json", *["kernels.cubin"] * 2, env=env)
    assert column_counters(json.loads(done.stdout)["kernels"][0]["variants"][0])["passes"] > 0


@same_code
def test_the_recorder_takes_down_what_was_played(gpu, monkeypatch):
    monkeypatch.setattr(gpu.cuwhy, "path", gpu.cuwhy.path.with_name("cuwhy_recording"))
    for name in ("counters", "profile", "failures", "lines"):
        gpu(*COMMANDS[name], env={"RECORDER_LOG": "log"}, status=2 if name == "failures" else 0)
    lines = set(record.condense((gpu.folder / "log").read_text()).splitlines())
    assert {line.split()[0] for line in lines if line} == set(re.findall(r"^\w+", RECORDING.read_text(), re.M))
    new = {line.split()[0] for line in lines - set(RECORDING.read_text().splitlines())}
    assert new <= {"ns", "attributes"}  # times come in another order, and newer headers know more attributes


@same_code
def test_the_filters_of_the_scripting_page_read_real_reports(gpu):
    findings, summary, is_kept = re.findall(r"^jq -\w '(.*)' build", text_of("docs/scripting.md"), re.M)

    def jq(program, command=None, report=None):
        report = report or gpu(*COMMANDS[command], "--format", "json", status=record.STATUSES.get(command, 0)).stdout
        done = subprocess.run(["jq", "-c", program], input=report, text=True, capture_output=True, check=True)
        return [json.loads(line) for line in done.stdout.splitlines()]

    kernel, first, *_ = jq(findings, "stores")
    assert kernel["limit"] and first["rule"] == "split-store" and first["facts"]["pieces"] > 1
    both = f"({summary}), ({is_kept})"
    (good, is_good_kept), (crash, wrong, is_wrong_kept) = jq(both, "counters"), jq(both, "failures")
    assert (good["verdict"], is_good_kept) == ("faster", True)
    assert (wrong["outputs"], is_wrong_kept) == ("different", False) and crash.startswith("kernels.cu: ")
    failure = gpu("bench", "absent.cu", "absent.cu", "--launch", "paint", "--format=json", status=2).stdout
    assert jq(both, report=failure) == [json.loads(failure)["error"], False]
    assert jq(findings, report=failure) == [json.loads(failure)["error"]]


@same_code
@pytest.mark.parametrize(
    "words",
    [
        ["run"],
        ["bench", "kernels.cubin", "kernels.cubin", "--rounds=16"],
        COMMANDS["lines"][:1] + COMMANDS["lines"][3:],
    ],
    ids=lambda words: words[0],
)
def test_a_program_that_failed_is_among_a_reports_problems(gpu, words):
    report = gpu.report("json", *words, "--kernel=crossings", "--", gpu.program, "kernels.cubin", 3, status=2)
    (problem,) = report["problems"]
    assert report["kernels"] and "status 3" in problem
