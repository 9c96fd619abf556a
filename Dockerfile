# The image holds only what `make rootfs` stages: no shell, and no package manager.
FROM docker.io/library/debian:bookworm-slim AS build
RUN apt-get update && apt-get install -y --no-install-recommends make
WORKDIR /src
# A layer of its own, so that an edit of the source does not install the compiler again.
COPY tests/cluster/install-packages.sh tests/cluster/
RUN tests/cluster/install-packages.sh build packaging
COPY . .
RUN make -j"$(nproc)" rootfs

FROM scratch
COPY --from=build /src/build/rootfs /
LABEL org.opencontainers.image.title="Trimtab" org.opencontainers.image.licenses="Apache-2.0"
USER 65532:65532
EXPOSE 8080 8081
ENTRYPOINT ["/usr/bin/trimtab"]
CMD ["run"]
