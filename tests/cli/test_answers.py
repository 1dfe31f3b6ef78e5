"""The answer check, answers between runs, and grading by the user's own data."""

import hashlib
import itertools
import json
import random

import pytest
from pytest import approx

from harness import column, write_lines
from scripted_server import DONE, delta, document, event, finish, refusal, steady, usage

PACE = "--ttft-ms 5 --tpot-ms 1"


def model(logprobs="chat", when_busy=None, shift=0.0, copies=False, key="content"):
    """A script whose words follow from the prompt. `when_busy` changes the words and their
    runners-up while others are being served."""
    running = set()

    def script(request):
        if logprobs == "refused" and "logprobs" in request.body:
            yield refusal(400, "unknown field: logprobs")
            return
        running.add(id(request))
        yield 0.01
        seed = hashlib.sha256(request.prompt.encode()).hexdigest()
        words = [f" w{seed[i : i + 3]}" for i in range(request.tokens)]
        if copies and request.prompt.startswith("Copy"):
            words = ([f" {word}" for word in request.prompt.split("\n")[1].split()] * 2)[
                : len(words)
            ]
        tokens = [(word, word + "b", 0.2 if i % 4 == 3 else 5) for i, word in enumerate(words)]
        if when_busy and len(running) > 1:
            tokens = when_busy(tokens)
        for word, second, margin in tokens:
            yield 0.001
            yield token_event(
                logprobs if "logprobs" in request.body else None,
                key,
                word,
                {word: -0.5 - shift, second: -0.5 - shift - margin, " z": -9},
            )
        running.remove(id(request))
        yield finish() + usage(len(tokens)) + DONE

    return script


def token_event(shape, key, word, top):
    listed = [{"token": token, "logprob": value} for token, value in top.items()]
    shapes = {
        "chat": {"content": [listed[0] | {"top_logprobs": listed}]},
        "columns": {"token_logprobs": [top[word]], "tokens": [word], "top_logprobs": [top]},
    }
    return event({"choices": [{"delta": {key: word}, "logprobs": shapes.get(shape)}]})


def at_a_tie(tokens):
    """As a healthy quantised server: the runner-up wins a near tie, and all after it differs."""
    word, second, margin = tokens[3]
    return [*tokens[:3], (second, word, margin), *garbage(tokens[4:])]


def garbage(tokens):
    return [(f" g{random.randrange(10**6)}", " y", 5) for _ in tokens]


def late_garbage(tokens):
    return tokens[:5] + garbage(tokens[5:])


def verdict(cell):
    return cell["answer_check"], cell["answers_checked"], cell["answers_wrong"], cell["valid"]


def test_a_healthy_server_is_checked_after_the_window_by_short_unmeasured_requests(tokdyno, serve):
    server = serve(model())
    result = tokdyno.run(server, "--concurrency 4").ends(0)
    assert verdict(result.cell) == ("logprobs", 12, 0, True)
    after = [r for r in server.requests if r.arrived > result.cell["t_end"] and r.method == "POST"]
    assert len(after) == 12 and not any(r.measured or r.tokens > 16 for r in after)
    assert all(r.body["temperature"] == 0 and "ignore_eos" not in r.body for r in after)
    assert "Of 12 answers under load, 0 were wrong" in result.out
    assert "Answers checked" in (result.folder / "report.html").read_text()


@pytest.mark.parametrize("shape", ["chat", "columns"])
def test_a_change_at_a_near_tie_is_right_and_one_elsewhere_is_wrong(tokdyno, serve, shape):
    cell = tokdyno.run(serve(model(shape, at_a_tie)), "--concurrency 4").ends(0).cell
    assert verdict(cell) == ("logprobs", 12, 0, True) and cell["answers_changed"] == 12
    cell = tokdyno.run(serve(model(shape, late_garbage)), "--concurrency 4 --again").ends(1).cell
    assert verdict(cell) == ("logprobs", 12, 12, False) and cell["flags"] == ["wrong_answers"]
    assert "where the idle server said" in cell["reason"] and " g" in cell["reason"]


@pytest.mark.parametrize(
    ("options", "method"),
    [
        ({"logprobs": "refused", "copies": True}, "copies"),
        ({"logprobs": None, "copies": True}, "copies"),
        ({"logprobs": None}, "openings"),
        ({"logprobs": None, "key": "reasoning_content"}, "openings"),
        ({"key": "reasoning_content"}, "logprobs"),
    ],
)
def test_the_means_that_remain(tokdyno, serve, options, method):
    cell = tokdyno.run(serve(model(when_busy=at_a_tie, **options)), "--concurrency 4").ends(0).cell
    assert verdict(cell) == (method, 12, 0, True)
    result = tokdyno.run(serve(model(when_busy=garbage, **options)), "--concurrency 4 --again")
    assert result.ends(1).cell["flags"] == ["wrong_answers"]


