"""Uses the chart of `history.rs`. The arguments are the page and the hostile name of what grew."""

import sys

from browser import opened, press, resize, script, tab_to, texts
from selenium.webdriver.common.keys import Keys

page, hostile = sys.argv[1:]
with opened(page):
    assert texts("h2") == ["check", "doc"] and len(texts("line.step")) == 1
    assert texts("h1") == ["History of compile time, summed over all threads"]
    assert "c3/check" in texts("li strong")[0] and hostile in texts("li")[0]
    assert not texts("img") and len(texts("script")) == 2
    tab_to(".line-chart")
    press(Keys.HOME, Keys.ARROW_RIGHT)
    assert texts(".detail")[0].startswith("c8/check: 1.01µs"), texts(".detail")

    for width in [1280, 360]:
        resize(width)
        labels = texts("section:first-of-type .axis > span")
        assert [labels[0], labels[-1]] == ["c92026-03-01", "c02026-03-10"], labels
        boxes = script("return [...document.querySelector('.axis').children].map(it => it.getBoundingClientRect())")
        assert all(first["right"] <= second["left"] for first, second in zip(boxes, boxes[1:]))

with opened("count.html"):
    assert "compiler work" in texts("h1")[0] and texts(".line-chart span")[0] == "3 invocations"
