"""Plain words for the SDK's validation errors, which it gives only as pydantic's text."""

import re

# A line is "path: complaint". At /token the path starts with the grant type.
COMPLAINT = re.compile(r"^(?:(?:authorization_code|refresh_token)\.)?(\w*)\S*: (.*)", re.MULTILINE)


def in_plain_words(description: str) -> str:
    """Any other description is left as it is."""
    sentences = (_sentence(*found) for found in COMPLAINT.findall(description))
    return " ".join(dict.fromkeys(sentences)) or description


def _sentence(field: str, complaint: str) -> str:
    if not field:
        return "grant_type is missing." if "grant_type" in complaint else "Send a JSON object."
    if complaint == "Field required":
        return f"{field} is missing."
    if complaint.startswith("Input should be '"):
        return f"{field} must be {complaint.removeprefix('Input should be ')}."
    return f"{field} is not valid."
