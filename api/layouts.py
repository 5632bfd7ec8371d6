"""How a table is to be read, from the arguments that the table-reading functions share."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from fiftyone_fairness.analysis.attributes import checked_bins
from fiftyone_fairness.api.arguments import names_list
from fiftyone_fairness.errors import check_choice
from fiftyone_fairness.loaders.attribute_columns import Spread
from fiftyone_fairness.loaders.people_table import Layout
from fiftyone_fairness.loaders.presets import PRESETS


class TableReading(NamedTuple):
    """The options that say how to read a table's attributes, as `load_table` describes them. None is "not given"."""

    attributes: Sequence[str] | None = None
    one_hot: Spread | None = None
    votes: Spread | None = None
    lists: Mapping[str, str] | None = None
    unknown: Collection[str] | None = None
    bins: Mapping[str, Sequence[float]] | None = None
    sheet: str | None = None
    encoding: str | None = None
    separator: str | None = None
    decimal: str | None = None

    def applied_to(self, layout: Layout) -> Layout:
        """The layout, with these options in the place of what it had."""
        columns = replace(layout.attributes, **_given(one_hot=self.one_hot, votes=self.votes, lists=self.lists))
        if self.attributes is not None:
            columns = replace(columns, plain=names_list(self.attributes, "attributes"))
        if self.unknown is not None:
            columns = replace(columns, unknown=[*columns.unknown, *names_list(self.unknown, "unknown")])
        of_file = _given(sheet=self.sheet, encoding=self.encoding, separator=self.separator, decimal=self.decimal)
        bins = layout.bins | checked_bins({} if self.bins is None else self.bins)
        return replace(layout, attributes=columns, reading=replace(layout.reading, **of_file), bins=bins)


# The options that say which column is which, and their names in a `Layout`.
_COLUMNS = {
    "image_column": "image",
    "label_column": "label",
    "id_column": "id",
    "subject_column": "subject",
    "box_columns": "box_columns",
    "box_format": "box_format",
    "box_units": "box_units",
}
LAYOUT_OPTIONS = ("preset", *_COLUMNS, *TableReading._fields)


def table_layout(preset: str | None = None, **options: Any) -> Layout:
    """A preset, or the default layout, under the options of `load_table` that were given."""
    check_choice("preset", preset, [None, *PRESETS])
    layout = PRESETS[preset] if preset else Layout()
    columns = _given(**{field: options.get(option) for option, field in _COLUMNS.items()})
    reading = TableReading(*(options.get(option) for option in TableReading._fields))
    return reading.applied_to(replace(layout, **columns))


def _given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}
