"""The base of every config section: forgiving keys, shorthands, and mistakes with their lines."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from dataclasses import MISSING, dataclass, replace
from functools import cache
from typing import Annotated, Any, ClassVar, Generic, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model, model_validator

from simulator.parsing.errors import Location, did_you_mean, quoted
from simulator.parsing.keys import keys_of, plain_word
from simulator.parsing.located import LocatedDict, location_of

KeyPath = tuple[str | int, ...]
ValueT = TypeVar("ValueT")

# What Keras, Kubernetes and the clouds call our keys, where that is no near spelling.
_OUR_WORDS = {
    "bandwidth": "network",
    "cpu": "cores",
    "cpus": "cores",
    "gpu": "accelerators",
    "gpus": "accelerators",
    "ram": "memory",
    "cost": "price",
    "lr": "learning_rate",
    "rho": "decay",
}


@dataclass(frozen=True, slots=True)
class Mistake:
    """A problem on its way up through the sections, each of which adds its key to the path."""

    path: KeyPath
    message: str
    location: Location | None = None
    unknown_key: str | None = None
    """A key that this section does not take, and that may belong in another."""

    def under(self, path: KeyPath, location: Location | None) -> Mistake:
        return replace(self, path=(*path, *self.path), location=self.location or location)


class SectionError(ValueError):
    def __init__(self, mistakes: list[Mistake]) -> None:
        super().__init__("the section has mistakes")
        self.mistakes = mistakes


class Section(BaseModel):
    # Built on first use: most runs need only a few sections, and start-up time counts.
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    shorthand: ClassVar[str | None] = None
    """The key that a bare value stands for: `greedy` is `{name: greedy}`."""

    @classmethod
    def keys_taken(cls, given: Mapping[str, Any]) -> Collection[str]:
        return _fields(cls).keys()

    @classmethod
    def keys_needed(cls, given: Mapping[str, Any]) -> Collection[str]:
        return _required(cls)

    @classmethod
    def tidy(cls, raw: object) -> tuple[LocatedDict, list[Mistake]]:
        """The known keys in lower case, with their lines; and what is unknown or missing."""
        if not isinstance(raw, Mapping):
            if cls.shorthand is None or isinstance(raw, list):
                example = next(iter(_fields(cls)))
                message = f"expected keys such as `{example}: ...`, but found {quoted(raw)}."
                return LocatedDict(), [Mistake((), message)]
            raw = {cls.shorthand: raw}
        given, mistakes = _in_lower_case(raw)
        taken = cls.keys_taken(given)
        for key in [key for key in given if key not in taken]:
            mistakes.append(cls._not_taken(key, given))
            del given[key]
        for key in [key for key, value in given.items() if value is None]:
            if _fields(cls)[key].default is not None:
                del given[key]  # an empty value asks for the default
        for key in cls.keys_needed(given):
            if given.get(key) is None and not any(f"mean '{key}'" in m.message for m in mistakes):
                about = _fields(cls)[key].description
                mistakes.append(Mistake((), f"`{key}` is missing. Add it: {about}"))
        return given, mistakes

    @classmethod
    def _not_taken(cls, key: str, given: LocatedDict) -> Mistake:
        taken, where = cls.keys_taken(given), location_of(given, key)
        if key in _fields(cls):  # it is for an entry of another name
            return Mistake((), _unknown_key(key, taken), where)
        if (ours := _OUR_WORDS.get(key, "")) in taken:
            return Mistake((), f"unknown key {quoted(key)}. Did you mean {ours!r}?", where)
        return Mistake((), _unknown_key(key, taken), where, unknown_key=key)

    def given(self) -> dict[str, Any]:
        """The keys that were written, with their values."""
        given = self.model_fields_set
        return {name: value for name, value in vars(self).items() if name in given}

    def to_dict(self) -> dict[str, Any]:
        """The keys that were written, as plain data that reads back the same."""
        return self.model_dump(mode="json", exclude_unset=True)

    @model_validator(mode="wrap")
    @classmethod
    def _report_every_mistake(cls, raw: object, validate: Any) -> Self:
        given, mistakes = cls.tidy(raw)
        try:
            section: Self = validate(given)
        except ValidationError as error:
            mistakes += mistakes_in(error, given)
        if mistakes:
            raise SectionError(mistakes)
        return section

    @classmethod
    def __get_pydantic_json_schema__(cls, core_schema: Any, handler: Any) -> Any:
        reference = handler(core_schema)
        schema = handler.resolve_ref_schema(reference)
        if cls.shorthand and "properties" in schema:
            mapping = dict(schema)
            schema.clear()
            schema["anyOf"] = [mapping["properties"][cls.shorthand], mapping]
        return reference


class Named(Section):
    """A section whose `name` decides which other keys it takes."""

    shorthand = "name"
    takes: ClassVar[Mapping[str, Collection[str]]]
    needs: ClassVar[Mapping[str, Collection[str]]] = {}

    @classmethod
    def keys_taken(cls, given: Mapping[str, Any]) -> Collection[str]:
        name = plain_word(given.get("name"))
        return ["name", *cls.takes[name]] if name in cls.takes else super().keys_taken(given)

    @classmethod
    def keys_needed(cls, given: Mapping[str, Any]) -> Collection[str]:
        return ["name", *cls.needs.get(plain_word(given.get("name")), ())]

    def arguments(self) -> dict[str, Any]:
        """The keys given beside `name`."""
        return {key: value for key, value in self if key != "name" and value is not None}


class Declared(Section, Generic[ValueT]):
    """A section whose keys are declared on the fields of the dataclass that it builds."""

    builds: ClassVar[type[Any]]

    def changes(self) -> dict[str, Any]:
        """The dataclass's fields for the keys given. A key left empty gives its default."""
        keys = keys_of(self.builds)
        return {
            keys[name].field: keys[name].default if value is None else _built(value)
            for name, value in self.given().items()
        }

    def build(self) -> ValueT:
        built: ValueT = self.builds(**self.changes())
        return built

    def to_dict(self) -> dict[str, Any]:
        keys = keys_of(self.builds)
        return {name: keys[name].write(value) for name, value in self.given().items()}


