"""Sets what a client said beside what the server did. Errors are absolute, in microseconds."""

import statistics
from collections.abc import Iterable
from itertools import accumulate, pairwise

from rivals.loads import Claim, Load
from rivals.server import Truth

Figures = dict[str, float | None]
Pair = tuple[Claim, Truth]


def percentiles(name: str, seconds: Iterable[float]) -> Figures:
    sizes = [abs(value) * 1e6 for value in seconds]
    cuts = statistics.quantiles(sizes, n=100, method="inclusive") if len(sizes) > 1 else None
    return {f"{name}_p{p}_us": cuts[p - 1] if cuts else None for p in (50, 99)}


def of_load(truths: list[Truth], load: Load) -> list[Truth]:
    """In order of arrival, without the short requests with which a client tries the server."""
    first = next((i for i, t in enumerate(truths) if len(t.writes) == load.tokens), len(truths))
    return sorted(truths[first:], key=lambda truth: truth.arrival)


def true_ttft(truth: Truth) -> float:
    return truth.writes[0] - truth.arrival


def pair(claims: list[Claim], measured: list[Truth]) -> list[Pair]:
    measured = [truth for truth in measured if truth.writes and truth.stamped]
    if claims and claims[0].key is None:
        # Pairing by rank gives the least error that any pairing could.
        ranked = sorted(claims, key=lambda claim: claim.ttft), sorted(measured, key=true_ttft)
        return list(zip(*ranked, strict=True)) if len(claims) == len(measured) else []
    by_key: dict[str | int | None, Truth] = {truth.serial: truth for truth in measured}
    by_key |= {truth.request_id: truth for truth in measured}
    return [(claim, by_key[claim.key]) for claim in claims if claim.key in by_key]


def gap_errors(claim: Claim, truth: Truth) -> list[float]:
    true_gaps = [later - earlier for earlier, later in pairwise(truth.writes)]
    if claim.gaps is None or len(claim.gaps) != len(true_gaps):
        return []
    return [said - true for said, true in zip(claim.gaps, true_gaps, strict=True)]


def timing(claims: list[Claim], measured: list[Truth], times_connecting: bool) -> Figures:
    pairs = pair(claims, measured)
    # To count connecting into TTFT is a definition and not an error, so it is avoided if possible.
    reused = [(claim, truth) for claim, truth in pairs if truth.reused or not times_connecting]
    enough = len(reused) * 10 >= len(pairs)
    timed = reused if enough else pairs
    return {
        "paired_requests": len(pairs),
        "ttft_requests": len(timed),
        "ttft_on_new_connections": not enough,
        **percentiles("ttft_error", (claim.ttft - true_ttft(truth) for claim, truth in timed)),
        **percentiles("gap_error", (error for both in pairs for error in gap_errors(*both))),
    }


def schedule(measured: list[Truth], rate: float | None) -> Figures:
    """Against the even schedule that fits best, so a constant delay is no error."""
    offsets = [truth.arrival - i / rate for i, truth in enumerate(measured)] if rate else []
    middle = statistics.median(offsets) if offsets else 0
    return percentiles("schedule_error", (offset - middle for offset in offsets))


def served(truths: list[Truth], load: Load) -> Figures:
    """What the load came to, and how well the server kept its pace."""
    answered = [truth for truth in truths if truth.writes]
    steps = sorted(step for t in answered for step in ((t.arrival, 1), (t.writes[-1], -1)))
    lateness = (
        write - truth.arrival - k * load.gap_ms / 1e3
        for truth in answered
        for k, write in enumerate(truth.writes, 1)
    )
    return {
        "peak_streams": max(accumulate(change for _, change in steps), default=None),
        "send_span_ms": (truths[-1].arrival - truths[0].arrival) * 1e3 if truths else None,
        **percentiles("server_lateness", lateness),
    }
