"""Rewrite the generated files of the checkout in the working folder."""

from pathlib import Path

from tools.generate import render

for path, text in render(Path()).items():
    path.write_text(text, encoding="utf-8")
