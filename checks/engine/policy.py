"""A policy: checks with their options, validated before any of them runs. `docs/checks.md` gives the format."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from fiftyone_fairness.checks.engine import option_values
from fiftyone_fairness.checks.engine.catalog import CHECKS
from fiftyone_fairness.checks.engine.check import Check
from fiftyone_fairness.checks.engine.options import ALLOWANCES, DECIDE, NAME, POINT, REPEATED, SEQUENCE, Option
from fiftyone_fairness.checks.engine.results import CheckResult
from fiftyone_fairness.checks.engine.subject import Subject
from fiftyone_fairness.checks.engine.yaml_text import Place
from fiftyone_fairness.core.values import fold_name
from fiftyone_fairness.errors import FairnessError, no_such

FORMAT_VERSION = 1
_EXAMPLE = "- {check: max_gap, attribute: skin_tone_group, limit: 0.05}"
# These may stand at the top of a policy, where they give every check its default.
_INHERITED = (DECIDE, REPEATED, *ALLOWANCES)
_POLICY_OPTIONS = (
    Option("version", "count", "Version", default=FORMAT_VERSION),
    replace(NAME, default="Fairness checks"),
    *_INHERITED,
)


@dataclass(frozen=True)
class Step:
    """One check of a policy, with every option filled in.

    Attributes:
        check, name: its kind, and the name that the policy gives it.
        where: its place in the policy, which starts its errors.
        allowed: the names of the safeguards that the policy opts out of.
        repeated: whether its verdict must hold however often it is run as the data grows.
    """

    check: str
    name: str | None
    options: dict[str, Any]
    where: str
    allowed: tuple[str, ...] = ()
    repeated: bool = False

    @property
    def declaration(self) -> Check:
        return CHECKS[self.check]

    @property
    def stated(self) -> dict[str, Any]:
        """Its options, and the flags that the policy sets for it."""
        stated = self.options | dict.fromkeys(self.allowed, True)
        if self.repeated:
            stated[REPEATED.name] = True
        return stated

    @property
    def files(self) -> dict[str, str]:
        """The paths among its options, by the option's name."""
        names = [option.name for option in self.declaration.options if option.names_a_file]
        return {name: self.options[name] for name in names if isinstance(self.options[name], str)}

    @property
    def names_data(self) -> bool:
        """Whether an option gives it rows of its own to compare with."""
        return any(self.options[option.name] is not None for option in self.declaration.options if option.names_a_file)

    def attributes(self) -> list[str]:
        """The attributes that it groups people by, itself or in the checks that it sums up."""
        if not self.declaration.groups_people:
            return []
        names = _attribute_names(self.options)
        for option in self.declaration.options:
            if option.lists_checks:
                for test in self.options[option.name]:
                    names += _attribute_names(test)
        return names

    def relative_to(self, folder: Path) -> "Step":
        paths = {name: folder / Path(text).expanduser() for name, text in self.files.items()}
        return replace(self, options=self.options | paths)

    def run(self, subject: Subject) -> CheckResult:
        options = self.options | {DECIDE.name: SEQUENCE} if self.repeated else self.options
        try:
            result = self.declaration.run(subject, **options)
        except FairnessError as error:
            raise FairnessError(f"{self.where}{self.check}: {error}") from error
        title = f"{self.name}: {result.title}" if self.name else result.title
        return replace(result, check=self.check, name=self.name, title=title, parameters=self.stated)


@dataclass(frozen=True)
class Policy:
    """A named list of checks. It needs whatever any of them needs, as `Check` describes."""

    name: str
    steps: list[Step]

    @property
    def needs_baseline(self) -> bool:
        return any(step.declaration.needs_baseline for step in self.steps)

    @property
    def needs_earlier_data(self) -> bool:
        return any(step.declaration.needs_earlier_data for step in self.steps)

    @property
    def needs_vision_model(self) -> bool:
        return any(step.declaration.needs_vision_model for step in self.steps)

    def attributes(self) -> Iterator[tuple[str, Step]]:
        """Each attribute that a check groups people by, with that check."""
        for step in self.steps:
            for name in step.attributes():
                yield name, step

    def relative_to(self, folder: Path) -> "Policy":
        """A copy whose checks look for their files in the folder, unless a path is absolute."""
        return replace(self, steps=[step.relative_to(folder) for step in self.steps])


@dataclass(frozen=True)
class _Location:
    """A place in a policy, for errors. `lines` is empty unless the policy was read from text."""

    source: str = ""
    lines: Mapping[Place, int] = field(default_factory=dict)
    place: Place = ()

    def at(self, *keys: object) -> "_Location":
        return replace(self, place=(*self.place, *keys))

    @property
    def prefix(self) -> str:
        """Such as "policy.yml, line 3: ". A check that is run alone has none."""
        if not self.source:
            return ""
        if self.lines:
            # A key that is missing has no line, so it takes the line of what should hold it.
            place = self.place
            while place not in self.lines:
                place = place[:-1]
            return f"{self.source}, line {self.lines[place]}: "
        if len(self.place) > 1:
            position = self.place[1]
            return f"{self.source}, check {position + 1}: "
        return f"{self.source}: "

    def error(self, message: object) -> FairnessError:
        return FairnessError(f"{self.prefix}{message}")


