# shellcheck shell=bash
# Pack the Python client, the npm package and the OpenClaw plugin
source scripts/languages.sh
source scripts/packaging.sh

need_python_packages
python3 -m build --quiet --no-isolation --outdir "$DIST" clients/python

for folder in clients/node clients/openclaw; do
  need_node_packages "$folder"
  rm -rf "$folder/dist"
  # Packing runs tsc.
  (cd "$folder" && npm pack --loglevel error --pack-destination "$DIST")
done
say "wrote the clients to $DIST"
