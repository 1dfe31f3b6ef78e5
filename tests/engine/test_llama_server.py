"""Against a real llama-server with a tiny random model. `./dev engine-test` runs these."""

import contextlib
import os
import subprocess
import sys

import pytest

import llama_server
from harness import ROOT, column

PROGRAM = os.environ.get("LLAMA_SERVER")
pytestmark = pytest.mark.skipif(not PROGRAM, reason="LLAMA_SERVER names no llama-server")


@pytest.fixture
def start(tmp_path, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    monkeypatch.setenv("MKL_NUM_THREADS", "1")
    with contextlib.ExitStack() as servers:

        def start_server(flags="-c 8192", emit="ascii"):
            model = tmp_path / "tiny.gguf"
            # Big enough that a token takes longer than the client's turn on a shared core.
            making = [ROOT / "tools/make_tiny_gguf.py", model, "--emit", emit, "--dim", "512"]
            subprocess.run([sys.executable, *making], check=True, capture_output=True)
            words = f"-t 1 -np 4 {flags}".split()
            return servers.enter_context(
                llama_server.serving(PROGRAM, model, words, tmp_path / "log")
            )

        yield start_server


@pytest.mark.parametrize("api", ["chat", "completions"])
def test_lengths_are_exact_and_totals_equal_the_servers_counter(tokdyno, start, api):
    url = start(emit="ascii+eos")  # this model stops early unless it is told not to
    result = tokdyno.run(
        url, f"--api {api} --output-tokens 10,200 --concurrency 1,4,16 --min-window-s 0.5"
    )
    assert {(r["ok"], r["generated_tokens"] - r["output_tokens"]) for r in result.requests} == {
        (True, 0)
    }
    assert {flag for cell in result.cells for flag in cell["flags"]} == set()
    total = (
        sum(cell["generated_tokens"] for cell in result.cells) + result.variant["unmeasured_tokens"]
    )
    assert total == llama_server.generated_tokens(url)
    assert (result.variant["engine"], result.variant["server"]["slots"]) == ("llama.cpp", 4)
    assert sum(cell["n_resent"] for cell in result.cells) == 0  # though it hangs up after each


@pytest.mark.parametrize("stream", ["--stream", "--no-stream"])
@pytest.mark.parametrize("api", ["chat", "responses", "messages"])
def test_every_generating_api_counts_as_the_server_does(tokdyno, start, api, stream):
    url = start()
    flags = f"--api {api} {stream} --input-tokens 120 --concurrency 1,4 --requests 4"
    result = tokdyno.run(url, flags).ends(0)
    assert {(r["prompt_tokens"], r["generated_tokens"]) for r in result.requests} == {(120, 20)}
    total = sum(column(result.cells, "generated_tokens")) + result.variant["unmeasured_tokens"]
    assert total == llama_server.generated_tokens(url)


def test_embeddings_have_exact_lengths_and_a_missing_route_is_named(tokdyno, start):
    url = start("-c 8192 --embeddings --pooling mean")
    usual = "run", "--url", url, "--power", "none", "--out", "run", "--repeats", 1
    flags = "--api embeddings --batch-size 1,6 --input-tokens 70 --concurrency 2 --requests 4"
    cells = tokdyno(*usual, *flags.split()).ends(0).summary["rows"]
    assert [(cell["n_items"], cell["prompt_tokens"]) for cell in cells] == [(4, 280), (24, 1680)]
    tokdyno(*usual, "--again", "--api", "rerank").refuses(2, "no route for rerank", "embeddings")


def test_rerank_gets_a_score_for_each_document(tokdyno, start):
    url = start("-c 8192 --reranking")
    flags = "--api rerank --input-tokens 70 --concurrency 2 --requests 4 --repeats 1 --out run"
    cell = tokdyno("run", "--url", url, "--power", "none", *flags.split()).ends(0).cell
    assert (cell["n_items"], cell["input_tokens"], cell["flags"]) == (40, 70, [])
    flags += " --query-tokens 150 --again"
    assert tokdyno("run", "--url", url, "--power", "none", *flags.split()).cell["flags"] == []


def test_fresh_prompts_keep_the_prefix_cache_from_serving_them(tokdyno, start):
    url = start()
    (tokdyno.home / "p.txt").write_text("one long prompt " * 20)
    fresh = tokdyno.run(url, "--api completions --prompts p.txt --requests 5").cell
    stale = tokdyno.run(
        url, "--api completions --prompts p.txt --requests 5 --no-fresh-prompts --out b"
    )
    stale.folder = tokdyno.home / "b"
    assert fresh["cached_tokens"] < 0.05 * fresh["prompt_tokens"]
    assert stale.cell["cached_tokens"] > 0.7 * stale.cell["prompt_tokens"]


def test_a_context_that_is_too_small(tokdyno, start):
    url = start("-c 1024")
    assert "short_output" in tokdyno.run(url, "--output-tokens 400").ends(1).cell["flags"]
    (tokdyno.home / "p.txt").write_text("word " * 200)
    cell = tokdyno.run(url, "--prompts p.txt").ends(1).cell
    assert cell["status"] == "refused" and "context" in cell["reason"]


def test_a_wrong_key_or_model(tokdyno, start):
    url = start("-c 1024 --api-key the-right-key")
    tokdyno.run(url).refuses(2, "API key")
    tokdyno.run(url, "--model llama-70b", env={"OPENAI_API_KEY": "the-right-key"}).refuses(
        2, "tiny.gguf"
    )


def test_its_recipe_runs_a_ladder_with_exact_prompts_and_perplexity(tokdyno):
    making = [ROOT / "tools/make_tiny_gguf.py", tokdyno.home / "tiny.gguf", "--dim", "512"]
    subprocess.run([sys.executable, *making], check=True, capture_output=True)
    (tokdyno.home / "s.toml").write_text(f"""
        [run]
        preset = "ladder"
        output_tokens = 24
        input_tokens = [300, 5000, 6000]
        perplexity_text = "{ROOT / "LICENSE"}"
        perplexity_window = 64
        perplexity_samples = 2
        power = "none"
        [server]
        recipe = "llama.cpp"
        program = "{PROGRAM}"
        weights = "tiny.gguf"
        max_model_len = 1024
        max_num_seqs = 2
        args = ["-t", "1"]
        env = {{ OMP_NUM_THREADS = "1", MKL_NUM_THREADS = "1" }}
    """)
    result = tokdyno("run", "s.toml", "--out", "run")
    assert [cell["status"] for cell in result.cells] == ["ok"] * 3 + ["refused", "skipped"], (
        result.err
    )
    assert result.cells[2]["prompt_tokens_mean"] == pytest.approx(300, abs=2)
    assert result.cells[0]["peak_memory_gb"] > 0
    assert (result.variant["perplexity_method"], result.variant["perplexity_samples"]) == (
        "llama-perplexity",
        2,
    )
