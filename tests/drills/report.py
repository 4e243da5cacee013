"""What each drill reports: one row of the table in docs/drills.md."""

from dataclasses import dataclass

from tests.drills.load import Calls

HEADING = (
    "| Drill | Passed | Calls | Failed | p99 | Slowest | Seen |\n|---|---|--:|--:|--:|--:|---|"
)


def milliseconds(seconds):
    return f"{seconds * 1000:,.0f} ms"


@dataclass
class Row:
    drill: str
    calls: Calls
    promises: dict[str, bool]
    seen: str = ""

    @property
    def broken(self):
        return [promise for promise, kept in self.promises.items() if not kept]

    def __str__(self):
        failures = self.calls.failed.outcomes
        cells = (
            self.drill,
            f"**no**: {'; '.join(self.broken)}" if self.broken else "yes",
            f"{len(self.calls):,}",
            ", ".join(f"{count} {outcome}" for outcome, count in failures.items()) or "0",
            milliseconds(self.calls.seconds(0.99)),
            milliseconds(self.calls.seconds()),
            self.seen,
        )
        return f"| {' | '.join(cells)} |"
