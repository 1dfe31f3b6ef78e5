"""The other browser tests are only as strict as their fixture."""

import pytest


@pytest.mark.parametrize(
    ("html", "fault"),
    [
        ("<script>console.error('oh')</script>", "console: oh"),
        ("<script>missing()</script>", "exception: "),
        ("<script>alert(1)</script>", "dialog: 1"),
        ("<link rel=stylesheet href=absent.css>", "console: Failed to load"),
        ("<img src='{url}/a.png'>", "request: http://127.0.0.1"),
    ],
)
def test_a_faulty_page_is_noticed(visit, tokdyno, tmp_path, html, fault):
    path = tmp_path / "page.html"
    path.write_text(html.format(url=tokdyno.mock()))
    visit(path)
    assert [seen for seen in visit.leave() if seen.startswith(fault)]
