"""JSON Schemas in the subset that every client accepts.

Some model APIs refuse a whole request over one `$ref`, `anyOf` or list of types.
"""

from typing import Any

import msgspec

Schema = dict[str, Any]


def flat_schema(kind: type, *, for_input: bool) -> Schema:
    (root,), named = msgspec.json.schema_components([kind], ref_template="{name}")
    # Arguments keep their defaults, which a model needs. Clients add arguments of their own,
    # so the schema must not forbid those.
    dropped = {"title", "additionalProperties"} if for_input else {"title", "default"}

    def flatten(schema: Schema, within: tuple[str, ...]) -> Schema:
        schema = dict(schema)
        if options := schema.pop("anyOf", None):
            # What is optional is left out, never null.
            (only,) = (option for option in options if option.get("type") != "null")
            return flatten(only | schema, within)
        if name := schema.pop("$ref", None):
            if name in within:
                return {"type": "object"}
            # A class's docstring is for us, not for the model.
            target = {word: value for word, value in named[name].items() if word != "description"}
            return flatten(target | schema, (*within, name))
        if "enum" in schema:
            schema["type"] = "string"
        if "properties" in schema:
            schema["properties"] = {k: flatten(v, within) for k, v in schema["properties"].items()}
        for word in ("items", "additionalProperties"):
            if isinstance(schema.get(word), dict):
                schema[word] = flatten(schema[word], within)
        return {
            word: value
            for word, value in schema.items()
            if word not in dropped and value is not None and value != []
        }

    return flatten(root, ())
