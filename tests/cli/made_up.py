"""Results that a test makes up, as a CSV file with our field names."""

import csv

USUAL = {
    "model": "tiny",
    "hardware": "Card",
    "engine": "vllm",
    "load": "closed",
    "concurrency": 1,
    "input_tokens": 1024,
    "output_tokens": 100,
}


def write_cells(path, cells):
    cells = [USUAL | cell for cell in cells]
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(dict.fromkeys(name for cell in cells for name in cell)))
        writer.writeheader()
        writer.writerows(cells)
    return path


def write_site(tokdyno, *sources):
    tokdyno("report", *sources, "--format", "site", "--out", "site").ends(0)
    return tokdyno.home / "site"
