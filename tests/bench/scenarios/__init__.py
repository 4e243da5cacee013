"""Each module has `run(bench)`, and may have `prepare(world)`: see harness.Case."""
