"""Agent sessions: what is sent and when, the cache's account, and bad traces."""

import itertools
import json
import os

import pytest
from pytest import approx

from harness import BUILD, column, get, reference, write_lines
from provider import Provider
from scripted_server import DONE, delta, document, finish, refusal, usage
from test_ranks import as_job

BLOCK = 64
CACHING = "--context 1024k --prefix-cache --tpot-ms 1 --tpot-per-user-ms 0 --template-tokens 5"


def step(blocks, t=0, tail=0, out=20, **more):
    request = {"t": t, "type": "n", "in": len(blocks) * BLOCK + tail, "out": out}
    return request | {"hash_ids": list(blocks)} | more


def subagent(t, requests, **more):
    return {"t": t, "type": "subagent", "agent_id": "a", "requests": requests} | more


def trace(requests, name="one"):
    return {"id": name, "block_size": BLOCK, "hash_id_scope": "local", "requests": requests}


def chain(turns, think=0.1, first=4, growth=1, name="one"):
    steps = [step(range(first + growth * i), think_time=think) for i in range(turns)]
    return trace(steps, name)


def words(fails=lambda request: None):
    """A script that counts a word as a token, and takes 0.1 s for a measured reply."""

    def script(request):
        if not request.path.endswith("completions"):
            yield document(404, b"not found")
        elif request.measured and (failure := fails(request)):
            yield failure
        else:
            yield 0.1 if request.measured else 0
            yield delta(content="a")
            yield 0.001
            yield delta(content="b") + finish()
            yield usage(request.tokens, len(request.prompt.split())) + DONE

    return script


def replay(tokdyno, server, traces, flags=""):
    if isinstance(traces, list):
        traces = write_lines(tokdyno.home / "traces.jsonl", traces)
    usual = "--repeats 1 --concurrency 1 --no-shuffle --out run"
    usual += "" if "--power" in flags else " --power none"
    url = getattr(server, "url", server)
    return tokdyno("run", "--url", url, "--sessions", traces, *f"{usual} {flags}".split())


def shared_words(first, second):
    return len(os.path.commonprefix([first.prompt.split(), second.prompt.split()]))


def starts(result):
    """Of each turn, from the first."""
    times = {request["turn"]: request["t_sent"] for request in result.requests}
    return [times[turn] - times[0] for turn in sorted(times)]


def test_prompts_have_their_length_and_share_what_the_ids_say(tokdyno, serve):
    server = serve(words())
    blocks = [[1, 2, 3], [1, 2, 3, 4], [1, 2, 9, 4], [7, 2, 3], [1, 2, 3, 4]]
    steps = [step(ids, tail=10 + i, out=30 + i) for i, ids in enumerate(blocks)]
    result = replay(tokdyno, server, [trace(steps)]).ends(0)
    sent = server.measured
    assert [len(request.prompt.split()) for request in sent] == column(steps, "in")
    assert [request.tokens for request in sent] == column(steps, "out")
    for a, b in itertools.combinations(range(5), 2):
        common = BLOCK * len(os.path.commonprefix([blocks[a], blocks[b]]))
        assert common <= shared_words(sent[a], sent[b]) <= common + 2  # the same word by chance
    assert column(result.requests, "ideal_cached_tokens") == [0, 192, 128, 0, 256]
    assert result.cell["cache_ideal_pct"] == approx(100 * 576 / sum(column(steps, "in")))
    unknown = "cache_hit_pct recomputed_tokens recomputed_s recomputed_j sessions_per_kw"
    assert [result.cell[name] for name in unknown.split()] == [None] * 5
    assert "does not say what its prefix cache served" in result.out


def test_two_replays_of_a_trace_share_nothing(tokdyno, serve):
    server = serve(words())
    flags = "--requests 4 --concurrency 2 --repeats 2 --session-header X-Session-ID"
    replay(tokdyno, server, [chain(2)], flags).ends(0)
    assert len(server.measured) == 8
    for a, b in itertools.combinations(server.measured, 2):
        is_one_session = a.headers["x-session-id"] == b.headers["x-session-id"]
        assert (shared_words(a, b) >= 256) if is_one_session else (shared_words(a, b) == 0)
    assert len({request.headers["x-session-id"] for request in server.measured}) == 4


