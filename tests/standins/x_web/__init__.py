"""A stand-in for x.com as a signed-in Chrome sees it. Its pages and replies are synthetic."""
