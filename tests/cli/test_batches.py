"""Embeddings and rerank."""

import pytest
from pytest import approx

from harness import column, read_lines
from results import as_json
from scripted_server import document

PACE = "--ttft-ms 10 --prefill-ms-per-token 0.1 --tokenize --template-tokens 2"
METERED = "--power auto --idle-seconds 0 --min-window-s 3"


def run(tokdyno, server, flags):
    usual = "--api embeddings --concurrency 1 --repeats 1 --min-window-s 0 --out run"
    usual += "" if "--power" in flags else " --power none"
    return tokdyno("run", "--url", getattr(server, "url", server), *f"{usual} {flags}".split())


def test_batch_size_is_an_axis_with_exact_lengths_and_joules_an_item(tokdyno):
    url = tokdyno.mock(f"{PACE} --sensor-period-s 0.01")
    result = run(tokdyno, url, f"--batch-size 1,8 --input-tokens 50 {METERED}").ends(0)
    one, eight = result.summary["rows"]
    assert [one["prompt_tokens_mean"], eight["prompt_tokens_mean"]] == [50, 400]
    assert [one["items_per_s"], eight["items_per_s"]] == approx([1 / 0.015, 8 / 0.05], rel=0.03)
    assert eight["j_per_item"] == approx(eight["avg_power_w"] / eight["items_per_s"], rel=0.03)
    assert eight["energy_error_pct"] < 5 and eight["flags"] == []
    of_tokens = ("generated_tokens", "throughput_tok_s", "ttft_p50_ms", "tok_per_j")
    assert [eight[name] for name in (*of_tokens, "natural_lengths")] == [None] * 5
    assert {(r["batch_size"], r["n_items"]) for r in result.requests} == {(1, 1), (8, 8)}
    assert "items/s" in result.out and "J/item" in result.out and "tok/s" not in result.out
    page = (result.folder / "report.html").read_text()
    assert "As batches grow" in page and "The least energy for an item" in page


def test_a_reranks_documents_and_query_have_their_lengths(tokdyno):
    flags = "--api rerank --input-tokens 50 --query-tokens 20 --batch-size 3"
    cell = run(tokdyno, tokdyno.mock(PACE), flags).ends(0).cell
    assert (cell["input_tokens"], cell["flags"]) == (50, [])
    assert cell["prompt_tokens_mean"] == 3 * (50 + 20 + 2)
    assert cell["n_items"] == 3 * cell["n_requests"]


def scores(request, field, name):
    return [{"index": i, name: 0.5} for i in range(len(request.body[field]))]


DIALECTS = {
    ("embeddings", "openai", "/embeddings", "input"): lambda r: {
        "data": [{"embedding": [1.0]} for _ in r.body["input"]]
    },
    ("embeddings", "tei", "/embed", "inputs"): lambda r: [[1.0]] * len(r.body["inputs"]),
    ("embeddings", "cohere", "/v2/embed", "texts"): lambda r: {
        "embeddings": {"float": [[1.0]] * len(r.body["texts"])}
    },
    ("rerank", "cohere", "/v2/rerank", "documents"): lambda r: {
        "results": scores(r, "documents", "relevance_score")
    },
    ("rerank", "tei", "/rerank", "texts"): lambda r: scores(r, "texts", "score"),
}


@pytest.mark.parametrize(("api", "dialect", "path", "field"), DIALECTS)
def test_the_probe_finds_the_dialect_and_no_text_is_sent_twice(
    tokdyno, serve, api, dialect, path, field
):
    def script(request):
        yield 0.01
        if request.path != path:
            yield document(404, b"not found")
        elif field not in request.body:
            yield document(422, {"error": f"missing field `{field}`"})
        else:
            yield document(200, DIALECTS[api, dialect, path, field](request))

    server = serve(script)
    result = run(tokdyno, server, f"--api {api} --batch-size 30 --requests 4").ends(0)
    assert result.variant["server"]["dialect"] == dialect and result.cell["n_items"] == 120
    assert result.cell["prompt_tokens"] is None
    assert len({text for request in server.measured for text in request.body[field]}) == 120


@pytest.mark.parametrize("api", ["embeddings", "rerank"])
@pytest.mark.parametrize(("fault", "words"), [("short", "has 3 "), ("not-finite", "not finite")])
def test_missing_or_broken_results_are_errors(tokdyno, api, fault, words):
    cell = run(tokdyno, tokdyno.mock(f"--fault {fault}"), f"--api {api} --batch-size 4").cell
    assert not cell["valid"] and words in cell["reason"] and cell["items_per_s"] is None


