"""The manual's lists of findings and metrics, which the program prints from its declarations."""

import functools
import re

from conftest import ROOT

# Lists and maps whose entries have declared keys of their own.
ENTRIES = {"beside", "curve", "drives", "epochs", "options", "workloads"}
# Likewise for one object: a stretch of a mix.
OBJECTS = {"alone", "shared", "together"}


def generated_part(topic):
    return (ROOT / f"docs/reference/{topic}.md").read_text().partition(f"`stoker man {topic}`. -->\n")[2]


def listed_keys(markdown):
    cells = re.findall(r"^\| (`.*?`) \|", markdown, re.M)
    return re.findall("`(.*?)`", " ".join(cells))


@functools.cache
def declared_metrics():
    return set(listed_keys(generated_part("metrics")))


def undeclared_in(figures, prefix=""):
    declared = declared_metrics()
    for name, value in (figures or {}).items():
        key = prefix + name
        if key in ENTRIES & declared and value:
            for entry in value.values() if isinstance(value, dict) else value:
                yield from undeclared_in(entry)
        # A search whose own curve is over its clients keeps the load curve under `arrivals`.
        elif key in OBJECTS & declared or (key == "arrivals" and "curve" in (value or {})):
            yield from undeclared_in(value)
        elif key in declared:
            continue
        elif any(other.startswith(key + ".") for other in declared):
            yield from undeclared_in(value, key + ".")
        else:
            yield key


def undeclared_metrics(result):
    """The keys of a result's metrics that no declaration covers, each relative to its entry."""
    return set(undeclared_in(result["metrics"]))
