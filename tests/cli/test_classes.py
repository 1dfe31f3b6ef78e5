"""Classes of traffic that share one load."""

import collections

import pytest
from pytest import approx

from harness import column
from results import as_json
from scripted_server import refusal, steady, when_measured

RAG = """
[[class]]
name = "embed"
api = "embeddings"
weight = 2
batch_size = 4
input_tokens = 30
slo = "e2e:100"

[[class]]
name = "rank"
api = "rerank"
input_tokens = 40

[[class]]
name = "answer"
input_tokens = 200
output_tokens = 20
slo = "ttft:5"
"""
ADAPTERS = """
[[class]]
name = "sql"
model = "sql-lora"
weight = 3
output_tokens = 4

[[class]]
name = "chat"
model = "chat-lora"
"""
MODELS = {"/v1/models": {"data": [{"id": "sql-lora"}, {"id": "chat-lora"}]}}
PACE = "--ttft-ms 20 --prefill-ms-per-token 0 --tpot-ms 5 --tpot-per-user-ms 0 --tokenize"


def run(tokdyno, server, classes, flags=""):
    url = getattr(server, "url", server)
    (tokdyno.home / "s.toml").write_text(f'[run]\nbase_url = "{url}"\nrepeats = 1\n{classes}')
    usual = "--out run" + ("" if "--power" in flags else " --power none")
    return tokdyno("run", "s.toml", *f"{usual} {flags}".split())


def by_name(record):
    return {own["name"]: own for own in record["classes"]}


@pytest.mark.parametrize("threads", [1, 3])
def test_a_rag_mix_has_figures_for_each_class(tokdyno, threads):
    flags = f"--load closed --concurrency 6 --requests 80 --threads {threads} --repeats 2"
    result = run(tokdyno, tokdyno.mock(PACE), RAG, flags).ends(0)
    (row,) = result.summary["rows"]
    embed, rank, answer = by_name(row).values()
    assert column(row["classes"], "n_requests") == [40, 20, 20]
    assert column(row["classes"], "slo_met_pct") == [100, None, 0] and row["slo_met_pct"] == 75
    assert (embed["n_items"], rank["n_items"], answer["generated_tokens"]) == (160, 200, 400)
    assert (embed["prompt_tokens_mean"], answer["prompt_tokens_mean"]) == (120, 200)
    assert [embed["e2e_p50_ms"], answer["e2e_p50_ms"]] == approx([20, 115], rel=0.05)
    assert embed["ttft_p50_ms"] is None and row["ttft_p50_ms"] == answer["ttft_p50_ms"]
    assert row["throughput_tok_s"] == approx(answer["throughput_tok_s"], rel=0.03)
    counts = collections.Counter(column(result.requests, "class"))
    assert counts == {"embed": 80, "rank": 40, "answer": 40}
    assert (
        "Each class" in result.out and "Each class" in (result.folder / "report.html").read_text()
    )
    assert as_json(tokdyno, "report", "run/cells.csv")["rows"][0]["classes"] == row["classes"]


def test_energy_is_the_whole_loads_and_never_a_classs(tokdyno):
    url = tokdyno.mock(f"{PACE} --sensor-period-s 0.01")
    flags = "--rate 20 --duration-s 5 --power auto --idle-seconds 0"
    cell = run(tokdyno, url, RAG, flags).ends(0).cell
    assert cell["energy_valid"] and cell["j_per_item"] is None
    assert {own[name] for own in cell["classes"] for name in ("energy_j", "j_per_item")} == {None}
    assert sum(column(cell["classes"], "request_rate")) == approx(cell["request_rate"])


def test_adapters_follow_the_axis_unless_they_have_a_length(tokdyno, serve):
    server = serve(pages=MODELS)
    flags = "--output-tokens 8,12 --concurrency 4 --requests 8"
    result = run(tokdyno, server, ADAPTERS, flags).ends(0)
    sent = collections.Counter((r.body["model"], r.tokens) for r in server.measured)
    assert sent == {("sql-lora", 4): 12, ("chat-lora", 8): 2, ("chat-lora", 12): 2}
    assert result.variant["model"] == "sql-lora + chat-lora"


def test_a_fault_in_one_class_voids_the_cell_and_names_the_class(tokdyno, serve):
    def script(request):
        yield from (
            [refusal(500, "no adapter")] if "chat" in request.body["model"] else steady(request)
        )

    server = serve(when_measured(script), pages=MODELS)
    cell = run(tokdyno, server, ADAPTERS, "--output-tokens 8 --concurrency 4").ends(1).cell
    assert cell["reason"].startswith("in the class chat, ") and "errors" in cell["flags"]
    assert column(cell["classes"], "valid") == [False, False]


