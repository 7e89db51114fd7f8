"""The pages of `--format html`, in headless Chromium."""

import math
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from html_page import HtmlPage, blocks_of
from made_up_run import made_up_run
from terminal import CONTROLS, RAW

pytestmark = [pytest.mark.plain, pytest.mark.xdist_group("browser")]

SOURCE = Path(__file__).with_name("page_cases.cu")
ROWS = ".kernels .list-body [role=row]"
MARKUP = "</script></pre></title><!--<img src=x onerror=alert(1)>&amp;"


def line_of(comment):
    return next(number for number, line in enumerate(SOURCE.read_text().splitlines(), 1) if line.endswith(comment))


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    path = shutil.which("chromium-headless-shell") or shutil.which("chromium")
    assert path, "run `make test`, which installs Chromium"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def visit(browser):
    """Opens a file with no network. The test fails on any error in the page, a dialog, or a request for more."""
    troubles, pages = [], []

    def open_page(path, **options):
        page = browser.new_page(offline=True, **{"viewport": {"width": 1400, "height": 900}, **options})
        page.on("pageerror", lambda error: troubles.append(error))
        page.on("console", lambda message: troubles.append(message.text))
        page.on("dialog", lambda dialog: (troubles.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: request.is_navigation_request() or troubles.append(request.url))
        page.goto(path.as_uri())
        pages.append(page)
        return settled(page) if options.get("java_script_enabled", True) else page

    yield open_page
    for page in pages:
        page.close()
    assert troubles == []


def settled(page):
    page.wait_for_selector(".kernel[aria-busy=false], .timeline", state="attached")
    return page


@pytest.fixture(scope="module")
def write(cuwhy, tmp_path_factory):
    def run(*arguments, **options):
        path = tmp_path_factory.mktemp("page") / "page.html"
        cuwhy(*arguments, "--format", "html", "-o", path, **options)
        return path

    return run


@pytest.fixture(scope="module")
def report(write, nvcc):
    return write(nvcc(SOURCE), "--block", 256)


def choose(page, name):
    page.locator(ROWS, has_text=name).click()
    return settled(page)


def column(page, number):
    return page.locator(f"{ROWS} > :nth-child({number})").all_text_contents()


def lit_offsets(page):
    return [int(text, 16) for text in page.locator(".instruction.lit .number").all_text_contents()]


def chosen_line(page):
    return int(page.locator(".line[aria-pressed=true]").get_attribute("data-line"))


def offsets_shown_for(cuwhy, cubin, kernel, line):
    (shown,) = cuwhy.json("show", cubin, "--kernel", kernel, "--lines", line)["kernels"]
    return sorted(item["offset"] for line in shown["lines"] for item in line["code"])


def test_the_table_sorts_and_searches(visit, report):
    page = visit(report)
    original = column(page, 1)
    assert len(original) == 8
    page.get_by_role("button", name="Instructions").click()
    counts = [int(text) for text in column(page, 8)]
    assert counts == sorted(counts, reverse=True) and len(set(counts)) > 2
    page.get_by_role("button", name="Instructions").click()
    assert [int(text) for text in column(page, 8)] == sorted(counts)
    page.get_by_role("button", name="Instructions").click()
    assert column(page, 1) == original
    page.get_by_role("searchbox").fill("PIX")
    assert column(page, 1) == ["pixels (sm_90)"]
    page.locator(".chip", has_text="bank-conflict").click()
    assert sorted(column(page, 1)) == ["banks (sm_90)", "mixed (sm_90)"]


@pytest.mark.parametrize("comment", ["// strided", "// inlined", "// caller"])
def test_choosing_a_line_lights_its_instructions(cuwhy, nvcc, visit, report, comment):
    page = choose(visit(report), "columns")
    page.locator(f'.line[data-line="{line_of(comment)}"]').click()
    assert lit_offsets(page) == offsets_shown_for(cuwhy, nvcc(SOURCE), "columns", line_of(comment)) != []
    page.get_by_label("only these").check()
    assert page.locator(".instruction").count() == len(lit_offsets(page))


def test_choosing_an_instruction_shows_its_line_and_its_lanes(visit, report):
    page = choose(visit(report), "columns")
    page.locator(".instruction", has_text="STG").click()
    assert chosen_line(page) == line_of("// caller")
    assert "moves 4 sectors" in page.locator(".inspector figcaption").text_content()


def test_a_finding_stands_under_its_line_which_is_the_hottest(visit, report):
    page = choose(visit(report), "banks")
    line = page.locator(f'.line[data-line="{line_of("// conflict")}"]')
    assert "warning[bank-conflict]" in line.locator("xpath=following-sibling::*[1]").text_content()
    parts = page.locator(".heat-strip button").all()
    widest = max(parts, key=lambda part: part.bounding_box()["width"])
    page.locator(".line[role=button]").first.click()
    widest.click()
    assert chosen_line(page) == line_of("// conflict")


def test_lanes_are_drawn_over_sectors_and_banks(visit, report):
    page = choose(visit(report), "columns")
    picture = page.locator(".card .lanes").first
    assert (picture.locator(".lane").count(), picture.locator(".unit").count()) == (32, 32)
    assert picture.locator(".lane title").last.text_content() == "lane 31: byte 1984"

    picture = choose(page, "pixels").locator(".card", has_text="[split-store]").locator(".lanes").first
    used, unit = (float(picture.locator(kind).first.get_attribute("width")) for kind in (".used", ".unit"))
    assert picture.locator(".unit").count() == 4 and unit / used == pytest.approx(32)

    picture = choose(page, "banks").locator(".card .lanes").first
    words = [(word.get_attribute("x"), word.get_attribute("y")) for word in picture.locator(".word rect").all()]
    assert (len(set(words)), len({x for x, _ in words}), len({y for _, y in words})) == (32, 4, 8)
    assert "8 passes, where 1 would do" in picture.text_content()


def test_a_picture_has_its_findings_numbers(visit, report):
    page = choose(visit(report), "mixed")
    for rule, unit in [("bank-conflict", "passes"), ("divergent-constant", "(?:different )?addresses")]:
        card = page.locator(".card", has_text=rule).first
        stated, drawn = (
            re.findall(rf"(\d+) {unit}", card.locator(tag).first.text_content()) for tag in ("p", "figure > figcaption")
        )
        assert stated == drawn != []


def test_contended_atomics_are_drawn_as_a_queue_and_are_hot(visit, report):
    page = choose(visit(report), "queued")
    assert "REDG" in page.get_by_role("option", selected=True).text_content()  # not the line's uncoalesced load
    captions = page.locator(".card", has_text="[atomic-contention]").locator("figcaption").all_text_contents()
    assert (
        captions
        == ["32 lanes update 1 address, and atomics on one address are done one at a time."] * len(captions)
        != []
    )
    page.locator(".instruction", has_text="ATOMS").first.click()
    assert page.locator(".inspector figcaption").text_content() == captions[0]
    line = page.locator(f'.line[data-line="{line_of("// global atomic")}"]')
    assert int(line.locator(".heat").text_content()[:-1]) >= int(column(page, 3)[0][:-1]) > 90


def test_each_piece_of_a_value_is_drawn_in_its_place(visit, report):
    page = choose(visit(report), "triples")
    page.locator(".instruction", has_text=re.compile(r"STG.*\+0x8\]")).click()
    picture = page.locator(".inspector")
    assert picture.locator(".lane title").first.text_content() == "lane 0: byte 8"
    pale, sectors = (
        picture.locator(kind).evaluate_all("all => all.reduce((sum, rect) => sum + rect.width.baseVal.value, 0)")
        for kind in (".neighbour", ".unit")
    )
    assert pale == pytest.approx(sectors)


def test_occupancy_is_drawn_against_registers(visit, write, nvcc):
    page = visit(write(nvcc(SOURCE.with_name("kernels") / "low-occupancy" / "slow.cu"), "--kernel", "gather_readings"))
    picture = page.locator(".card .occupancy")
    assert "occupancy is 12.5% (modelled). With 128 or fewer it would be 25%" in picture.text_content()
    assert {"32", "64", "80", "128"} <= set(picture.locator("text").all_text_contents())


def test_all_of_it_works_by_keyboard(visit, report):
    page = visit(report)
    press = page.keyboard.press
    press("/")
    page.keyboard.type("summed")
    press("Enter")
    assert settled(page).locator("h2").text_content() == "summed (sm_90)"
    press("h")
    assert chosen_line(page) == line_of("// feeder")
    press("ArrowDown")
    assert chosen_line(page) == line_of("// result") and lit_offsets(page)
    for _ in range(5):
        if page.evaluate("document.activeElement.role") != "listbox":
            press("Tab")
    press("Home")
    assert page.locator(".instruction[aria-selected=true] .number").text_content() == "0000"
    assert chosen_line(page) < line_of("// feeder")
    press("/")
    press("Backspace")
    press("ArrowDown")
    press("ArrowDown")
    assert settled(page).locator("h2").text_content() == column(page, 1)[1]
    press("h")
    press("h")
    press("n")
    assert page.locator(".line:focus + .card").count() == 1


def luminance(color):
    parts = [int(part) / 255 for part in re.findall(r"\d+", color)[:3]]
    linear = [part / 12.92 if part <= 0.04045 else ((part + 0.055) / 1.055) ** 2.4 for part in parts]
    return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2] + 0.05


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_both_themes_can_be_read(visit, report, scheme):
    page = visit(report, color_scheme=scheme)

    def shade(selector, name):
        return luminance(page.locator(selector).first.evaluate(f"element => getComputedStyle(element).{name}"))

    assert (shade("body", "backgroundColor") > 0.5) == (scheme == "light")
    for back in ("body", ".card", ".instruction.lit"):
        for ink in ("h1", ".warning", ".faint"):
            low, high = sorted([shade(back, "backgroundColor"), shade(ink, "color")])
            assert high / low >= 4.5, (back, ink)
    page.locator(".theme").click()
    assert (shade("body", "backgroundColor") > 0.5) == (scheme == "dark")


