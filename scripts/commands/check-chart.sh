# shellcheck shell=bash
# Lint the Helm chart, and install, run, upgrade and remove it on a private kube-apiserver
source scripts/tools.sh

need helm kubernetes-helm
need kubectl kubernetes-client
need kube-apiserver kubernetes-server
need etcd etcd

helm lint --strict charts/sendproof
./dev test --test integration chart:: -- --ignored "$@"