def test_a_key_reaches_only_its_own_server_and_no_file(tokdyno, serve):
    ours, theirs = serve(), serve()
    classes = f"""
        [[class]]
        name = "ours"
        [[class]]
        name = "theirs"
        base_url = "{theirs.url}"
        api_key_env = "THEIR_KEY"
        headers = ["X-Auth-Token: hunter2-hunter2"]
    """
    tokdyno.env |= {"OUR_KEY": "our-secret-key", "THEIR_KEY": "their-secret-key"}
    flags = "--output-tokens 4 --concurrency 2 --api-key-env OUR_KEY --header X-Team:blue"
    result = run(tokdyno, ours, classes, flags).ends(0)
    assert {r.headers["authorization"] for r in ours.requests} == {"Bearer our-secret-key"}
    assert {r.headers["authorization"] for r in theirs.requests} == {"Bearer their-secret-key"}
    assert theirs.measured and not any("x-team" in r.headers for r in theirs.requests)
    shown = tokdyno("run", "s.toml", "--dry-run").ends(0).out
    written = b"".join(path.read_bytes() for path in result.folder.iterdir() if path.is_file())
    assert b"hunter2" not in written + shown.encode() and b"secret-key" not in written


def test_the_usual_key_does_not_follow_a_class_to_another_server(tokdyno, serve):
    ours, theirs = serve(), serve()
    classes = f'[[class]]\nname = "a"\n[[class]]\nname = "b"\nbase_url = "{theirs.url}"'
    tokdyno.env["OPENAI_API_KEY"] = "our-secret-key"
    run(tokdyno, ours, classes, "--output-tokens 4 --concurrency 2").ends(0)
    assert all("authorization" in request.headers for request in ours.requests)
    assert not any("authorization" in request.headers for request in theirs.requests)


def test_a_search_meets_the_limits_of_even_a_small_class(tokdyno):
    classes = """
        [[class]]
        name = "bulk"
        weight = 19
        slo = "tpot:100"
        [[class]]
        name = "urgent"
        slo = "tpot:15.5"
    """
    url = tokdyno.mock("--ttft-ms 1 --tpot-ms 10 --tpot-per-user-ms 1")
    result = run(tokdyno, url, classes, "--search max-load --output-tokens 20 --requests 120")
    search = result.ends(0).summary["search"]
    assert search["best"]["concurrency"] == 6, search["finding"]
    assert "of the class urgent did" in search["finding"]


def test_where_narrows_reports_and_comparisons_to_one_class(tokdyno):
    for name, tpot in (("a", 5), ("b", 10)):
        url = tokdyno.mock(f"{PACE} --tpot-ms {tpot}")
        flags = f"--load closed --concurrency 2 --requests 20 --repeats 3 --out {name}"
        run(tokdyno, url, RAG, flags).ends(0)
    (row,) = as_json(tokdyno, "report", "a", "--where", "class=embed")["rows"]
    assert (row["api"], row["n_items"], row["throughput_tok_s"]) == ("embeddings", 40, None)

    def ratio(name):
        flags = f"--where class={name} --metric e2e_p50_ms".split()
        return as_json(tokdyno, "compare", "a", "b", *flags)["geomean"]

    assert [ratio("embed"), ratio("answer")] == approx([1, 210 / 115], rel=0.03)
    run(tokdyno, url, RAG.replace("weight = 2", "weight = 5"), f"{flags} --out c").ends(0)
    assert "different work" in tokdyno("compare", "a", "c").ends(1).err


def test_a_run_resumes_with_the_same_classes_only(tokdyno):
    url, flags = tokdyno.mock(PACE), "--concurrency 4,8 --min-window-s 0"
    run(tokdyno, url, RAG, f"{flags} --max-cells 1").ends(0)
    run(tokdyno, url, RAG.replace("= 200", "= 300"), flags).refuses(2, "the classes")
    assert len(run(tokdyno, url, RAG, flags).ends(0).cells) == 2


@pytest.mark.parametrize(
    ("classes", "words"),
    [
        ('name = "a"\nconcurrency = 4', "holds for all classes"),
        ('name = "a"\nweight = 0', "weight"),
        ('name = "a"\ninput_tokens = [1, 2]', "one value"),
        ('name = "a"\n[[class]]\nname = "a"', 'two classes are named "a"'),
        ('name = "a"\napi = "rerank"\noutput_tokens = 5', "generates no tokens"),
        ('name = "a"\napi = "rerank"\nslo = "ttft:5"', "only e2e"),
    ],
)
def test_bad_classes_are_refused_with_their_line(tokdyno, classes, words):
    run(tokdyno, "http://127.0.0.1:1", f"[[class]]\n{classes}").refuses(2, "s.toml:", words)


def test_a_search_names_no_load_if_a_class_sent_nothing(tokdyno):
    classes = """
        [[class]]
        name = "bulk"
        weight = 999
        slo = "ttft:500"
        [[class]]
        name = "rare"
        slo = "ttft:1"
    """
    flags = "--search max-load --search-limit 4 --output-tokens 20 --requests 20"
    search = run(tokdyno, tokdyno.mock(PACE), classes, flags).summary["search"]
    assert search["best"] is None and "the class rare sent no request" in search["finding"]
    assert "(class is bulk, rare)" in tokdyno("report", "run", "--where", "class=other").err
