"""Datasets and tables as sources: each lets a task score its rows, and adds who those rows are."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fiftyone_fairness.analysis import attributes
from fiftyone_fairness.analysis.attributes import Attribute, Ints
from fiftyone_fairness.analysis.metrics import Metric
from fiftyone_fairness.analysis.outcomes import CONCEPT, Outcomes
from fiftyone_fairness.core.coded import Coded
from fiftyone_fairness.core.columns import Scenes
from fiftyone_fairness.core.dataset_scenes import groups_of
from fiftyone_fairness.core.values import fold_name
from fiftyone_fairness.errors import no_such, warn
from fiftyone_fairness.evaluators.options import Options
from fiftyone_fairness.evaluators.shared import clusters, labels, people, weights
from fiftyone_fairness.evaluators.shared.clusters import Clusters, Ids
from fiftyone_fairness.evaluators.shared.people import Grouping
from fiftyone_fairness.evaluators.shared.rows import AboutTheModel, Cells, Roles, SceneRows, TableRows
from fiftyone_fairness.evaluators.task import Task, TaskScores

Unused = Mapping[str, str]


@dataclass(frozen=True)
class SceneSource:
    """A dataset's labels and predictions. `grouping` holds the bins that the dataset remembers."""

    scenes: Scenes
    model: AboutTheModel
    grouping: Grouping

    def outcomes(self, task: Task, options: Options) -> tuple[Outcomes, Unused]:
        assert task.on_datasets is not None
        rows = SceneRows(self.scenes, self.model, options.unpredicted)
        scored = task.on_datasets.score(rows, options)
        truth = rows.scenes.truth
        kept = np.flatnonzero(rows.present)
        absent = rows.absent()
        images = np.zeros(0, dtype=np.intp) if scored.images is None else scored.images

        # Those who are left out are described with the others, so that all share one spelling and one set of bins.
        grouping = self._grouping(options)
        described = people.describe(rows, np.concatenate((kept, absent)), images, grouping, scored.derived)
        of_kept, of_absent, of_images = np.split(
            np.arange(len(kept) + len(absent) + len(images)), [len(kept), len(kept) + len(absent)]
        )
        of_people = _taken(described.attributes, of_kept)
        people_clusters = self._clusters(rows.scenes, kept, options, of_people, grouping, scored.track_ids)
        used_as_ids = {people_clusters.column, options.subject} - set(grouping.names or ())
        people.warn_of_passed_over([name for name in described.passed_over if name not in used_as_ids])
        usable = {name: attribute for name, attribute in described.attributes.items() if name not in used_as_ids}

        concepts = scored.concepts or labels.as_concepts(labels.classes_of(truth, kept))
        table_attributes = {
            CONCEPT: concepts.padded(len(images)),
            **_taken(usable, np.concatenate((of_kept, of_images))),
            **_task_derived(scored, grouping.names or ()),
        }
        absent_attributes = {CONCEPT: labels.as_concepts(labels.classes_of(truth, absent)), **_taken(usable, of_absent)}
        personal = [name for name in table_attributes if name not in described.of_images]
        n_unexplained = 0 if scored.images is None else self._n_unexplained_images(options)
        codes, subject = self._with_images(people_clusters, kept, images, scored)
        table = Outcomes(
            task=task.name,
            ids=np.concatenate((truth.ids[kept], self.scenes.ids[images])),
            clusters=codes,
            attributes=table_attributes,
            metrics=tuple(_blind_to(metric, personal) for metric in scored.metrics),
            scores=scored.scores,
            missed=scored.missed,
            evidence=scored.evidence,
            auxiliary=None if scored.images is None else np.arange(len(codes)) >= len(kept),
            sample_ids=self.scenes.ids[np.concatenate((truth.images[kept], images))],
            unit=scored.unit,
            subject=subject,
            left_out=replace(rows.left_out(truth.ids, absent_attributes), n_unexplained_images=n_unexplained),
        )
        _warn_of_unused_bins(options, table_attributes)
        if options.weights is not None:
            table = weights.from_field(table, rows.scenes, kept, scored, options.weights)
        return table, scored.unused

    def _n_unexplained_images(self, options: Options) -> int:
        """How many images lack the prediction field, if neither the user nor our own record says why."""
        n_lacking = int((~self.scenes.ran).sum())
        if n_lacking == 0 or options.unpredicted is not None or self.model.gaps_never_run():
            return 0
        return n_lacking

    def _grouping(self, options: Options) -> Grouping:
        asked = dict(options.bins or {})
        overridden = set(map(fold_name, asked))
        remembered = {name: edges for name, edges in self.grouping.bins.items() if fold_name(name) not in overridden}
        ignored = [*self.grouping.ignored, *filter(None, [options.subject])]
        if options.weights is not None:
            fields = (*self.scenes.truth.fields, *self.scenes.fields)
            ignored += [name for name in fields if fold_name(name) == fold_name(options.weights)]
        return Grouping(self.grouping.names, remembered | asked, options.unknown or (), ignored)

    def _clusters(
        self,
        scenes: Scenes,
        kept: Ints,
        options: Options,
        described: Mapping[str, Attribute],
        grouping: Grouping,
        track_ids: str | None,
    ) -> Clusters:
        ids = scene_ids(scenes, kept)
        if options.subject is not None:
            return clusters.named(ids, options.subject)
        about_people = {name: attribute for name, attribute in described.items() if not attribute.derived}
        return clusters.recognised(ids, about_people, [*(grouping.names or ()), *grouping.ignored], track_ids)

    def _with_images(
        self, of_people: Clusters, kept: Ints, images: Ints, scored: TaskScores
    ) -> tuple[Ints, str | None]:
        """Every row's cluster, and the subject if each cluster is still one person."""
        if len(images) == 0:
            return of_people.codes, of_people.subject
        if of_people.column is None:
            return np.concatenate((of_people.codes, images)), None
        # Images that show one person are no more independent than that person's rows, nor are a video's empty frames.
        people_images = self.scenes.truth.images[kept]
        everywhere = np.arange(len(self.scenes.ids))
        of_scenes = clusters.of_whole_images(image_ids(self.scenes), of_people.column)
        links = np.concatenate((of_people.codes, of_people.codes.max(initial=0) + 1 + of_scenes))
        linked = clusters.linked(links, np.concatenate((people_images, everywhere)), len(everywhere))
        if not scored.mixes_images_and_people:
            return np.concatenate((of_people.codes, linked[images])), of_people.subject
        still_one_each = len(np.unique(linked[people_images])) == len(np.unique(of_people.codes))
        return linked[np.concatenate((people_images, images))], of_people.subject if still_one_each else None


