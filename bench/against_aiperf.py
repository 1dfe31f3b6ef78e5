"""Measures 200 tokens x 4 on one server with tokdyno and with AIPerf, in alternation.

Both send the same prompts and take the server's token counts, so start the server with its prefix
cache off. AIPerf keeps four requests in flight; equal lengths make that a batch of four too.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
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
        f" --endpoint-type chat --streaming --input-file {prompts} --custom-dataset-type single_turn"
        f" --concurrency 4 --request-count {REQUESTS} --use-server-token-count --ui none"
        " --extra-inputs max_tokens:200 --extra-inputs ignore_eos:true --extra-inputs temperature:0"
        " --no-gpu-telemetry --no-server-metrics"
    )
    result = json.loads((folder / "profile_export_aiperf.json").read_text())
    if result["output_sequence_length"]["avg"] != 200:
        sys.exit("AIPerf's requests did not get 200 tokens each")
    return result["output_token_throughput"]["avg"], result["inter_token_latency"]["avg"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--url", required=True)
    parser.add_argument("--model", required=True)
    parser.add_argument("--aiperf", default="aiperf", help="the program, from PyPI")
    parser.add_argument("--rounds", type=int, default=4)
    flags = parser.parse_args()
    ratios: list[Figures] = []
    with tempfile.TemporaryDirectory() as scratch:
        prompts = Path(scratch) / "prompts.jsonl"
        lines = (ROOT / "data" / "prompts.jsonl").read_text().splitlines()[:REQUESTS]
        prompts.write_text(
            "".join(json.dumps({"text": json.loads(line)["text"]}) + "\n" for line in lines)
        )
        for number in range(flags.rounds):
            clients = [by_tokdyno, by_aiperf][:: -1 if number % 2 else 1]
            got = {
                client: client(flags, prompts, Path(scratch) / f"{client.__name__}{number}")
                for client in clients
            }
            ours, theirs = got[by_tokdyno], got[by_aiperf]
            ratios.append((ours[0] / theirs[0], ours[1] / theirs[1]))
            print(
                f"tok/s {ours[0]:.1f} and {theirs[0]:.1f}; ms/token {ours[1]:.2f} and {theirs[1]:.2f}",
                flush=True,
            )
    throughput, tpot = (statistics.geometric_mean(column) for column in zip(*ratios, strict=True))
    print(f"tokdyno over AIPerf: throughput {throughput:.3f}, time per token {tpot:.3f}")
    return 0 if max(abs(throughput - 1), abs(tpot - 1)) <= TOLERANCE else 1


if __name__ == "__main__":
    sys.exit(main())
