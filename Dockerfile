ARG BASE_IMAGE=python:3.11-slim

FROM ${BASE_IMAGE} AS build
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
RUN python3 -m venv /opt/fitdoctor
WORKDIR /src
# The dependencies come first, so that a change to the code does not install them again.
COPY pyproject.toml constraints.txt ./
RUN python3 -c 'import tomllib; print(*tomllib.load(open("pyproject.toml", "rb"))["project"]["dependencies"], sep="\n")' \
        > requirements.txt \
    && /opt/fitdoctor/bin/pip install --constraint constraints.txt --requirement requirements.txt
COPY README.md ./
COPY app app
RUN /opt/fitdoctor/bin/pip install --no-deps .

FROM ${BASE_IMAGE}
RUN useradd --uid 10001 --user-group --no-create-home --home-dir /tmp --shell /usr/sbin/nologin fitdoctor \
    && install --directory --owner fitdoctor --group fitdoctor /data
COPY --from=build /opt/fitdoctor /opt/fitdoctor
# Nothing is written outside /data and /tmp, so the root can be read-only.
ENV PATH=/opt/fitdoctor/bin:$PATH \
    HOME=/tmp \
    NUMBA_CACHE_DIR=/tmp/numba \
    FITDOCTOR_HOST=0.0.0.0 \
    FITDOCTOR_DATABASE_URL=sqlite:////data/jobs.sqlite
# By number, so that Kubernetes can tell that it is not root.
USER 10001:10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=15s --timeout=5s --start-period=30s CMD ["python", "-m", "fitdoctor.api.probe"]
ENTRYPOINT ["fitdoctor"]
CMD ["serve"]
