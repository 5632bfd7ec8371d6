"""The synthetic files and datasets that the manual's pages on videos, cameras and masks name."""

import numpy as np
import pandas as pd
from PIL import Image

from support import footage, shortcuts

_MODELS = """
import numpy as np
from support.footage import find_red

def find_people(picture):
    return find_red(picture)

def cut_out(picture):
    red, _, blue = np.asarray(picture).astype(int).transpose(2, 0, 1)
    return red - blue > 100
"""


def for_video(fo, home):
    """Forty people walk by, one in each video. The tracker is slow to pick up those in dark clothing."""
    names = [f"walk{number:02}" for number in range(40)]
    _, tracker = footage.write_mot(home, names)
    for position, name in enumerate(names):
        lines = (tracker / f"{name}.txt").read_text().splitlines()
        n_late = 6 + position % 3 if position % 2 else position % 4 // 2
        (tracker / f"{name}.txt").write_text("\n".join(lines[n_late:]))
    people = pd.DataFrame({"track_id": [f"{name}/1" for name in names], "clothing": ["light", "dark"] * 20})
    people.to_csv(home / "people.csv", index=False)
    (home / "models.py").write_text(_MODELS)


def _photo(path, *, dim):
    """The figure of `walking`. Where it is dim, only its upper third can be made out."""
    picture = footage.walking(1)[0][0]
    if dim:
        picture[36:] //= 4
    path.parent.mkdir(exist_ok=True)
    Image.fromarray(picture).save(path)
    return path


def _person(fo, **attributes):
    person = fo.Detection(label="person", bounding_box=[0.04, 0.16, 0.16, 0.64], **attributes)
    return fo.Detections(detections=[person])


def for_cameras(fo, home):
    samples = []
    for number in range(12):
        group = fo.Group()
        for camera in ("left", "right"):
            path = _photo(home / camera / f"{number}.png", dim=camera == "right" and number < 9)
            samples.append(fo.Sample(path, group=group.element(camera), ground_truth=_person(fo)))
    fo.Dataset("rig").add_samples(samples)
    (home / "models.py").write_text(_MODELS)


def for_segmentation(fo, home):
    mask = np.zeros((footage.HEIGHT, footage.WIDTH), dtype=np.uint8)
    mask[16:80, 8:40] = 1
    samples = []
    for number in range(40):
        path = _photo(home / "calls" / f"{number}.png", dim=number % 2 == 1 and number > 6)
        people = _person(fo, mask=np.ones((64, 32), dtype=bool))
        light = ("bright", "dim")[number % 2]
        samples.append(fo.Sample(path, light=light, ground_truth=fo.Segmentation(mask=mask), people=people))
    dataset = fo.Dataset("calls")
    shortcuts.add_samples(dataset, samples)
    dataset.mask_targets = {"ground_truth": {0: "background", 1: "person"}}
    dataset.save()
    (home / "models.py").write_text(_MODELS)


FOR_PAGES = {"video.md": for_video, "cameras.md": for_cameras, "segmentation.md": for_segmentation}
