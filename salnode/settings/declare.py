"""How a setting is declared, and how declarations and values are checked and listed."""

import difflib
import re
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from typing import Any

import msgspec
from msgspec import Meta, Struct, inspect


class Section(Struct, frozen=True, cache_hash=True, forbid_unknown_fields=True):
    """A table of settings."""


def about(text: str, low: float | None = None, high: float | None = None, unit: str = "") -> Meta:
    """A setting's help, range and unit."""
    return Meta(description=text, ge=low, le=high, extra={"unit": unit})


class Declaration(Struct, frozen=True):
    """One setting, for reference pages and controls. `kind` is int, float, bool, choice or other."""

    key: str
    kind: str
    help: str
    unit: str
    low: float | None
    high: float | None
    choices: tuple[Any, ...]


_shape_of: Callable[[Any], inspect.Type] = cache(inspect.type_info)


def declarations(section: type[Struct]) -> Iterator[Declaration]:
    """Every setting under `section`, by its dotted key."""
    return _walk(_shape_of(section), "")


def _walk(node: inspect.Type, key: str) -> Iterator[Declaration]:
    if isinstance(node, inspect.StructType):
        for field in node.fields:
            yield from _walk(field.type, f"{key}.{field.encode_name}".lstrip("."))
    elif isinstance(node, inspect.Metadata):
        kinds = {inspect.IntType: "int", inspect.FloatType: "float", inspect.BoolType: "bool"}
        choices = getattr(node.type, "values", ())
        yield Declaration(
            key=key,
            kind="choice" if choices else kinds.get(type(node.type), "other"),
            help=(node.extra_json_schema or {}).get("description", ""),
            unit=(node.extra or {}).get("unit", ""),
            low=getattr(node.type, "ge", None),
            high=getattr(node.type, "le", None),
            choices=choices,
        )


def checked[T](values: Mapping[str, Any], kind: type[T]) -> T:
    """Build `kind` from plain values, or raise `ValueError` naming the key that is wrong."""
    _check_keys(values, _shape_of(kind), "")
    try:
        return msgspec.convert(values, kind)
    except msgspec.ValidationError as error:
        reason, _, place = str(error).partition(" - at `$.")
        key = re.sub(r"\[\.\.\.\]", ".*", place.rstrip("`"))
        reason = reason.replace("`", "").replace("Expected", "expected")
        for declared in declarations(kind) if issubclass(kind, Struct) else ():
            if declared.key == key and declared.choices:
                reason = f"expected one of {', '.join(map(str, declared.choices))}"
        raise ValueError(f"{key}: {reason}" if key else reason) from None


def _check_keys(values: Any, node: inspect.Type, prefix: str) -> None:
    if isinstance(node, inspect.Metadata):
        _check_keys(values, node.type, prefix)
    elif isinstance(node, inspect.UnionType):
        for option in node.types:
            _check_keys(values, option, prefix)
    elif isinstance(node, inspect.ListType | inspect.VarTupleType) and isinstance(values, list | tuple):
        for index, value in enumerate(values):
            _check_keys(value, node.item_type, f"{prefix[:-1]}[{index}].")
    elif isinstance(node, inspect.DictType) and isinstance(values, Mapping):
        for name, value in values.items():
            _check_keys(value, node.value_type, f"{prefix}{name}.")
    elif isinstance(node, inspect.StructType) and isinstance(values, Mapping):
        fields = {field.encode_name: field.type for field in node.fields}
        for name, value in values.items():
            if name not in fields:
                near = difflib.get_close_matches(str(name), fields, 1)
                hint = f"did you mean {prefix}{near[0]}?" if near else f"known here: {', '.join(fields)}"
                raise ValueError(f"{prefix}{name}: no such key; {hint}")
            _check_keys(value, fields[name], f"{prefix}{name}.")
