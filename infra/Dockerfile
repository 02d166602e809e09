# From the repository's root: docker build -f infra/Dockerfile -t mailpane:0.1.0 .
FROM python:3.11-slim-bookworm AS build
# For an object store as MAILPANE_SNAPSHOT_URL: gcsfs, s3fs or adlfs.
ARG EXTRA_PACKAGE=""
WORKDIR /source
COPY . .
RUN python -m venv /opt/mailpane \
    && /opt/mailpane/bin/pip install --no-cache-dir -c constraints.txt . ${EXTRA_PACKAGE:+"$EXTRA_PACKAGE"}

FROM python:3.11-slim-bookworm
# Fonts for PDF text and signatures in scripts that the built-in font lacks.
RUN apt-get update \
    && apt-get install -y --no-install-recommends fonts-noto-core fonts-noto-cjk \
    && rm -rf /var/lib/apt/lists/*
RUN groupadd --gid 10001 mailpane \
    && useradd --uid 10001 --gid 10001 --no-log-init --home-dir /data mailpane \
    && install -d -o 10001 -g 10001 -m 0700 /data /snapshots
COPY --from=build /opt/mailpane /opt/mailpane
# Below the mount point: a volume's root may belong to root, and Mailpane must own its folder.
ENV PATH=/opt/mailpane/bin:$PATH \
    MAILPANE_HOME=/data/home
USER 10001:10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=15s --timeout=5s --start-period=60s \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8000); c.request('GET', '/health'); assert c.getresponse().status == 200"]
ENTRYPOINT ["mailpane"]
CMD ["serve", "--host", "0.0.0.0"]
