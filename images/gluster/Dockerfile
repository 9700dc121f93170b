# GlusterFS for Drover's pools and mounters. Tag it with Gluster's version:
#   docker build -t REPOSITORY:10.3 images/gluster
ARG DEBIAN=bookworm
FROM debian:${DEBIAN}-slim
ARG GLUSTER=10.3

RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends "glusterfs-server=${GLUSTER}-*" attr xfsprogs mount \
 && rm -rf /var/lib/apt/lists/*

CMD ["glusterd", "-N"]
