"""Start HDFS, YARN and an S3 server on loopback, run a command against them, and stop them.

    scripts/run python scripts/hadoop_cluster.py python scripts/cluster_trials.py
    scripts/run python scripts/hadoop_cluster.py bash

In the command, hdfs:/// and s3a://wed/ are theirs, and `--master yarn` works. It needs Maven, and
either SeaweedFS's `weed` or micromamba to install it.
"""

import argparse
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from cluster.servers import cluster

if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--s3-only", action="store_true", help="start neither HDFS nor YARN")
    parser.add_argument("command", nargs=argparse.REMAINDER)
    given = parser.parse_args()
    if not given.command:
        parser.error("name the command to run")
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    with (
        tempfile.TemporaryDirectory(prefix="wed-cluster-", ignore_cleanup_errors=True) as work,
        cluster(Path(work), hadoop=not given.s3_only) as environment,
    ):
        print(f"The servers are up, and their logs are in {work}", file=sys.stderr, flush=True)
        sys.exit(subprocess.run(given.command, env=os.environ | environment).returncode)
