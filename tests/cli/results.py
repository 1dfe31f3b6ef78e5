"""Results written by hand, for commands that read them."""

import json

NOISE = (0.99, 1, 1 / 0.99)  # their geometric mean is 1


def repeats(speed, noise=NOISE, **fields):
    """One setting's cells, each from a server start of its own, at 100 W."""
    return [
        {
            "repeat": repeat,
            "launch": repeat + 1,
            "variant": "default",
            "load": "burst",
            "output_tokens": 200,
            "concurrency": 4,
            "model_label": "m",
            "origin": "measured",
            "status": "ok",
            "valid": True,
            "energy_valid": True,
            "power_boundary": "gpu",
            "t_start": 1.8e9,
            "throughput_tok_s": speed * factor,
            "avg_power_w": 100,
            "tok_per_j": speed * factor / 100,
            "ttft_p50_ms": 1000 / (speed * factor),
        }
        | fields
        for repeat, factor in enumerate(noise)
    ]


def grid(*speeds, **fields):
    """A setting for each speed, at a concurrency of 1, 2 and so on."""
    return [
        cell
        for index, speed in enumerate(speeds)
        for cell in repeats(speed, concurrency=index + 1, **fields)
    ]


def save(tokdyno, name, cells, hypotheses=(), **of_variants):
    """Writes a summary, and returns its file's name."""
    names = dict.fromkeys(cell["variant"] for cell in cells)
    summary = {
        "format": 1,
        "variants": [{"name": variant, "run_id": name} | of_variants for variant in names],
        "cells": [cell | {"run_id": name} for cell in cells],
        "hypotheses": list(hypotheses),
    }
    (tokdyno.home / f"{name}.json").write_text(json.dumps(summary))
    return f"{name}.json"


def as_json(tokdyno, *arguments, code=0):
    return json.loads(tokdyno(*arguments, "--format", "json").ends(code).out)