@pytest.mark.parametrize(
    ("words", "why"), [(random.random, "did not repeat its answers"), (str, "showed no text")]
)
def test_a_server_that_cannot_be_checked_is_not_wrong(tokdyno, serve, words, why):
    def script(request):
        if "answer-check" not in request.headers["x-request-id"]:
            yield from steady(request)
        else:
            yield delta(content=str(words())) + finish() + usage(1) + DONE

    result = tokdyno.run(serve(script)).ends(0)
    assert verdict(result.cell) == ("unchecked", None, None, True) and why in result.out


@pytest.mark.parametrize(
    ("flags", "is_on"),
    [
        ("--warmup 0", False),
        ("--price-per-mtok-in 1 --price-per-mtok-out 1", False),
        ("--max-total-tokens 100000", False),
        ("--no-check-answers", False),
        ("--warmup 0 --check-answers", True),
    ],
)
def test_when_it_is_on(tokdyno, serve, flags, is_on):
    server = serve()
    assert bool(tokdyno.run(server, flags).ends(0).cell["answers_checked"]) == is_on
    assert any("logprobs" in request.body for request in server.requests) == is_on


@pytest.mark.parametrize("api", ["chat", "completions", "responses", "messages"])
@pytest.mark.parametrize("stream", ["--stream", "--no-stream"])
def test_faults_above_some_load_and_swapped_streams(tokdyno, api, stream):
    for fault, healthy in (("wrong-when-busy --fault-users 4", 4), ("swap-streams", 1)):
        flags = f"--api {api} {stream} --concurrency {healthy},5 --again"
        cells = tokdyno.run(tokdyno.mock(f"{PACE} --fault {fault}"), flags).ends(1).cells
        flags_by_users = {cell["concurrency"]: cell["flags"] for cell in cells}
        assert flags_by_users == {healthy: [], 5: ["wrong_answers"]}


@pytest.mark.long
def test_one_wrong_reply_in_ten_is_caught_in_three_repeats(tokdyno):
    caught = 0
    for seed in range(40):
        url = tokdyno.mock(f"{PACE} --fault wrong-sometimes --fault-every 10 --seed {seed}")
        result = tokdyno.run(url, "--concurrency 4 --repeats 3 --again")
        caught += any("wrong_answers" in cell["flags"] for cell in result.cells)
        assert all("wrong_answers" in row["flags"] for row in result.summary["rows"] if result.code)
        tokdyno.stop_all()
    assert caught >= 38


def test_a_fault_that_needs_a_full_cache_shows_only_inside(tokdyno):
    url = tokdyno.mock(f"{PACE} --fault wrong-when-full --cache-tokens 4000")
    flags = "--concurrency 4 --input-tokens 1000 --output-tokens 200"
    assert tokdyno.run(url, flags).ends(0).cell["answers_wrong"] == 0
    inside = f"{flags} --check-answers-inside --again"
    assert tokdyno.run(url, inside).ends(1).cell["flags"] == ["wrong_answers"]
    cell = tokdyno.run(url, f"{inside} --concurrency 2").ends(0).cell
    assert cell["answers_checked"] > 12 and cell["n_requests"] == 2


def test_a_search_names_the_highest_load_that_is_still_right(tokdyno):
    url = tokdyno.mock(f"{PACE} --fault wrong-when-busy --fault-users 6")
    result = tokdyno.run(url, "--search max-load --slo ttft:5000 --min-window-s 0.1")
    search = result.summary["search"]
    assert (search["best"]["concurrency"], search["range_high"]) == (6, 7)
    assert "gave wrong answers" in search["finding"]


@pytest.mark.parametrize(("back", "is_valid"), [(1, True), (2, False)])
def test_a_reply_that_holds_another_users_mark(tokdyno, serve, back, is_valid):
    marks = ["none"]

    def script(request):
        if request.measured:
            marks.append(request.prompt[:12])
            yield delta(content=f"You said {marks[-back]}.")
        yield from steady(request, tokens=request.tokens - request.measured)

    cell = tokdyno.run(serve(script), "--requests 3 --no-ignore-eos").cell
    assert (cell["valid"], cell["answers_wrong"]) == (is_valid, 0 if is_valid else 2)


