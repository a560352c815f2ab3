"""Headless Chromium, and the checks that every page must pass."""

import atexit
import os
import re
import shutil
from contextlib import contextmanager
from pathlib import Path

from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys

options = webdriver.ChromeOptions()
options.binary_location = shutil.which("chromium")
for flag in "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update disable-sync".split():
    options.add_argument(f"--{flag}")
if hasattr(os, "geteuid") and os.geteuid() == 0:
    options.add_argument("--no-sandbox")
browser = webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver")))
atexit.register(browser.quit)


def script(source, *arguments):
    return browser.execute_script(source, *arguments)


def resize(width):
    metrics = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
    # The page hears of it before the next frame.
    browser.execute_async_script("requestAnimationFrame(() => requestAnimationFrame(arguments[0]))")


@contextmanager
def opened(page):
    resize(1280)
    browser.get(Path(page).resolve().as_uri())
    yield
    assert not re.search(r"\b(undefined|NaN|null|Infinity)\b", script("return document.body.innerText"))
    for width in [1024, 768, 390, 360]:
        resize(width)
        assert script("const page = document.documentElement; return page.scrollWidth <= page.clientWidth"), width
    # A script's error shows here, and so does a request that the page's policy has refused.
    assert browser.get_log("browser") == []


def find(selector, text=""):
    found = browser.find_elements(By.CSS_SELECTOR, selector)
    return next(it for it in found if it.get_property("textContent").startswith(text))


def is_in_view(element):
    return script("const box = arguments[0].getBoundingClientRect(); return box.bottom > 0 && box.top < innerHeight", element)


def texts(selector):
    found = script("return [...document.querySelectorAll(arguments[0])].map(it => it.textContent)", selector)
    return [text.replace("\u00a0", " ") for text in found]


def press(*keys):
    browser.switch_to.active_element.send_keys(*keys)


def tab_to(selector):
    for _ in range(80):
        webdriver.ActionChains(browser).send_keys(Keys.TAB).perform()
        if browser.execute_script("return document.activeElement.matches(arguments[0])", selector):
            return
    raise AssertionError(f"Tab never reaches {selector}")