@pytest.mark.parametrize(("grid", "scheme"), [(33, "light"), (2640, "dark"), (100_000, "light")])
def test_the_limit_is_drawn_to_scale(cuwhy, nvcc, visit, write, grid, scheme):
    words = nvcc(SOURCE), "--kernel", "columns", "--block", 256, "--grid", grid
    limit, page = cuwhy.kernels(*words)["columns"]["limit"], visit(write(*words), color_scheme=scheme)

    def filled(selector):
        boxes = [gauge.locator("rect").all() for gauge in page.locator(selector).all()]
        return [float(part.get_attribute("width")) / float(whole.get_attribute("width")) for whole, part in boxes]

    def shade(selector, name):
        return luminance(page.locator(selector).first.evaluate(f"element => getComputedStyle(element).{name}"))

    assert filled(".use") == pytest.approx(sorted(limit["uses"].values(), reverse=True)[:7], rel=1e-4)
    assert (page.locator(".sm").count(), page.locator(".sm.part").count()) == (132, min(grid, 132))
    waves = math.ceil(limit["waves"])
    assert filled(".wave") == pytest.approx([1] * min(waves - 1, 10) + [limit["waves"] - waves + 1], abs=1e-3)
    assert (f"{waves} waves" if waves > 1 else "one wave") in page.locator(".filling figcaption").text_content()
    low, high = sorted([shade(".busiest .part", "fill"), shade(".busiest .unit", "fill")])
    assert high / low >= 3


