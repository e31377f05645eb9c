# shellcheck shell=bash
# Build the image around the packed binary, as a file for `docker load`, then load and run it (as root, on Debian)
source scripts/packaging.sh

PACKAGES=debian need buildah buildah buildah
assemble_image
# The long form of sendproof:VERSION. Given the short one, buildah would put localhost/ in front.
image=docker.io/library/sendproof:$VERSION

# The folder stands in for the Dockerfile's build stage, so that nothing is compiled twice.
export BUILDAH_ISOLATION=chroot
builder=(buildah --root "$SCRATCH/images" --runroot "$SCRATCH/run" --storage-driver vfs)
sed -n '/^FROM scratch/,$p' Dockerfile >"$SCRATCH/Dockerfile"
"${builder[@]}" build --quiet --pull-never --build-context "build=$SCRATCH/build" --file "$SCRATCH/Dockerfile" \
  --label "org.opencontainers.image.version=$VERSION" --tag "$image" . >/dev/null
"${builder[@]}" push --quiet "$image" "docker-archive:$SCRATCH/image.tar"
"${builder[@]}" rmi "$image" >/dev/null

container=$("${builder[@]}" from --quiet "docker-archive:$SCRATCH/image.tar")
expect_version "${builder[@]}" run "$container" -- sendproof

file=$DIST/$(platform_name).image.tar.gz
gzip --stdout "$SCRATCH/image.tar" >"$file"
say "wrote $file"
