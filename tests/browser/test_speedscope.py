import base64

import pytest
from harness import ROOT
from selenium.webdriver.support.wait import WebDriverWait

VIEWER = ROOT / "node_modules" / "speedscope" / "dist" / "release" / "index.html"


@pytest.mark.unsanitized
@pytest.mark.skipif(not VIEWER.exists(), reason="needs speedscope: run npm ci")
def test_speedscope_opens_our_file(chromium, render, tmp_path):
    saved = render("app;main;parse 30\napp;main;read_[k] 10\n", "speedscope.json")
    # This is how speedscope's own command hands a file to the page.
    loader = tmp_path / "loader.js"
    content = base64.b64encode(saved.read_bytes()).decode()
    loader.write_text(f'speedscope.loadFileFromBase64("{saved.name}", "{content}")')
    chromium.get(f"{VIEWER.as_uri()}#localProfilePath={loader}&view=sandwich")

    def table(driver):
        text = " ".join(driver.execute_script("return document.body.innerText").split())
        return "parse" in text and text

    try:
        text = WebDriverWait(chromium, 60, 0.1).until(table)
    finally:
        chromium.get("about:blank")
        chromium.get_log("browser")
    assert "30 (75%) 30 (75%) parse" in text
    assert "10 (25%) 10 (25%) read_[k]" in text
