"""The table that opens the performance page, worked out from the tables below it."""

import re

from harness import Report, geometric_mean, rounded

# The title of a table, its column of ratios, and the peer.
RATIOS = (
    ("Two arms", "Times faster", "A million NumPy draws"),
    ("Meta-analysis of counts", "Than tuned", "JAGS at its best"),
    ("Meta-analysis of estimates", "Than tuned", "JAGS at its best"),
    ("A whole review", "Times faster", "R's meta, with forest plots"),
    ("Publication bias", "Times the whole average", "JAGS on just one of the models"),
    ("Diagnostic accuracy beside JAGS", "Times faster", "JAGS at its best"),
    ("Network meta-analysis beside JAGS", "Times faster", "JAGS at its best"),
    ("Logistic regression", "Over the best", "The best of four samplers"),
    ("Logistic regression on large data", "Over the best", "The best of those that were run"),
    ("Re-analysing a trial", "Ratio", "JAGS at its best"),
    ("JAGS's classic-bugs suite", "Ratio", "JAGS"),
    ("Eight clinical models", "Ratio", "JAGS"),
    ("Hard JAGS models used in tuning", "Ratio", "JAGS"),
    ("Hard JAGS models kept from tuning", "Ratio", "JAGS"),
    ("Hierarchical models beside nutpie", "Ratio", "nutpie"),
)


def ratios(page: str, title: str, column: str) -> list[float]:
    section = page.split(f"## {title}\n")[1].split("\n## ")[0]
    lines = (line for line in section.splitlines() if line.startswith("|"))
    headings, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in lines)
    cases = (row for row in rows if not re.match(r"\**(Geometric mean|Lowest|All\b)", row[0]))
    return [float(re.sub("[,×]", "", row[headings.index(column)])) for row in cases]


def summary(page: str) -> str:
    rows = []
    for title, column, peer in RATIOS:
        if f"## {title}\n" in page:
            found = ratios(page, title, column)
            anchor = re.sub(r"[^\w-]", "", title.lower().replace(" ", "-"))
            figures = map(rounded, (len(found), geometric_mean(found), min(found)))
            rows.append((f"[{title}](#{anchor})", peer, *figures))
    method = "How many times faster likelier is: the geometric mean over the cases, and the lowest."
    return Report("Summary", method, ("Job", "Against", "Cases", "Mean", "Lowest"), rows).markdown()
