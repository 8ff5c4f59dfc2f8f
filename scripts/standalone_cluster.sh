#!/usr/bin/env bash
# Starts a standalone master and two workers on this machine, whose Python lacks wed-spark, runs
# score, tune, compare and dedup on them from a packed environment, and stops them.
#   scripts/run scripts/standalone_cluster.sh [ARCHIVE]      packs one if none is given
set -euo pipefail
root="$(cd "$(dirname "$0")/.." && pwd)"
work="$(mktemp -d)"
daemons=()
stop() {
  for pid in ${daemons[@]+"${daemons[@]}"}; do kill "$pid" 2>/dev/null || true; done
  wait
  rm -rf "$work"
}
trap stop EXIT

driver_python="$(command -v python)"
bare_python="$(python -c 'import sys; print(sys._base_executable)')"
archive="${1:-$work/wed-env.tar.gz}"
[ -f "$archive" ] || PYTHON="$bare_python" "$root/scripts/pack_env.sh" "$archive"
"$bare_python" -m venv --without-pip "$work/bare"

export SPARK_HOME="$(python -c 'import pyspark; print(pyspark.__path__[0])')" SPARK_LOCAL_IP=127.0.0.1
port="$(python -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])')"
master="spark://127.0.0.1:$port"
daemon() {
  PATH="$work/bare/bin:$PATH" SPARK_MASTER_OPTS=-Dspark.master.rest.enabled=false \
    "$SPARK_HOME/bin/spark-class" "org.apache.spark.deploy.$2" --host 127.0.0.1 --webui-port 0 "${@:3}" \
    >"$work/$1.log" 2>&1 &
  daemons+=($!)
}
await() {
  for _ in $(seq 120); do grep -qs "$2" "$work/$1.log" && return; sleep 1; done
  cat "$work/$1.log" >&2
  exit 1
}
daemon master master.Master --port "$port"
await master "elected leader"
for worker in worker1 worker2; do
  daemon "$worker" worker.Worker --cores 1 --memory 2g --work-dir "$work/$worker" "$master"
done
for worker in worker1 worker2; do await "$worker" "Successfully registered"; done

export PYSPARK_DRIVER_PYTHON="$driver_python"
submit() { spark-submit --master "$master" --properties-file "$root/conf/laptop.conf" "$@" 2>"$work/job.log"; }
job() {
  echo "== $1"
  PYSPARK_PYTHON=./env/bin/python submit --archives "$archive#env" "$root/jobs/$1.py" "${@:2}" ||
    { cat "$work/job.log" >&2; exit 1; }
}
pairs="$root/examples/pairs.csv"

echo "== score without the archive, which must be refused"
status=0
PYSPARK_PYTHON="$work/bare/bin/python" submit "$root/jobs/score.py" --input "$pairs" --output "$work/scores" \
  >"$work/refusal" || status=$?
[ "$status" = 2 ] && grep "^Error: An executor" "$work/refusal" || { cat "$work/job.log" >&2; exit 1; }

# Tuning needs 50 pairs, so it gets the sample in two wordings.
{ cat "$pairs"; tail -n +2 "$pairs" | sed 's/?/ now?/g'; } >"$work/labelled.csv"
job score --input "$pairs" --output "$work/scores"
job tune --input "$work/labelled.csv" --output "$work/model.json"
job compare --tune-on "$work/labelled.csv" --input "$pairs" --output "$work/compared"
job dedup --input "$root/examples/questions.csv" --state "$work/state"
echo "All four jobs ran on $master from the archive."
