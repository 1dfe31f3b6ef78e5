"""Do four ranks, one with a shifted clock, measure what one process does?"""

import statistics
from pathlib import Path

from ranks import trial
from ranks.cluster import HOSTS, Cluster

TOTALS = ("n_requests", "n_errors", "n_batches", "generated_tokens", "prompt_tokens")
LATENCIES = ("ttft_p50_ms", "ttft_p99_ms", "itl_p50_ms", "itl_p99_ms", "e2e_p50_ms", "e2e_p99_ms")
GAP_MS = 20

# Two runs of one process differ by less than this in the figures that are judged.
NOISE_MS = 0.05


def errors_ms(run: trial.Trial, name: str) -> list[float]:
    """Each request's latency less the true one, which leaves the server's own jitter out."""
    errors = []
    for request in run.requests:
        truth = run.truths[request["request_id"]]
        written = truth.first if name == "ttft_ms" else truth.last
        errors.append(request[name] - 1e3 * (written - truth.arrival))
    return errors


def quickest_sends_ms(run: trial.Trial) -> dict[int, float]:
    """By host, the least time from a stored send to its arrival: mostly the clock's error."""
    least: dict[int, float] = {}
    for request in run.requests:
        truth = run.truths[request["request_id"]]
        passed = 1e3 * (truth.arrival - (request["t_sent"] - run.wall_offset))
        least[truth.host] = min(passed, least.get(truth.host, passed))
    return least


def show(what: str, one: float, four: float, allowed: float | None) -> bool:
    met = allowed is None or abs(four - one) <= allowed
    verdict = "" if allowed is None else f"{allowed:10.4g}  {'met' if met else 'MISSED'}"
    print(f"{what:44}{one:12.6g}{four:12.6g}{verdict}")
    return met


def compare(cluster: Cluster, build: Path, users: int, batches: int, folder: Path) -> bool:
    flags = f"--concurrency {users} --requests {users * batches} --output-tokens 20".split()
    one = trial.run(cluster, build, None, flags, GAP_MS, folder / "one")
    four = trial.run(cluster, build, list(range(HOSTS)), flags, GAP_MS, folder / "four")
    uncertainty = four.cell["clock_uncertainty_ms"]
    allowed = uncertainty + NOISE_MS

    print(f"{batches} bursts of {users}; the stated uncertainty is {uncertainty:.4f} ms")
    print(f"{'':44}{'1 process':>12}{'4 ranks':>12}{'allowed':>10}")
    met = [show(name, one.cell[name], four.cell[name], 0) for name in TOTALS]
    for name in ("ttft_ms", "e2e_ms"):
        medians = [statistics.median(errors_ms(run, name)) for run in (one, four)]
        met.append(show(f"{name} less the truth, median", medians[0], medians[1], allowed))
    alone, by_host = quickest_sends_ms(one)[0], quickest_sends_ms(four)
    for host in range(HOSTS):
        what = f"quickest send to arrival on host {host}, ms"
        met.append(show(what, alone, by_host[host], allowed))
    for name in (*LATENCIES, "burst_spread_ms"):
        show(name, one.cell[name], four.cell[name], None)
    return all(met)
