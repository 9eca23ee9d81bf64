"""Answers each line of JSON with TensorFlow's own parse, verify, passes and print."""

import json
import sys

from tensorflow.python.pywrap_mlir import experimental_run_pass_pipeline

for line in sys.stdin:
    request = json.loads(line)
    try:
        arguments = request["text"], request["pipeline"], request["debug_info"]
        reply = {"text": experimental_run_pass_pipeline(*arguments)}
    except Exception as error:
        reply = {"error": str(error)[:2000]}
    print(json.dumps(reply), flush=True)