def test_a_wrong_answer_stays_text(tokdyno, serve):
    def hostile(tokens):
        return [("<script>\x1b[2J", " y", 5), *tokens[1:]]

    result = tokdyno.run(serve(model(when_busy=hostile)), "--concurrency 2").ends(1)
    assert "<script>" in result.out and "\x1b" not in result.out + result.err
    assert "&#60;script&#62;" in (result.folder / "report.html").read_text()


def test_embeddings_are_compared_by_their_vectors(tokdyno, serve):
    def embedder(error):
        running = []

        def script(request):
            running.append(request)
            yield 0.01
            draws = [random.Random(text) for text in request.body["input"]]
            noise = error * (len(running) > 1)
            vectors = [[d.gauss(0, 1) + random.gauss(0, noise) for _ in range(300)] for d in draws]
            yield 0.01
            running.pop()
            yield document(200, {"data": [{"embedding": vector} for vector in vectors]})

        return script

    flags = "--api embeddings --concurrency 3 --repeats 1 --min-window-s 0 --power none --again"
    for error, wrong in ((0.01, 0), (1, 12)):
        result = tokdyno("run", "--url", serve(embedder(error)).url, *flags.split(), "--out", "run")
        assert verdict(result.cell) == ("vectors", 12, wrong, not wrong)


def test_answers_between_runs(tokdyno, serve):
    scripts = {
        "base": model(),
        "again": model(),
        "shifted": model(shift=0.04),
        "noisy": model(shift=0.04, when_busy=at_a_tie),
        "other": model(copies=True),
        "plain": model(None),
    }
    for name, script in scripts.items():
        tokdyno.run(serve(script), f"--concurrency 2 --out {name}").ends(0)
    tokdyno.run(serve(model()), "--no-check-answers --out unchecked").ends(0)

    def compared(name, code):
        result = tokdyno("compare", "base", name, "--answers", "--format", "json").ends(code)
        return json.loads(result.out)["answers"][0]

    assert compared("again", 0)["change"] == 0
    assert compared("shifted", 1)["change"] == approx(0.04)
    assert compared("noisy", 0)["subject_noise"] == approx(0.05)
    assert compared("other", 1)["n_changed"] == 4
    assert compared("plain", 0)["measure"] == "text"
    assert compared("unchecked", 1)["same"] is None
    assert "Walrus" in tokdyno("compare", "base", "other", "--answers").ends(1).out
    tokdyno("compare", "base", "again", "--answers", "--format", "svg").refuses(2, "table, md or")


def test_a_campaign_sets_each_variant_against_the_first(tokdyno, serve):
    urls = {"first": serve(model()).url, "same": serve(model()).url}
    urls["lossy"] = serve(model(shift=0.3)).url
    study = "".join(f'[[variant]]\nname = "{n}"\nbase_url = "{url}"\n' for n, url in urls.items())
    (tokdyno.home / "study.toml").write_text(study)
    flags = "--output-tokens 20 --concurrency 2 --repeats 1 --min-window-s 0 --power none --out run"
    lines = map(str.split, tokdyno("run", "study.toml", *flags.split()).ends(0).out.splitlines())
    assert {w[0]: w[2] for w in lines if w[1:2] == ["first"]} == {"same": "same", "lossy": "differ"}


def saying(reply_to):
    def script(request):
        if not request.measured:
            yield from steady(request)
            return
        yield 0.01
        yield delta(**reply_to(request)) + finish("stop") + usage(1) + DONE

    return script


