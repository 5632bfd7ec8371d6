"""A dataset as the raw documents of FiftyOne's database, so that no code of this package has a hand in restoring it."""

import lzma

from bson import json_util

# Stands for the folder of the file of pairs, whose path the verification audit records.
FOLDER = "<folder>"


def of_dataset(name):
    """The documents by their collection, but for when the dataset was last opened."""
    from fiftyone.core import odm

    database = odm.get_db_conn()
    dataset = database.datasets.find_one({"name": name}, {"last_loaded_at": False})
    runs = list(database.runs.find({"_dataset_id": dataset["_id"]}))
    results = [run["results"] for run in runs if run.get("results")]
    return {
        "datasets": [dataset],
        dataset["sample_collection_name"]: list(database[dataset["sample_collection_name"]].find()),
        "runs": runs,
        "views": list(database.views.find({"_dataset_id": dataset["_id"]})),
        "fs.files": list(database.fs.files.find({"_id": {"$in": results}})),
        "fs.chunks": list(database.fs.chunks.find({"files_id": {"$in": results}})),
    }


def insert(collections):
    from fiftyone.core import odm

    for collection, documents in collections.items():
        if documents:
            odm.get_db_conn()[collection].insert_many(documents)


def dump(name, folder, path):
    # The canonical form keeps each number's type, on which an audit's digest depends.
    text = json_util.dumps(of_dataset(name), json_options=json_util.CANONICAL_JSON_OPTIONS)
    path.write_bytes(lzma.compress(text.replace(str(folder), FOLDER).encode()))


def restore(path, folder):
    """Insert the documents, and open their dataset."""
    import fiftyone as fo

    text = lzma.decompress(path.read_bytes()).decode()
    collections = json_util.loads(text.replace(FOLDER, folder.as_posix()))
    insert(collections)
    return fo.load_dataset(collections["datasets"][0]["name"])
