"""The error for a set-up that cannot work."""


class ConfigError(Exception):
    """One line for the operator, naming the setting or the line of the file, and the fix."""
