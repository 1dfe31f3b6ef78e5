"""Measures 200 tokens x 4 on one server with tokdyno and with AIPerf, in alternation.

Both send the same prompts and take the server's token counts, so start the server with its prefix
cache off. AIPerf keeps four requests in flight; equal lengths make that a batch of four too.

On a shared CPU the server's own speed drifts between runs. A llama-server started with --metrics
times itself, so each client is also shown relative to the server's figure for that same run.
"""

import argparse
import json
import re
import statistics
import subprocess
import sys
import tempfile
import urllib.error
import urllib.request
from collections.abc import Callable
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
REQUESTS = 12
TOLERANCE = 0.03
Figures = tuple[float, float]  # tokens a second, and milliseconds a token


def run(command: str) -> None:
    done = subprocess.run(command.split(), capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{command}\n{done.stdout[-2000:]}{done.stderr[-2000:]}")


def by_tokdyno(flags: argparse.Namespace, prompts: Path, folder: Path) -> Figures:
    run(
        f"{ROOT}/build/tokdyno run --url {flags.url} --model {flags.model} --out {folder}"
        f" --prompts {prompts} --no-fresh-prompts --output-tokens 200 --concurrency 4"
        f" --requests {REQUESTS} --repeats 1 --power none"
    )
    (cell,) = json.loads((folder / "summary.json").read_text())["cells"]
    return cell["throughput_tok_s"], cell["tpot_mean_ms"]


def by_aiperf(flags: argparse.Namespace, prompts: Path, folder: Path) -> Figures:
    run(
        f"{flags.aiperf} profile --url {flags.url} --model {flags.model} --artifact-dir {folder}"
        f" --endpoint-type chat --streaming --input-file {prompts}"
        " --custom-dataset-type single_turn"
        f" --concurrency 4 --request-count {REQUESTS} --use-server-token-count --ui none"
        " --extra-inputs max_tokens:200 --extra-inputs ignore_eos:true --extra-inputs temperature:0"
        " --no-gpu-telemetry --no-server-metrics"
    )
    result = json.loads((folder / "profile_export_aiperf.json").read_text())
    if result["output_sequence_length"]["avg"] != 200:
        sys.exit("AIPerf's requests did not get 200 tokens each")
    return result["output_token_throughput"]["avg"], result["inter_token_latency"]["avg"]


def server_counters(url: str) -> list[float]:
    """llama-server's generated tokens and its seconds for them; empty from other servers."""
    try:
        with urllib.request.urlopen(f"{url}/metrics", timeout=30) as reply:
            page = reply.read().decode()
    except urllib.error.HTTPError:
        return []
    names = ("tokens_predicted_total", "tokens_predicted_seconds_total")
    return [
        float(value) for name in names for value in re.findall(f"(?m)^llamacpp:{name} (.*)", page)
    ]


def measure(
    client: Callable[[argparse.Namespace, Path, Path], Figures],
    flags: argparse.Namespace,
    prompts: Path,
) -> tuple[float, float, float]:
    """The client's figures, and the server's own milliseconds a token, or 1."""
    before = server_counters(flags.url)
    with tempfile.TemporaryDirectory() as folder:
        throughput, tpot = client(flags, prompts, Path(folder))
    spent = [
        after - earlier for after, earlier in zip(server_counters(flags.url), before, strict=True)
    ]
    own = 1e3 * spent[1] / spent[0] if spent else 1.0
    shown = f", server {own:.2f} ms" if spent else ""
    print(f"{client.__name__:10} {throughput:7.1f} tok/s, {tpot:.2f} ms a token{shown}", flush=True)
    return throughput, tpot, own


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--url", required=True)
    parser.add_argument("--model", required=True)
    parser.add_argument("--aiperf", default="aiperf", help="the program, from PyPI")
    parser.add_argument("--rounds", type=int, default=4)
    flags = parser.parse_args()
    ratios: list[list[float]] = []
    with tempfile.TemporaryDirectory() as scratch:
        prompts = Path(scratch) / "prompts.jsonl"
        lines = (ROOT / "data" / "prompts.jsonl").read_text().splitlines()[:REQUESTS]
        prompts.write_text(
            "".join(json.dumps({"text": json.loads(line)["text"]}) + "\n" for line in lines)
        )
        for number in range(flags.rounds):
            clients = [by_tokdyno, by_aiperf][:: -1 if number % 2 else 1]
            got = {client: measure(client, flags, prompts) for client in clients}
            ratios.append([a / b for a, b in zip(got[by_tokdyno], got[by_aiperf], strict=True)])
    throughput, tpot, drift = map(statistics.geometric_mean, zip(*ratios, strict=True))
    print(f"tokdyno over AIPerf: throughput {throughput:.3f}, time per token {tpot:.3f}")
    if drift != 1:
        throughput, tpot = throughput * drift, tpot / drift
        print(f"without the server's drift: throughput {throughput:.3f}, time per token {tpot:.3f}")
    return 0 if max(abs(throughput - 1), abs(tpot - 1)) <= TOLERANCE else 1


if __name__ == "__main__":
    sys.exit(main())
