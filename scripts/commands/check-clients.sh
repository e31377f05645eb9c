# shellcheck shell=bash
# Run the example hosts in Python, Node and Rust, and the official Python MCP client
source scripts/languages.sh

need_python_packages
need_node_packages examples/node
./dev test --test integration clients:: -- --include-ignored "$@"
