import csv
import math

import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright
from report_helpers import HOSTILE, lasting, made, program, reported
from support import quick

from pipeline.report.folder import write_report
from pipeline.report.sections import explorer

FLAGS = [
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run"),
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
]


@pytest.fixture(scope="module")
def browser():
    path = program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=FLAGS)


@pytest.fixture(scope="module")
def onemax(tmp_path_factory):
    folder = tmp_path_factory.mktemp("onemax")
    write_report(folder, quick("algorithm=one_plus_one", "problem=onemax", "n=[10,20]", f"out={folder}"))
    return folder


@pytest.fixture(scope="module")
def grid(tmp_path_factory):
    """The runtime is 10 n mu for a, and twice that for b, whose runs exceed the budget at n = 40, mu = 3."""

    def runs(algorithm, n, mu, **_):
        time = 10 * n * mu * (1 if algorithm == "a" else 2)
        return lasting([time - 3, time - 1, time + 4], 2000)

    folder = tmp_path_factory.mktemp("grid")
    reported(made(folder, runs, budget=2e3, algorithm=["a", "b"], n=[10, 20, 30, 40], mu=[1, 2, 3]))
    return folder


@pytest.fixture
def opened(browser):
    """Opens a folder's page, which must ask for nothing and log nothing for as long as the test uses it."""
    pages, events = [], []

    def open_page(folder, **options):
        page = browser.new_page(offline=True, viewport={"width": 1280, "height": 800}, **options)
        address = (folder / "report.html").as_uri()
        harmless = address, "data:", "blob:"
        page.on("request", lambda request: request.url.startswith(harmless) or events.append(request.url))
        for kind in ("console", "pageerror", "dialog"):
            page.on(kind, lambda event: events.append(str(event)))
        page.goto(address)
        pages.append(page)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert not events


def downloaded(page, button):
    with page.expect_download() as download:
        page.click(f"[name={button}]")
    return download.value.path()


def downloaded_rows(page, button):
    with downloaded(page, button).open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def point_at(page, x, y):
    """Moves the mouse to these coordinates of the plot."""
    page.locator(".plot").scroll_into_view_if_needed()
    place = """async ([x, y]) => {
        await (await shown).ready;
        const [view] = (await shown).child_views;
        await view.ready;
        const corner = view.el.getBoundingClientRect();
        return [corner.x + view.frame.x_scale.compute(x), corner.y + view.frame.y_scale.compute(y)];
    }"""
    page.mouse.move(*page.evaluate(place, [x, y]), steps=2)


def test_the_first_screen_has_the_answer_and_every_link_works(opened, onemax):
    page = opened(onemax)
    assert "stays below the upper bound 1 + e n Hₙ" in page.locator(".answer").inner_text()
    assert page.locator("img").first.bounding_box()["y"] < 500
    above, below = (part.bounding_box() for part in page.locator("mfrac").first.locator("> *").all())
    assert above["y"] + above["height"] <= below["y"]
    links = page.evaluate("[...document.links].map(a => a.getAttribute('href'))")
    assert {"summary.csv", "bounds.csv"} < set(links)
    for link in set(links) - {"#top"}:
        assert page.locator(f"[id='{link[1:]}']").count() if link[0] == "#" else (onemax / link).is_file()


def test_figures_and_tables_show_without_scripts_and_in_the_dark(opened, onemax, tmp_path):
    page = opened(onemax, java_script_enabled=False, color_scheme="dark")
    assert page.evaluate("document.images.length > 1 && [...document.images].every(i => i.naturalWidth)")
    assert page.locator("table").first.is_visible() and page.locator(".explorer").is_hidden()
    page.screenshot(path=tmp_path / "screen.png")
    darkest_half = Image.open(tmp_path / "screen.png").convert("L").histogram()[:128]
    assert sum(darkest_half) > 0.9 * 1280 * 800


@pytest.mark.parametrize("width", [360, 400, 1280])
def test_labels_headers_and_contents_stay_in_view(opened, grid, width):
    page = opened(grid)
    page.set_viewport_size({"width": width, "height": 400})
    page.click("#all-cells summary", position={"x": 5, "y": 5})
    box = page.locator("#all-cells .scroll").first
    if width < 1280:
        expect(box).to_have_class("scroll compact")
    box.evaluate("box => { box.scrollIntoView(); box.scrollTo(1e4, 1e4) }")
    assert box.evaluate("box => box.scrollTop") > 0
    for part in (box.locator("thead th").last, box.locator("tbody th").last, page.locator("nav a").first):
        expect(part).to_be_in_viewport(ratio=0.9)
    labels = box.locator("tbody th").last.evaluate("th => getComputedStyle(th, '::after').content")
    assert width == 1280 or "n = 40, mu = 3" in " ".join(labels.split())
    page.wait_for_function("width => document.documentElement.scrollWidth <= width", arg=width)


