"""The runners that reach sources, on one allowance, deadline and cooldown."""
