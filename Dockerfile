ARG BASE_IMAGE=python:3.11-slim

FROM ${BASE_IMAGE} AS build
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
RUN apt-get update -qq && apt-get install -qq -y --no-install-recommends binutils
RUN python3 -m venv /opt/fitdoctor
ENV PATH=/opt/fitdoctor/bin:$PATH
WORKDIR /src
# The dependencies come first, so that a change to the code does not install them again.
COPY pyproject.toml constraints.txt ./
RUN python -c 'import tomllib; print(*tomllib.load(open("pyproject.toml", "rb"))["project"]["dependencies"], sep="\n")' \
        > requirements.txt \
    && pip install --no-compile --constraint constraints.txt --requirement requirements.txt
# Out go the libraries' own tests, sources and debugging symbols. Stripping is known to break the files that wheels
# patch to find the libraries they bundle, so only two large ones that bundle nothing are stripped.
RUN cd /opt/fitdoctor/lib/python3*/site-packages \
    && find . -type d -name tests -prune -exec rm -r {} + \
    && find . -type f \( -name '*.pyx' -o -name '*.pxd' -o -name '*.pyi' -o -name '*.c' -o -name '*.a' \) \
        -not -path './numba/*' -delete \
    && strip --strip-unneeded llvmlite/binding/*.so uvloop/*.so \
    && python -m compileall -q -j 0 .
COPY README.md ./
COPY app app
RUN pip install --no-deps . && pip uninstall --quiet --yes pip setuptools
RUN NUMBA_CACHE_DIR=/data/.kernels python -c 'from fitdoctor.decomposition.work import compile_kernels as c; c()'

FROM ${BASE_IMAGE}
RUN useradd --uid 10001 --user-group --no-create-home --home-dir /tmp --shell /usr/sbin/nologin fitdoctor \
    && install --directory --owner fitdoctor --group fitdoctor /data
COPY --from=build /opt/fitdoctor /opt/fitdoctor
# numba reads compiled kernels only from a folder that it can write to. A new volume starts as a copy of this one.
COPY --from=build --chown=10001:10001 /data /data
# Nothing is written outside /data and /tmp, so the root can be read-only.
ENV PATH=/opt/fitdoctor/bin:$PATH \
    HOME=/tmp \
    NUMBA_CACHE_DIR=/data/.kernels \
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
