"""Perplexity through prompt log-probabilities, against a model whose every value is known."""

import dataclasses
import json
import math
import re
import shutil
import signal
import statistics
import zlib
from collections.abc import Callable

import pytest

from harness import ROOT, wait_for
from scripted_server import Raw, document, refusal, steady

BOS, GENERATED = 1, -77.0
TEXT = "".join(
    f"Boat {n} came{' back' * (n % 4)} late,  né à Tromsø.\n\n\tIt was " for n in range(200)
)
FIELDS = ("", "_method", "_window", "_samples", "_tokens", "_error_pct", "_basis")
SMALL = "--perplexity-text text.txt --perplexity-window 100 --perplexity-samples 3"
MAX_PAGES = {"/v1/models": {"data": [{"id": "m", "owned_by": ""}]}, "/version": {"version": "26"}}


def logprob(before, token):
    return -0.1 - (3 * before + token) % 97 / 10


@dataclasses.dataclass
class Model:
    """Answers as vLLM does. `spoil` may change the values of any prompt over 50 tokens."""

    opening: tuple = ()
    pieces: str = r" ?\w+|\s|."
    tokenizes: bool = True
    takes_ids: bool = True
    first_value: tuple = (None,)
    context: int = 10**9
    spoil: Callable = list

    def encode(self, text, special=True):
        ids = [2 + zlib.crc32(piece.encode()) % 50000 for piece in re.findall(self.pieces, text)]
        return [*(self.opening if special else ()), *ids]

    def __call__(self, request):
        if request.path == "/tokenize":
            ids = self.encode(request.prompt, request.body["add_special_tokens"])
            return [document(200, {"tokens": ids}) if self.tokenizes else refusal(404, "no")]
        if request.body["stream"]:
            return steady(request)
        assert (request.path, request.tokens) == ("/v1/completions", 1)
        assert "stream_options" not in request.body
        if isinstance(request.prompt, list) and not self.takes_ids:
            return [refusal(400, "prompt must be a string")]
        return [self.complete(request.prompt)]

    def complete(self, prompt):
        ids = (prompt if isinstance(prompt, list) else self.encode(prompt))[: self.context]
        values = [*self.first_value, *map(logprob, ids, ids[1:]), GENERATED]
        values = self.spoil(values) if len(ids) > 50 else values
        if isinstance(values, Raw):
            return values
        reply = {
            "choices": [{"text": "x", "logprobs": {"tokens": ["?"], "token_logprobs": values}}],
            "usage": {"prompt_tokens": len(ids), "completion_tokens": 1},
        }
        broken = b'"\\ud83d", "\xe2\x82", "\\u0000"'
        return document(200, json.dumps(reply).encode().replace(b'"?"', broken))


def measure(tokdyno, server, flags="", text=TEXT):
    (tokdyno.home / "text.txt").write_text(text)
    shutil.rmtree(tokdyno.home / "run", ignore_errors=True)
    result = tokdyno.run(server, f"{SMALL} {flags}")
    assert result.code == 0, result.err
    return result.variant


def windows_sent(server):
    asked = [request.prompt for request in server.requests if request.body.get("echo")]
    return [prompt for prompt in asked if len(prompt) > (75 if isinstance(prompt, str) else 20)]


def assert_figures(variant, windows, unscored=1):
    losses = [[-logprob(*pair) for pair in zip(w, w[1:], strict=False)] for w in windows]
    losses = [window[unscored - 1 :] for window in losses]
    every = [loss for window in losses for loss in window]
    error = statistics.stdev(map(statistics.mean, losses)) / math.sqrt(len(windows))
    assert variant["perplexity"] == pytest.approx(math.exp(statistics.mean(every)), rel=1e-9)
    assert variant["perplexity_error_pct"] == pytest.approx(100 * error, rel=1e-6)
    assert variant["perplexity_method"] == "logprobs"
    assert variant["perplexity_samples"] == len(windows)
    assert variant["perplexity_tokens"] == len(every)


