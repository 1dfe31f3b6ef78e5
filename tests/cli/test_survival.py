"""A seeded sample of `./dev survive`."""

import platform

import pytest

import survival

pytestmark = pytest.mark.skipif(
    not survival.LIBRARY.exists() or platform.libc_ver()[0] != "glibc",
    reason="faults are injected through glibc, and not beside AddressSanitizer's allocator",
)


def test_a_run_survives_failed_calls_and_kills(tmp_path):
    with survival.benches(tmp_path, 8, frames=2) as benches:
        listed = benches[0].list_faults(kills=4, seed=0)
        faults = [f for kind in survival.KINDS for f in survival.sample(listed, kind, 3, seed=0)]
        endings = dict(survival.try_all(benches, faults))
    for ending in endings.values():
        if isinstance(ending, Exception):
            raise ending
    struck = {survival.kind_of(fault) for fault, ending in endings.items() if ending is not None}
    assert struck == set(survival.KINDS)
