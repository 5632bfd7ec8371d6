"""Choosing whose attributes to label, and auditing with the answers."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from fiftyone_fairness.analysis import wording
from fiftyone_fairness.analysis.attributes import checked_bins
from fiftyone_fairness.analysis.plans import drawing, forecast, labelled, offer, text
from fiftyone_fairness.analysis.plans.drawing import Draw
from fiftyone_fairness.analysis.plans.labelled import Answers
from fiftyone_fairness.api import arguments
from fiftyone_fairness.api.audit import Audit, require_home
from fiftyone_fairness.api.json_values import to_json
from fiftyone_fairness.api.plans import sheets
from fiftyone_fairness.core import output_files
from fiftyone_fairness.core.values import fold_name, plain
from fiftyone_fairness.errors import FairnessError, collect_notes, counted, no_such, quietly, shorten, warn
from fiftyone_fairness.loaders import files
from fiftyone_fairness.loaders.files import PathLike
from fiftyone_fairness.loaders.reader import TableSource

if TYPE_CHECKING:
    from fiftyone_fairness.api.datasets.labelling import PlanHome
    from fiftyone_fairness.store.private import Samples


class LabelPlan:
    """The people whose attributes are worth labelling, and the answers so far.

    Get one from `plan_labels`, `load_plan` or `open_plan`. The plan of a stored audit is stored with it, and so is
    every change to it.

    Attributes:
        source: the audit that it draws from.

    Example:
        >>> len(fof.plan_labels(audit, 4))
        4
    """

    def __init__(self, source: Audit, draw: Draw, answers: Answers) -> None:
        drawing.require_plannable(source.outcomes)
        if not (draw.positions_of(source.outcomes) >= 0).any():
            raise FairnessError("This plan has nobody in common with the audit. Use the audit that it was made for.")
        if source.outcomes.numbered_rows and not draw.was_made_for(source.outcomes):
            raise FairnessError(
                "This audit knows people by row number, and its rows are not those that the plan was made for, so the "
                "answers could land on the wrong people. Use that table, or make plans for audits with `id=`."
            )
        self.source = source
        self._draw = draw
        self._answers = answers

    @property
    def ids(self) -> list[str]:
        """The ids of the people to label, round after round. Each round is shuffled."""
        return self._draw.asked().tolist()

    @property
    def unanswered(self) -> list[str]:
        """Those of `ids` who still lack an answer for any of `attributes`."""
        return self._lacking(self.attributes)

    @property
    def rounds(self) -> list[int]:
        """How many people each round asked for."""
        return list(self._draw.rounds)

    @property
    def attributes(self) -> list[str]:
        """The attributes that have been answered for anybody."""
        return list(self._answers)

    @property
    def answers(self) -> pd.DataFrame:
        """A row for each of `ids`, with a column for each of `attributes`. A cell without an answer is None."""
        ids = self.ids
        columns = {}
        for name, by_id in self._answers.items():
            told = {row_id: sheets.CANNOT_TELL if cell in (None, []) else cell for row_id, cell in by_id.items()}
            columns[name] = pd.Series([told.get(row_id) for row_id in ids], dtype=object)
        return pd.DataFrame({sheets.ID: ids, **columns})

    @property
    def strata(self) -> pd.DataFrame:
        """A row for each `stratum`: its `people`, how many are `asked` and `answered`, and the latter's `weight`."""
        return labelled.strata_table(self.source.outcomes, self._draw, self._answers)

    def forecast(self, budgets: Sequence[int] | None = None, *, share: float = forecast.USUAL_SHARE) -> pd.DataFrame:
        """Say how wide the 95% interval of a group's gap in the main metric will be.

        Args:
            budgets: numbers of labels in all. By default, the plan's own.
            share: the group's share of everyone.

        Returns:
            A row for each `budget`. `margin` is how far the interval reaches each way, `random_margin` the same for a
            random sample, and `random_budget` the size at which a random sample is as precise as the plan.

        Example:
            >>> fof.plan_labels(audit, 4).forecast([4, 6])["budget"].tolist()
            [4, 6]
        """
        share = arguments.share(share, "share")
        if share in (0, 1):
            raise FairnessError(f"share is {share:g}, which leaves nobody to compare. Give one such as 0.2.")
        asked = [len(self)] if budgets is None else np.atleast_1d(np.array(budgets, dtype=object)).tolist()
        checked = [_whole_number(budget, "A budget", least=1) for budget in asked]
        return forecast.forecast(self.source.outcomes, self._draw, checked, share)

    def view(self, *, unanswered: bool = False, patches: bool = True, save_as: str | None = None) -> "Samples":
        """Show the people to label in shuffled order, without anything that tells how the model did on them.

        Args:
            unanswered: only those for whom the plan has no answer yet.
            patches: a tile for each person, rather than their images.
            save_as: also keep it among the dataset's saved views, under this new name.

        Returns:
            A FiftyOne view, for the App or for its `annotate()`.

        Example:
            >>> view = fof.plan_labels(audit, 4).view()
            >>> len(view), view.has_field("pred")
            (4, False)
        """
        home = _home_of(self.source)
        view = home.view(self.unanswered if unanswered else self.ids, patches=patches)
        if save_as is not None:
            home.save_view(save_as, view)
        return view

    def export(self, path: PathLike, attributes: Sequence[str] | Mapping[str, Sequence[Any]]) -> Path:
        """Write a spreadsheet of those who still lack an answer, with a crop of each. It never replaces a file.

        Args:
            path: an .xlsx file holds the crops. A .csv file gets a folder of them beside it.
            attributes: the columns to fill in. A dict also gives the values for each one's dropdown.

        Returns:
            The file's absolute path.

        Example:
            >>> fof.plan_labels(audit, 4).export("to_label.xlsx", {"hat": ["yes", "no"]}).name
            'to_label.xlsx'
        """
        file = sheets.check_target(path)
        names = arguments.names_list(attributes, "attributes")
        sheets.check_names(names)
        choices: dict[str, list[str]] = {name: [] for name in names}
        if isinstance(attributes, Mapping):
            choices = {str(name): arguments.names_list(values or (), str(name)) for name, values in attributes.items()}
        self._catch_up()
        ids = self._lacking(names)
        if not ids:
            raise FairnessError("Everyone in the plan has an answer. For more people, extend the plan first.")
        crops = {}
        if self.source.home is not None:
            crops = _home_of(self.source).crops(ids)
            if len(crops) < len(ids):
                warn(f"There is no crop of {counted(len(ids) - len(crops), 'person', 'people')}, for want of a photo.")
        return sheets.write(file, ids, choices, crops)

    def add_answers(self, labels: TableSource | None = None, *, attributes: Sequence[str] | None = None) -> "LabelPlan":
        """Keep answers with the plan. A new answer replaces an earlier one, and an empty cell changes nothing.

        Args:
            labels: a DataFrame or a file with the column `id`, and one for each attribute. "cannot tell" is an
                answer. Without it, `attributes` are read from the dataset's labels.
            attributes: the columns to read, by default all.

        Returns:
            This plan.

        Example:
            >>> import pandas as pd
            >>> plan = fof.plan_labels(audit, 4)
            >>> len(plan.add_answers(pd.DataFrame({"id": plan.ids[:3], "hat": "no"})).unanswered)
            1
        """
        self._catch_up()
        self._keep(self._draw, self._with(labels, arguments.optional_names(attributes, "attributes")))
        return self

    def extend(self, budget: int) -> "LabelPlan":
        """Add a round. Every answer so far still counts.

        Args:
            budget: how many more people to label.

        Returns:
            This plan, with the new people at the end of `ids`.

        Example:
            >>> fof.plan_labels(audit, 4).extend(2).rounds
            [4, 2]
        """
        more = _whole_number(budget, "budget", least=1)
        self._catch_up()
        n_left = len(self._draw.ids) - len(self)
        if n_left == 0:
            raise FairnessError("The plan already asks for everyone.")
        self._keep(self._draw.extended(_at_most(more, n_left)), self._answers)
        return self

    def audit(
        self,
        labels: TableSource | None = None,
        *,
        attributes: Sequence[str] | None = None,
        bins: Mapping[str, Sequence[float]] | None = None,
        key: str | None = None,
    ) -> Audit:
        """Audit the labelled people, weighted so that the figures are about everyone.

        Args:
            labels: answers besides those that the plan holds, as in `add_answers`. They are not kept with the plan.
            attributes: those to use, by default all. People count if they have an answer for each.
            bins: edges at which to cut a numeric attribute, such as `{"age": [18, 40, 65]}`.
            key: the name to store the audit under. Without it, the audit is not stored.

        Returns:
            The weighted audit.

        Example:
            >>> import pandas as pd
            >>> plan = fof.plan_labels(audit, 4)
            >>> weighted = plan.audit(pd.DataFrame({"id": plan.ids, "hat": ["yes", "no", "no", "cannot tell"]}))
            >>> len(weighted), weighted.values("hat")
            (4, ['no', 'yes'])
        """
        names = arguments.optional_names(attributes, "attributes")
        edges = checked_bins({} if bins is None else bins)
        home = None if key is None else _home_of(self.source)
        with collect_notes() as notes:
            answers = _only(self._answers if labels is None else self._with(labels, names), names)
            for name in edges:
                if fold_name(name) not in map(fold_name, answers):
                    raise no_such("attribute to bin named", name, answers)
            table = labelled.weighted_table(self.source.outcomes, self._draw, answers, edges)
        strata = labelled.strata_table(self.source.outcomes, self._draw, answers)
        about_plan = {"audit": self.source.key, "rounds": self.rounds, "seed": self._draw.seed, "strata": strata}
        record = replace(
            self.source.record,
            left_out=table.left_out.counts,
            notes=list(dict.fromkeys([*self.source.record.notes, *notes])),
            plan=to_json(about_plan),
        )
        if home is None or key is None:
            return Audit(table, record, self.source.home)
        return home.save_audit(key, table, record)

    def save(self, path: PathLike, *, overwrite: bool = False) -> Path:
        """Write the plan and its answers to a file, for `open_plan`. Keep it from those who label.

        Args:
            path: the file, which is JSON.
            overwrite: replace a file even if it holds answers that this plan lacks, or is no plan.

        Returns:
            Its absolute path.

        Example:
            >>> fof.plan_labels(audit, 4).save("plan.json").name
            'plan.json'
        """
        file = output_files.target(path)
        if file.is_file() and not overwrite and not self._holds_all_of(file):
            raise FairnessError(f"{file.name} holds what this plan lacks. Choose another name, or pass overwrite=True.")
        return output_files.write_text(file, text.encode(self._draw, self._answers))

    def __len__(self) -> int:
        return self._draw.budget

    def __str__(self) -> str:
        table = self.source.outcomes
        of_audit = "" if self.source.key is None else f" for {self.source.key!r}"
        everyone = wording.count(len(self._draw.ids), table.unit)
        n_answered = len(self) - len(self.unanswered)
        title = f"Label plan{of_audit}: {len(self):,} of {everyone}, with {n_answered:,} answered"
        strata = self.strata.drop(columns="weight").to_string(index=False)
        return "\n".join([title, strata, offer.describe(table, self.forecast().iloc[0]).replace(". ", ".\n")])

    def __repr__(self) -> str:
        return str(self)

    def _holds_all_of(self, file: Path) -> bool:
        try:
            _, saved = text.decode(files.read_json(file), file.name)
        except FairnessError:
            return False
        return all(by_id.keys() <= self._answers.get(name, {}).keys() for name, by_id in saved.items())

    def _lacking(self, names: Sequence[str]) -> list[str]:
        held = {fold_name(name): by_id for name, by_id in self._answers.items()}
        wanted = [held.get(fold_name(name), {}) for name in names]
        return [row_id for row_id in self.ids if not wanted or any(row_id not in by_id for by_id in wanted)]

    def _with(self, labels: TableSource | None, names: Sequence[str] | None) -> Answers:
        """The answers so far, with those of a table or of the dataset."""
        if labels is None:
            if names is None or self.source.home is None:
                raise FairnessError("Give a table of answers or, for a dataset, name the `attributes` that hold them.")
            sheets.check_names(names)
            labels = _home_of(self.source).answers(self.ids, names)
        table = self.source.outcomes
        known_ids = [*table.ids.astype(str).tolist(), *table.left_out.ids.tolist()]
        merged = dict(self._answers)
        spelled = {fold_name(name): name for name in merged}
        for name, by_id in sheets.read(labels, names, self._draw, known_ids).items():
            # A column that nobody has filled in, such as one for remarks, asks for nothing.
            if by_id:
                name = spelled.get(fold_name(name), name)
                merged[name] = {**merged.get(name, {}), **by_id}
        return merged

    def _catch_up(self) -> None:
        """Take on what has been stored since this plan was read, so that nobody else's answers are lost."""
        if self.source.home is None:
            return
        stored = _stored(self.source)
        if stored is None or not np.array_equal(stored[0].ids, self._draw.ids):
            raise FairnessError(f"This is no longer the stored plan of {self.source.key!r}. Open that with load_plan.")
        self._draw, self._answers = stored

    def _keep(self, draw: Draw, answers: Answers) -> None:
        if self.source.home is not None:
            _home_of(self.source).save(text.encode(draw, answers))
        self._draw, self._answers = draw, answers


