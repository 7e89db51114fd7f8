"""Which other launches `bench` keeps, and how it reports its checks: tests/recorded/scripted.c on the stand-in.

What each launch writes is made up here, by its grid. tests/unit/strict_test.c has the checks themselves.
"""

import pytest
from recorded.record import RECORDING, SOURCE
from test_gathering import NAMES, Scripted

BYTES = 1 << 20
ONES = "0000803f"
TWICE = ("kernels.cubin", "kernels.cubin", "--force", "--rounds", 8)


@pytest.fixture
def app(cuwhy, nvcc, tmp_path):
    (tmp_path / "kernels.cubin").symlink_to(nvcc(SOURCE))
    return Scripted(cuwhy, tmp_path)


def writes(app, sizes):
    """A launch of `cool` takes as many microseconds as it has blocks, and writes ones to that many bytes."""
    paragraphs = [RECORDING.read_text().split("\n\n")[0]]
    for grid, size in sizes.items():
        key = f"launch {NAMES['cool']} grid {grid},1,1 block 256,1,1 code 0"
        paragraphs.append(f"{key}\nns {1000 * grid}\npointer 0 0 {size} {ONES}")
    app.env["RECORDING"].write_text("\n\n".join(paragraphs) + "\n")


def bench(app, script, *options):
    report = app("bench", script, *TWICE, *options)
    return report["kernels"][0] | {"remarks": " ".join(report["remarks"])}


def capture(app, name, script):
    app.cuwhy("capture", "-o", name, "--", app.program, *script.split(), cwd=app.folder, env=app.env)


@pytest.mark.parametrize("end", ["", "reset"])
def test_the_launches_least_like_the_timed_one_are_kept_in_the_same_two_runs(app, end):
    writes(app, dict.fromkeys([1024, 1000, 999, 998, 100, 7], 4096))
    kernel = bench(app, "".join(f"grid={grid} cool " for grid in (1000, 999, 1024, 998, 100, 7)) + end)
    assert app.done.stdout.count("the program ran") == 2
    assert [(each["index"], each["grid"][0]) for each in kernel["checked_launches"]] == [
        (2, 1024),
        (5, 7),
        (4, 100),
        (3, 998),
    ]
    assert all(each["junk_bytes"] == 4096 and each["guard_bytes"] for each in kernel["checked_launches"])
    assert kernel["variants"][1]["check"]["launches"] == 4 and "compared on 4 launches" in kernel["remarks"]


def test_other_arguments_count_and_mere_repeats_hardly(app):
    writes(app, {1024: 4096})
    options = ("--kernel", "cool", "--index", 1)
    assert [each["index"] for each in bench(app, "cool*50 count=7 cool*9", *options)["checked_launches"]] == [1, 50]
    assert app.done.stdout.count("the program ran") == 1
    assert [each["index"] for each in bench(app, "cool*50", *options)["checked_launches"]] == [1, 0]
    assert "Other sizes were not tried" in bench(app, "cool")["remarks"]


@pytest.mark.parametrize(
    ("size", "check", "offset", "words"),
    [(BYTES - 8, "junk", BYTES - 8, "with junk"), (BYTES + 4, "guard", BYTES + 2, "out of bounds")],
)
def test_a_failed_check_names_the_launch_the_array_and_the_offset(app, size, check, offset, words):
    writes(app, {1024: BYTES, 512: size})
    options = ("--kernel", "cool", "--index", 1, "--only", 2, "--grid", 512)
    variant = bench(app, "cool*2 count=7 cool", *options)["variants"][1]
    found = variant["check"]
    assert (variant["outputs"], found["failed"], found["launch"]) == ("different", check, 1)
    assert (found["output"], found["offset"]) == ("argument 1", offset) and words in found["message"]
    text = app.cuwhy("bench", *TWICE, *options, "--", app.program, "cool*2", cwd=app.folder, env=app.env).stdout
    assert f"{found['message']}. [{check}]" in " ".join(text.split())


def test_a_build_with_its_own_grid_is_not_compared_on_other_sizes(app):
    writes(app, {1024: BYTES, 512: BYTES, 7: 64})
    kernel = bench(app, "cool grid=7 cool", "--only", 2, "--grid", 512)
    assert (kernel["variants"][1]["outputs"], kernel["variants"][1]["check"]["launches"]) == ("identical", 1)
    assert "not compared on 1 launch of other sizes" in kernel["remarks"]


def test_launch_may_be_given_more_than_once(app):
    def run(*words, **more):
        return app.cuwhy(*words, cwd=app.folder, env=app.env, **more)

    capture(app, "foreign", "crossings")
    writes(app, {1024: BYTES, 7: 64})
    capture(app, "large", "cool")
    capture(app, "small", "grid=7 cool")
    both = ("--launch", "large", "--launch", "small")
    text = " ".join(run("bench", *TWICE, *both).stdout.split())
    assert "grid 1024" in text and "compared on 2 launches" in text
    assert "capture of its own" in " ".join(
        run("bench", *TWICE, *both, "--only", 2, "--launch", "small").stdout.split()
    )
    assert "another kernel" in run("bench", *TWICE, *both, "--launch", "foreign", status=2).stderr
    assert "this input" in run("bench", *TWICE, *both, "-o", "small", status=2).stderr
    assert "give --launch once" in run("cost", SOURCE, *both, status=2).stderr


def test_fix_replays_a_kernel_to_which_an_edit_adds_the_former_grid(app):
    source = app.folder / "kernels.cu"
    source.write_text(SOURCE.read_text() + "void go(float *x, int n) { cool<<<n, 256>>>(x, x + n, 64); }\n")
    writes(app, {39063: 4096, 1001: 4096})
    with app.env["RECORDING"].open("a") as recording:
        for grid in (9766, 251):
            key = f"launch {NAMES['cool']}j grid {grid},1,1 block 256,1,1 code 0"
            recording.write(f"\n{key}\nns {1000 * grid}\npointer 0 0 4096 {ONES}\n")
    report = str(app("fix", "grid=39063 cool grid=1001 cool", source, "--kernel", "cool", "--arch", "sm_90"))
    assert "cool<<<(n + 3) / 4, 256>>>(x, x + n, 64, n);" in report and "compared on 2 launches" in report