def test_a_run_that_stops_early_does_not_lower_the_median(opened, tmp_path):
    reported(made(tmp_path, lambda **_: [*lasting([10, 20, 30, 40]), ([(1, 0)], 2)]))
    page = opened(tmp_path)
    page.select_option("[name=statistic]", label="median runtime")
    assert [(row["value"], row["at_least"]) for row in downloaded_rows(page, "view-csv")] == [("30", "")]


def test_the_view_follows_the_choices_and_is_downloaded(opened, grid):
    page = opened(grid)
    assert len(downloaded_rows(page, "view-csv")) == 24
    page.select_option("[name=x]", label="mu")
    page.locator(".held label", has_text="n").last.locator("select").select_option(label="40")
    page.select_option("[name=statistic]", label="median runtime")
    rows = downloaded_rows(page, "view-csv")
    assert [float(row["value"]) for row in rows] == [399, 799, 1199, 799, 1599, float("inf")]
    assert [row["at_least"] for row in rows] == [""] * 5 + ["2000"]
    assert [rows[0][key] for key in ("algorithm", "n", "mu", "low", "high")] == [
        "a",
        "40",
        "1",
        "398",
        "401.5",
    ]

    point_at(page, 2, 1599)
    expect(page.locator(".numbers")).to_contain_text("b, n = 40, mu = 2median runtime: 1,599")
    page.locator(".plot").get_by_text("b", exact=True).click()
    assert {row["algorithm"] for row in downloaded_rows(page, "view-csv")} == {"a"}
    assert Image.open(downloaded(page, "png")).width > 800

    page.select_option("[name=divisor]", label="n ln n")
    assert float(downloaded_rows(page, "view-csv")[0]["value"]) == pytest.approx(399 / 40 / math.log(40))
    expect(page.locator(".plot .bk-Figure")).to_have_count(1)


def test_every_axis_and_statistic_can_be_drawn(opened, tmp_path):
    runs = {
        "one": lasting([7]),
        "none": [([], 0)],
        "huge": lasting([1e300, 5]),
        "stuck": [([(1, 0)], math.inf)],
    }
    reported(
        made(tmp_path, lambda algorithm, **_: runs[algorithm], algorithm=list(runs), n=[1, 2], c=["x", "y"])
    )
    page = opened(tmp_path)
    for x in ("algorithm", "n", "c"):
        page.select_option("[name=x]", label=x)
        for statistic in page.locator("[name=statistic] option").all_inner_texts():
            page.select_option("[name=statistic]", label=statistic)
            page.evaluate("async () => { await (await shown).ready }")
    assert len(downloaded_rows(page, "view-csv")) == 8


def test_cells_are_sorted_and_filtered(opened, grid):
    page = opened(grid)
    page.fill("[name=filter]", "algorithm=b n >= 30 mean>1,000")
    for _ in ("ascending", "descending"):
        page.locator(".cells").get_by_role("button", name="mean runtime").click()
    expect(page.locator(".cells tbody tr").first).to_contain_text("≥ 2,000")
    page.set_viewport_size({"width": 700, "height": 800})
    page.locator(".explorer .scroll").evaluate("box => { box.scrollIntoView(); box.scrollLeft = 1e4 }")
    assert page.locator(".explorer .scroll").evaluate("box => box.scrollLeft") > 0
    page.locator(".cells").get_by_role("button", name="mu", exact=True).click(trial=True)
    expect(page.locator(".cells tbody .label").first).to_be_in_viewport(ratio=0.9)
    rows = downloaded_rows(page, "cells-csv")
    assert [(row["mean"], row["mean_is_lower_estimate"]) for row in rows] == [
        *[("2000", "true"), ("1800", "false"), ("1600", "false"), ("1200", "false")]
    ]


def test_names_stay_text_in_the_browser(opened, tmp_path):
    names = [*HOSTILE, r"$$\alpha$$", "<b>@x</b> <!--<script>"]
    reported(made(tmp_path, lambda **_: lasting([5, 9]), algorithm=names, problem=names[-2:-1], n=[10, 20]))
    page = opened(tmp_path)
    assert page.locator("h2").first.inner_text() == names[-2]
    for name in (*names[:4], *names[-2:]):
        expect(page.locator(".plot").get_by_text(name, exact=True)).to_be_visible()
    point_at(page, 10, 7)
    expect(page.locator(".numbers", has_text=names[0])).to_be_visible()
    assert not page.locator("b, img[src=x]").count() and page.title() != "x"
    for button in ("view-csv", "cells-csv"):
        written = {row["algorithm"] for row in downloaded_rows(page, button)}
        assert written == {f"'{name}" if name[0] in "=@" else name for name in names}
    page.select_option("[name=x]", label="algorithm")
    assert Image.open(downloaded(page, "png")).width > 800
    for width in (1280, 360):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_the_explorer_says_if_it_lacks_cells(opened, tmp_path, monkeypatch):
    monkeypatch.setattr(explorer, "MOST_BYTES", 6000)
    reported(made(tmp_path, lambda **_: lasting([5, 9]), n=range(1, 41)))
    expect(opened(tmp_path).locator(".explorer")).to_contain_text("of 40 cells. summary.csv has all")
