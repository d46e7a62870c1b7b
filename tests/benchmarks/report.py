"""Markdown tables, printed a row at a time."""


def heading(title, *columns):
    print(f"\n## {title}\n")
    row(*columns)
    row(*["---"] * len(columns))


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def short(number):
    """Three digits, as in 12.3M."""
    for size, suffix in ((1e6, "M"), (1e3, "k")):
        if number >= size * 0.9995:
            return f"{number / size:.3g}{suffix}"
    return f"{number:.3g}"


def verdict(ours, theirs, target=None):
    """Four cells: both rates, their ratio, and whether it meets the target."""
    ratio = ours / theirs
    met = "" if target is None else f"{target:g}, {'met' if ratio >= target else '**missed**'}"
    return short(ours), short(theirs), short(ratio), met


def comparison(case, ours, peer, theirs, target=None):
    first, *rest = verdict(ours, theirs, target)
    row(case, first, peer, *rest)
