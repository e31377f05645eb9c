# shellcheck shell=bash
# Pack the Helm chart, then lint and render the package
source scripts/packaging.sh

need helm kubernetes-helm
helm package charts/sendproof --destination "$SCRATCH" >/dev/null
package=$SCRATCH/sendproof-$VERSION.tgz
helm lint --strict --quiet "$package"
helm template sendproof "$package" >/dev/null

# Helm's name for it is also npm's name for the Node client.
mv "$package" "$DIST/sendproof-chart-$VERSION.tgz"
say "wrote $DIST/sendproof-chart-$VERSION.tgz"