@pytest.mark.parametrize("offset", [0, 10], ids=["relative", "absolute"])
def test_subagents_run_side_by_side_and_their_parent_waits(tokdyno, serve, offset):
    slow = [step([5], offset), step([5, 6], offset + 3, think_time=3)]
    requests = [
        step([1], 0),
        subagent(10, slow),
        subagent(10, [step([8], offset + 1)]),
        step([1, 2], 15, think_time=2),
    ]
    result = replay(tokdyno, serve(words()), [trace(requests)]).ends(0)
    assert starts(result) == approx([0, 10.1, 13.2, 11.1, 15.3], abs=0.03)
    assert [r["agent"] for r in sorted(result.requests, key=lambda r: r["turn"])] == [0, 1, 1, 2, 0]
    assert result.cell["session_s_p50"] == approx(15.4, abs=0.03)


def test_mooncakes_sessions(tokdyno, serve):
    lines = [
        {"session_id": "a", "input_length": 600, "output_length": 20, "hash_ids": [1, 2]},
        {"session_id": 7, "input_length": 100, "output_length": 20},
        {"session_id": "a", "input_length": 1100, "output_length": 20, "hash_ids": [1, 3, 4]},
    ]
    lines[2]["delay"] = 1500
    result = replay(tokdyno, serve(words()), lines).ends(0)
    assert column(result.requests, "prompt_id") == ["a", "a", "7"]
    assert column(result.requests, "prompt_tokens") == [600, 1100, 100]
    assert column(result.requests, "ideal_cached_tokens") == [0, 512, 0]
    assert result.requests[1]["t_sent"] - result.requests[0]["t_sent"] == approx(1.6, abs=0.02)


def test_scale_and_the_cap_on_pauses(tokdyno, serve):
    flags = "--session-scale 0.25 --max-think-s 2"
    result = replay(tokdyno, serve(words()), [chain(2, think=900, first=8)], flags).ends(0)
    assert column(result.requests, "prompt_tokens") == [128, 144]
    assert column(result.requests, "asked_output_tokens") == [5, 5]
    assert column(result.requests, "ideal_cached_tokens") == [0, 128]
    assert starts(result) == approx([0, 2.1], abs=0.02)


@pytest.mark.parametrize("threads", [1, 2])
def test_a_timed_cell_is_staggered_after_an_unmeasured_turn(tokdyno, threads):
    url = tokdyno.mock(CACHING)
    flags = f"--duration-s 5 --concurrency 8 --threads {threads}"
    result = replay(tokdyno, url, [chain(40, think=1)], flags).ends(0)
    firsts = {r["conversation"]: r for r in reversed(result.requests) if r["conversation"] < 8}
    assert len({r["turn"] for r in firsts.values()}) > 4
    assert all(r["cached_tokens"] == r["prompt_tokens"] - BLOCK for r in firsts.values())
    cell = result.cell
    assert (cell["session_replay"], cell["live_sessions_mean"]) == ("staggered", 8)
    assert cell["wall_s"] == approx(5, abs=0.06) and cell["session_s_p50"] is None
    assert max(column(result.requests, "t_sent")) < cell["t_start"] + 5
    assert cell["recomputed_tokens"] == 0


@pytest.mark.parametrize("threads", [1, 2])
def test_waits_shrink_only_while_nothing_is_in_flight(tokdyno, serve, threads):
    traces = [chain(9, think=100, name="a"), chain(9, think=104, name="b")]
    flags = f"--duration-s 22 --warmup 0 --concurrency 2 --threads {threads}"
    result = replay(tokdyno, serve(words()), traces, flags).ends(0)
    sent = [r["t_sent"] - result.cell["t_start"] for r in result.requests]
    assert sent == approx([0, 0, 10.1, 14.1], abs=0.1)
    assert (result.cell["session_replay"], result.cell["wall_s"]) == ("timed", approx(22))


def test_interactivity_is_the_slow_tenth(tokdyno, serve):
    steps = [step([1], out=20 + 5 * i) for i in range(11)]
    cell = replay(tokdyno, serve(words()), [trace(steps)]).ends(0).cell
    assert cell["interactivity_tok_s"] == approx(25 / 0.101, rel=0.02)


def truth(url):
    return json.loads(get(f"{url}/truth"))


