FROM docker.io/library/rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry --mount=type=cache,target=/source/target \
    cargo build --locked --release --bin sendproof \
    && deploy/image/assemble.sh target/release/sendproof /rootfs

FROM scratch
LABEL org.opencontainers.image.title="sendproof" org.opencontainers.image.licenses="MIT OR Apache-2.0"
COPY --from=build /rootfs/ /
ENV PATH=/usr/local/bin SENDPROOF_METRICS_LISTEN=0.0.0.0:9464
USER 65532:65532
# A sendproof.toml that is mounted here is found without a flag.
WORKDIR /etc/sendproof
EXPOSE 9464
ENTRYPOINT ["/usr/local/bin/sendproof"]
CMD ["run"]
