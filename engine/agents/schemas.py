"""JSON Schemas for replies, within what OpenAI's strict mode accepts."""

Schema = dict[str, object]


def object_of(**properties: Schema) -> Schema:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def list_of(**properties: Schema) -> Schema:
    return {"type": "array", "items": object_of(**properties)}


TEXT: Schema = {"type": "string"}


def one_of(*words: str) -> Schema:
    return {**TEXT, "enum": list(words)}
