# simfw with the versions in uv.lock, for a user without privileges. See docs/launching.md.

# Any image with Python 3.11 or later, pip, bash and useradd.
ARG BASE=python:3.11-slim-bookworm

FROM ${BASE} AS build
RUN python -m pip install --no-cache-dir --target /opt/uv "uv==0.14.*"
# The image's user can't write bytecode files, and without them Ray starts slowly.
ENV PATH=/opt/uv/bin:$PATH \
    UV_COMPILE_BYTECODE=1 \
    UV_NO_CACHE=1 \
    UV_PROJECT_ENVIRONMENT=/opt/simfw \
    UV_PYTHON_DOWNLOADS=never
WORKDIR /source
# A dependency group to add. A RayJob needs "kuberay", which has Ray's job server.
ARG GROUP=""
COPY pyproject.toml uv.lock ./
RUN uv sync --locked --no-default-groups ${GROUP:+--group $GROUP} --no-install-project
COPY README.md ./
COPY kernels kernels
COPY simfw simfw
RUN uv sync --locked --no-default-groups ${GROUP:+--group $GROUP} --no-editable

FROM ${BASE}
COPY --from=build /opt/simfw /opt/simfw
# Ray asks cloud metadata addresses which provider it is on, unless the YAML file is in its home.
# The links are for login shells, which reset PATH.
RUN useradd --uid 1000 --create-home simfw \
    && echo '{}' > /home/simfw/ray_bootstrap_config.yaml \
    && install -d -o simfw -g simfw /work /work/runs \
    && ln -s /opt/simfw/bin/simfw /opt/simfw/bin/ray /usr/local/bin/
# With statistics off, `ray start` still posts one report, so that goes to a closed local port.
ENV HOME=/home/simfw \
    PATH=/opt/simfw/bin:$PATH \
    RAY_AUTH_MODE=token \
    RAY_USAGE_STATS_ENABLED=0 \
    RAY_USAGE_STATS_REPORT_URL=http://127.0.0.1:9/
WORKDIR /work
COPY examples examples
COPY jobs jobs
USER 1000:1000
CMD ["simfw", "--help"]
