"""The jobs: which sources, in what order, cached how and checked how."""