def test_the_caches_account_is_the_mocks(tokdyno):
    url = tokdyno.mock(f"{CACHING} --cache-tokens 12000 --prefill-ms-per-token 0.05")
    traces = [chain(8, think=0.3 + i / 10, first=30 + 5 * i, name=str(i)) for i in range(6)]
    flags = f"--concurrency 5 --power prometheus:{url}/metrics --idle-seconds 1"
    result = replay(tokdyno, url, traces, flags).ends(0)
    cell, true = result.cell, truth(url)
    lost = true["ideal_cached_tokens"] - true["cached_tokens"]
    assert lost > 10000 and cell["recomputed_tokens"] == approx(lost, rel=0.01)
    prompt = cell["prompt_tokens"]
    assert cell["cache_hit_pct"] == approx(100 * true["cached_tokens"] / prompt, rel=0.01)
    assert cell["cache_ideal_pct"] == approx(100 * true["ideal_cached_tokens"] / prompt, rel=0.01)
    assert cell["recomputed_s"] == approx(lost * 0.05e-3, rel=0.1)
    assert cell["recomputed_j"] == approx(cell["recomputed_s"] * 203, rel=0.05)
    assert cell["j_per_session"] == approx(cell["energy_j"] / 6)
    assert cell["sessions_per_kw"] == approx(cell["live_sessions_mean"] / cell["avg_power_w"] * 1e3)
    assert "off or too small even for 5 live sessions" in result.out


@pytest.mark.long
def test_a_search_finds_where_the_cache_gives_out(tokdyno):
    # A session of 2,048 tokens needs 128 blocks, and a miss makes the first token 200 ms late.
    url = tokdyno.mock(f"{CACHING} --cache-tokens {20 * 2048 + 200} --prefill-ms-per-token 0.1")
    traces = [chain(2000, think=1, first=32, growth=0)]
    flags = "--search max-load --slo ttft:100 --duration-s 6 --repeats 3 --idle-seconds 1"
    result = replay(tokdyno, url, traces, f"{flags} --power prometheus:{url}/metrics").ends(0)
    search = result.summary["search"]
    assert search["best"]["concurrency"] == approx(20, rel=0.1)
    assert "live sessions" in search["finding"] and search["finding"].count("95% interval") == 2
    assert "The prefix cache gives out between" in result.variant["cache_finding"]
    assert "Where the prefix cache gives out" in (result.folder / "report.html").read_text()


@pytest.mark.parametrize("api", ["completions", "responses", "messages"])
def test_any_api_that_generates(tokdyno, api):
    cell = replay(tokdyno, tokdyno.mock(CACHING), [chain(3)], f"--api {api}").ends(0).cell
    assert (cell["prompt_tokens"], cell["cached_tokens"]) == (15 * BLOCK, 9 * BLOCK)


@pytest.mark.skipif(not (BUILD / "tokdyno-mpi").exists(), reason="tokdyno-mpi is not built: no MPI")
def test_over_ranks(tokdyno):
    url = tokdyno.mock(CACHING)
    as_job(tokdyno)
    traces = [chain(3, name=name) for name in "abcdef"]
    result = replay(tokdyno, url, traces, "--concurrency 3").ends(0)
    assert sorted(column(result.requests, "prompt_id")) == sorted("abcdef" * 3)
    cell = result.cell
    assert (cell["n_shares"], cell["cached_tokens"], cell["recomputed_tokens"]) == (
        3,
        54 * BLOCK,
        0,
    )


def test_a_failed_turn_ends_only_its_session(tokdyno, serve):
    server = serve(words(lambda request: request.tokens == 99 and refusal(500, "broken")))
    bad = trace([step([1]), subagent(1, [step([2], out=99)]), subagent(9, [step([3])]), step([1])])
    result = replay(tokdyno, server, [bad, chain(3, name="good")]).ends(1)
    assert column(result.requests, "prompt_id") == ["one"] * 2 + ["good"] * 3
    assert (result.cell["status"], result.cell["n_context_overflows"]) == ("failed", 0)


@pytest.mark.parametrize(("others", "is_valid"), [(200, True), (20, False)])
def test_overflows_are_counted_and_over_one_in_a_hundred_void_the_cell(tokdyno, others, is_valid):
    traces = [chain(9, growth=5, name="long"), chain(others, think=0, growth=0)]
    result = replay(tokdyno, tokdyno.mock("--context 1000 --tpot-ms 0.5"), traces)
    cell = result.cell
    assert (cell["n_requests"], cell["n_context_overflows"]) == (others + 4, 1)
    assert (cell["valid"], cell["flags"]) == (is_valid, ["context_overflow"])
    assert "6 of the sessions'" in result.err and "session_scale of 0.35" in result.err


