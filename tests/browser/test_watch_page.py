"""The page of `tokdyno watch --listen`."""

from harness import wait_for


def test_it_shows_live_figures_then_the_cells_and_the_end(tokdyno, visit):
    url = tokdyno.mock("--model <img/src=x>")
    flags = "--load closed --concurrency 2 --repeats 200"
    run = tokdyno.start_run(url, f"{flags} --duration-s 2")
    wait_for((tokdyno.home / "run/.events.jsonl").exists)
    page = visit(tokdyno.start("watch", "run", "--listen", 0).stdout.readline().strip())
    page.get_by_role("heading", name="Requests in flight").wait_for()
    page.locator("#cells tr").first.wait_for()
    assert page.locator("#state").inner_text() == "running"
    assert "<img/src=x>" in page.locator("#subject").inner_text()
    assert page.locator("img").count() == 0
    run.kill()
    page.locator("#state", has_text="dead").wait_for()


def test_a_new_cell_does_not_show_the_figures_of_the_one_before(tokdyno, visit):
    tokdyno.start_run(tokdyno.mock(), "--load closed --repeats 200 --duration-s 2")
    wait_for((tokdyno.home / "run/.events.jsonl").exists)
    page = visit(tokdyno.start("watch", "run", "--listen", 0).stdout.readline().strip())
    figures = {"throughput_tok_s": 90, "ttft_ms": 20, "in_flight": 8, "errors": 0, "power_w": None}
    tick, began = {"event": "tick", **figures}, {"event": "cell_began", "number": 2, "setting": "x"}

    def shown(*events):
        answer = {"next": 0, "events": [*events, {"event": "died"}]}
        page.route("**/events?*", lambda route: route.fulfill(json=answer))
        page.reload()
        page.locator("#state", has_text="dead").wait_for()
        return page.locator("#live b").all_inner_texts()

    assert shown(tick) == ["90", "20", "8", "0"]
    assert shown(tick, began) == ["-"] * 4
    assert shown(tick, began, tick | {"ttft_ms": None, "in_flight": 2}) == ["90", "-", "2", "0"]