def plan_labels(audit: Audit, budget: int, *, seed: int = 0, overwrite: bool = False) -> LabelPlan:
    """Pick the people whose attributes are worth labelling. Those whom the model fails on are drawn most often.

    Args:
        audit: any audit without weights, other than of pairs. A stored one gets the plan stored under its key.
        budget: how many people to label.
        seed: the same seed picks the same people.
        overwrite: replace a stored plan even if it holds answers.

    Returns:
        The plan. Print it for how precise a gap will be.

    Example:
        >>> len(fof.plan_labels(audit, 4).ids)
        4
    """
    if not isinstance(audit, Audit):
        raise FairnessError("plan_labels takes an audit. Make one with evaluate, or open one with load_audit.")
    table = audit.outcomes
    drawing.require_plannable(table)
    budget = _at_most(_whole_number(budget, "budget", least=1), table.headcount)
    draw = drawing.draw(table, budget, _whole_number(seed, "seed", least=0))
    if audit.home is not None:
        _check_replacing(audit, draw, overwrite)
        _home_of(audit).save(text.encode(draw, {}))
    return LabelPlan(audit, draw, {})


def load_plan(dataset: "Samples | str", key: str) -> LabelPlan:
    """Open the plan of a stored audit. It outlives a rerun of the audit, also with another model's predictions.

    Args:
        dataset: the dataset, a view of it, or its name.
        key: the audit's key.

    Returns:
        The plan, with its answers so far.

    Example:
        >>> plan = fof.plan_labels(audit, 4)
        >>> fof.load_plan(dataset, "pred").ids == plan.ids
        True
    """
    from fiftyone_fairness.api.datasets import audits

    audit = audits.load_audit(dataset, key)
    stored = _stored(audit)
    if stored is None:
        raise FairnessError(f"The audit {key!r} has no label plan. Make one with plan_labels.")
    return LabelPlan(audit, *stored)


