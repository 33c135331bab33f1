"""Read the text of a config, and check its values against the schema.

YAML's guesses at types suit a config badly: `1e-2` and `2/3` would be text, and a class called
`no` or `007` would not. So scalars are read as they were typed, and the schema gives the type.
"""

import math
import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any, ClassVar

import yaml

from hilbertian.errors import InputError, suggestion
from hilbertian.installation import SCHEMA

LARGEST_CONFIG_BYTES = 4_000_000

_BOOLEANS = {"true": True, "yes": True, "false": False, "no": False}
_TYPES = {
    "object": "keys with values",
    "array": "a list",
    "string": "text",
    "integer": "a whole number",
    "number": "a number",
    "boolean": "true or false",
    "null": "null",
}
_DEMANDS = {
    "minimum": "must be at least {}",
    "maximum": "must be at most {}",
    "exclusiveMinimum": "must be above {}",
    "exclusiveMaximum": "must be below {}",
    "minItems": "needs at least {} item(s)",
    "maxItems": "takes at most {} items",
    "minProperties": "needs at least {} key(s)",
    "minLength": "cannot be empty",
    "maxLength": "must be one character",
}


class _Loader(yaml.SafeLoader):
    yaml_implicit_resolvers: ClassVar[dict] = {}  # type: ignore[misc]

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                problem = f"the key {key.value!r} is given twice"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


for _tag, _pattern in {
    "null": "~|null|Null|NULL|",
    "int": "0|[1-9][0-9]{0,17}",
    "merge": "<<",
}.items():
    _Loader.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(f"({_pattern})$"), None)


def read_config(path: Path) -> dict[str, Any]:
    """Parse a config file, whose values are not yet checked."""
    if not path.is_file():
        raise InputError(f"There is no config file {path}. `hilbertian init DIR` writes one.")
    if path.stat().st_size > LARGEST_CONFIG_BYTES:
        raise InputError(f"{path} is too large for a config: the limit is 4 MB.")
    try:
        values = yaml.load(path.read_bytes(), _Loader)
    except yaml.reader.ReaderError as error:
        raise InputError(f"{path} is not UTF-8 text ({error.reason}). Save it as UTF-8.") from None
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        hint = " Indent with spaces, not tabs." if "'\\t'" in str(error.problem) else ""
        if "\N{NO-BREAK SPACE}".encode() in path.read_bytes():
            hint += " The file has no-break spaces, as pasted text may: replace them with spaces."
        raise InputError(f"{path}{line} is not valid YAML: {error.problem}.{hint}") from None
    if not isinstance(values, dict):
        raise InputError(f"{path} must hold keys with values, `datasets:` among them.")
    return values


@cache
def schema() -> dict[str, Any]:
    return yaml.load(SCHEMA.read_bytes(), getattr(yaml, "CSafeLoader", yaml.SafeLoader))


def checked(values: Mapping[str, Any]) -> dict[str, Any]:
    """Check `values`, and return them in the schema's types, without keys that were left empty."""
    import jsonschema  # which the jobs never need

    typed = _typed(values, schema())
    errors = jsonschema.Draft202012Validator(schema()).iter_errors(typed)
    # A misspelt key also makes a required one missing; the spelling is the cause.
    first = min(errors, key=lambda error: error.validator != "additionalProperties", default=None)
    if first is not None:
        place = ".".join(str(part) for part in first.absolute_path if isinstance(part, str))
        raise InputError(f"In the config, {place or 'the top level'} {_complaint(first)}")
    return typed


def _typed(value: Any, rule: Mapping[str, Any]) -> Any:
    """Convert `value` to the type that `rule` asks for, if it spells one."""
    types = _allowed(rule)
    if isinstance(value, Mapping) and "object" in types:
        known, other = rule.get("properties", {}), rule.get("additionalProperties") or {}
        return {
            str(key): _typed(item, known.get(key, other))
            for key, item in value.items()
            if item is not None or key not in known or "null" in _allowed(known[key])
        }
    if "array" in types and isinstance(value, list | tuple):
        return [_typed(item, rule["items"]) for item in value]
    if types == ["array"] and value is not None:
        return [_typed(value, rule["items"])]
    if not isinstance(value, str | int | float | Path):
        return value
    word = str(value).strip().lower()
    if "null" in types and word in ("none", "null"):
        return None
    if "enum" in rule:
        return word if word in rule["enum"] else value
    if "string" in types:
        return value if "integer" in types and isinstance(value, int) else str(value)
    if "boolean" in types:
        return _BOOLEANS.get(word, value)
    if "number" in types or "integer" in types:
        return _number(word, whole="integer" in types)
    return value


def _allowed(rule: Mapping[str, Any]) -> list[str]:
    types = rule.get("type", [])
    return [types] if isinstance(types, str) else types


def _number(word: str, whole: bool) -> float | str:
    numerator, slash, denominator = word.replace(".inf", "inf").replace("∞", "inf").partition("/")
    try:
        number = float(numerator) / float(denominator if slash else 1)
    except (ValueError, ZeroDivisionError):
        return word
    if math.isnan(number):
        return word
    return int(number) if whole and number.is_integer() else number


def _complaint(error: Any) -> str:
    given, rule, limit = error.instance, error.schema, error.validator_value
    if isinstance(given, dict | list):
        shown = _TYPES["object" if isinstance(given, dict) else "array"]
    else:
        shown = "empty" if given is None else repr(given)
    match error.validator:
        case "additionalProperties":
            key = next(key for key in given if key not in rule["properties"])
            return f"has the unknown key {key!r}. {_whereabouts(key, rule['properties'])}"
        case "required":
            return f"needs the key {next(key for key in limit if key not in given)!r}."
        case "enum":
            return f"cannot be {shown}. {suggestion(str(given), filter(None, limit))}"
        case "type":
            wanted = " or ".join(_TYPES[name] for name in _allowed(rule))
            return f"must be {wanted}, and is {shown}."
        case "pattern":
            return f"must be {rule['title']}, and is {shown}."
    demand = _DEMANDS[error.validator].format(limit)
    return f"{demand}, and is {shown}." if isinstance(given, int | float) else f"{demand}."


def _whereabouts(key: str, known: Mapping[str, Any]) -> str:
    """Say at which other level a key belongs, or else suggest the nearest known key."""
    top = schema()["properties"]
    levels = {
        "under `split`": top["split"],
        "under `grid`": top["grid"],
        "at the top level": schema(),
        "under a data set": top["datasets"]["additionalProperties"],
    }
    for place, level in levels.items():
        if key in level["properties"]:
            return f"It belongs {place}."
    return suggestion(key, known)
