"""Spark's daemon of Python workers, for a local session whose pyspark is installed by pip.

Spark puts zipped copies of pyspark ahead of the installed one. They hold no bytecode, so every
worker compiles them, and each task makes Python read their directories again.
"""

import gc
import os
import sys
from contextlib import suppress
from importlib import import_module
from pathlib import Path

if __name__ == "__main__":
    sys.path[:] = [
        entry
        for entry in sys.path
        if not (Path(entry).match("pyspark/python/lib/*.zip") or entry.endswith(".jar"))
    ]
    for entry in set(sys.path_importer_cache) - set(sys.path):
        del sys.path_importer_cache[entry]

    # Imported once here, it is there in each worker that is forked. Only Linux forks that safely.
    if sys.platform == "linux" and (module := os.environ.get("WED_WORKER_MODULE")):
        with suppress(ImportError):  # which the job's own probe words better
            import_module(module)
        gc.freeze()

    from pyspark.daemon import manager

    manager()
