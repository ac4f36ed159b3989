"""The code samples and commands in the manual."""

import re

from driver import ROOT

PAGES = [ROOT / "README.md", ROOT / "examples/README.md", *sorted(ROOT.glob("docs/*.md"))]


def samples(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.M | re.S)


def commands(page):
    lines = [line for sample in samples(page, "sh") for line in sample.splitlines()]
    prompted = [line for sample in samples(page, "console") for line in sample.splitlines()]
    return lines + [line[2:] for line in prompted if line.startswith("$ ")]
