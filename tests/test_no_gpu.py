"""What the commands that measure say without a GPU, and about their command lines."""

import pytest

NO_GPU = {"CUDA_VISIBLE_DEVICES": "-1"}


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "k.cu").write_text("__global__ void k(float *out) { out[threadIdx.x] = 1; }\n")
    return tmp_path


@pytest.mark.parametrize(
    "words",
    [
        "run -- touch ran",
        "profile -- touch ran",
        "capture -o saved -- touch ran",
        "bench k.cu k.cu -- touch ran",
        "bench k.cu k.cu --launch saved",
    ],
)
def test_measuring_needs_a_gpu(cuwhy, folder, words):
    done = cuwhy(*words.split(), status=2, env=NO_GPU, cwd=folder)
    assert "needs an NVIDIA GPU" in done.stderr
    assert len(done.stderr.splitlines()) == 1
    assert not done.stdout
    assert [path.name for path in folder.iterdir()] == ["k.cu"]


def test_checking_does_not(cuwhy, folder):
    assert list(cuwhy.kernels(folder / "k.cu", env=NO_GPU)) == ["k"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("bench k.cu -- true", "two inputs or more"),
        ("bench --git HEAD k.cu k.cu -- true", "one file against its own past"),
        ("bench --git HEAD k.cu --only 1 --launch saved", "no launch to replay"),
        ("bench --git HEAD k.cu --only 1 --launch a --only 2 --launch k.json -o k.json", "would overwrite"),
        ("bench k.cu k.cu", "no launch to replay"),
        ("bench k.cu k.cu --only 2 --launch saved", "no launch to replay"),
        ("bench k.cu k.cu --launch saved -- true", "give one of them"),
        ("bench k.cu k.cu --launch saved --index 1", "--launch has one already"),
        ("bench k.cu k.cu --", "no program follows"),
        ("bench k.cu k.cu --format json -- true", "needs -o FILE"),
        ("bench k.cu k.cu -o ./k.cu -- true", "would overwrite"),
        ("bench k.cu k.cu --only 3 -- true", "names no input"),
        ("bench k.cu k.cu --cache hot -- true", "warm|cold"),
        ("bench k.cu k.cu --rounds 2 -- true", "from 8 to"),
        ("bench k.cu k.cu --tolerance nan -- true", "relative error"),
        ("bench k.cu k.cu --timeout 0 -- true", "from 1 to"),
        ("bench k.cu k.cu --max-size 1Gb -- true", "such as 500M"),
        ("bench k.cu k.cu --max-size 99999999999G -- true", "such as 500M"),
        ("profile", "name the program after --"),
        ("profile k.cu -- true", "name the program after --"),
        ("profile --launch saved -- true", "give one of them"),
        ("profile --launch saved --for 1s", "are for -- PROGRAM"),
        ("profile --launch k.cu", "k.cu: "),
        ("profile --launch k.cu -o k.cu", "would overwrite"),
        ("profile --budget soon -- true", "number of seconds"),
        ("profile --after 5x -- true", "such as 500ms"),
        ("profile --after nan -- true", "such as 500ms"),
        ("run --after=-1s -- true", "such as 500ms"),
        ("run --for 1e9h -- true", "up to a year"),
        ("run --for 0s -- true", "above 0"),
        ("run --after 1m --stop -- true", "give its length with --for"),
        ("diff k.cu k.cu -- true", "runs none"),
    ],
)
def test_a_wrong_command_line_is_explained(cuwhy, folder, words, message):
    assert message in cuwhy(*words.split(), status=2, env=NO_GPU, cwd=folder).stderr