def test_the_preset_needs_no_file(tokdyno):
    flags = "--preset agents --session-scale 0.01 --concurrency 16 --duration-s 30 --out run"
    url = tokdyno.mock(CACHING)
    result = tokdyno("run", "--url", url, "--power", "none", *flags.split()).ends(0)
    assert result.cell["sessions"] == "synthetic at scale 0.01"
    assert result.cell["cache_ideal_pct"] > 85 and "Agent sessions" in result.out


def test_real_traces_keep_their_lengths(tokdyno):
    folder = reference("agent-traces")

    def lengths(entry):
        return [entry["in"]] if "in" in entry else sum(map(lengths, entry["requests"]), [])

    url = tokdyno.mock(CACHING)
    result = replay(tokdyno, url, folder, "--concurrency 12 --max-think-s 0.01")
    for file in folder.glob("*.json"):
        recorded = json.loads(file.read_text())
        own = [r for r in result.requests if r["prompt_id"] == recorded["id"]]
        assert column(sorted(own, key=lambda r: r["turn"]), "prompt_tokens") == lengths(recorded)
    assert result.cell["cache_ideal_pct"] == approx(89.0, abs=1)  # by AIPerf 0.13


def nested(depth):
    return [subagent(0, nested(depth - 1))] if depth else [step([1])]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (trace([step([1]), {"t": 1, "in": 5}]), "request 2: it lacks a length"),
        (trace([step([1]) | {"in": "many"}]), 'request 1: its "in" is no number'),
        (trace([step([1]) | {"in": -1}]), "request 1: its input must have 0 to"),
        (trace([step([1]) | {"hash_ids": 3}]), '"hash_ids" is no list'),
        (trace(nested(9)), "nested over 8 deep"),
        (trace([step([])] * 5001), "limit of 5,000 requests"),
        (trace([]), "no requests"),
        ({"input_length": 5, "output_length": 5}, "for single requests, use trace"),
        ('{"requests": [{"in": 5,', "cut short"),
        ("", "no sessions"),
    ],
)
def test_a_bad_trace_is_named(tokdyno, serve, text, complaint):
    (folder := tokdyno.home / "traces").mkdir()
    (folder / "a.json").write_text(json.dumps(chain(2), indent=2))
    (folder / "b.json").write_text(text if isinstance(text, str) else json.dumps(text))
    server = serve()
    replay(tokdyno, server, folder).refuses(2, "b.json", complaint)
    assert server.requests == []


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        ("--rate 2", "need the load closed"),
        ("--turns 2", "their own prompts"),
        ("--api embeddings", "generates no tokens"),
        ("--session-header X:y", "only the name"),
        ("--search max-load --slo ttft:9 --requests 5", "duration_s"),
    ],
)
def test_keys_that_do_not_go_with_sessions(tokdyno, serve, flags, complaint):
    replay(tokdyno, serve(), [chain(2)], flags).refuses(2, complaint)


def test_other_sessions_are_other_work(tokdyno):
    url = tokdyno.mock(CACHING)
    replay(tokdyno, url, [chain(3)], "--out a").ends(0)
    replay(tokdyno, url, [chain(3)], "--out b --max-think-s 0").ends(0)
    compared = tokdyno("compare", "a", "b")
    assert "the sessions' content" in compared.out + compared.err


def test_a_reply_that_ends_at_an_unstated_window_is_an_overflow(tokdyno, serve):
    def ends_early(request):
        tokens = usage(1, len(request.prompt.split()))
        return delta(content="a") + finish("model_context_window_exceeded") + tokens + DONE

    cell = replay(tokdyno, serve(words(ends_early)), [chain(2)]).cell
    assert cell["n_context_overflows"] == 2 and not cell["valid"]


def test_short_replies_are_lengthened_to_a_providers_least(tokdyno, serve):
    server = serve(Provider(least_tokens=16))
    replay(tokdyno, server, [trace([step(range(4), out=3), step(range(5), out=30)])]).ends(0)
    assert [request.tokens for request in server.measured] == [16, 30]


def test_the_preset_is_refused_for_an_api_that_generates_nothing(tokdyno):
    flags = "--url http://localhost:1 --preset agents --api embeddings --dry-run"
    assert "generates no tokens" in tokdyno("run", *flags.split()).ends(2).err
