# shellcheck shell=bash
# Run schemathesis against /openapi.json, on loopback; the argument is the examples for each endpoint
source scripts/tools.sh

need_pypi schemathesis schemathesis==4.32.5
EXAMPLES=${1:-25} ./dev test --test integration -- --ignored --nocapture api::schema
