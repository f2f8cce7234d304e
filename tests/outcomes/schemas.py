"""Makes the published JSON Schemas from the models. `python -m tests.outcomes.schemas` writes them."""

import json
from pathlib import Path

from jsonschema import Draft202012Validator
from pydantic.json_schema import GenerateJsonSchema

from captcha_pipeline import Job, Settings
from captcha_pipeline.model.events import CheckChanged, JobEnded, MessageRejected, Stamp

FOLDER = Path(__file__).parents[2] / "docs/reference/schemas"
NULL = {"type": "null"}


class WithoutCodeNames(GenerateJsonSchema):
    """Titles and docstrings are for the code's readers. A field's own description stays."""

    def field_title_should_be_set(self, schema):
        return False

    def dict_schema(self, schema):
        """Without the pattern of its keys, in which \\w would mean less to JavaScript than it does here."""
        made = super().dict_schema(schema)
        for values in made.pop("patternProperties", {}).values():
            made["additionalProperties"] = values
        return made

    def generate(self, schema, mode="validation"):
        made = super().generate(schema, mode)
        for model in (made, *made.get("$defs", {}).values()):
            model.pop("title", None)
            model.pop("description", None)
        return made


def of(model, mode="validation"):
    return model.model_json_schema(schema_generator=WithoutCodeNames, mode=mode)


def either(*forms):
    return {"anyOf": list(forms)}


def spell_out_job_keys(keys, definitions):
    """What the validators take, which the annotations alone do not say."""
    attachment = either({"type": "string"}, {"$ref": "#/$defs/Attachment"})
    keys["fields"]["additionalProperties"] = either(
        {"type": ["string", "number", "boolean", "null"]}, {"type": "array", "items": {"type": ["string", "number"]}}
    )
    keys["files"]["additionalProperties"] = either(attachment, {"type": "array", "items": attachment}, NULL)
    keys["not_after"] = {"type": ["string", "null"], "format": "date-time"}
    keys["metadata"] = {"type": ["object", "null"], "description": "Up to 4 kB. It comes back with the outcome."}
    definitions["Attachment"]["properties"]["sha256"] = {"type": ["string", "null"], "pattern": "^[0-9a-fA-F]{64}$"}


def job_message():
    schema = of(Job)
    keys = schema["properties"]
    spell_out_job_keys(keys, schema["$defs"])
    keys["job_id"] = {"type": ["string", "integer"], "minLength": 1, "maxLength": 200}
    for name in ("type", "fields", "plain_fields", "files", "invisible"):  # null is as good as leaving a key out
        keys[name] = either(keys[name], NULL)
    return schema


def settings():
    schema = of(Settings)
    definitions = schema["$defs"]
    check, rule = definitions["Check"]["properties"], definitions["Rule"]["properties"]
    spell_out_job_keys(check, definitions)
    del check["job_id"], definitions["Authority"]
    definitions["Target"]["properties"]["ca_file"] = {"type": "string", "minLength": 1}
    rule["status"] = either(rule["status"]["items"], rule["status"])
    rule["json"]["additionalProperties"] = {"type": ["string", "number", "boolean", "object"]}
    for name in ("query", "cookie"):
        rule[name] = {"type": "object", "additionalProperties": {"type": ["string", "integer"]}}
    definitions["Rule"]["minProperties"] = 1
    return schema


def event():
    """Open to more keys, so that a subscriber that validates survives an upgrade."""

    def stamped(model):
        keys = of(Stamp)["properties"] | of(model)["properties"]
        keys = {name: {word: value for word, value in key.items() if word != "default"} for name, key in keys.items()}
        return {"title": keys["kind"]["const"], "type": "object", "properties": keys, "required": list(keys)}

    return {"oneOf": [stamped(JobEnded), stamped(MessageRejected), stamped(CheckChanged)]}


SCHEMAS = {
    "job": ("A job message of captcha-pipeline", job_message),
    "event": ("An event of captcha-pipeline", event),
    "pipeline": ("pipeline.toml, the settings of captcha-pipeline", settings),
}


def made(name):
    title, make = SCHEMAS[name]
    return {"$schema": Draft202012Validator.META_SCHEMA["$id"], "title": title, **make()}


def published(name):
    return json.loads((FOLDER / f"{name}.schema.json").read_text())


def validate(document, name):
    Draft202012Validator(published(name)).validate(document)


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for name in SCHEMAS:
        (FOLDER / f"{name}.schema.json").write_text(json.dumps(made(name), indent=2) + "\n")
