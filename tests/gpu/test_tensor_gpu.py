"""The steps of a tensor-core product: what `run` says of each, beside its time."""

import json

from test_tensor import MMA

MAIN = """
int main()
{
    half *in;
    float *out;
    cudaMalloc(&in, 2 * N * N), cudaMalloc(&out, 4 * N * N), cudaMemset(in, 0, 2 * N * N);
    for (int round = 0; round < 5; round++) {
        direct<<<dim3(64, 64), 512>>>(out, in, in);
        buffered<<<dim3(64, 64), 512>>>(out, in, in);
    }
    return cudaDeviceSynchronize();
}
"""


def test_staging_the_fragments_pays_as_the_warning_says(cuwhy, nvcc, tmp_path):
    path = tmp_path / "run.json"
    cuwhy("run", "--all", "--format", "json", "-o", path, "--", nvcc(MMA + MAIN, kind="-link", arch="native"))
    kernels = {kernel["bare_name"]: kernel for kernel in json.loads(path.read_text())["kernels"]}
    first = kernels["direct"]["findings"][0]
    assert (first["rule"], first["severity"]) == ("no-reuse", "warning")
    assert kernels["buffered"]["total_us"] < 0.9 * kernels["direct"]["total_us"]
