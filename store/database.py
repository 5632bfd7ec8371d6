"""Finding FiftyOne's database, and saying how to get one."""

import functools
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import ParamSpec, TypeVar

import fiftyone as fo
import fiftyone.constants as foc
from fiftyone.core.config import FiftyOneConfigError
from fiftyone.core.odm import get_db_conn
from pymongo.errors import ConnectionFailure, OperationFailure

from fiftyone_fairness.errors import FairnessError

NO_DATABASE = (
    "FiftyOne has no database here: install MongoDB (`conda install -c conda-forge mongodb=7.0`) and run "
    "`fiftyone-fairness setup`, or set FIFTYONE_DATABASE_URI to a running server."
)
LOST_CONNECTION = (
    "The connection to FiftyOne's database was lost. Start the database again, or check FIFTYONE_DATABASE_URI, and "
    "then repeat the call."
)
_TOO_MANY_FRAMES = (
    "This view filters the frames of a video whose labels take over 100 MB, which MongoDB cannot do. Use whole videos, "
    "or short clips of them."
)
# MongoDB's code for joining that much to one document, as FiftyOne does with a video's frames.
_JOIN_TOO_LARGE = 4568

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


def reporting_lost_connection(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Make a function raise a `FairnessError` that says what to do when the database stops answering.

    The same goes for a video that is too long for it to filter.
    """

    @functools.wraps(function)
    def reporting(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Result:
        try:
            return function(*args, **kwargs)
        except ConnectionFailure as error:
            raise FairnessError(LOST_CONNECTION) from error
        except OperationFailure as error:
            if error.code == _JOIN_TOO_LARGE:
                raise FairnessError(_TOO_MANY_FRAMES) from error
            raise

    return reporting


def connect() -> None:
    try:
        get_db_conn()
    except FiftyOneConfigError:
        raise FairnessError(NO_DATABASE) from None
    except ConnectionFailure as error:
        raise FairnessError("FiftyOne's database does not answer: start it, or check FIFTYONE_DATABASE_URI.") from error


def provide_mongod(mongod: str | None) -> str:
    """Link a `mongod` into the one folder where FiftyOne looks, unless it has a database. Returns what it uses."""
    target = Path(foc.FIFTYONE_DB_BIN_DIR) / "mongod"
    if mongod is None and fo.config.database_uri:
        return "the server that FIFTYONE_DATABASE_URI or FiftyOne's config names"
    if mongod is None and (target.exists() or target.with_suffix(".exe").exists()):
        return str(target)
    program = shutil.which(mongod or "mongod")
    if program is None:
        raise FairnessError(NO_DATABASE if mongod is None else f"{mongod} is not a program. Give the path of mongod.")
    if target.exists() and not target.is_symlink():
        raise FairnessError(f"FiftyOne came with its own mongod, at {target}. Run setup without --mongod.")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        target.unlink(missing_ok=True)
        target.symlink_to(Path(program).resolve())
    except OSError as error:
        raise FairnessError(f"Cannot link {target} ({error.strerror}). Set FIFTYONE_DATABASE_URI instead.") from error
    return program
