"""From dropping photos to a chart, in Chromium."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright
from served import variant

NEW = "<b>=1+1"
QUIET = ["--disable-gpu", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture
def page(server):
    expect.set_options(timeout=90_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        page, errors = browser.new_page(viewport={"width": 1280, "height": 900}), []
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda line: line.type == "error" and errors.append(line.text))
        page.goto(server.url)
        yield page
        assert errors == []


def go(page, view):
    page.get_by_role("link", name=view, exact=True).click()


def add_photos(page):
    names = ["grasshopper.png"] * 10 + ["ladybird.jpg"] * 2 + ["bee.jpg"]
    files = [
        {
            "name": f"2026-07-{10 + place % 4}_{place}.jpg",
            "mimeType": "image/jpeg",
            "buffer": variant(name, place),
        }
        for place, name in enumerate(names)
    ]
    page.get_by_label("Site").fill("<i>north")
    page.get_by_label("Choose photos").set_input_files(files)
    expect(page.locator(".tile")).to_have_count(13)
    expect(page.locator(".tile b").first).to_have_text("<i>north")


def look_at_one_and_fix_its_box(page, server):
    page.locator(".tile", has_text="× bee").click()
    expect(page.locator("aside h1")).to_have_text("bee")
    expect(page.locator(".alternative")).to_have_count(5)
    expect(page.get_by_alt_text("Where the model looked")).not_to_have_js_property(
        "naturalWidth", 0
    )
    page.get_by_role("button", name="Fix this box").click()
    area = page.locator(".stage image").bounding_box()
    with page.expect_response("**/box") as answer:
        page.mouse.move(area["x"] + area["width"] / 10, area["y"] + area["height"] / 10)
        page.mouse.down()
        page.mouse.move(area["x"] + area["width"] * 0.9, area["y"] + area["height"] * 0.9)
        page.mouse.up()
    photo = server.client.get(f"/v1/photos/{answer.value.json()['id']}").json()
    expected = [share * photo[side] for share in (0.1, 0.9) for side in ("width", "height")]
    assert photo["sightings"][0]["box"] == pytest.approx(expected, abs=3)

    time = page.locator("input[type=datetime-local]")
    time.fill("2026-07-11T08:15")
    with page.expect_response(lambda own: own.request.method == "PATCH") as answer:
        time.press("Enter")
    assert answer.value.json()["taken_at"] == "2026-07-11T08:15:00"


def review_by_keyboard(page):
    go(page, "Review")
    expect(page.locator(".crop").first).to_contain_text("grasshopper")
    page.locator(".crop").first.focus()
    for key in ["Space", *["Shift+ArrowRight"] * 9, "n"]:
        page.keyboard.press(key)
    page.keyboard.type(f"{NEW}\n")
    expect(page.locator("#toast")).to_contain_text(f"10 insects: {NEW}")
    expect(page.locator(".crop", has_text="ladybird")).to_have_count(2)
    expect(page.locator(".crop", has_text="grasshopper")).to_have_count(0)
    left = page.locator(".crop").count()
    for keys, count in [(["g", "x"], 0), (["z"], left)]:
        for key in keys:
            page.keyboard.press(key)
        expect(page.locator(".crop")).to_have_count(count)


def teach(page):
    go(page, "Model")
    page.get_by_role("button", name="Teach").click()
    expect(page.locator(".trial tr").nth(1).locator("td").nth(1)).to_have_text("0")
    expect(page.locator(".card", has=page.locator(".trial"))).to_contain_text("In use")
    expect(page.get_by_role("button", name="Teach")).to_be_visible()
    expect(page.locator(".trial tr").nth(2)).to_have_text("After200")


def set_a_threshold(page):
    go(page, "Counts")
    page.get_by_label("Pest", exact=True).fill(NEW)
    page.get_by_label("Threshold", exact=True).fill("0.5")
    page.get_by_role("button", name="Add threshold").click()
    expect(page.locator(".verdict")).to_have_text("Over")
    expect(page.locator(".chart line.threshold")).to_have_count(1)
    expect(page.locator(".chart .sure")).to_have_count(4)
    with page.expect_download() as download:
        page.get_by_role("link", name="Save as a spreadsheet").click()
    assert download.value.suggested_filename == "survey.xlsx"
    assert download.value.path().read_bytes().startswith(b"PK")


def test_from_photos_to_a_decision_and_back_to_the_first_model(page, server):
    add_photos(page)
    look_at_one_and_fix_its_box(page, server)
    review_by_keyboard(page)
    teach(page)
    set_a_threshold(page)

    go(page, "Model")
    page.get_by_role("button", name="Use this model").click()
    expect(page.locator(".card", has_text="In use").locator("h2")).to_have_text("starter")
    expect(page.get_by_role("button", name="Teach")).to_be_visible()
    assert server.client.get("/v1/review?reviewed=true").json()["labels"] == {NEW: 10}
    assert not server.client.get("/v1/survey").json()["has_old_answers"]

    page.set_viewport_size({"width": 375, "height": 720})
    for view, mark in [
        ("Photos", ".tile"),
        ("Review", ".crop"),
        ("Counts", ".chart"),
        ("Model", ".trial"),
    ]:
        go(page, view)
        expect(page.locator(mark).first).to_be_visible()
        assert page.locator("html").evaluate("page => page.scrollWidth") == 375, view
