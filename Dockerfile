# Any Debian image that has Python 3.11 or later, with its venv module, will do as BASE.
ARG BASE=python:3.11-slim-bookworm

FROM ${BASE} AS build
# For networks that inspect TLS: the path of a CA bundle that is mounted into the build.
ARG SSL_CERT_FILE
ENV UV_PROJECT_ENVIRONMENT=/opt/xgate \
    UV_PYTHON_DOWNLOADS=never \
    UV_COMPILE_BYTECODE=1 \
    UV_NO_CACHE=1
RUN python3 -m venv /opt/uv \
    && PIP_CERT="${SSL_CERT_FILE:-}" /opt/uv/bin/pip install --no-cache-dir uv==0.14.0
WORKDIR /src
# Dependencies first, so that a change to the code does not install them again.
COPY pyproject.toml uv.lock ./
RUN /opt/uv/bin/uv sync --locked --no-dev --extra account --no-install-project
COPY README.md LICENSE ./
COPY app app
RUN /opt/uv/bin/uv sync --locked --no-dev --extra account --no-editable

FROM ${BASE}
LABEL org.opencontainers.image.title="xgate" org.opencontainers.image.licenses="MIT"
# A new volume takes the owner of the directory that it is mounted on. The official Python
# images ship the standard library uncompiled, and a read-only container could not cache it.
RUN useradd --uid 10001 --user-group --home-dir /var/lib/xgate --shell /usr/sbin/nologin xgate \
    && install -d -o xgate -g xgate /etc/xgate /var/lib/xgate \
    && python3 -c "import compileall, os; compileall.compile_dir(os.path.dirname(os.__file__), quiet=2)"
COPY --from=build /opt/xgate /opt/xgate
ENV PATH=/opt/xgate/bin:$PATH \
    HOME=/var/lib/xgate \
    PYTHONDONTWRITEBYTECODE=1
USER 10001:10001
# xgate.toml is found here. Nothing is written outside /tmp and the two directories above.
WORKDIR /etc/xgate
EXPOSE 8080 9464
HEALTHCHECK --interval=5s --timeout=3s --start-period=30s --retries=3 CMD ["python", "-S", "-c", \
    "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8080); c.request('GET', '/readyz'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["xgate"]
CMD ["serve", "--host", "0.0.0.0", "--port", "8080"]
