"""The synthetic scene's people, as each labelling tool exports them. Every function returns the path to import."""

import json
import shutil

from support.scene import PEOPLE, SIZES


def people_in(image):
    return [(box, hair) for name, box, hair, _, _ in PEOPLE if name == image]


def _with_photos(scene, folder):
    shutil.copytree(scene.images, scene.folder / folder, dirs_exist_ok=True)


def yolo(scene):
    _with_photos(scene, "street-yolo/images/val")
    for image, (width, height) in SIZES.items():
        lines = [
            f"0 {(x + w / 2) / width:g} {(y + h / 2) / height:g} {w / width:g} {h / height:g}\n"
            for (x, y, w, h), _ in people_in(image)
        ]
        if lines:
            scene.write(f"street-yolo/labels/val/{image[:-4]}.txt", "".join(lines))
    return scene.write("street-yolo/data.yaml", "val: images/val\nnames:\n  0: person\n  1: dog\n")


def voc(scene):
    _with_photos(scene, "street-voc/JPEGImages")
    for image, (width, height) in SIZES.items():
        objects = "".join(
            f"<object><name>person</name><pose>Unspecified</pose><difficult>0</difficult><hair>{hair}</hair>\n"
            f"<bndbox><xmin>{x}</xmin><ymin>{y}</ymin><xmax>{x + w}</xmax><ymax>{y + h}</ymax></bndbox></object>\n"
            for (x, y, w, h), hair in people_in(image)
        )
        size = f"<size><width>{width}</width><height>{height}</height></size>"
        text = f"<annotation>\n<filename>{image}</filename>{size}\n{objects}</annotation>\n"
        scene.write(f"street-voc/Annotations/{image[:-4]}.xml", text)
    return scene.folder / "street-voc"


def cvat(scene):
    _with_photos(scene, "street-cvat/images")
    images = ""
    for number, (image, (width, height)) in enumerate(SIZES.items()):
        boxes = "".join(
            f'<box label="person" occluded="0" xtl="{x}" ytl="{y}" xbr="{x + w}" ybr="{y + h}">'
            f'<attribute name="hair">{hair}</attribute></box>\n'
            for (x, y, w, h), hair in people_in(image)
        )
        images += f'<image id="{number}" name="{image}" width="{width}" height="{height}">\n{boxes}</image>\n'
    text = f'<?xml version="1.0" encoding="utf-8"?>\n<annotations>\n<version>1.1</version>\n{images}</annotations>\n'
    return scene.write("street-cvat/annotations.xml", text)


def bdd(scene):
    _with_photos(scene, "street-bdd/images/100k/val")
    frames = []
    for image in SIZES:
        labels = [
            {"category": "person", "attributes": {"hair": hair}, "box2d": {"x1": x, "y1": y, "x2": x + w, "y2": y + h}}
            for (x, y, w, h), hair in people_in(image)
        ]
        weather = "rainy" if image == "shop.jpg" else "undefined"
        frames.append({"name": image, "attributes": {"weather": weather}, "labels": labels or None})
    return scene.write("street-bdd/labels/det_20/det_val.json", frames)


def label_studio(scene):
    _with_photos(scene, "street-studio/images")
    tasks = []
    for number, (image, (width, height)) in enumerate(SIZES.items(), start=1):
        results = []
        for region, ((x, y, w, h), hair) in enumerate(people_in(image)):
            box = {"x": 100 * x / width, "y": 100 * y / height, "width": 100 * w / width, "height": 100 * h / height}
            shared = {"id": f"r{region}", "original_width": width, "original_height": height}
            rectangle = {**box, "rectanglelabels": ["person"]}
            results.append({**shared, "type": "rectanglelabels", "from_name": "label", "value": rectangle})
            results.append({**shared, "type": "choices", "from_name": "hair", "value": {**box, "choices": [hair]}})
        data = {"image": f"/data/upload/1/0a1b2c3d-{image}"}
        tasks.append({"id": number, "data": data, "annotations": [{"result": results, "was_cancelled": False}]})
    return scene.write("street-studio/export.json", tasks)


def json_lines(scene):
    _with_photos(scene, "street-hub")
    lines = []
    for image, (width, height) in SIZES.items():
        people = people_in(image)
        objects = {
            "bbox": [box for box, _ in people],
            "categories": ["person"] * len(people),
            "hair": [hair for _, hair in people],
        }
        lines.append(json.dumps({"file_name": image, "width": width, "height": height, "objects": objects}) + "\n")
    return scene.write("street-hub/metadata.jsonl", "".join(lines))


def fhibe(scene):
    header = "image_id,filepath,subject_id,age,pronoun,ancestry,apparent_skin_color,person_bbox,keypoints\n"
    answers = {
        "curly": """['0. She/her/hers'],"['0. Africa', '11. Asia']","4. [224, 194, 170]\"""",
        "wavy": """['1. He/him/his'],['0. Africa'],"2. [164, 131, 103]\"""",
    }
    rows = [
        f"""i{row},photos/{image},s{row % 3},{20 + 10 * row},{answers[hair]},"{list(box)}","{{'0. Nose': [1, 2]}}"\n"""
        for row, (image, box, hair, _, _) in enumerate(PEOPLE)
    ]
    return scene.write("fhibe_downsampled.csv", header + "".join(rows))
