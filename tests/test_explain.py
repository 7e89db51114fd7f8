"""`cuwhy explain`, and the examples on the rules' pages."""

import re
from pathlib import Path

import pytest
from markers import launch_options, nvcc_flags

ROOT = Path(__file__).resolve().parent.parent
PAGES = ROOT / "docs" / "rules"
RULES = re.findall(r'^RULE\("([^"]+)"', (ROOT / "src" / "rules" / "rules.def").read_text(), re.M)
PROGRAM_RULES = re.findall(r'^PROGRAM_RULE\("([^"]+)"', (ROOT / "src/timeline/program_rules.def").read_text(), re.M)


def page(rule):
    return (PAGES / f"{rule}.md").read_text()


def example_severities(cuwhy, nvcc, rule, heading):
    source = re.search(rf"^## {heading}\n.*?^```cuda\n(.*?)^```", page(rule), re.M | re.S)[1]
    cubin = nvcc(source, *nvcc_flags(source), arch="sm_90a" if "-arch=sm_90a" in nvcc_flags(source) else "sm_90")
    kernels = cuwhy.json("check", cubin, *launch_options(source.split("\n")[0]))["kernels"]
    assert kernels and not any(kernel["gaps"] for kernel in kernels)
    return [finding["severity"] for kernel in kernels for finding in kernel["findings"] if finding["rule"] == rule]


@pytest.mark.parametrize("rule", RULES)
def test_slow_example_gives_the_rule(cuwhy, nvcc, rule):
    assert example_severities(cuwhy, nvcc, rule, "Slow")


@pytest.mark.parametrize("rule", RULES)
def test_fixed_example_gives_no_warning_of_it(cuwhy, nvcc, rule):
    assert "warning" not in example_severities(cuwhy, nvcc, rule, "Fixed")


def test_every_page_belongs_to_a_rule():
    assert {path.stem for path in PAGES.glob("*.md")} - {"README"} == set(RULES + PROGRAM_RULES)


def test_the_list_gives_each_rule_with_its_summary(cuwhy):
    rows = [line.split(None, 1) for line in cuwhy("explain").stdout.split("\n\n")[0].splitlines()]
    assert rows == [[rule, page(rule).split("\n\n")[1].replace("\n", " ")] for rule in RULES + PROGRAM_RULES]


def test_pages_are_built_into_the_binary(cuwhy, tmp_path):
    for rule in RULES + PROGRAM_RULES:
        wanted = [re.sub(r"^#+ ", "", line).strip() for line in page(rule).splitlines() if not line.startswith("```")]
        assert [line.strip() for line in cuwhy("explain", rule, cwd=tmp_path).stdout.splitlines()] == wanted


@pytest.mark.parametrize(
    "typed, advice",
    [("split-stroe", "'split-store'"), ("spill", "'register-spill'"), ("zebra", "`cuwhy explain` lists")],
)
def test_an_unknown_rule_gets_advice(cuwhy, typed, advice):
    done = cuwhy("explain", typed, status=2)
    assert typed in done.stderr and advice in done.stderr and not done.stdout
