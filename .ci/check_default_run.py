"""Check the results of a full default run: the verdicts, the report in a browser, the LaTeX."""

import csv
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

results = Path(sys.argv[1]).resolve()
with (results / "tables" / "claims.csv").open(encoding="utf-8") as file:
    claims = list(csv.DictReader(file))
with (Path(__file__).parents[1] / "tests" / "reference" / "verdicts.csv").open() as file:
    expected = {tuple(row.values()) for row in csv.DictReader(file)}
found = {(claim["study"], claim["id"], claim["verdict"]) for claim in claims}
assert found == expected and len(claims) == len(expected), found ^ expected

# The script reports what the browser could decode, and whether the page fetched anything.
PROBE = """<script>addEventListener('load', () => { document.title = 'shown=' +
[...document.images].filter(image => image.naturalWidth > 0).length +
' fetched=' + performance.getEntriesByType('resource').length })</script></body>"""
with tempfile.TemporaryDirectory() as folder:
    page = Path(folder, "report.html")
    page.write_text((results / "report.html").read_text("utf-8").replace("</body>", PROBE), "utf-8")
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    flags += " disable-component-update disable-sync dump-dom" + " no-sandbox" * (os.geteuid() == 0)
    browser = [shutil.which("chromium") or "chromium", *(f"--{flag}" for flag in flags.split())]
    shown = subprocess.run(
        [*browser, f"--user-data-dir={folder}/profile", page.as_uri()],
        capture_output=True,
        encoding="utf-8",
        timeout=120,
        check=True,
    ).stdout
pictures = len(list(results.rglob("*.png")))
assert f"<title>shown={pictures} fetched=0</title>" in shown, re.findall("<title>.*</title>", shown)
assert shown.count('<tr id="claim-') == len(claims)
refuted = sum(claim["verdict"] == "not reproduced" for claim in claims)
assert shown.count('<td class="refuted">') == shown.count('<a class="refuted"') == refuted
assert 'class="failed"' not in shown

tables = [path.read_text("utf-8") for path in results.rglob("*.tex")]
with tempfile.TemporaryDirectory() as folder:
    source = [r"\documentclass{article}\begin{document}", *tables, r"\end{document}"]
    Path(folder, "tables.tex").write_text("\n\n".join(source), "utf-8")
    latex = ["pdflatex", "-halt-on-error", "-interaction=batchmode", "tables.tex"]
    failed = subprocess.run(latex, cwd=folder, stdout=subprocess.DEVNULL).returncode
    assert not failed, Path(folder, "tables.log").read_text("latin-1")[-2000:]
print(f"{len(claims)} claims as expected, {pictures} figures shown, {len(tables)} tables compiled")
