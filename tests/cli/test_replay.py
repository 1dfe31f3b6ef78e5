"""Whole request bodies from a log."""

import json

import pytest
from pytest import approx

from harness import column, write_lines
from scripted_server import steady

TOOL = {"type": "function", "function": {"name": "find", "parameters": {"type": "object"}}}


def body(number, **more):
    messages = [
        {"role": "system", "content": "Be brief. é\n"},
        {"role": "user", "content": f"Question {number}"},
        {"role": "tool", "tool_call_id": "c", "content": "42"},
    ]
    return {"messages": messages, "max_tokens": 3 + number, "seed": 2**60, **more}


def replay(tokdyno, server, lines, flags=""):
    write_lines(tokdyno.home / "log.jsonl", lines)
    usual = "--replay log.jsonl --repeats 1 --min-window-s 0 --out run --power none"
    usual += "" if "trace" in flags else " --concurrency 1"
    return tokdyno("run", "--url", getattr(server, "url", server), *f"{usual} {flags}".split())


def test_bodies_are_sent_as_they_are_but_for_model_and_stream(tokdyno, serve):
    schema = {"type": "json_schema", "json_schema": {"name": "a", "schema": {"type": "object"}}}
    bodies = [body(0, tools=[TOOL]), body(1, response_format=schema), body(2, temperature=0.7)]
    lines = [
        bodies[0] | {"model": "theirs", "stream": False},
        {"custom_id": "second", "method": "POST", "url": "/v1/chat/completions", "body": bodies[1]},
        {"timestamp": 5, "request": bodies[2]},
    ]
    server = serve(steady)
    result = replay(tokdyno, server, lines, "--requests 3").ends(0)
    ours = {"model": "m", "stream": True, "stream_options": {"include_usage": True}}
    assert [request.body for request in server.measured] == [each | ours for each in bodies]
    assert column(result.requests, "prompt_id") == ["line 1", "second", "line 3"]
    assert result.cell["generated_tokens"] == 12 and result.cell["flags"] == []


def test_each_cell_goes_on_where_the_last_one_stopped(tokdyno, serve):
    server = serve(steady)
    result = replay(tokdyno, server, map(body, range(5)), "--requests 2 --repeats 3").ends(0)
    assert [request.tokens for request in server.measured] == [3, 4, 5, 6, 7, 3]
    assert "being sent again" in result.err


@pytest.mark.parametrize(
    "times",
    [
        [10, 12, 10.5],
        [1715364946000, 1715364948000, 1715364946500],
        ["2024-05-10T18:15:46Z", "2024-05-10 18:15:48", "2024-05-10T20:15:46.5+02:00"],
    ],
)
def test_a_logs_own_timestamps(tokdyno, serve, times):
    server = serve(steady)
    lines = [body(number, timestamp=time) for number, time in enumerate(times)]
    replay(tokdyno, server, lines, "--load trace --trace-speed 2").ends(0)
    start = server.measured[0].arrived
    assert [r.arrived - start for r in server.measured] == approx([0, 0.25, 1], abs=0.02)
    assert [r.tokens for r in server.measured] == [3, 5, 4]
    assert "timestamp" not in server.measured[0].body


@pytest.mark.parametrize("stream", ["--stream", "--no-stream"])
@pytest.mark.parametrize(
    ("api", "line"),
    [
        ("chat", body(5, tools=[TOOL], tool_choice="required")),
        ("messages", body(5, tools=[{"name": "find"}], tool_choice={"type": "any"})),
        ("responses", {"input": "a", "tools": [{"name": "find"}], "tool_choice": "required"}),
    ],
)
def test_tool_calls_are_counted_on_every_api(tokdyno, api, line, stream):
    cell = replay(tokdyno, tokdyno.mock(), [line], f"--api {api} --requests 2 {stream}").cell
    assert (cell["valid"], cell["n_tool_calls"]) == (True, 2)


def test_batches_of_any_size_are_replayed(tokdyno):
    lines = [{"query": "q", "documents": ["a", "b", "c"], "top_n": 2}, {"documents": ["d"]}]
    cell = replay(tokdyno, tokdyno.mock(), lines, "--api rerank --requests 2").ends(0).cell
    assert cell["n_items"] == 4 and cell["items_per_s"] > 0


def test_a_cache_that_serves_a_log_sent_again_is_flagged(tokdyno):
    line = {"messages": [{"role": "user", "content": "word " * 300}], "max_tokens": 20}
    cell = replay(tokdyno, tokdyno.mock("--prefix-cache"), [line], "--requests 5").cell
    assert "cache_hits" in cell["flags"] and cell["ttft_p50_ms"] is None


@pytest.mark.parametrize(
    ("line", "flags", "words"),
    [
        ("{broken", "", "JSON"),
        ('{"messages": [], "top_p": NaN}', "", "NaN"),
        ("5", "", "no JSON object"),
        ('{"prompt": "a"}', "", 'no "messages"'),
        ('{"url": "/v1/embeddings", "body": {"input": "a"}}', "", "request for embeddings"),
        (json.dumps(body(1, n=2)), "", "several replies"),
        (json.dumps(body(1, max_tokens=-1)), "", "limit on tokens"),
        (json.dumps(body(1)), "--load trace", "no timestamp"),
        (json.dumps(body(1, timestamp="soon")), "--load trace", "timestamp cannot be read"),
        ('{"messages": []}', "--max-total-tokens 9999", "no limit on tokens"),
    ],
)
def test_a_bad_line_is_named_by_its_number(tokdyno, line, flags, words):
    (tokdyno.home / "log.jsonl").write_text(f"{json.dumps(body(0, timestamp=0))}\n\n{line}\n")
    result = tokdyno("run", "--url", "http://127.0.0.1:1", "--replay", "log.jsonl", *flags.split())
    result.refuses(2, "log.jsonl:3", words)


def test_a_changed_log_is_other_work(tokdyno, serve):
    server = serve(steady)
    replay(tokdyno, server, [body(0)], "--requests 2 --out a").ends(0)
    replay(tokdyno, server, [body(0, seed=1)], "--requests 2 --out b").ends(0)
    assert "the replay's content" in tokdyno("compare", "a", "b").ends(1).err
    replay(tokdyno, server, [body(0)], "--temperature 1").refuses(2, "sent as they are")


def test_a_resumed_run_goes_on_where_it_stopped(tokdyno, serve):
    server = serve(steady)
    for limit in ("--max-cells 1", ""):
        replay(tokdyno, server, map(body, range(9)), f"--requests 2 --repeats 2 {limit}")
    assert [request.tokens for request in server.measured] == [3, 4, 5, 6]
