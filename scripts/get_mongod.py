"""Give this environment's FiftyOne a database if it came without one: the `mongod` on PATH, else conda-forge's."""

import asyncio
import shutil
import subprocess
import sys
from pathlib import Path

from fiftyone_fairness.errors import FairnessError
from fiftyone_fairness.store.database import provide_mongod

PACKAGE = "mongodb=7.0"
PREFIX = Path(sys.prefix) / "mongodb"


def install() -> None:
    print(f"FiftyOne came without MongoDB. Installing {PACKAGE} from conda-forge into {PREFIX}.", flush=True)
    tool = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)
    if tool is not None:
        subprocess.run(
            [tool, "create", "-q", "-y", "-p", PREFIX, "--override-channels", "-c", "conda-forge", PACKAGE], check=True
        )
        return
    # py-rattler is conda's installer as a Python package.
    subprocess.run([sys.executable, "-m", "pip", "install", "-q", "py-rattler"], check=True)
    import rattler

    async def create() -> None:
        records = await rattler.solve(["conda-forge"], [PACKAGE], virtual_packages=rattler.VirtualPackage.detect())
        await rattler.install(records, PREFIX, show_progress=False)

    asyncio.run(create())


if __name__ == "__main__":
    try:
        provide_mongod(None)
    except FairnessError:
        if not (PREFIX / "bin" / "mongod").exists():
            install()
        provide_mongod(str(PREFIX / "bin" / "mongod"))
