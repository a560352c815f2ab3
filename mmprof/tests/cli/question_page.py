"""Asks of a crowded page what a reader would, with a mouse. `page.rs` says what is in it."""

import sys

from browser import browser, find, is_in_view, opened, resize, script, texts
from selenium.webdriver import ActionChains
from selenium.webdriver.common.keys import Keys


def search(section, text):
    box = find(f"{section} input[type=search]")
    box.send_keys(Keys.CONTROL, "a")
    box.send_keys(Keys.BACKSPACE, text)
    return box


def timeline():
    assert texts("#path li") == ["syn 1.00 s, up to its metadata", "serde_derive 1.00 s, after waiting 7.00 s for a core", "app 6.00 s"]
    find("#timeline .bar", "serde_derive").click()
    ActionChains(browser).move_to_element(find("#timeline .bar", "app")).perform()
    assert "until 1.00 s for the metadata of syn, and then 7.00 s for a core" in texts("#timeline .detail")[0]
    find("#timeline .detail a").click()
    assert texts(".pinned") == ["syn"]

    unreachable = """return [...document.querySelectorAll("#timeline .bar")].filter(bar => {
        const box = bar.getBoundingClientRect();
        return box.width < 3 || document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2) !== bar;
    }).length"""
    assert script(unreachable) == 0
    tiny = find("#timeline .bar", "tiny7")
    tiny.click()
    for _ in range(10):
        find("#timeline .action", "Zoom in").click()
    box = script("return arguments[0].getBoundingClientRect()", tiny)
    assert box["width"] > 60 and 0 < box["x"] < 1280, box
    find("#timeline .action", "Whole build").click()
    assert tiny.size["width"] < 10


def tables():
    search("#crates", "Regex-Automata ")
    assert texts("#crates td:first-child") == ["regex_automata"]
    search("#crates", "nothing")
    assert texts("#crates .empty") == ["None of the crates match “nothing”."]
    find("#causes a", "Crates").click()
    assert texts("#crates .revealed td:first-child") != [] and is_in_view(find("#crates .revealed"))
    assert texts("#crates .empty") == [""]

    find("#crates .action", "Show all").click()
    find("#crates .action", "Show fewer").click()
    assert is_in_view(find("#crates th"))

    assert "core::sort" in texts("#items td:first-child")
    find("#items label").click()
    assert all(name.startswith("app::") for name in texts("#items td:first-child"))
    find("#items th button", "Place").click()
    assert texts("#items td:nth-child(2)")[:3] == ["src/lib.rs:103", "src/lib.rs:1023", ""]
    find("#causes a", "Items").click()
    assert texts("#items .revealed td:first-child") == ["app::slow"]

    find("#generics summary").click()
    find("#generics th button", "Size, statements").click()
    assert len(texts("#generics details[open]")) == 1


def flame():
    assert "app::small299" not in str(texts("#flame .bar"))
    search("#flame", "app::small299 ").send_keys(Keys.ENTER)
    assert texts("#flame .match") == ["typeck app::small299"] and "1 frame matches" in texts("#flame [role=status]")[0]
    assert "More may be in the tiny frames" in texts("#flame [role=status]")[0]
    search("#flame", "nothing")
    assert texts("#flame [role=status]") == ["No frame in this page matches “nothing”."]

    # Zooming alone reaches every frame, or one that stands for those that the page has left out.
    find("#flame .bar").click()
    seen = set()
    while True:
        seen.update(texts("#flame .bar"))
        deepest = texts("#flame .bar")[-1]
        if not deepest.endswith("narrow frames"):
            break
        script("document.querySelector('#flame .bar:last-child').click()")
    assert all(f"typeck app::small{number}" in seen for number in range(300))
    assert "5 tiny frames, not kept in this page" in seen


with opened(sys.argv[1]):
    timeline()
    tables()
    flame()
    resize(360)
    # Twenty short units end together, and none of them displaces a long one.
    chart, long = find("#timeline .chart").rect, find("#timeline .bar", "serde_derive").rect
    assert abs(long["x"] - chart["x"] - chart["width"] * 8 / 15) < 2 and abs(long["width"] - chart["width"] / 15) < 2
    assert find("#timeline .bar", "tiny19").rect["x"] - chart["x"] - chart["width"] * 2 / 15 < 10
    # No name breaks inside a word.
    assert all(cell.size["width"] > 300 for cell in [find("#crates td"), find("#items td"), find("#generics td")])
