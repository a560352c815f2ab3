"""Uses a report's page in headless Chromium, by keyboard alone. The arguments are the page and a
hostile name that it holds. `page.rs` says what else is in it."""

import sys

from browser import browser, opened, press, tab_to, texts
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys

page, hostile = sys.argv[1:]
with opened(page):
    assert hostile.replace(" ", ",") in browser.title and hostile in texts("#causes li")[0]
    assert texts("#timeline .bar.critical") == ["base", hostile]
    assert not browser.find_elements(By.TAG_NAME, "img") and len(texts("script")) == 2

    tab_to("#timeline .bar")
    press(Keys.ARROW_RIGHT)
    assert texts("#timeline .detail") == ["side: 500 ms, from 100 ms. It needed no other unit, and waited 100 ms for a core."]
    press(Keys.ESCAPE, "n")
    assert texts(".pinned") == ["base"]
    press("n")
    assert texts(".pinned") == [hostile] and texts(".awaited") == ["base"]
    assert "It waited until 1.00 s for base. 3.00 s of it is on the critical path." in texts("#timeline .detail")[0]
    press("p")
    assert texts(".pinned") == ["base"] and texts("#path li") == ["base 1.00 s", f"{hostile} 3.00 s"]

    tab_to("#crates input[type=search]")
    names = "#crates td:first-child"
    assert texts(names) == [hostile, "base", "side"]
    press("SI")
    assert texts(names) == ["side"]
    press(Keys.BACKSPACE, Keys.BACKSPACE)
    tab_to("#crates th button")
    press(Keys.ENTER, Keys.ENTER)
    assert texts(names) == ["side", "base", hostile]
    assert texts("#items td:first-child") == ["app::slow", "app::quick"]

    tab_to("#generics summary")
    press(Keys.ENTER)
    assert texts("#generics summary") == ["app::quick"] and "7" in texts("#generics td")
    assert texts("#generics details[open] li")[0].endswith(hostile)

    tab_to("#flame .bar")
    whole = texts("#flame .bar")
    assert any("app::quick" in frame for frame in whole) and any(hostile in frame for frame in whole), whole
    press(Keys.ARROW_DOWN)
    press(Keys.ARROW_DOWN)
    press(Keys.ENTER)
    zoomed = texts("#flame .bar")
    assert "app::slow" in zoomed[2] and not any("app::quick" in frame for frame in zoomed), zoomed
    press(Keys.ESCAPE)
    assert texts("#flame .bar") == whole

    def background(scheme):
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
        return browser.find_element(By.TAG_NAME, "body").value_of_css_property("background-color")

    assert background("light") != background("dark")
