"""Uses the chart of `history.rs`. The arguments are the page and the hostile name of what grew."""

import sys

from browser import opened, press, tab_to, texts
from selenium.webdriver.common.keys import Keys

page, hostile = sys.argv[1:]
with opened(page):
    assert texts("h2") == ["check", "doc"] and len(texts("line.step")) == 1
    assert "c3/check" in texts("li strong")[0] and hostile in texts("li")[0]
    assert not texts("img") and len(texts("script")) == 2
    tab_to(".line-chart")
    press(Keys.HOME, Keys.ARROW_RIGHT)
    assert texts(".detail")[0].startswith("c8/check: 1.01µs"), texts(".detail")