def open_plan(path: PathLike, audit: Audit) -> LabelPlan:
    """Open a plan that `LabelPlan.save` wrote. Changes to it last only if it is saved again.

    Args:
        path: the file.
        audit: the audit that it was made for, or another model's of the same people. It must not be a stored one,
            whose plan `load_plan` opens.

    Returns:
        The plan, with its answers so far.

    Example:
        >>> import pandas as pd
        >>> results = fof.evaluate_table(pd.DataFrame({"found": [1, 1, 1, 1, 0, 0]}), score="found", attributes=[])
        >>> len(fof.open_plan(fof.plan_labels(results, 4).save("plan.json"), results))
        4
    """
    if not isinstance(audit, Audit) or audit.home is not None:
        raise FairnessError("open_plan takes the audit of a table or of files. A stored audit's plan is load_plan's.")
    file = files.existing(path)
    return LabelPlan(audit, *text.decode(files.read_json(file), file.name))


def audit_and_keep(
    plan: LabelPlan, labels: TableSource | None, *, attributes: Sequence[str] | None, bins: Any, key: str
) -> Audit:
    """Store the weighted audit and only then the answers, so that a refusal changes nothing."""
    if labels is None and attributes is None:
        return plan.audit(bins=bins, key=key)
    answers = labels
    if answers is None:
        assert attributes is not None
        sheets.check_names(attributes)
        answers = _home_of(plan.source).answers(plan.ids, attributes)
    audit = plan.audit(answers, attributes=attributes, bins=bins, key=key)
    # The audit has said whatever there is to say about these answers.
    with quietly():
        plan.add_answers(answers, attributes=attributes)
    return audit


