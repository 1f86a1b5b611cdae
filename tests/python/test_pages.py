"""The pages of --report, as headless Chromium shows them."""

import html
import json
import os
import re
import shutil
import subprocess

import onnx2expr
import pandas as pd
import pytest
from conftest import ROOT

EXAMPLES = ROOT / "docs" / "examples" / "start"
CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")
MARKUP = '<img src=x onerror="document.title=1">{{ title }}&amp;' + "w" * 80

# It measures the page in a frame, since a window cannot be as narrow as a phone.
PROBE = """<body><iframe width="%d" height="800" srcdoc="%s"></iframe><script>
onload = () => {
  const view = frames[0], page = view.document, all = [...page.querySelectorAll("*")];
  const style = view.getComputedStyle(page.querySelector("main"));
  const marks = [...page.querySelectorAll("circle, rect")].map(m => m.getBoundingClientRect());
  document.body.textContent = JSON.stringify({
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    colours: [style.backgroundColor, style.color],
    tags: all.map(each => each.localName),
    links: all.filter(each => each.matches("[src], [href]")).length,
    marks: marks.filter(box => box.width > 0 && box.height > 0).length,
    verdict: page.querySelector("header h1").textContent,
    text: page.body.textContent,
  });
};
</script>"""

needs_chromium = pytest.mark.skipif(CHROMIUM is None, reason="install Chromium, as .ci/run does")


def shown(page, folder, width, is_dark):
    (folder / "probe.html").write_text(PROBE % (width, html.escape(page)), encoding="utf-8-sig")
    offline = ["quic", "background-networking", "component-update", "sync", "gpu"]
    command = [
        CHROMIUM,
        "--headless",
        "--no-first-run",
        *(f"--disable-{each}" for each in offline),
        *(["--no-sandbox"] if os.geteuid() == 0 else []),
        f"--user-data-dir={folder / 'profile'}",
        f"--blink-settings=preferredColorScheme={int(not is_dark)}",
        "--dump-dom",
        (folder / "probe.html").as_uri(),
    ]
    dom = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout
    return json.loads(html.unescape(re.search("<body>(.*)</body>", dom, re.DOTALL)[1]))


def brightness(colour):
    return sum(map(int, re.findall(r"\d+", colour))) / 3


@pytest.fixture(scope="module")
def pages():
    rows = pd.read_csv(EXAMPLES / "logged.csv")
    rows["query_id"] += MARKUP
    rows["doc_id"] = rows["doc_id"].astype(str) + MARKUP
    old, new, package = (EXAMPLES / name for name in ("ranker.txt", "retrained.txt", "shop"))
    return {
        "The new model is worse": onnx2expr.compare(old, new, rows, package=package).html,
        "In query oak-lamp": onnx2expr.explain(old, rows, package=package).html,
    }


@needs_chromium
@pytest.mark.parametrize(("width", "is_dark"), [(340, True), (1100, False)])
def test_a_page_fits_its_screen_and_shows_ids_as_text(pages, tmp_path, width, is_dark):
    for verdict, page in pages.items():
        found = shown(page, tmp_path, width, is_dark)
        assert found["verdict"].startswith(verdict)
        assert found["overflow"] == 0
        paper, ink = map(brightness, found["colours"])
        assert (ink - paper if is_dark else paper - ink) > 150
        assert found["marks"] >= 5
        assert MARKUP in found["text"]
        assert "attribute(price)" in found["text"]
        assert found["links"] == 0
        assert not {"img", "script", "link"} & set(found["tags"])


def test_a_page_stays_small_however_large_the_log():
    rows = pd.concat([pd.read_csv(EXAMPLES / "logged.csv")] * 30, ignore_index=True)
    rows["query_id"] = rows.index // 100
    rows["doc_id"] = "<" * 500
    models = (EXAMPLES / "ranker.txt", EXAMPLES / "retrained.txt")
    assert len(onnx2expr.compare(*models, rows, package=EXAMPLES / "shop").html) < 2e6
