"""COCO's labels as a YOLO dataset, and Ultralytics with no font to download."""

import json
import shutil
from pathlib import Path

import matplotlib
import pandas as pd


def write(coco_folder, folder, n_images=None):
    """Returns the dataset's file, and a table with a row for each person: `filename`, `line` and a COCO `size`."""
    document = json.loads((coco_folder / "instances.json").read_text())
    for part in ("images", "labels"):
        (folder / part).mkdir(parents=True)
    rows = []
    for image in document["images"][:n_images]:
        name, width, height = Path(image["file_name"]).name, image["width"], image["height"]
        shutil.copyfile(coco_folder / "images" / name, folder / "images" / name)
        people = [a for a in document["annotations"] if a["image_id"] == image["id"] and not a.get("iscrowd")]
        lines = []
        for person in people:
            x, y, w, h = person["bbox"]
            lines.append(f"0 {(x + w / 2) / width} {(y + h / 2) / height} {w / width} {h / height}\n")
            rows.append({"filename": name, "line": len(lines), "size": "large" if w * h > 96**2 else "small"})
        (folder / "labels" / name).with_suffix(".txt").write_text("".join(lines))
    (folder / "data.yaml").write_text(json.dumps({"train": "images", "val": "images", "names": ["person"]}))
    return folder / "data.yaml", pd.DataFrame(rows)


def provide_font():
    """Ultralytics fetches Arial for its plots, unless its settings' folder has a file of that name."""
    from ultralytics.utils import USER_CONFIG_DIR

    shutil.copyfile(Path(matplotlib.get_data_path()) / "fonts/ttf/DejaVuSans.ttf", USER_CONFIG_DIR / "Arial.ttf")