def assert_no_figure(variant, reason):
    assert [variant[f"perplexity{field}"] for field in FIELDS] == [None] * len(FIELDS)
    assert reason in variant["perplexity_note"]


@pytest.mark.parametrize("opening", [(), (BOS,), (BOS, 0)])
def test_windows_of_ids_follow_each_other_and_open_as_the_server_would(tokdyno, serve, opening):
    model = Model(opening)
    server = serve(model)
    variant = measure(tokdyno, server)
    ids, room = model.encode(TEXT, special=False), 100 - len(opening)
    windows = [[*opening, *ids[n * room : (n + 1) * room]] for n in range(3)]
    assert windows_sent(server) == windows
    assert_figures(variant, windows, unscored=max(1, len(opening)))
    assert (variant["perplexity_window"], variant["perplexity_note"]) == (100, None)


def test_a_text_of_long_tokens_is_read_as_far_as_needed(tokdyno, serve):
    text = "".join(f" incomprehensibilities{n}" for n in range(5000))
    server, ids = serve(Model()), Model().encode(text)
    assert_figures(measure(tokdyno, server, text=text), [ids[:100], ids[100:200], ids[200:300]])
    assert max(len(r.prompt) for r in server.requests if r.path == "/tokenize") < len(text) / 4


@pytest.mark.parametrize(
    ("model", "pages"),
    [
        (Model((BOS,), tokenizes=False), None),
        (Model(takes_ids=False), None),
        (Model(tokenizes=False, first_value=()), MAX_PAGES),
    ],
    ids=["no route", "no ids", "max"],
)
def test_without_ids_the_text_is_sent_as_it_is(tokdyno, serve, model, pages):
    server = serve(model, pages=pages)
    variant = measure(tokdyno, server, "--perplexity-window 400 --echo-enabled")
    sent = windows_sent(server)
    windows = [model.encode(text) for text in sent]
    assert TEXT.startswith("".join(sent))
    assert [len(window) for window in windows] == pytest.approx([400] * 3, abs=3)
    assert_figures(variant, windows)


def test_the_work_is_counted_as_unmeasured(tokdyno, serve):
    server = serve(Model(tokenizes=False))
    variant = measure(tokdyno, server)
    others = [r for r in server.requests if r.path.endswith("completions") and not r.measured]
    assert len(server.measured) == 1
    assert variant["unmeasured_requests"] == len(others)
    assert variant["unmeasured_tokens"] == sum(request.tokens for request in others)


@pytest.mark.parametrize("tokenizes", [True, False])
def test_the_basis_is_equal_only_for_figures_that_compare(tokdyno, serve, tokenizes):
    def basis(flags="", text=TEXT, **traits):
        server = serve(Model(**{"tokenizes": tokenizes} | traits))
        return measure(tokdyno, server, flags, text)["perplexity_basis"]

    usual = basis()
    assert basis(spoil=lambda values: [value and 2 * value for value in values]) == usual
    others = [
        basis(text=TEXT.replace("Boat 1 ", "Ship 1 ")),
        basis("--perplexity-window 101"),
        basis("--perplexity-samples 2"),
        basis(opening=(BOS,)),
        basis(pieces=r" ?\w{1,5}|\s|."),
        basis(tokenizes=not tokenizes),
    ]
    assert len({None, usual, *others}) == 2 + len(others)


@pytest.mark.parametrize("tokenizes", [True, False])
def test_a_short_text_gives_its_whole_windows(tokdyno, serve, tokenizes):
    server = serve(Model(tokenizes=tokenizes))
    variant = measure(tokdyno, server, text="".join(f" w{n}" for n in range(199)))
    assert (variant["perplexity_samples"], variant["perplexity_tokens"]) == (1, 99)
    assert variant["perplexity_error_pct"] is None
    assert variant["perplexity_note"] == "the text fills 1 window, not 3"
    for text in ("", "Too short."):
        assert_no_figure(measure(tokdyno, server, text=text), "shorter than one window")


