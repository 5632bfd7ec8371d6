"""pycocotools' answers."""

import contextlib
import copy
import io

import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval


def matched_confidences(labels, results, kind="bbox", category=1):
    """For each person's annotation id, the score of their match at each of the ten thresholds, or NaN."""
    with contextlib.redirect_stdout(io.StringIO()):
        truth = COCO()
        truth.dataset = {"info": {}, **copy.deepcopy(labels)}
        for annotation in truth.dataset["annotations"]:
            annotation.setdefault("area", 1)
            annotation.setdefault("iscrowd", 0)
        truth.createIndex()
        found = truth.loadRes(copy.deepcopy(results)) if results else COCO()
        run = COCOeval(truth, found, kind)
        run.params.catIds, run.params.areaRng = [category], [[-1, 1e10]]
        run.evaluate()
    return {
        person: np.array([found.anns[match]["score"] if match else np.nan for match in image["gtMatches"][:, i]])
        for image in filter(None, run.evalImgs)
        for i, person in enumerate(image["gtIds"])
        if not image["gtIgnore"][i]
    }
