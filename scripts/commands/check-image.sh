# shellcheck shell=bash
# Build the image's last stage around the debug binary and run it, and check the compose stack (as root)
source scripts/servers.sh

need_rust
need buildah buildah buildah
need docker-compose docker-compose
PACKAGES=debian need promtool prometheus prometheus
need jq jq jq
cargo build --locked --bin sendproof
use_servers
scratch=$(mktemp -d)
at_exit rm -rf "$scratch"

compose=$(ORDERS_URL=http://127.0.0.1:1/orders docker-compose --file deploy/compose/compose.yaml config --format json)
while read -r path; do
  [[ -e $path ]] || die "the compose stack mounts $path, which is not there"
done < <(jq -r '.services[].volumes[] | select(.type == "bind").source' <<<"$compose")
cp deploy/compose/prometheus.yaml charts/sendproof/files/alerts.yaml "$scratch"
promtool check config "$scratch/prometheus.yaml"

# A folder stands in for the build stage, so that no registry is needed.
export BUILDAH_ISOLATION=chroot
builder=(buildah --root "$scratch/images" --runroot "$scratch/run" --storage-driver vfs)
deploy/image/assemble.sh "${CARGO_TARGET_DIR:-target}/debug/sendproof" "$scratch/build/rootfs"
sed -n '/^FROM scratch/,$p' Dockerfile >"$scratch/Dockerfile"
"${builder[@]}" build --quiet --pull-never --build-context "build=$scratch/build" --file "$scratch/Dockerfile" \
  --tag sendproof .
user=$("${builder[@]}" inspect --type image sendproof | jq -r .OCIv1.config.User)
[[ $user == 65532:65532 ]] || die "the image runs as '$user'"
container=$("${builder[@]}" from --pull-never sendproof)

mapfile -t settings < <(jq -r '.services.worker | (.environment | to_entries[] | "--env=\(.key)=\(.value)"),
  (.volumes[] | "--volume=\(.source):\(.target):ro")' <<<"$compose")
"${builder[@]}" run "${settings[@]}" "$container" -- sendproof config check

# By name, which takes the C library's resolver. Getting as far as the schema shows that the server answered.
reply=$("${builder[@]}" run --env "DATABASE_URL=${DATABASE_URL/127.0.0.1/localhost}" "$container" -- \
  sendproof status 2>&1) || [[ $reply == *'sendproof migrate'* ]] || die "the image did not reach PostgreSQL: $reply"
say "the image read the compose stack's configuration, and reached PostgreSQL by name"
