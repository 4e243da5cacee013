# An ordinary Chromium on a virtual screen, for one X account. docs/account.md says how to sign in.
FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends \
        ca-certificates chromium fonts-liberation novnc socat tini x11vnc xvfb \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10002 --user-group --home-dir /profile --shell /usr/sbin/nologin chrome \
    && install -d -m 700 -o chrome -g chrome /profile
COPY start-chrome show-screen /usr/local/bin/
ENV DISPLAY=:0 HOME=/tmp
USER 10002:10002
EXPOSE 9222 6080
ENTRYPOINT ["tini", "--", "start-chrome"]