def section_for(
    declaring: type[ValueT],
    title: str,
    *,
    shorthand: str | None = None,
    only_changes: bool = False,
    without: Collection[str] = (),
    **sections: Any,
) -> type[Declared[ValueT]]:
    """The section that reads a dataclass's keys. `sections` reads those that have keys inside.

    With `only_changes`, no key is required and none has a default.
    """
    definitions: dict[str, Any] = {}
    for name, key in keys_of(declaring).items():
        if name in without:
            continue
        annotation: Any = Annotated[Any, key.kind] if key.kind else sections[name]
        default = None if only_changes or key.default in ((), {}) else key.default
        definitions[name] = (
            annotation | None if default is None else annotation,
            Field(... if default is MISSING else default, description=key.about),
        )
    section = create_model(title, __base__=Declared, **definitions)
    section.builds, section.shorthand = declaring, shorthand
    return section


def _built(value: Any) -> Any:
    if isinstance(value, list):
        return tuple(map(_built, value))
    # A Declared section inside another may be only a change to an earlier one.
    return value.build() if hasattr(value, "build") and not isinstance(value, Declared) else value


def mistakes_in(error: ValidationError, given: Any) -> Iterator[Mistake]:
    for detail in error.errors(include_url=False, include_input=False):
        path, cause = detail["loc"], detail.get("ctx", {}).get("error")
        location = _deepest_location(given, path)
        if isinstance(cause, SectionError):
            yield from (mistake.under(path, location) for mistake in cause.mistakes)
        elif detail["type"] == "list_type":
            yield Mistake(path, "expected a list. Start each entry with `- `.", location)
        elif detail["type"] != "missing":  # `tidy` has said so already
            yield Mistake(path, str(cause or detail["msg"]), location)


def _deepest_location(data: Any, path: KeyPath) -> Location | None:
    location = None
    for key in path:
        if (found := location_of(data, key)) is None:
            break
        location, data = found, data[key]
    return location


@cache
def _fields(section: type[Section]) -> Mapping[str, Any]:
    return section.model_fields


@cache
def _required(section: type[Section]) -> list[str]:
    return [key for key, field in _fields(section).items() if field.is_required()]


def _in_lower_case(raw: Mapping[Any, Any]) -> tuple[LocatedDict, list[Mistake]]:
    given, mistakes = LocatedDict(getattr(raw, "file", "")), []
    lines = getattr(raw, "lines", {})
    for key, value in raw.items():
        lower = str(key).lower()
        if lower in given:
            message = f"{quoted(lower)} is given again. Keep one."
            mistakes.append(Mistake((), message, location_of(raw, key)))
        given[lower] = value
        if key in lines:
            given.lines[lower] = lines[key]
    return given, mistakes


def _unknown_key(key: str, known: Collection[str]) -> str:
    if key[:1].isdigit():
        fix = "Inside braces a comma ends the value: write 4096 or 0.5, not 4,096 or 0,5."
    elif ":" in key:
        fix = "Put a space after the colon."
    else:
        fix = did_you_mean(key, known)
    return f"unknown key {quoted(key)}. {fix}"