def test_windows_are_cut_to_a_known_context(tokdyno, serve):
    pages = {"/v1/models": {"data": [{"id": "m", "max_model_len": 88}]}}
    variant = measure(tokdyno, serve(Model(context=87), pages=pages))
    assert (variant["perplexity_window"], variant["perplexity_tokens"]) == (80, 3 * 79)
    assert "context is 88 tokens, so windows are 80, not 100" in variant["perplexity_note"]


def with_value(value):
    return Model(spoil=lambda values: [*values[:40], value, *values[41:]])


UNTRUSTED = {
    "null": (with_value(None), "no value"),
    "nan": (with_value(math.nan), "no value"),
    "infinite": (with_value(-math.inf), "no value"),
    "positive": (with_value(0.5), "gave 0.5"),
    "placeholder": (with_value(-9999.0), "gave -9999"),
    "zeros": (Model(spoil=lambda values: [value and 0 for value in values]), "one value for all"),
    "one short": (Model(spoil=lambda values: values[:-1]), "100 log-probabilities for 100"),
    "one over": (Model(spoil=lambda values: [*values, -1]), "102 log-probabilities for 100"),
    "shifted": (Model(spoil=lambda values: [*values[1:], -1]), "the first token"),
    "as max, but not max": (Model(first_value=()), "log-probabilities for"),
    "generated only": (Model(spoil=lambda values: values[-1:]), "ignores echo"),
    "cut ids": (Model(context=99), "read 99 tokens of a prompt of 100"),
    "cut text": (Model(context=90, tokenizes=False), "lower perplexity_window"),
    "error": (Model(spoil=lambda _: refusal(500, "out of memory")), "out of memory"),
    "half a reply": (Model(spoil=lambda _: document(200, b'{"choices":[{')), "not a completion"),
}


@pytest.mark.parametrize(("model", "reason"), UNTRUSTED.values(), ids=UNTRUSTED)
def test_values_that_cannot_be_trusted_give_no_figure(tokdyno, serve, model, reason):
    assert_no_figure(measure(tokdyno, serve(model)), reason)


def test_one_bad_window_spoils_the_figure(tokdyno, serve):
    server = serve(
        Model(spoil=lambda values: values if len(windows_sent(server)) < 3 else refusal(500, "no"))
    )
    assert_no_figure(measure(tokdyno, server), "window 3: ")


@pytest.mark.parametrize("engine", ["llama", "ollama"])
def test_real_servers_that_ignore_echo_give_no_figure(tokdyno, serve, engine):
    capture = Raw((ROOT / f"tests/fixtures/captures/{engine}-echo.response").read_bytes())
    server = serve(lambda request: steady(request) if request.body["stream"] else [capture])
    assert_no_figure(measure(tokdyno, server), "ignores echo")
    assert sum(request.body.get("stream") is False for request in server.requests) == 1


def test_a_max_that_fails_on_echo_costs_no_cell(tokdyno, serve):
    def script(request):
        return [refusal(500, "no")] if request.body.get("echo") else steady(request)

    server = serve(script, pages=MAX_PAGES)
    assert_no_figure(measure(tokdyno, server), "echo_enabled")
    assert not any(request.body.get("echo") for request in server.requests)
    assert_no_figure(measure(tokdyno, server, "--echo-enabled"), "--enable-echo")
    assert server.measured
    assert server.requests[-1].body.get("echo")


def test_an_interrupt_ends_it(tokdyno, serve):
    server = serve(lambda request: [60] if request.path == "/tokenize" else Model()(request))
    (tokdyno.home / "text.txt").write_text(TEXT)
    process = tokdyno.start_run(server, SMALL)
    wait_for(lambda: any(request.path == "/tokenize" for request in server.requests))
    process.send_signal(signal.SIGINT)
    assert tokdyno.finish(process).ends(130).variant.get("perplexity") is None


def test_a_missing_text_is_refused_before_any_request(tokdyno, serve):
    server = serve()
    tokdyno.run(server, SMALL).refuses(2, "text.txt")
    assert server.requests == []
