"""CVAT's labels for images: one XML file for the whole task or project."""

from collections import Counter
from typing import Any

from fiftyone.utils.cvat import CVATImageBox, CVATImagePolygon, CVATImageTag

from fiftyone_fairness.errors import FairnessError, listing, warn
from fiftyone_fairness.loaders import coco_parts, formats
from fiftyone_fairness.loaders.drafts import Draft, Drafts, Request, Shape
from fiftyone_fairness.store.importers.shared import as_written, naming_failures, read_xml

Element = dict[str, Any]

_TITLE = formats.TITLES[formats.CVAT]
_CORNERS = ("@xtl", "@ytl", "@xbr", "@ybr")
_OUTLINES = ("box", "polygon", "mask", "ellipse")
_UNREAD = ("points", "polyline", "skeleton", "cuboid")
_NO_SUBSET = (None, "", "default")


def read(request: Request) -> Drafts:
    source = request.labels.name
    document = read_xml(
        request.labels, "annotations", _TITLE, lists=["image", "tag", "attribute", *_OUTLINES, *_UNREAD]
    )
    if "track" in document:
        raise FairnessError(
            f"{source} holds the tracks of a video. Export it as 'CVAT for images', or pass the folder that has data/ "
            "and labels/ with format='CVATVideoDataset'."
        )
    drafts = []
    kinds: Counter[str] = Counter()
    for position, image in enumerate(document.get("image", ()), start=1):
        with naming_failures(f"{source}, image {position}", _TITLE):
            drafts.append(_draft(image, source))
            kinds.update({kind: len(image.get(kind, ())) for kind in (*_OUTLINES, *_UNREAD)})

    unread = [f"{kinds[kind]:,} {kind}" for kind in _UNREAD if kinds[kind]]
    if unread:
        warn(f"{source}: shapes with no outline are left out: {listing(unread)}. For poses, export as COCO Keypoints.")
    if kinds["mask"] or kinds["ellipse"]:
        warn(f"{source}: each painted mask or ellipse is read as the box round it. To keep masks, export as COCO.")
    return Drafts(source, request.images or formats.photo_folder(request.labels), drafts, relative=False)


def _draft(image: Element, source: str) -> Draft:
    name = image["@name"]
    where = f"{source}, {name}"
    draft = Draft([name], size=coco_parts.read_size(image, where, ("@width", "@height")))
    if image.get("@subset") not in _NO_SUBSET:
        draft.split = image["@subset"]
        draft.names = [f"{draft.split}/{name}", name]

    shape_of_group: dict[tuple[str, str], Shape] = {}
    for kind in _OUTLINES:
        for position, element in enumerate(image.get(kind, ()), start=1):
            place = f"{where}, {kind} {position}"
            with naming_failures(place, _TITLE):
                shape = _polygon(element, place) if kind == "polygon" else _box(element, place)
            # The polygons in one group, and of one class, are the visible parts of one object.
            group = (shape.label, element.get("@group_id", "0"))
            if shape.polygons and group in shape_of_group:
                shape_of_group[group].polygons += shape.polygons
                shape_of_group[group].attributes = shape.attributes | shape_of_group[group].attributes
                continue
            if group[1] != "0":
                shape_of_group[group] = shape
            draft.shapes.append(shape)

    tags = [(CVATImageTag.from_tag_dict(element), element) for element in image.get("tag", ())]
    if tags:
        draft.attributes["tag"] = [tag.label for tag, _ in tags]
    for tag, element in tags:
        draft.attributes |= _attributes(tag, element)
    return draft


def _box(element: Element, where: str) -> Shape:
    # FiftyOne rounds the corners to whole pixels, and passes over the rotation, the masks and the ellipses.
    corners = _corners(element, where)
    box = CVATImageBox.from_box_dict(element | dict(zip(_CORNERS, corners, strict=True)))
    degrees = coco_parts.number(element.get("@rotation", 0), "rotation", where)
    return Shape(box.label, where, corners, degrees=degrees, attributes=_shape_attributes(box, element))


def _corners(element: Element, where: str) -> list[float]:
    def numbers(*names: str) -> list[float]:
        return [coco_parts.number(element[name], name.lstrip("@"), where) for name in names]

    if "@rle" in element:
        left, top, width, height = numbers("@left", "@top", "@width", "@height")
        return [left, top, left + width, top + height]
    if "@rx" in element:
        x, y, radius_x, radius_y = numbers("@cx", "@cy", "@rx", "@ry")
        return [x - radius_x, y - radius_y, x + radius_x, y + radius_y]
    return numbers(*_CORNERS)


def _polygon(element: Element, where: str) -> Shape:
    polygon = CVATImagePolygon.from_polygon_dict(element)
    # FiftyOne has checked that the points are pairs, but has rounded them too.
    points = [float(number) for point in element["@points"].split(";") for number in point.split(",")]
    return Shape(polygon.label, where, polygons=[points], attributes=_shape_attributes(polygon, element))


def _shape_attributes(parsed: Any, element: Element) -> dict[str, Any]:
    return {"occluded": parsed.occluded, **_attributes(parsed, element)}


def _attributes(parsed: Any, element: Element) -> dict[str, Any]:
    texts = {attribute["@name"]: attribute.get("#text") for attribute in element.get("attribute", ())}
    return {attribute.name: as_written(attribute.value, texts.get(attribute.name)) for attribute in parsed.attributes}
