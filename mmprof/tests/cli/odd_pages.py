"""Opens the pages of builds that are not whole and clean. `page.rs` says what is in them."""

from browser import find, opened, texts

with opened("failed.html"):
    assert "failed after 2.00 s" in texts("h1")[0] and texts("#failures") == ["Failed: app."]
    assert texts("#timeline .bar.failed") == ["app"] and "failed" in texts("#crates td")

with opened("interrupted.html"):
    assert "was interrupted after" in texts("h1")[0] and "`" not in texts("#causes")[0]
    assert "app was still compiling" in texts("#causes li")[0] and "interrupted" in texts("#crates td")
    assert texts("#timeline .bar.failed") == ["app"] and "Recorded on 1970-01-01" in texts("#facts")[0]

with opened("rebuild.html"):
    assert "Why it ran" in texts("th") and "src/lib.rs has changed" in texts("#causes li")[0]
    assert "the file src/lib.rs has changed" in texts("#crates td")
    assert "90 of 100" in texts("#crates td") and "Code reused" not in texts("th")
    # Nothing else ran in the gap before `app`.
    assert "for a core" not in texts("#path")[0]

with opened("dependencies.html"):
    # `light` brings in `heavy` too, but the cause names `front`.
    assert "heavy, which front and light bring in" in texts("#causes li")[0]
    find("#causes a", "Dependencies").click()
    assert texts("#dependencies .revealed td:first-child") == ["front 1.0.0"]
    find("#dependencies input").send_keys("only_light")
    assert texts("#dependencies td:first-child") == ["light 1.0.0"]

with opened("fresh.html"):
    assert texts("#facts") == ["Everything was up to date."] and not texts("#timeline, #crates, #flame")

with opened("profiles.html"):
    assert texts("h1")[0].startswith("The profiled compilers ran") and texts("#timeline .bar") == ["app"]
    assert not texts("#path, .critical") and "wait" not in texts("#timeline")[0] + texts("#crates")[0].lower()
