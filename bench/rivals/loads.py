"""The loads, and what a client says of them."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Load:
    name: str
    streams: int
    tokens: int
    gap_ms: float
    rate: float | None  # evenly spaced requests a second; None sends them all at once
    requests: int
    limit_s: float  # for one client, from its start to its exit
    busy: bool = False  # a spinning process shares each of the client's cores

    @property
    def unmeasured(self) -> int:
        """Under a rate, the first requests open the connections and fill the server."""
        return self.streams if self.rate else 0


# A request lasts tokens x gap, so the rate keeps `streams` of them in flight. One core cannot
# send 10,000 streams 50 events a second, so these get the same total rate as 1,000.
THOUSAND = Load("1000", 1000, 100, 20, 500, 2000, 90)
COMPARED = [
    Load("1", 1, 5, 20, 8, 64, 60),
    Load("100", 100, 100, 20, 50, 300, 60),
    THOUSAND,
    Load("10000", 10000, 25, 200, 2000, 12500, 110),
]
QUIET = replace(THOUSAND, name="quiet", limit_s=30)
BUSY = replace(QUIET, name="busy", busy=True)
BURST = Load("burst", 1000, 25, 20, None, 1000, 30)
OWN = [QUIET, BUSY, BURST]


@dataclass(frozen=True)
class Claim:
    """A client's own record of one successful request, in seconds."""

    key: str | int | None  # the X-Request-Id it sent, or the serial number in the reply's id
    ttft: float
    gaps: list[float] | None = None
