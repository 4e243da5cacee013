"""What tests, the demo, the drills and the benchmark share."""
