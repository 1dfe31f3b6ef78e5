"""Opens the simulator, and reads it as a visitor does."""

import re
from urllib.parse import urlencode

NONSENSE = re.compile(r"NaN|undefined|null|Infinity(?! Fabric)|∞|\[object|(?<![\w.])[-−]\d")


def go(page, **settings):
    """Follows a link to that configuration."""
    page.evaluate(
        """hash => new Promise(done => {
            addEventListener("hashchange", () => done(), {once: true});
            history.replaceState(null, "", "#elsewhere");
            location.hash = hash;
        })""",
        urlencode(settings),
    )


def ready(page):
    page.wait_for_selector("body[data-state]")
    return page


def text(page, selector):
    return " ".join(page.inner_text(selector).split())


def number(page, figure):
    return float(text(page, f"#{figure} .value b").strip("$").replace(",", ""))