def _home_of(audit: Audit) -> "PlanHome":
    require_home(audit)
    from fiftyone_fairness.api.datasets.labelling import PlanHome

    return PlanHome(audit)


def _stored(audit: Audit) -> tuple[Draw, Answers] | None:
    stored = _home_of(audit).load()
    return None if stored is None else text.decode(json.loads(stored), f"The plan of {audit.key!r}")


def _check_replacing(audit: Audit, draw: Draw, overwrite: bool) -> None:
    stored = None if overwrite else _stored(audit)
    if stored is None:
        return
    earlier, answers = stored
    if answers:
        raise FairnessError(
            f"The audit {audit.key!r} has a plan that holds answers. Open it with load_plan and extend it, or pass "
            "overwrite=True to lose them."
        )
    if not np.array_equal(earlier.asked(), draw.asked()):
        warn(f"This replaces the plan of {earlier.budget:,} people with the seed {earlier.seed}, which had no answers.")


def _only(answers: Answers, names: Sequence[str] | None) -> Answers:
    if names is None:
        return answers
    spelled = {fold_name(name): name for name in answers}
    for name in names:
        if fold_name(name) not in spelled:
            raise no_such("attribute among the plan's answers named", name, answers)
    return {name: by_id for name, by_id in answers.items() if fold_name(name) in map(fold_name, names)}


def _whole_number(value: Any, argument: str, *, least: int) -> int:
    number = plain(value)
    if type(number) is not int or number < least:
        raise FairnessError(f"{argument} is {shorten(repr(value))}. Give a whole number of {least} or more.")
    return number


def _at_most(budget: int, n_left: int) -> int:
    if budget > n_left:
        warn(f"budget is {budget:,}, but there are only {n_left:,} to label, so the plan asks for them all.")
    return min(budget, n_left)