@pytest.mark.parametrize(
    ("operations", "dram_bytes", "words"),
    [
        (4e9, 4e9, "100% of what DRAM"),
        (6e10, 1e6, "100% of what the pipe"),
        (6e10, 0, "no DRAM traffic"),
        (3, 4e7, "1.0%"),
    ],
)
def test_a_launch_is_drawn_under_its_roofline(visit, report, tmp_path, operations, dram_bytes, words):
    """Made-up counts, since only a GPU gives real ones."""
    made = HtmlPage(report)
    peaks = {"precision": "FP32", "peakOperations": 6e13, "peakBytes": 4e12, "seconds": 1e-3}
    (uses,) = blocks_of("uses", made.rows[0]["blocks"])
    uses["roofline"] = peaks | {"operations": operations, "dramBytes": dram_bytes}
    made.save(tmp_path / "profiled.html")
    figure = visit(tmp_path / "profiled.html").locator(".roofline")
    point = {axis: float(figure.locator(".here").get_attribute(f"c{axis}")) for axis in "xy"}
    is_on_roof = figure.locator(".stairs").evaluate(
        "(roof, point) => roof.isPointInStroke(new DOMPoint(point.x, point.y))", point
    )
    is_under = figure.locator(".area").evaluate(
        "(area, point) => area.isPointInFill(new DOMPoint(point.x, point.y))", point
    )
    assert words in figure.text_content() and (is_under and not is_on_roof if words == "1.0%" else is_on_roof)