def validate(document: object, source: str = "the policy", lines: Mapping[Place, int] | None = None) -> Policy:
    """Read a whole policy. `source` and `lines` let an error say where the fault is."""
    top = _Location(source, lines or {})
    if not isinstance(document, Mapping):
        raise top.error(f"a policy starts with the line 'checks:', and then has lines like {_EXAMPLE}")

    settings = _read_options(document, _POLICY_OPTIONS, top, owner="a policy", read_elsewhere="checks")
    if settings["version"] > FORMAT_VERSION:
        raise top.at("version").error("this is for a newer fiftyone-fairness. Upgrade to run it.")

    entries = document.get("checks")
    if not isinstance(entries, list | tuple) or not entries:
        raise top.at("checks").error(f"'checks' must list one or more checks, each on a line like {_EXAMPLE}")
    steps = [_read_step(entry, top.at("checks", i), settings) for i, entry in enumerate(entries)]
    return Policy(settings["name"], steps)


def step(entry: Mapping[str, Any]) -> Step:
    """Read a check that is run alone. `entry` holds its kind, under "check", and its options."""
    return _read_step(entry, _Location(), {})


def _read_step(entry: object, location: _Location, settings: Mapping[str, Any]) -> Step:
    """`settings` are those at the top of the policy, which give some options their defaults."""
    if not isinstance(entry, Mapping) or "check" not in entry:
        raise location.error(f"each check names its kind, as in {_EXAMPLE}")
    check = _find_check(entry["check"], location.at("check"))

    inherited = [replace(option, default=settings.get(option.name, option.default)) for option in _INHERITED]
    allowed = (*check.options, *inherited, NAME)
    options = _read_options(entry, allowed, location, owner=check.name, read_elsewhere="check")
    for option in check.options:
        if option.lists_checks:
            tests = options[option.name]
            options[option.name] = [_read_test(test, location.at(option.name, i)) for i, test in enumerate(tests)]
    name = options.pop("name")
    opted_out = tuple(option.name for option in ALLOWANCES if options.pop(option.name))
    repeated = options.pop(REPEATED.name)
    if repeated:
        _require_repeatable(check, options[DECIDE.name], location)
    return Step(check.name, name, options, location.prefix, opted_out, repeated)


def _require_repeatable(check: Check, decide: str, location: _Location) -> None:
    fix = "Give this check `repeated: false`, and run it once on the final data."
    if not check.repeatable:
        raise location.error(f"{check.name} has no interval that holds over repeated runs. {fix}")
    if decide == POINT:
        raise location.error(f"`decide: point` has no interval to hold over repeated runs. {fix}")


def _find_check(name: object, location: _Location) -> Check:
    for check in CHECKS.values():
        if fold_name(check.name) == fold_name(name):
            return check
    raise location.error(no_such("check", name, CHECKS))


def _read_test(entry: Mapping[str, Any], location: _Location) -> dict[str, Any]:
    """One of the checks that the risk score sums up. Its kind may be given as `test`."""
    renamed = {"check" if key == "test" else key: value for key, value in entry.items()}
    test = _read_step(renamed, location, {})
    if not test.declaration.in_risk_score:
        allowed = " and ".join(check.name for check in CHECKS.values() if check.in_risk_score)
        raise location.error(f"the risk score is made of {allowed}, not {test.check}.")
    options = {"check": test.check, **test.options}
    if test.name is not None:
        options["name"] = test.name
    return options


def _read_options(
    given: Mapping[Any, Any], allowed: Sequence[Option], location: _Location, *, owner: str, read_elsewhere: str
) -> dict[str, Any]:
    """A value for each allowed option. `read_elsewhere` is the one key of `given` that is not an option."""
    by_name = {name: option for option in allowed for name in (option.name, *option.aliases)}
    values: dict[str, Any] = {}
    for key, value in given.items():
        if key == read_elsewhere:
            continue
        here = location.at(key)
        option = by_name.get(key)
        if option is None:
            raise here.error(_unknown_key(key, value, owner, [read_elsewhere, *(known.name for known in allowed)]))
        if option.name in values:
            raise here.error(f"{key} is another name for {option.name}, which is given too. Delete one.")
        if value is not None:
            values[option.name] = option_values.read(option, value, f"{here.prefix}{key}")

    missing = [option for option in allowed if option.required and option.name not in values]
    if missing:
        first = missing[0]
        fix = f"Choose from: {', '.join(first.choices)}." if first.choices else "Add it."
        raise location.error(f"{owner} needs `{first.name}`. {fix}")
    return {option.name: values.get(option.name, option.default) for option in allowed}


def _unknown_key(key: object, value: object, owner: str, known: Sequence[str]) -> str:
    # YAML reads {limit: 0,05} as a limit of 0, and a key "05" with no value.
    if value is None and re.fullmatch(r"\d+", str(key)):
        return f"a comma cuts a number before {key}. Write a decimal point, as in 0.05."
    return str(no_such(f"option of {owner} named", key, known))


def _attribute_names(options: Mapping[str, Any]) -> list[str]:
    named = options.get("attribute") or []
    return [named] if isinstance(named, str) else list(named)
