"""A synthetic scene whose right answers can be checked by eye, in every format that the loaders read.

Each detection is its person's box, cut short to the given IoU. An IoU of 0.77 passes six of the ten thresholds.
"""

import json

from PIL import Image, ImageDraw

SIZES = {"park.jpg": (200, 100), "shop.jpg": (100, 200), "lane.jpg": (200, 100), "wall.jpg": (200, 100)}
# image, box, hair, IoU of the detection (None: missed), confidence
PEOPLE = [
    ("park.jpg", (10.5, 10, 30, 80), "curly", 0.97, 0.9),
    ("park.jpg", (70, 20, 40, 60), "wavy", 0.97, 0.8),
    ("park.jpg", (150, 5.5, 40, 90), "curly", 0.52, 0.3),
    ("shop.jpg", (50, 20, 40, 70), "wavy", 0.77, 0.7),
    ("shop.jpg", (40, 120, 50, 70), "curly", 0.62, 0.6),
    ("lane.jpg", (120, 30, 60, 60), "curly", None, None),
]
RECALL = {"curly": 0.35, "wavy": 0.8}  # the means of 1, 0.1, 0.3 and 0, and of 1 and 0.6
COLOURS = {"curly": (220, 30, 30), "wavy": (30, 30, 220)}
IDS = {name: i + 1 for i, name in enumerate(SIZES)}


def recalls(audit, attribute="hair"):
    frame = audit.by_group(attribute)
    return {str(group).lower(): round(value, 9) for group, value in zip(frame[attribute], frame["value"], strict=True)}


class Scene:
    def __init__(self, folder):
        self.folder, self.images = folder, folder / "photos"
        self.images.mkdir()
        for name, size in SIZES.items():
            image = Image.new("RGB", size, "grey")
            for _, (x, y, w, h), hair, _, _ in (person for person in PEOPLE if person[0] == name):
                ImageDraw.Draw(image).rectangle((x, y, x + w, y + h), fill=COLOURS[hair])
            image.save(self.images / name, quality=95)
        self.labels = {
            "images": [{"id": IDS[name], "file_name": name, "width": w, "height": h} for name, (w, h) in SIZES.items()],
            "categories": [{"id": 1, "name": "person"}, {"id": 2, "name": "dog"}],
            "annotations": [
                {"id": i + 1, "image_id": IDS[name], "category_id": 1, "bbox": list(box), "hair": hair}
                for i, (name, box, hair, _, _) in enumerate(PEOPLE)
            ],
        }
        self.detections = [
            {"image_id": IDS[name], "category_id": 1, "bbox": [x, y, w, round(h * iou, 2)], "score": score}
            for name, (x, y, w, h), _, iou, score in PEOPLE
            if iou
        ] + [{"image_id": IDS["lane.jpg"], "category_id": 2, "bbox": [120, 30, 60, 60], "score": 0.99}]
        self.rows = [
            ["filename", "person_id", "x", "y", "width", "height", "hair"],
            *([name, i + 1, *box, hair] for i, (name, box, hair, _, _) in enumerate(PEOPLE)),
        ]

    def write(self, name, content, encoding="utf-8"):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes((content if isinstance(content, str) else json.dumps(content)).encode(encoding))
        return path

    def coco(self):
        return self.write("labels.json", self.labels)

    def results(self):
        return self.write("results.json", self.detections)

    def text(self, rows=None, separator=","):
        return "".join(separator.join(map(str, row)) + "\n" for row in rows or self.rows)

    def table(self, rows=None, name="people.csv"):
        return self.write(name, self.text(rows))

    def detection_table(self):
        names, classes = {i: name for name, i in IDS.items()}, {1: "person", 2: "dog"}
        rows = [[names[d["image_id"]], classes[d["category_id"]], *d["bbox"], d["score"]] for d in self.detections]
        return self.table([["filename", "label", "x", "y", "width", "height", "score"], *rows], "detections.csv")

    def yolo(self):
        for name, (width, height) in SIZES.items():
            own = [
                (d["category_id"] - 1, *d["bbox"], d["score"]) for d in self.detections if d["image_id"] == IDS[name]
            ]
            lines = [
                [c, (x + w / 2) / width, (y + h / 2) / height, w / width, h / height, s] for c, x, y, w, h, s in own
            ]
            self.write(f"yolo/{name[:-4]}.txt", self.text(lines, " ") if lines else "")
        return self.folder / "yolo"
