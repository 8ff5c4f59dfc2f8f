"""Spark's daemon of Python workers, for a local session whose pyspark is installed by pip.

Spark puts zipped copies of pyspark ahead of the installed one. They hold no bytecode, so every
worker compiles them, and each task makes Python read their directories again.
"""

import sys
from pathlib import Path

if __name__ == "__main__":
    sys.path[:] = [
        entry
        for entry in sys.path
        if not (Path(entry).match("pyspark/python/lib/*.zip") or entry.endswith(".jar"))
    ]
    for entry in set(sys.path_importer_cache) - set(sys.path):
        del sys.path_importer_cache[entry]

    from pyspark.daemon import manager

    manager()
