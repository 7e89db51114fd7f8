#!/bin/sh
# Keeps the folder of a run, with its logs of events, traces and cubins:
#     cuwhy run -- bench/keep_run.sh FOLDER PROGRAM [ARGUMENT...]
folder=$1
shift
"$@"
status=$?
mkdir -p "$folder" && find "$CUWHY_TRACE_FOLDER" -maxdepth 1 -type f ! -name '*.capture' -exec cp -t "$folder" {} +
exit $status
