# shellcheck shell=bash
# Lint the Helm chart, and install, run, upgrade and remove it on a private kube-apiserver
source scripts/tools.sh

need helm kubernetes-helm
# A cloud SDK's kubectl is a wrapper with business of its own, so one that is on PATH is passed over.
exclusively install conda_install kubernetes-client
PATH=$(conda_prefix kubernetes-client)/bin:$PATH
need kube-apiserver kubernetes-server
need etcd etcd

helm lint --strict charts/sendproof
./dev test --test integration chart:: -- --include-ignored "$@"
