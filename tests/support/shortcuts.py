"""Quicker ways to the datasets that tests start from. FiftyOne's own would take a quarter of the suite's time."""

import functools
import hashlib
import pickle
import shutil
from pathlib import Path

import PIL
from bson import ObjectId, json_util
from filelock import FileLock
from pymongo import IndexModel

_FEWEST_PICTURES_TO_KEEP = 100


def copy_of(fo, dataset, name, old_folder, new_folder):
    """A dataset of images with no runs, as if it had been loaded from the same files in another folder."""
    database = fo.core.odm.get_db_conn()
    new_id = ObjectId()

    def moved(documents):
        text = json_util.dumps(documents).replace(old_folder.as_posix(), new_folder.as_posix())
        # The id is also in each sample, and in the name of their collection.
        return json_util.loads(text.replace(str(dataset._doc.id), str(new_id)))

    described = moved(database.datasets.find_one({"_id": dataset._doc.id}))
    described |= {"name": name, "slug": fo.core.utils.to_slug(name), "sample_collection_name": f"samples.{new_id}"}
    samples = database[described["sample_collection_name"]]
    indexes = dataset._sample_collection.index_information().values()
    samples.create_indexes([IndexModel(index["key"]) for index in indexes])
    samples.insert_many(moved(list(dataset._sample_collection.find())))
    database.datasets.insert_one(described)
    return fo.load_dataset(name)


def add_samples(dataset, samples, *, dynamic=False):
    """As FiftyOne's, which works out the schema anew for each sample. This does so once for each form of sample."""
    samples = list(samples)
    # The first settles what kind of dataset it is.
    dataset.add_samples(samples[:1], dynamic=dynamic, progress=False)
    seen = set()
    for sample in samples:
        form = frozenset(_types_in(sample._doc._data))
        if form not in seen:
            seen.add(form)
            dataset._expand_schema(sample, dynamic)
    dataset.add_samples(samples[1:], expand_schema=False, validate=False, progress=False)


def _types_in(value, path=""):
    yield path, type(value)
    value = getattr(value, "_data", value)
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _types_in(item, f"{path}.{key}")
    elif isinstance(value, list):
        for item in value:
            yield from _types_in(item, f"{path}[]")


def keep_drawn_pictures(cache):
    """Have the demo take its pictures from this folder, for as long as nothing has changed that draws them."""
    from fiftyone_fairness.synthetic import writer

    draw = writer._write_pictures
    sources = b"".join(path.read_bytes() for path in sorted(Path(writer.__file__).parent.glob("*.py")))

    @functools.wraps(draw)
    def drawn_or_kept(folder, population):
        if population.n_images < _FEWEST_PICTURES_TO_KEEP:
            return draw(folder, population)
        edition = hashlib.sha256(sources + f"{PIL.__version__} {population.people.to_csv()}".encode()).hexdigest()
        kept = cache / edition[:16]
        with FileLock(kept.with_suffix(".lock")):
            if not kept.with_suffix(".masks").exists():
                for image in range(population.n_images):
                    writer.image_path(kept, image).parent.mkdir(parents=True, exist_ok=True)
                kept.with_suffix(".masks").write_bytes(pickle.dumps(draw(kept, population)))
        shutil.copytree(kept, folder, dirs_exist_ok=True)
        return pickle.loads(kept.with_suffix(".masks").read_bytes())

    writer._write_pictures = drawn_or_kept
