import pytest


@pytest.mark.parametrize("which", ["selected", "compared"])
def test_the_page_opens_offline_and_fits_a_phone(browser, request, which, wording):
    address = (request.getfixturevalue(which).folder / "report.html").as_uri()
    page, events = browser.new_page(viewport={"width": 400, "height": 800}), []
    for kind in ("console", "pageerror", "dialog"):
        page.on(kind, lambda event: events.append(event))
    page.on("request", lambda sent: sent.url.startswith("data:") or events.append(sent.url))
    page.goto(address)
    assert events == [address]
    assert page.evaluate("document.documentElement.scrollWidth") <= 400
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    assert all(text in page.inner_text(".kept") for text in wording.values())
    assert page.locator("script").count() == 1


def test_results_sort_and_filter(browser, compared):
    page = browser.new_page()
    page.goto((compared.folder / "report.html").as_uri())
    table = page.locator('[data-file="results.csv"]')
    numbers = table.locator("tbody tr:visible td:first-child")
    for expected in (range(1, 10), range(9, 0, -1)):  # Eight in the grid, and all variables.
        table.get_by_role("button", name="Model").click()
        assert numbers.all_inner_texts() == [str(each) for each in expected]
    table.locator("input").fill("BAYES lasso")
    assert numbers.all_inner_texts() == ["8", "6"]
    assert table.locator("output").inner_text() == "2 of 9 rows"
    table.locator("input").fill("lasso ridge")  # The page's other name for "logistic".
    assert numbers.all_inner_texts() == ["7", "5"]
    table.locator("input").fill(f"lasso ridge {compared.results['cv_auroc'][6]:.2f}")
    assert "7" in numbers.all_inner_texts()
    table.locator("input").fill("0.01")
    assert numbers.count() == 0
    table.locator("input").fill("lasso 3")  # Neither model 3, nor a score with a 3 in it.
    assert numbers.all_inner_texts() == ["8", "7"]
    page.goto((compared.folder / "methods.txt").as_uri())
    page.go_back()
    table.get_by_text("that matches “lasso 3” (2 of 9)").wait_for(timeout=5000)
    assert numbers.count() == 2


@pytest.mark.parametrize("which", ["selected", "compared"])
def test_on_a_phone_whatever_is_cut_off_says_so_and_the_menu_stays(visit, request, which):
    run_there = visit(request.getfixturevalue(which).folder / "report.html", 390)
    boxes = run_there("""
        return [...document.querySelectorAll(".scroll")].map((box) =>
          [box.scrollWidth > box.clientWidth + 1, box.previousElementSibling.offsetHeight > 0]);
    """)
    assert {tuple(each) for each in boxes} == {(True, True), (False, False)}
    names, least_scale = run_there("""
        const boxes = [...document.querySelectorAll(".table .scroll")];
        for (const box of boxes) box.scrollLeft = 300;
        const left = (each) => each.getBoundingClientRect().left;
        return [boxes.map((box) => Math.round(left(box.querySelector("td")) - left(box))),
          Math.min(...[...document.images].map((each) => each.width / each.getAttribute("width")))];
    """)
    assert set(names) == {0}
    assert 7 / 72 * 112 * least_scale >= 8  # The smallest lettering is of 7 points.
    top, is_wider, closed, opened = run_there("""
        scrollTo(0, 5000);
        const [menu, root] = [document.querySelector("nav"), document.documentElement];
        const links = () => [...menu.querySelectorAll("a")].filter((a) => a.offsetHeight).length;
        const before = [menu.getBoundingClientRect().top, root.scrollWidth > innerWidth, links()];
        menu.querySelector("button").click();
        return [...before, links()];
    """)
    assert (top, is_wider, closed) == (0, False, 0)
    assert opened > 8


def test_what_is_copied_keeps_its_columns_and_numbers(browser, selected):
    page = browser.new_page()
    page.goto((selected.folder / "report.html").as_uri())
    page.evaluate("addEventListener('copy', (e) => { copied = e.clipboardData.getData('text') })")
    page.locator('[data-file$="cohort.csv"] .copy').click()
    rows = [line.split("\t") for line in page.evaluate("copied").splitlines()]
    assert [each.split(",")[0] for each in rows[0][:3]] == ["Characteristic", "Controls", "Cases"]
    assert {len(each) for each in rows} == {1, len(rows[0])}
    assert ["'=1+1 Спите ли вы хорошо?"] in rows
    page.evaluate("""() => {
        const cells = document.querySelectorAll('[data-file$="cohort.csv"] td');
        const texts = ["-1+A1", "−0.25", "-0.5 (-1.2 to 0.3)"];
        texts.forEach((text, at) => { cells[at].textContent = text; });
    }""")
    page.locator('[data-file$="cohort.csv"] .copy').click()
    assert "−1+A1\t-0.25\t−0.5 (−1.2 to 0.3)" in page.evaluate("copied")
    page.locator("#methods .copy").click()
    assert (
        page.evaluate("copied").split()
        == (selected.folder / "methods.txt").read_text("utf-8").split()
    )


def test_no_print_is_under_eight_points(browser, compared):
    page = browser.new_page(viewport={"width": 680, "height": 900})
    page.goto((compared.folder / "report.html").as_uri())
    page.emulate_media(media="print")
    sizes = page.evaluate("""[...document.querySelectorAll("body *")]
        .filter((each) => each.offsetHeight && each.textContent)
        .map((each) => parseFloat(getComputedStyle(each).fontSize) * each.currentCSSZoom)""")
    assert min(sizes) * 72 / 96 >= 8
