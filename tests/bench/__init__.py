"""The benchmark: `uv run python -m tests.bench`. docs/performance.md gives its method."""