def test_accuracy_by_expected_answers_and_the_gate(tokdyno, serve):
    cases = [
        ("Paris", "It is paris.", True),
        ("Paris", "Comparison", False),
        (1234, "1,000 and 234 make 1,234.", True),
        ("So it is 18.\n#### 18", "18 less 1 is 17", False),
    ]
    lines = [{"text": f"Case {i}", "expected": case[0]} for i, case in enumerate(cases)]
    write_lines(tokdyno.home / "quiz.jsonl", [*lines, {"text": "Case 0, ungraded"}])
    server = serve(saying(lambda r: {"content": cases[int(r.prompt.split("Case ")[1][0])][1]}))
    flags = "--prompts quiz.jsonl --requests 10 --no-shuffle --repeats 2"
    result = tokdyno.run(server, flags).ends(0)
    assert column(result.requests[:5], "correct") == [True, False, True, False, None]
    assert column(result.requests[:1], "answer") == [None]
    assert not any("ignore_eos" in request.body for request in server.measured)
    (row,) = result.summary["rows"]
    spread = row["spread"]["accuracy_pct"]
    assert (row["accuracy_pct"], row["n_graded"], row["natural_lengths"]) == (50, 8, True)
    assert (spread["ci_low"], spread["ci_high"]) == approx((15.0, 85.0), abs=0.1)

    worse = serve(
        saying(lambda request: {"content": "Paris" if "1" in request.prompt[13:] else "?"})
    )
    tokdyno.run(worse, f"{flags} --out worse").ends(0)
    assert "accuracy_pct" in tokdyno("compare", "run", "worse", "--fail-if-worse", 5).ends(1).err
    forced = tokdyno.run(serve(), f"{flags} --ignore-eos --again").ends(0)
    assert column(forced.cells, "accuracy_pct") == [None] * 2 and "not graded" in forced.err


def test_replies_to_a_schema_or_a_tool(tokdyno, serve):
    schema = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}
    formatted = {"response_format": {"type": "json_schema", "json_schema": {"schema": schema}}}
    tools = {"tools": [{"type": "function", "function": {"name": "count", "parameters": schema}}]}

    def call(name, arguments):
        return {"tool_calls": [{"index": 0, "function": {"name": name, "arguments": arguments}}]}

    cases = [
        (formatted, {"content": ' {"n": 3}\n'}, True),
        (formatted, {"content": '{"n": "3"}'}, False),
        (formatted, {"content": '{"n": 3'}, False),
        (formatted, {"content": '{"n": 3} and more'}, False),
        (tools, {"content": "I will count. "} | call("count", '{"n": 1}'), True),
        (tools, call("count", "{}"), False),
        (tools, call("other", '{"n": 1}'), False),
        (tools, {"content": "No need."}, None),
        (tools | {"tool_choice": "required"}, {"content": "No."}, False),
        ({}, {"content": "Plain."}, None),
        (tools | {"tool_choice": "none"}, call("count", '{"n": 1}'), False),
        (tools | {"tool_choice": {"function": {"name": "sum"}}}, call("count", '{"n": 1}'), False),
    ]
    bodies = [
        {"messages": [{"content": str(i)}], "max_tokens": 20} | c[0] for i, c in enumerate(cases)
    ]
    write_lines(tokdyno.home / "log.jsonl", bodies)
    server = serve(saying(lambda request: cases[int(request.prompt)][1]))
    result = tokdyno.run(server, "--replay log.jsonl --requests 12").ends(0)
    assert column(result.requests, "schema_valid") == [case[2] for case in cases]
    assert (result.cell["schema_valid_pct"], result.cell["n_schema_checked"]) == (20, 10)

    replies = itertools.cycle(['{"n": 1}', "[]"])
    server = serve(saying(lambda request: {"content": next(replies)}))
    flags = "--requests 4 --no-ignore-eos --again --extra-body"
    assert tokdyno.run(server, flags, json.dumps(formatted)).cell["schema_valid_pct"] == 50


def test_garbage_that_comes_without_logprobs_is_wrong(tokdyno, serve):
    script = model(when_busy=lambda tokens: tokens[:2] + [("!", "?", 1)] * (len(tokens) - 2))

    def without_logprobs(request):
        for step in script(request):
            yield delta(content="!") if isinstance(step, bytes) and b'"!"' in step else step

    cell = tokdyno.run(serve(without_logprobs), "--concurrency 4").ends(1).cell
    assert cell["answers_wrong"] == cell["answers_checked"] > 0


def test_wrong_answers_outlast_a_resume_and_limit_a_fleet(tokdyno):
    url = tokdyno.mock(f"{PACE} --fault wrong-sometimes --fault-every 20")
    flags = "--load closed --concurrency 2 --requests 4 --repeats 4 --slo ttft:900"
    first = tokdyno.run(url, flags).ends(1)
    cells = first.cells
    assert {True, False} == set(column(cells, "valid"))
    assert "--redo flags=wrong_answers" in first.err
    assert tokdyno.run(url, f"{flags} --resume").ends(1).cells == cells
    assert "gave wrong answers" in tokdyno("size", "run", "--users", 10).ends(1).err
    redone = tokdyno.run(url, f"{flags} --redo flags=wrong_answers").cells
    assert max(column(redone, "attempt")) == 2
