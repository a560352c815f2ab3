"""Headless Chromium, used by keyboard alone."""

import os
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


@contextmanager
def opened(page):
    with browser:
        browser.get(Path(page).resolve().as_uri())
        yield
        # A script's error shows here, and so does a request that the page's policy has refused.
        assert browser.get_log("browser") == []


def texts(selector):
    return [found.get_property("textContent") for found in browser.find_elements(By.CSS_SELECTOR, selector)]


def press(*keys):
    browser.switch_to.active_element.send_keys(*keys)


def tab_to(selector):
    for _ in range(50):
        webdriver.ActionChains(browser).send_keys(Keys.TAB).perform()
        if browser.execute_script("return document.activeElement.matches(arguments[0])", selector):
            return
    raise AssertionError(f"Tab never reaches {selector}")
