"""Runs `vllm bench serve` and `tokdyno bench serve` with the same flags, in alternation.

Flags after -- go to both, and must name the model and, for vLLM, a tokenizer. Each round has a new
seed, because vLLM would repeat its prompts into the server's cache. Afterwards the last two result
files are compared by key, and code from vLLM's own package reads ours.

As in against_aiperf.py, a llama-server started with --metrics lets its own drift be taken out.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from against_aiperf import ROOT, TOLERANCE, server_counters

SHARED = [
    *("--percentile-metrics", "ttft,tpot,itl,e2el"),
    *("--save-result", "--save-detailed", "--disable-tqdm"),
]

# Runs in vLLM's interpreter: its converter reads the file, and its formulas redo the figures.
CONSUMER = """
import argparse, dataclasses, json, pathlib, sys
from vllm.benchmarks import serve
from vllm.benchmarks.lib.endpoint_request_func import RequestFuncOutput

path = pathlib.Path(sys.argv[1])
result = json.loads(path.read_text())
serve.save_to_pytorch_benchmark_format(argparse.Namespace(model="m"), result, str(path))
records = json.loads(path.with_suffix(".pytorch.json").read_text())
assert len(records) == 12, records
print(f"vLLM's PyTorch converter made {len(records)} records of our file")

lists = dict(prompt_len="input_lens", output_tokens="output_lens", ttft="ttfts", itl="itls",
             latency="latencies", start_time="start_times", error="errors")
outputs = [
    RequestFuncOutput(success=not error, **{field: result[key][i] for field, key in lists.items()})
    for i, error in enumerate(result["errors"])
]
metrics, _ = serve.calculate_metrics([], outputs, result["duration"], None, [99.0], {})
redone = dataclasses.asdict(metrics)
redone |= {f"p99_{name}_ms": redone[f"percentiles_{name}_ms"][0][1]
           for name in ("ttft", "tpot", "itl", "e2el")}
keys = [key for key in redone if key in result and key != "request_goodput"]
wrong = {key: (result[key], redone[key]) for key in keys
         if abs(result[key] - redone[key]) > 1e-6 * max(1, redone[key])}
assert not wrong, wrong
print(f"vLLM's formulas give the same {len(keys)} figures from our lists")
"""


def run(command: list[str], **environment: str) -> str:
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)
    if done.returncode:
        sys.exit(f"{command[0]} failed:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    return done.stdout


def measure(
    program: str, flags: argparse.Namespace, seed: int, file: Path
) -> tuple[float, float, float]:
    """Tokens a second, milliseconds a token, and the server's own milliseconds a token, or 1."""
    before = server_counters(flags.url)
    own_flags = ["--base-url", flags.url, "--seed", str(seed), "--result-filename", str(file)]
    run([program, "bench", "serve", *SHARED, *own_flags, *flags.shared])
    spent = [
        after - earlier for after, earlier in zip(server_counters(flags.url), before, strict=True)
    ]
    own = 1e3 * spent[1] / spent[0] if spent else 1.0
    result = json.loads(file.read_text())
    if result["failed"]:
        sys.exit(f"{program} had failures: {next(filter(None, result['errors']))}")
    print(
        f"{file.stem:8} {result['output_throughput']:7.1f} tok/s,"
        f" TPOT {result['mean_tpot_ms']:.2f} ms, TTFT {result['mean_ttft_ms']:.1f} ms,"
        f" {result['total_input_tokens']} tokens in, {result['total_output_tokens']} out"
        + (f", server {own:.2f} ms" if spent else ""),
        flush=True,
    )
    return result["output_throughput"], result["mean_tpot_ms"], own


def have_the_same_keys(ours: Path, theirs: Path) -> bool:
    our_keys, their_keys = (set(json.loads(file.read_text())) for file in (ours, theirs))
    print(
        f"keys: {len(our_keys & their_keys)} shared, only ours {sorted(our_keys - their_keys)},"
        f" only vLLM's {sorted(their_keys - our_keys)}"
    )
    return our_keys == their_keys


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--url", required=True, help="the server, without /v1")
    parser.add_argument("--vllm", default="vllm", help="the program, with its python beside it")
    parser.add_argument("--rounds", type=int, default=4)
    parser.add_argument("shared", nargs="+", metavar="FLAG", help="for both clients, after --")
    flags = parser.parse_args()
    vllm = shutil.which(flags.vllm) or sys.exit(f"{flags.vllm} is not a program; give --vllm")
    ratios: list[list[float]] = []
    with tempfile.TemporaryDirectory() as scratch:
        ours, theirs = Path(scratch) / "tokdyno.json", Path(scratch) / "vllm.json"
        clients = [(str(ROOT / "build" / "tokdyno"), ours), (vllm, theirs)]
        for number in range(flags.rounds):
            order = clients[:: -1 if number % 2 else 1]
            got = {file: measure(program, flags, number, file) for program, file in order}
            ratios.append([a / b for a, b in zip(got[ours], got[theirs], strict=True)])
        throughput, tpot, drift = map(statistics.geometric_mean, zip(*ratios, strict=True))
        print(f"tokdyno over vLLM: throughput {throughput:.3f}, TPOT {tpot:.3f}")
        if drift != 1:
            throughput, tpot = throughput * drift, tpot / drift
            print(f"without the server's drift: throughput {throughput:.3f}, TPOT {tpot:.3f}")
        same_keys = have_the_same_keys(ours, theirs)
        consumer = [str(Path(vllm).resolve().with_name("python")), "-c", CONSUMER, str(ours)]
        said = run(consumer, SAVE_TO_PYTORCH_BENCHMARK_FORMAT="1").splitlines()
        print(*(line for line in said if line.startswith("vLLM's")), sep="\n")
    return 0 if same_keys and max(abs(throughput - 1), abs(tpot - 1)) <= TOLERANCE else 1


if __name__ == "__main__":
    sys.exit(main())
