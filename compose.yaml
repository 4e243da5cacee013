# docker compose up -d --wait                               start everything
# docker compose exec xgate cat /var/lib/xgate/first-key    the first key
# docker compose run --rm xgate key add team NAME           another key
#
# The URL is http://localhost:8080/mcp and the dashboard http://localhost:3000.
# Settings and API keys go in an optional .env file. docs/operations.md has the rest.
name: xgate

x-hardened: &hardened
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: json-file
    options: {max-size: 50m, max-file: "3"}

x-redis: &redis
  <<: *hardened
  image: redis:8.8-alpine
  user: redis
  # Reached only through a socket in a shared volume, so there is no port and no password.
  network_mode: none
  healthcheck:
    test: [CMD-SHELL, 'redis-cli -s "$$SOCKET" ping | grep -q PONG']
    interval: 2s
    start_period: 60s

x-proxy: &proxy
  <<: *hardened
  image: caddy:2.11-alpine
  cap_add: [NET_BIND_SERVICE] # the image's binary asks for it, whatever the port
  networks: [default]
  stop_grace_period: 60s
  depends_on:
    xgate: {condition: service_healthy}

services:
  first-start:
    <<: *hardened
    build: .
    restart: "no"
    network_mode: none
    entrypoint: [sh, /opt/compose/first-start.sh]
    environment:
      XGATE_TENANTS_FILE: /etc/xgate/xgate.toml
    healthcheck: {disable: true}
    tmpfs: [/tmp]
    volumes:
      - ./deploy/compose:/opt/compose:ro
      - ${XGATE_TENANTS_DIR:-tenants}:/etc/xgate
      - home:/var/lib/xgate

  xgate:
    <<: *hardened
    build: .
    init: true
    deploy:
      replicas: ${XGATE_REPLICAS:-2}
      resources:
        limits: {memory: 1g}
    env_file:
      - {path: .env, required: false}
    environment:
      XGATE_TENANTS_FILE: /etc/xgate/xgate.toml
      XGATE_REDIS_URL: ${XGATE_REDIS_URL:-unix:///run/redis/state.sock}
      XGATE_CACHE_REDIS_URL: ${XGATE_CACHE_REDIS_URL:-unix:///run/redis/cache.sock}
      XGATE_PUBLIC_URL: ${XGATE_PUBLIC_URL:-${XGATE_DOMAIN:+https://${XGATE_DOMAIN}}}
      # Every call needs a key, so the host may go by any name.
      XGATE_ALLOWED_HOSTS: ${XGATE_ALLOWED_HOSTS:-*}
      XGATE_METRICS_PORT: "9464"
    tmpfs: [/tmp]
    volumes:
      # The directory, not the file: an edit replaces the file.
      - ${XGATE_TENANTS_DIR:-tenants}:/etc/xgate
      - home:/var/lib/xgate
      - sockets:/run/redis
    networks: [default, monitoring, chrome-debug]
    ulimits:
      nofile: 65536
    stop_grace_period: 240s # a Grok run (180 s), and the check of its citations
    depends_on:
      first-start: {condition: service_completed_successfully}
      redis: {condition: service_healthy}
      redis-cache: {condition: service_healthy}

  proxy:
    <<: *proxy
    user: "65534:65534"
    # A public name means that TLS ends elsewhere, so plain HTTP is then for this host alone.
    # Compose has no "or": with both names set, its error quotes the words below.
    ports:
      - "${XGATE_BIND:-${XGATE_DOMAIN:+127.0.0.1}${XGATE_PUBLIC_URL:+127.0.0.1${XGATE_DOMAIN:+\
        \ (set only one of XGATE_DOMAIN and XGATE_PUBLIC_URL)}}}:${XGATE_PORT:-8080}:8080"
    environment:
      BEHIND_A_PROXY: ${XGATE_DOMAIN:+yes}${XGATE_PUBLIC_URL:+yes}
    tmpfs: ["/config:mode=1777", "/data:mode=1777"]
    volumes:
      - ./deploy/caddy:/etc/caddy:ro

  proxy-tls:
    <<: *proxy
    profiles: [tls]
    environment:
      SITE: ${XGATE_DOMAIN:-localhost}
    ports: ["80:80", "443:443"]
    tmpfs: [/config]
    volumes:
      - ./deploy/caddy:/etc/caddy:ro
      - certificates:/data

  redis:
    <<: *redis
    command: [redis-server, /etc/redis/state.conf]
    environment: {SOCKET: /run/redis/state.sock}
    volumes:
      - ./deploy/redis:/etc/redis:ro
      - sockets:/run/redis
      - state:/data

  redis-cache:
    <<: *redis
    command: [redis-server, /etc/redis/cache.conf]
    environment: {SOCKET: /run/redis/cache.sock}
    tmpfs: ["/data:mode=1777"]
    volumes:
      - ./deploy/redis:/etc/redis:ro
      - sockets:/run/redis

  # For a tenant's signed-in account, at cdp_url = "http://chrome-debug:9222". See docs/account.md.
  chrome:
    <<: *hardened
    profiles: [account]
    build: deploy/chrome
    deploy:
      resources:
        limits: {memory: 2g}
    environment:
      LISTEN_ON: chrome-debug
      SCREEN_ON: 0.0.0.0
    ports: ["127.0.0.1:6080:6080"] # nothing answers here unless show-screen runs
    networks:
      chrome-debug: {aliases: [chrome-debug]}
      chrome-outside:
    tmpfs: [/tmp]
    volumes:
      - profile:/profile

  prometheus:
    <<: *hardened
    image: prom/prometheus:v3.5.0
    entrypoint: [sh, /etc/prometheus/start.sh]
    environment:
      XGATE_REPLICAS: ${XGATE_REPLICAS:-2}
    tmpfs: ["/run/prometheus:mode=1777"]
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --storage.tsdb.retention.time=45d
    ports: ["127.0.0.1:${PROMETHEUS_PORT:-9090}:9090"]
    networks: [monitoring]
    volumes:
      - ./deploy/prometheus:/etc/prometheus:ro
      - metrics:/prometheus

  grafana:
    <<: *hardened
    image: grafana/grafana:12.1.0
    environment:
      # No accounts, so no password: whoever is on this host may look, and nobody may edit.
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_ANONYMOUS_ORG_ROLE: Viewer
      GF_AUTH_BASIC_ENABLED: "false"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/xgate.json
    ports: ["127.0.0.1:${GRAFANA_PORT:-3000}:3000"]
    networks: [monitoring]
    tmpfs: [/tmp, "/var/lib/grafana:mode=1777"]
    volumes:
      - ./deploy/grafana/provisioning:/etc/grafana/provisioning:ro
      - ./deploy/grafana/dashboards:/etc/grafana/dashboards:ro
    depends_on: [prometheus]

networks:
  monitoring:
  chrome-outside:
  # Whoever reaches Chrome's debugging port owns the account, so even the host has no address here.
  chrome-debug:
    internal: true
    driver_opts: {com.docker.network.bridge.inhibit_ipv4: "true"}

volumes:
  tenants:
  home:
  state:
  metrics:
  profile:
  certificates:
  sockets:
    driver_opts: {type: tmpfs, device: tmpfs, o: "size=1m,mode=1777"}