def test_an_unknown_grid_is_not_drawn(visit, report):
    page = visit(report)
    assert (page.locator(".limit .units").count(), page.locator(".limit .filling").count()) == (1, 0)


def test_a_narrow_window_does_not_scroll_sideways(visit, report):
    page = visit(report, viewport={"width": 420, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 420


def test_in_a_narrow_window_the_machine_code_stays_in_sight(visit, report):
    page = choose(visit(report, viewport={"width": 420, "height": 600}), "mixed")
    page.get_by_role("listbox").focus()
    before = page.evaluate("scrollY")
    page.keyboard.press("Home")
    assert page.evaluate("scrollY") == before and chosen_line(page)
    assert page.get_by_role("option", selected=True).get_attribute("aria-posinset") == "1"


def test_the_address_follows_a_held_key_and_the_page_follows_the_address(visit, report):
    page = visit(report)
    page.get_by_role("grid").evaluate("""grid => {
        const replace = history.replaceState.bind(history);
        const inflater = DecompressionStream;
        window.changes = window.unpacked = 0;
        window.DecompressionStream = function (format) { unpacked++; return new inflater(format); };
        history.replaceState = (...words) => { changes++; replace(...words); };
        for (const key of ["End", "Home", "ArrowDown"])
            grid.dispatchEvent(new KeyboardEvent("keydown", {key}));
    }""")
    page.wait_for_url(re.compile("#2$"))
    assert page.evaluate("[changes, unpacked]") == [1, 1]
    third = column(page, 1)[2]
    page.get_by_role("searchbox").fill("no such kernel")
    page.evaluate("location.hash = '#3'")
    page.locator("h2", has_text=third).wait_for()
    assert page.locator(f"{ROWS}[aria-selected=true]").text_content().startswith(third)


def test_a_dark_page_prints_light(visit, report):
    page = visit(report, color_scheme="dark")
    page.emulate_media(media="print")
    assert luminance(page.locator("h1").evaluate("element => getComputedStyle(element).color")) < 0.1


def test_without_scripts_the_text_report_shows(cuwhy, nvcc, visit, report):
    page = visit(report, java_script_enabled=False)
    assert page.locator("body").inner_text().strip() == cuwhy(nvcc(SOURCE), "--block", 256).stdout.strip()


def test_source_and_names_stay_text(visit, write, nvcc, tmp_path):
    name = "k" * len(MARKUP)
    text = f'extern "C" __global__ void {name}(float *p) {{\n    p[threadIdx.x * 64] = 1; // {MARKUP}{CONTROLS}\n}}\n'
    folder = tmp_path / "<" / "title><img src=x onerror=alert(2)>"
    folder.mkdir(parents=True)
    (folder / "k.cubin").write_bytes(nvcc(text).read_bytes().replace(name.encode(), MARKUP.encode()))
    path = write((folder / "k.cubin").relative_to(tmp_path), cwd=tmp_path, env={"CUWHY_NVDISASM": "/bin/false"})
    for has_scripts in (True, False):
        page = visit(path, java_script_enabled=has_scripts)
        assert page.title() == "cuwhy check: </title><img src=x onerror=alert(2)>/k.cubin"
        assert (page.locator("img").count(), page.locator("script").count()) == (0, 2)
        shown = page.locator("body").inner_text()
        assert f"// {MARKUP}\\x1b[2J" in shown and f"{MARKUP} (sm_90)" in shown
        assert not RAW.search(shown)


def test_without_lines_a_finding_lights_its_instructions(cuwhy, nvcc, visit, write):
    cubin = nvcc(SOURCE, lineinfo=False)
    page = choose(visit(write(cubin)), "pixels")
    assert lit_offsets(page) == cuwhy.kernels(cubin)["pixels"]["findings"][0]["offsets"]
    assert page.locator(".card .lanes").first.is_visible() and "-lineinfo" in page.locator(".kernel").inner_text()


def test_a_diff_shows_the_eliminated_lines(visit, write, nvcc):
    page = visit(write("diff", nvcc(SOURCE), nvcc(SOURCE, "-DWITHOUT")))
    assert column(page, 2)[0] == "work-removed" and set(column(page, 2)[1:]) == {"identical"}
    assert page.locator(".line.eliminated", has_text="// feeder").count() == 1
    bar = page.locator(".bar-row.lost", has_text="// feeder")
    before, after = (part.bounding_box()["width"] for part in bar.locator("i").all())
    assert before > 100 and after == 0
    page.locator(".tab", has_text="after").click()
    assert settled(page).locator(".line.eliminated").count() == 0
    bar.click()
    page.wait_for_selector(".line.eliminated[aria-pressed=true]")
    assert chosen_line(page) == line_of("// feeder")


def test_the_chart_leads_to_the_build_that_has_the_line(visit, write, nvcc, tmp_path):
    (tmp_path / "twice.cuh").write_text("__device__ float twice(const float *p) {\n    return p[threadIdx.x] * 2;\n}\n")
    text = (
        f'#include "{tmp_path}/twice.cuh"\n__global__ void k(float *o, float *p) {{\n    o[threadIdx.x] = twice(p);\n'
    )
    before, after = nvcc(text + "    p[0] = 7; // dropped\n}\n"), nvcc(text + "}\n__global__ void fresh() {}\n")
    page = choose(visit(write("diff", before, after)), "changed")
    assert page.locator(ROWS, has_text="added").locator("div").last.text_content().isdigit()
    assert page.locator(".heat-strip button", has_text="twice.cuh:2 ·").count() == 1
    page.locator(".bar-row", has_text="// dropped").click()
    page.locator(".line[aria-pressed=true]", has_text="// dropped").wait_for()
    assert page.locator(".tab[aria-pressed=true]").text_content().startswith("before")


def test_cost_shows_what_would_vanish(visit, write):
    lines = f"{line_of('// result')}-{line_of('// result') + 1}"
    page = visit(write("cost", f"{SOURCE}:{lines}", "--dry-run"))
    assert page.locator(".bar-row > :first-child").text_content() == f"{SOURCE.name}:{lines}"
    assert page.locator(".line.eliminated", has_text="// feeder").count() == 1
    assert "commented out" in page.locator(".line.edited + .card table").text_content()
    deleted, own = (int(text) for text in page.locator(".pair span").all_text_contents())
    assert deleted > 10 * own > 0


def test_a_patch_can_be_saved(visit, write):
    path = write("fix", SOURCE.parents[1] / "examples" / "demo.cu")
    page = visit(path)
    assert page.locator(".patch .added").text_content() == "+struct alignas(4) Pixel {\n"
    with page.expect_download() as download:
        page.get_by_role("link", name="Save").click()
    (patch,) = blocks_of("patch", HtmlPage(path).model["opening"])
    assert Path(download.value.path()).read_text() == patch["text"]


@pytest.mark.parametrize(("factor", "is_shared"), [(1.02, True), (40, False)])
def test_timings_are_drawn_as_histograms(visit, report, tmp_path, factor, is_shared):
    """Made-up times, since only a GPU gives real ones. gpu/test_html_reports.py checks that bench writes this block."""
    times = [100 + (at * 37 % 50) / 100 for at in range(199)] + [900]
    made = HtmlPage(report)
    rows = [{"label": "k.cu", "median": 100.25 * by, "times": [us * by for us in times]} for by in (1, factor)]
    made.model["opening"].append({"kind": "timings", "caption": "Times", "rows": rows})
    made.save(tmp_path / "timed.html")
    histograms = visit(tmp_path / "timed.html").locator(".histogram").all()
    for histogram in histograms:
        assert sum(int(text.split()[0]) for text in histogram.locator(".bin title").all_text_contents()) == 199
        assert "of 200 rounds, 1 off the scale" in histogram.text_content()
    first, second = (histogram.locator(".median").bounding_box()["x"] for histogram in histograms)
    assert second - first > 300 if is_shared else second == pytest.approx(first, abs=1)


def test_5000_kernels_make_only_the_rows_in_sight(visit, write, tmp_path):
    """Copies of a cubin of 100 kernels, under other names."""
    entry = """.visible .entry copy00_{0}(.param .u64 p) {{
        .reg .b32 t; .reg .b64 a, b; ld.param.u64 a, [p]; cvta.to.global.u64 a, a; mov.u32 t, %tid.x;
        mad.wide.u32 b, t, {1}, a; st.global.u32 [b], {0}; ret; }}"""
    ptx = ".version 8.0\n.target sm_90\n.address_size 64\n"
    (tmp_path / "k.ptx").write_text(ptx + "\n".join(entry.format(at, 4 << at % 7) for at in range(100)))
    subprocess.run(["ptxas", "-arch=sm_90", "k.ptx", "-o", "k.cubin"], cwd=tmp_path, check=True)
    (tmp_path / "all").mkdir()
    for at in range(50):
        renamed = (tmp_path / "k.cubin").read_bytes().replace(b"copy00", b"copy%02d" % at)
        (tmp_path / "all" / f"{at}.cubin").write_bytes(renamed)
    path = write("all", cwd=tmp_path, env={"CUWHY_NVDISASM": "/bin/false"})
    assert path.stat().st_size < 1 << 20
    page = visit(path)
    assert page.get_by_role("grid").get_attribute("aria-rowcount") == "5001"
    page.get_by_role("button", name="Kernel", exact=True).click()
    page.get_by_role("grid").press("End")
    assert settled(page).locator("h2").text_content().startswith("copy49_99 ")
    assert page.locator(f"{ROWS}[aria-selected=true]").is_visible() and page.locator("*").count() < 1500
    page.get_by_role("searchbox").fill("copy07_")
    assert page.locator(".tools [role=status]").text_content() == "100 of 5000"


class TimelinePage:
    """Of timeline_probe.c, whose loop starts after 300 ms."""

    def __init__(self, page, path):
        self.page, processes = page, HtmlPage(path).model["timeline"]["processes"]
        self.rows = [(each["id"], row["name"]) for each in processes for row in [{"name": None}, *each["rows"]]]

    def span(self):
        """In milliseconds: its start, its length and the whole's."""
        words = re.findall(r"([\d.]+) (\w+)", self.page.locator(".timeline [role=status]").text_content())
        length, start, whole = (float(n) * {"ns": 1e-6, "us": 1e-3, "ms": 1, "s": 1e3}[unit] for n, unit in words)
        return start, length, whole

    def place(self, row, ms=None, process=1):
        """On the canvas; in the middle unless a time is given."""
        at = next(at for at, (pid, name) in enumerate(self.rows) if pid == process and name and name.endswith(row))
        start, length, _ = self.span()
        width = self.page.locator(".rows canvas").bounding_box()["width"] - 170
        return {"x": 170 + width * (0.5 if ms is None else (ms - start) / length), "y": 30 + 20 * at}

    def tip(self, *place):
        self.page.locator(".rows canvas").hover(position=self.place(*place))
        return self.page.locator(".tip div").all_text_contents()

    def pixel(self, *place):
        read = """async (canvas, {x, y}) => {
            await new Promise(requestAnimationFrame);
            const copy = new OffscreenCanvas(1, 1).getContext("2d");
            copy.drawImage(canvas, -Math.floor(x), 7 - y);
            return [...copy.getImageData(0, 0, 1, 1).data];
        }"""
        return self.page.locator(".rows canvas").evaluate(read, self.place(*place))


@pytest.fixture(scope="module")
def made_up(cuwhy, tmp_path_factory):
    return made_up_run(cuwhy.path, tmp_path_factory.mktemp("timeline") / "run.html", 400, MARKUP + CONTROLS)


@pytest.fixture
def timeline(visit, made_up):
    return TimelinePage(visit(made_up, viewport={"width": 1400, "height": 1000}), made_up)


def test_the_bar_of_parts_is_to_scale(timeline):
    whole, part = (timeline.page.locator(each).bounding_box()["width"] for each in (".parts div", "[title^=start-up]"))
    assert part / whole == pytest.approx(200 / timeline.span()[2], abs=0.005)


def test_the_timeline_opens_on_the_work_and_zooms_and_pans(timeline):
    page, (start, length, whole) = timeline.page, timeline.span()
    assert 280 < start < 300 and start + length == pytest.approx(whole, abs=2)
    timeline.tip("calls", 400)
    page.mouse.wheel(0, -400)
    page.get_by_text(re.compile(r"^\d\d\.\d ms from")).wait_for()
    assert timeline.span()[:2] == pytest.approx((400 - (400 - start) / 4, length / 4), abs=1)
    start, length, _ = timeline.span()
    canvas = page.locator(".rows canvas")
    canvas.drag_to(canvas, source_position=timeline.place("calls", 400), target_position=timeline.place("calls", 410))
    assert timeline.span()[:2] == pytest.approx((start - 10, length), abs=0.3)
    page.keyboard.press("ArrowRight")
    page.keyboard.press("+")
    assert timeline.span()[:2] == pytest.approx((start - 10 + length * 0.45, length / 2), abs=0.3)
    page.keyboard.press("0")
    assert timeline.span() == (0, whole, whole)
    page.get_by_role("button", name="GPU's work").click()
    assert 280 < timeline.span()[0] < 300
    page.locator(".map").click(position={"x": 1, "y": 5})
    assert timeline.span()[0] == 0


def test_a_tooltip_has_the_name_the_time_the_bytes_and_the_line(timeline):
    timeline.page.get_by_role("button", name="Whole run").click()
    assert timeline.tip("calls", 100) == ["cuInit", "200 ms, from 0 ms", "train.py:1"]
    assert timeline.tip("calls", 250) == []
    timeline.page.locator(".rows canvas").dblclick(position=timeline.place("default stream", 200))
    assert timeline.tip("default stream") == [
        "copy, pageable to device",
        "106 us, from 200.01 ms",
        "1.0 MiB, 9.86 GB/s",
        "starts on the GPU 5.00 us after the call",
        "train.py:2",
    ]


def test_a_finding_and_its_card_lead_to_each_other(timeline):
    card = timeline.page.locator(".program-card", has_text="[sync-in-loop]")
    card.get_by_role("button", name="Show on the timeline").click()
    start, length, _ = timeline.span()
    assert length < 5
    tips = (timeline.tip("calls", ms) + [ms] for ms in (start + length * at / 60 for at in range(20, 40)))
    ms = [tip[-1] for tip in tips if tip[0] == "cudaDeviceSynchronize"][1]
    assert "train.py:6" in timeline.tip("[sync-in-loop]", ms)
    timeline.page.locator(".rows canvas").click(position=timeline.place("[sync-in-loop]", ms))
    assert card.evaluate("card => card === document.activeElement")


def test_events_narrower_than_a_pixel_are_painted_in_the_themes_colours(timeline):
    timeline.page.get_by_role("button", name="Whole run").click()
    assert timeline.pixel("stream 2", 270)[3] == 0
    assert max(timeline.pixel("stream 2", ms)[3] for ms in (420, 420.4, 420.8)) > 0
    light = timeline.pixel("calls", 120)
    timeline.page.locator(".theme").click()
    assert light[3] == 255 and sum(timeline.pixel("calls", 120)) < sum(light)


def test_gaps_are_shown_and_names_stay_text_on_the_timeline(timeline):
    assert timeline.tip("thread 1 calls", 311, 2)[0] == "not kept"
    assert timeline.tip("overlapping", 301.05, 2)[0].startswith(f"{MARKUP}\\x1b[2J")
    assert (timeline.page.locator("img").count(), timeline.page.locator("script").count()) == (0, 2)


def test_the_timeline_fits_a_narrow_window(visit, made_up):
    page = visit(made_up, viewport={"width": 420, "height": 500})
    assert page.evaluate("document.documentElement.scrollWidth") <= 420
    assert page.locator(".rows").evaluate("rows => rows.scrollHeight > rows.clientHeight")
