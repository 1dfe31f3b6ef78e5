"""Images in prompts."""

import base64
import json

import pytest

from scripted_server import DONE, delta, finish, refusal, usage

PNG = b"\x89PNG\r\n\x1a\n"


def images_of(request):
    content = request.body["messages"][0]["content"]
    return [] if isinstance(content, str) else [p["image_url"]["url"] for p in content[1:]]


def seeing(tokens_each):
    def script(request):
        yield 0.01
        prompt = 9 + tokens_each * len(images_of(request))
        yield delta(content="a") + finish() + usage(request.tokens, prompt) + DONE

    return script


@pytest.mark.parametrize("api", ["chat", "responses", "messages"])
def test_images_come_on_top_of_the_prompts_length(tokdyno, api):
    url = tokdyno.mock("--tokenize --image-tokens 300")
    result = tokdyno.run(url, f"--api {api} --images 2 --image-size 64x48 --input-tokens 50")
    cell = result.ends(0).cell
    assert (cell["input_tokens"], cell["prompt_tokens_mean"], cell["flags"]) == (50, 650, [])
    assert (cell["images"], cell["image_size"]) == (2, "64x48")
    assert "2 images of 64x48" in result.out


def test_no_image_is_sent_twice_by_threads_repeats_or_runs(tokdyno, serve):
    server = serve(seeing(50))
    flags = "--output-tokens 1 --images 2 --image-size 16x16 --concurrency 4 --requests 12"
    for _ in range(2):
        tokdyno.run(server, f"{flags} --threads 2 --repeats 2 --again").ends(0)
    sent = [url for request in server.requests if request.body for url in images_of(request)]
    assert len(set(sent)) == len(sent) > 96
    assert all(url.startswith("data:image/jpeg;base64,/9j/") for url in sent)


def test_a_folders_images_are_sent_in_turn_as_they_are(tokdyno, serve):
    server, folder = serve(seeing(50)), tokdyno.home / "pictures"
    folder.mkdir()
    for name in ("a.png", "b.PNG", "notes.txt", "._a.png"):
        (folder / name).write_bytes(PNG + name.encode())
    flags = "--output-tokens 1 --images 1 --image-folder pictures --requests 4 --no-shuffle"
    tokdyno.run(server, flags).ends(0)
    sent = [base64.b64decode(images_of(request)[0].split(",")[1]) for request in server.measured]
    assert sent == [PNG + b"a.png", PNG + b"b.PNG"] * 2
    (folder / "c.jpg").write_text("text")
    tokdyno.run(server, flags).refuses(2, "c.jpg is no JPEG")


def test_a_server_that_drops_or_refuses_images_is_not_measured(tokdyno, serve):
    def blind(request):
        has_image = "image_url" in json.dumps(request.body)
        yield from [refusal(500, "no projector")] if has_image else seeing(0)(request)

    tokdyno.run(serve(seeing(0)), "--images 1").refuses(2, "drops them")
    tokdyno.run(serve(blind), "--images 1").refuses(2, "no projector", "vision model")


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--images 1 --image-size 512", "WIDTHxHEIGHT"),
        ("--images 1 --image-size 9000x16", "8192"),
        ("--image-size 64x64", "it needs images"),
        ("--images 1 --min-images 2", "more than images"),
        ("--images 2 --image-size 8192x8192", "100 million pixels"),
        ("--images 257", "256"),
        ("--images 1 --image-folder bin", "no .jpg"),
    ],
)
def test_bad_settings(tokdyno, flags, words):
    tokdyno.run("http://127.0.0.1:1", flags).refuses(2, words)


@pytest.mark.parametrize("window", [500, 1000])
def test_a_prompt_whose_images_are_cut_is_prompt_cut(tokdyno, serve, window):
    def script(request):
        content = request.body["messages"][0]["content"] if "messages" in request.body else ""
        words = len((content if isinstance(content, str) else content[0]["text"]).split())
        if not words:
            yield refusal(404, "not found")
            return
        yield 0.01
        prompt = min(window, words + 50 * len(images_of(request)))
        yield delta(content="a") + finish() + usage(request.tokens, prompt) + DONE

    flags = "--images 8 --image-size 64x48 --input-tokens 400"
    assert ("prompt_cut" in tokdyno.run(serve(script), flags).cell["flags"]) == (window == 500)


def test_images_are_charged_to_a_cap_before_their_tokens_are_known(tokdyno, serve):
    server, flags = serve(seeing(1300)), "--images 4 --image-size 1024x1024 --requests 2"
    assert "images' tokens are extra" in tokdyno.run(server, f"{flags} --dry-run").out
    assert "cap" in tokdyno.run(server, f"{flags} --max-total-tokens 3000").err
    assert not any(images_of(request) for request in server.requests if "messages" in request.body)
