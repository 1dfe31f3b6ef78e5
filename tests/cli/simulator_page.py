"""Writes the simulator's page, and sources for it."""

import csv
import json
import re
import shutil

import pytest

from harness import BUILD

# What tokdyno's own CSV says of a measured point; the figures are made up.
POINT = {
    "model": "Qwen2.5-32B",
    "quant": "Q4",
    "hardware": "Apple M3 Ultra",
    "engine": "mlx-lm",
    "topology": "single",
    "load": "closed",
    "concurrency": 1,
    "input_tokens": 1024,
    "output_tokens": 100,
    "decode_tok_s_p50": 44.4,
    "ttft_p50_ms": 2220,
}


def write_source(path, *changes):
    points = [POINT | change for change in changes]
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, {key: None for point in points for key in point})
        writer.writeheader()
        writer.writerows(points)
    return path


def need_simulator():
    if not (BUILD / "simulator.wasm").exists() and not shutil.which("wasm-ld"):
        pytest.skip("built without the tools for WebAssembly")


def write_page(tokdyno, *arguments):
    need_simulator()
    tokdyno("simulator", *arguments, "--out", "page.html").ends(0)
    return tokdyno.home / "page.html"


def data_of(page):
    return json.loads(re.search(r'id="data">(.*?)</script>', page.read_text(), re.S)[1])
