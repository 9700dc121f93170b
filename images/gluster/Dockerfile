# GlusterFS for Drover's pools and mounters. Tag it with Gluster's version:
#   docker build -t REPOSITORY:10.3 images/gluster
ARG DEBIAN=bookworm
ARG GLUSTER=10.3

FROM debian:${DEBIAN}-slim AS quota
ARG GLUSTER
COPY build-quota /
RUN /build-quota "${GLUSTER}" /mended

FROM debian:${DEBIAN}-slim
ARG GLUSTER
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends "glusterfs-server=${GLUSTER}-*" attr xfsprogs mount \
 && rm -rf /var/lib/apt/lists/*
COPY --from=quota /mended/ /

CMD ["glusterd", "-N"]