@pytest.mark.parametrize("api", ["embeddings", "rerank"])
@pytest.mark.parametrize("length", [280, 600])
def test_a_server_that_truncates_in_silence_is_prompt_cut(tokdyno, api, length):
    url = tokdyno.mock("--context 256 --fault cut-prompt --tokenize")
    cell = run(tokdyno, url, f"--api {api} --batch-size 4 --input-tokens {length}").ends(1).cell
    assert "prompt_cut" in cell["flags"] and not cell["valid"]


def test_both_searches_work_on_items(tokdyno):
    url = tokdyno.mock("--ttft-ms 100 --slots 6 --sensor-period-s 0.01")
    flags = "--batch-size 4 --search max-load --slo e2e:150 --requests-per-user 4 --repeats 2"
    assert run(tokdyno, url, flags).ends(0).summary["search"]["best"]["concurrency"] == 6
    least = run(tokdyno, url, f"--again --search min-energy --search-limit 16 {METERED}").ends(0)
    assert 6 <= least.summary["search"]["best"]["concurrency"] <= 16
    assert " J an item." in least.out


def test_comparisons_gates_costs_and_exports_are_of_items(tokdyno):
    for name, ms in (("fast", 10), ("slow", 20)):
        flags = f"--batch-size 2,4 --input-tokens 50 --repeats 3 --requests 5 --out {name}"
        prices = "--price-per-mtok-in 2 --price-per-hour 3.6"
        url = tokdyno.mock(f"--ttft-ms {ms} --prefill-ms-per-token 0 --tokenize")
        run(tokdyno, url, f"{flags} {prices}").ends(0)
    comparison = as_json(tokdyno, "compare", "fast", "slow", "--fail-if-worse", "5", code=1)
    assert comparison["metric"] == "items_per_s"
    assert column(comparison["pairs"], "ratio") == approx([0.5, 0.5], rel=0.03)
    assert column(comparison["gate"]["metrics"], "metric") == ["items_per_s", "e2e_p50_ms"]
    row = as_json(tokdyno, "report", "fast/cells.csv")["rows"][0]
    assert (row["api"], row["batch_size"], row["cost_per_request"]) == (
        "embeddings",
        2,
        approx(2e-4),
    )
    assert row["cost_per_mtok"] == approx(1e3 / row["input_tok_s"])

    run(tokdyno, url, "--api rerank --batch-size 2,4 --input-tokens 50 --out ranked").ends(0)
    assert "different work" in tokdyno("compare", "slow", "ranked").ends(1).err
    tokdyno("report", "fast", "ranked", "--format", "site", "--out", "site").ends(0)
    page = (tokdyno.home / "site/index.html").read_text()
    assert "4 vectors" in page and "4 scores" in page


def test_a_cap_counts_every_item(tokdyno):
    flags = "--batch-size 10 --input-tokens 100 --requests 50 --max-total-tokens 9000"
    result = run(tokdyno, tokdyno.mock(PACE), flags)
    used = sum(r["prompt_tokens"] for r in read_lines(result.folder / "requests.jsonl"))
    assert 0 <= used <= 9000 and "max_total_tokens" in result.err


def test_a_count_of_characters_is_not_taken_for_tokens(tokdyno, serve):
    def infinity(request):
        texts = request.body.get("input", [])
        usage = {"prompt_tokens": sum(map(len, texts))}
        reply = {"data": [{"embedding": [1.0]} for _ in texts], "usage": usage}
        yield 0.01
        yield document(200, reply) if request.path.endswith("embeddings") else document(404, b"")

    result = run(tokdyno, serve(infinity), "--batch-size 2").ends(0)
    assert result.cell["input_tok_s"] is None and "--lengths-via-tokenize" in result.err


def scoring(window, queries):
    """A reranker that counts the query `queries` times, and cuts each pair to the window."""

    def script(request):
        if request.path != "/v1/rerank":
            yield document(404, b"not found")
            return
        query, texts = len(request.body["query"].split()), request.body["documents"]
        counted = sum(
            min(window, 3 + len(text.split()) + query * (i < queries))
            for i, text in enumerate(texts)
        )
        results = [{"index": i, "relevance_score": 0.5} for i in range(len(texts))]
        yield 0.01
        yield document(200, {"results": results, "usage": {"total_tokens": counted}})

    return script


@pytest.mark.parametrize(("window", "queries"), [(128, 4), (999, 4), (999, 1), (999, 0)])
def test_a_long_query_that_is_cut_is_prompt_cut(tokdyno, serve, window, queries):
    flags = "--api rerank --batch-size 4 --query-tokens 400 --input-tokens 100"
    cell = run(tokdyno, serve(scoring(window, queries)), flags).cell
    assert cell["flags"] == (["prompt_cut"] if window == 128 else [])


def test_a_dry_run_counts_the_query_with_each_document(tokdyno):
    flags = "--api rerank --batch-size 20 --query-tokens 200 --input-tokens 20 --requests 10"
    assert "44000 in prompts" in run(tokdyno, "http://localhost:1", f"{flags} --dry-run").out