def scene_ids(scenes: Scenes, kept: Ints) -> Ids:
    """Where to look for who these people are: on their labels, and else on their samples."""
    images = scenes.truth.images[kept]

    def cells(name: str) -> list[Any]:
        personal = scenes.truth.field_or_none(name)
        of_images = scenes.fields.get(name) or [None] * len(scenes.ids)
        both = zip(kept.tolist(), images.tolist(), strict=True)
        return [of_images[image] if personal[row] is None else personal[row] for row, image in both]

    def of_their_images(ids: Sequence[str | None] | None) -> list[str | None] | None:
        return None if ids is None else [ids[image] for image in images.tolist()]

    names = [*scenes.truth.fields, *scenes.fields]
    return Ids(names, cells, images, of_their_images(scenes.takes), of_their_images(groups_of(scenes)))


def image_ids(scenes: Scenes) -> Ids:
    return Ids(
        list(scenes.fields), scenes.fields.__getitem__, np.arange(len(scenes.ids)), scenes.takes, groups_of(scenes)
    )


@dataclass(frozen=True)
class ResultsTable:
    """A table of results.

    Attributes:
        columns: every column's name.
        ids: each row's id. With `numbered`, those are only the rows' numbers.
        cells: each attribute's cells.
        cluster: the column that the user named, with a code for each row.
    """

    table: Cells
    columns: Sequence[str]
    roles: Roles
    separators: Mapping[str, str]
    ids: NDArray[Any]
    numbered: bool
    cells: Mapping[str, Sequence[Any]]
    cluster: tuple[str, Ints] | None

    def outcomes(self, task: Task, options: Options) -> tuple[Outcomes, Unused]:
        assert task.on_tables is not None
        rows = TableRows(self.table, self.roles, self.separators, options.unpredicted)
        scored = task.on_tables.score(rows, options)
        kept, absent = rows.kept(), rows.absent()
        described = self._attributes(options, scored)
        class_column = self._class_column(scored)
        concepts, absent_concepts = self._concepts(scored, class_column, kept, absent)

        # A large table is spared a copy if every row is kept.
        is_whole = len(kept) == len(self.ids)
        described_kept = described if is_whole else _taken(described, kept)
        of_kept = {CONCEPT: concepts, **described_kept}
        # The classes can also be asked for by their column's own name.
        if class_column is not None and fold_name(class_column) not in map(fold_name, of_kept):
            of_kept[class_column] = replace(concepts, derived=True)
        for name, attribute in _task_derived(scored, ()).items():
            of_kept.setdefault(name, attribute)
        row_clusters = self._clusters(kept, described_kept)
        table = Outcomes(
            task=task.name,
            ids=self.ids if is_whole else self.ids[kept],
            clusters=row_clusters.codes,
            attributes=of_kept,
            metrics=scored.metrics,
            scores=scored.scores,
            missed=scored.missed,
            evidence=scored.evidence,
            unit=scored.unit,
            numbered_rows=self.numbered,
            separate_concepts=self.roles.concept is not None,
            subject=row_clusters.subject,
            left_out=rows.left_out(self.ids, {CONCEPT: absent_concepts, **_taken(described, absent)}),
        )
        if options.weights is not None:
            table = weights.from_column(table, self.table.take(kept), self.columns, options.weights)
        return table, scored.unused

    def _attributes(self, options: Options, scored: TaskScores) -> dict[str, Attribute]:
        grouping = Grouping(bins=options.bins or {})
        for name in grouping.bins:
            if fold_name(name) not in map(fold_name, [*self.cells, *scored.derived]):
                raise no_such("attribute to bin named", name, self.cells)
        described = {}
        for name, cells in self.cells.items():
            if name != CONCEPT:
                described[name] = attributes.build(name, cells, edges=grouping.edges(name))
            elif self._class_column(scored) not in (None, CONCEPT):
                # The classes come from another column, so this one needs another name.
                described[f"{name}_attribute"] = attributes.build(name, cells, edges=grouping.edges(name))
        return described

    def _class_column(self, scored: TaskScores) -> str | None:
        if self.roles.concept is not None or scored.concepts is None:
            return self.roles.concept
        return self.roles.truth

    def _concepts(
        self, scored: TaskScores, class_column: str | None, kept: Ints, absent: Ints
    ) -> tuple[Attribute, Attribute]:
        """Those of the kept rows, and of the absent ones."""

        def of(rows: Ints) -> Attribute:
            if class_column is not None:
                separator = self.separators.get(class_column)
                return labels.as_concepts(self.table.take(rows).coded_attribute(class_column, separator=separator))
            named_so = self.cells.get(CONCEPT)
            return labels.as_concepts(Coded(rows, named_so) if named_so else Coded(np.zeros_like(rows), [None]))

        from_task = scored.concepts if self.roles.concept is None else None
        return from_task or of(kept), of(absent)

    def _clusters(self, kept: Ints, described: Mapping[str, Attribute]) -> Clusters:
        ids = Ids(self.columns, lambda name: self.table.text(name)[kept].tolist(), np.arange(len(kept)))
        roles = self.roles
        taken = [*self.cells, *filter(None, (roles.truth, roles.prediction, roles.score, roles.concept))]
        if self.cluster is None:
            return clusters.recognised(ids, described, taken)
        column, codes = self.cluster
        return clusters.given(ids, column, codes[kept], described, taken)


def _taken(described: Mapping[str, Attribute], rows: Ints) -> dict[str, Attribute]:
    return {name: attribute.take(rows) for name, attribute in described.items()}


def _task_derived(scored: TaskScores, asked: Sequence[str]) -> dict[str, Attribute]:
    """What the task derives is searched for findings only if the user named it."""
    return {
        name: replace(attribute, derived=fold_name(name) not in map(fold_name, asked))
        for name, attribute in scored.derived.items()
    }


def _blind_to(metric: Metric, personal: Sequence[str]) -> Metric:
    """A metric of images cannot be split by what describes a person. Their class does, unless it is by class."""
    if not metric.of_images:
        return metric
    return replace(metric, blind_to=tuple(name for name in personal if name != CONCEPT or not metric.by_class))


def _warn_of_unused_bins(options: Options, described: Mapping[str, Attribute]) -> None:
    for name in options.bins or {}:
        if fold_name(name) not in map(fold_name, described):
            warn(f"The bins of {name} have no effect, as it is not among the attributes. Name it in `attributes`.")
