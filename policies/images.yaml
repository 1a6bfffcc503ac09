# What is known about images. Add your own under `images` in agent-stack-policy.yaml;
# docs/images.md describes the keys. Later entries override earlier ones, fact by fact.
images:
  # Paperclip, Ruflo and their neighbours

  - repositories: [paperclipai/paperclip]
    entrypoint: [/usr/bin/tini, --, docker-entrypoint.sh]
    servers: [server/dist/index.js]
    user: root
    uid: 1000
    home: /paperclip
    statePaths: [/paperclip]
    stateVariables: [PAPERCLIP_HOME]
    persistence: required
    hostGuard: paperclip
    listenVariable: HOST
    slowStart: true
    singleInstance: true
    source: https://github.com/paperclipai/paperclip (Dockerfile, issue 7992, and v2026.916.1 as run)

  - repositories: [paperclipai/paperclip]
    memoryFloor: 12Gi
    source: https://github.com/derio-net/frank ("Operating on Paperclip"; killed at 1Gi and 2Gi)

  - repositories: [paperclipai/paperclip]
    releases:
      - version: "2026.916.1"
        tags: [sha-d554c47]
        digest: sha256:a02ac35ac41df911af477422ea0e781cf41d2b2c600c66f0a5ac9d8c63f52c2c
    source: https://github.com/paperclipai/paperclip (the release's commit), and public pins of both tags

  - repositories:
      - derio-net/agent-shell-base
      - derio-net/ruflo-shell
      - derio-net/paperclip-shell
      - derio-net/secure-agent-kali
    init: s6
    entrypoint: [/init]
    source: https://github.com/derio-net/agent-images (agent-shell-base, their parent)

  - repositories:
      - derio-net/agent-shell-base
      - derio-net/ruflo-shell
      - derio-net/paperclip-shell
    user: agent
    uid: 1000
    home: /home/agent
    statePaths: [/home/agent]
    architectures: [amd64]
    source: https://github.com/derio-net/agent-images (agent-shell-base/Dockerfile)

  - repositories: [derio-net/ruflo-shell, derio-net/paperclip-shell]
    slowStart: true
    source: https://github.com/derio-net/agent-images (40-shell-inventory installs before sshd starts)

  - repositories: [derio-net/ruflo-server, derio-net/vk-local]
    init: other
    entrypoint: [/usr/bin/tini, --]
    uid: 1000
    architectures: [amd64]
    source: https://github.com/derio-net/agent-images (their Dockerfiles and the build workflow)

  - repositories: [derio-net/ruflo-server]
    servers: [/app/entrypoint.sh, build/index.js]
    user: user
    home: /home/user
    needs: [/app/entrypoint.sh, /app/build/index.js]
    statePaths: [/app/db]
    stateVariables: [RVF_DB_PATH]
    persistence: required
    singleInstance: true
    safeProbes: [/api/v2/feature-flags]
    unsafeProbes:
      - path: /
        because: fails if the gateway was away at the first request, and then until a restart
      - path: /api/models
        because: fails if the gateway was away at the first request, and then until a restart
    source: https://github.com/derio-net/agent-images (ruflo-server/Dockerfile), and ruflo 3.42.5 as run

  - repositories: [derio-net/vk-local]
    servers: [vibe-kanban]
    user: claude
    home: /home/claude
    memoryFloor: 8Gi
    listenVariable: HOST
    listenDefault: 127.0.0.1
    source: https://github.com/derio-net/frank (docs/runbooks/frank-gotchas), and vk-local/Dockerfile

  - repositories: [derio-net/hermes-agent-shell]
    memoryFloor: 8Gi
    source: https://github.com/derio-net/frank (apps/hermes-agent-shell; killed at 4Gi)

  - repositories: [derio-net/comfyui]
    user: comfyui
    uid: 1000
    home: /app
    statePaths: [/app/output, /app/user]
    architectures: [amd64]
    slowStart: true
    source: https://github.com/derio-net/frank (apps/comfyui)

  - repositories: [nousresearch/hermes-agent]
    before: v2026.5.17
    init: other
    source: https://github.com/NousResearch/hermes-agent/issues/36208

  - repositories: [nousresearch/hermes-agent]
    since: v2026.5.28
    init: s6
    source: https://github.com/NousResearch/hermes-agent/issues/36208

  # Databases

  - repositories: [postgres]
    entrypoint: [docker-entrypoint.sh]
    servers: [postgres]
    user: root
    stateVariables: [PGDATA]
    stateArguments: [data_directory, --data_directory, --data-directory, -D]
    postgres: resetsMode
    source: https://github.com/docker-library/postgres (Dockerfiles, docker-entrypoint.sh)

  - repositories: [postgres]
    before: "18"
    statePaths: [/var/lib/postgresql/data]
    volumes: [/var/lib/postgresql/data]
    source: https://github.com/docker-library/postgres (Dockerfile-debian.template)

  # The tag may not say which major version it is, so only a mount above its folder is sure.
  - repositories: [postgres]
    since: "18"
    statePaths: [/var/lib/postgresql/MAJOR/docker]
    source: https://github.com/docker-library/postgres (one folder for each major version)

  - repositories: [postgres]
    since: "18"
    before: "19"
    statePaths: [/var/lib/postgresql/18/docker]
    refusedMounts: [/var/lib/postgresql/data]
    source: https://github.com/docker-library/postgres (18/bookworm, docker_error_old_databases)

  - repositories: [bitnami/postgresql, bitnamilegacy/postgresql]
    entrypoint: [/opt/bitnami/scripts/postgresql/entrypoint.sh]
    servers: [postgres, /opt/bitnami/scripts/postgresql/run.sh]
    user: 1001
    group: 0
    groupWrites: [/opt/bitnami/postgresql/conf, /opt/bitnami/postgresql/tmp]
    statePaths: [/bitnami/postgresql/data]
    stateVariables: [POSTGRESQL_DATA_DIR, PGDATA, POSTGRESQL_VOLUME_DIR/data]
    postgres: resetsMode
    source: https://github.com/bitnami/containers (bitnami/postgresql/16/debian-12)

  - repositories: [mysql]
    entrypoint: [docker-entrypoint.sh]
    servers: [mysqld]
    user: root
    statePaths: [/var/lib/mysql]
    stateArguments: [--datadir]
    source: https://github.com/docker-library/mysql (8.4/Dockerfile.oracle)

  - repositories: [mariadb]
    entrypoint: [docker-entrypoint.sh]
    servers: [mariadbd, mysqld]
    user: root
    statePaths: [/var/lib/mysql]
    stateArguments: [--datadir]
    source: https://github.com/MariaDB/mariadb-docker (11.8/Dockerfile)

  # Its entrypoint only drops root, so the server runs well without it.
  - repositories: [redis]
    servers: [redis-server]
    user: root
    statePaths: [/data]
    stateArguments: [--dir]
    persistence: optional
    source: https://github.com/redis/docker-library-redis (7.4/alpine/Dockerfile)

  - repositories: [electricsql/electric]
    memoryFloor: 256Mi
    source: https://github.com/derio-net/frank (apps/vk-remote)

  - repositories: [postgres]
    writes:
      - {path: /var/run/postgresql, unless: [unix_socket_directories, -k]}
      - path: /tmp
        unless: [TMPDIR]
        exceptUids: [0, 70, 999]
        when: it creates a database under a uid that the image does not have
    needs: [/usr/local/bin/docker-entrypoint.sh]
    source: https://github.com/docker-library/postgres (Dockerfiles, docker_init_database_dir)

  - repositories: [mysql, mariadb]
    writes:
      - {path: /var/run/mysqld, unless: [socket]}
      - {path: /tmp, unless: [tmpdir, TMPDIR]}
    needs: [/usr/local/bin/docker-entrypoint.sh]
    configPaths: [/etc/mysql, /etc/my.cnf]
    source: https://github.com/docker-library/mysql (8.4, issue 97), and MariaDB/mariadb-docker (11.8)

  # Applications

  - repositories: [nginx, nginxinc/nginx-unprivileged, nginx/nginx-unprivileged]
    servers: [nginx, nginx-debug]
    needs:
      - {path: /etc/nginx/nginx.conf, unless: [-c]}
      - {path: /etc/nginx/mime.types, unless: [-c], onlyWith: [mime.types]}
    configPaths: [/etc/nginx]
    source: https://github.com/nginx/docker-nginx (mainline/debian/Dockerfile)

  - repositories: [nginx]
    writes:
      - {path: /var/cache/nginx, rootOnly: true, unless: [client_body_temp_path]}
      - {path: /run, rootOnly: true, unless: [pid]}
    source: https://github.com/nginx/docker-nginx-unprivileged (its Dockerfile moves both to /tmp)

  - repositories: [nginxinc/nginx-unprivileged, nginx/nginx-unprivileged]
    user: 101
    writes:
      - {path: /tmp, unless: [client_body_temp_path]}
    source: https://github.com/nginx/docker-nginx-unprivileged (mainline/debian/Dockerfile)

  - repositories: [grafana/grafana, grafana/grafana-oss, grafana/grafana-enterprise]
    writes:
      - {path: /tmp, unless: [TMPDIR], when: it installs or starts a plugin}
    needs:
      - {path: /etc/grafana/grafana.ini, unless: [GF_PATHS_CONFIG, --config, -config]}
    source: https://github.com/grafana/grafana (packaging/docker/run.sh, issue 20950)

  - repositories: [grafana/grafana, grafana/grafana-oss, grafana/grafana-enterprise]
    servers: [/run.sh, grafana, grafana-server]
    uid: 472
    statePaths: [/var/lib/grafana]
    stateVariables: [GF_PATHS_DATA]
    statelessWith: [GF_DATABASE_URL, GF_DATABASE_HOST]
    source: https://github.com/grafana/grafana (packaging/docker)

  - repositories: [grafana/grafana, grafana/grafana-oss, grafana/grafana-enterprise]
    since: "8"
    user: 472
    source: https://github.com/grafana/grafana (packaging/docker/ubuntu.Dockerfile)

  - repositories: [linuxserver/*]
    init: s6
    entrypoint: [/init]
    user: root
    statePaths: [/config]
    source: https://github.com/linuxserver/docker-baseimage-alpine (Dockerfile), and docker-sonarr

  - repositories: [linuxserver/baseimage-*, linuxserver/ffmpeg, linuxserver/openssh-server]
    persistence: optional
    source: https://github.com/linuxserver (tools, which are often run with no volume)

  - repositories: [linuxserver/socket-proxy]
    init: other
    entrypoint: []
    statePaths: []
    source: https://github.com/linuxserver/docker-socket-proxy (Dockerfile, built on plain Alpine)

  - repositories: [hotio/*]
    init: s6
    entrypoint: [/init]
    source: https://github.com/hotio/base (Dockerfile)

  - repositories: [home-assistant/*-base, home-assistant/*-base-*]
    init: s6
    source: https://github.com/home-assistant/docker-base (Dockerfiles)

  - repositories:
      - home-assistant/home-assistant
      - homeassistant/home-assistant
      - home-assistant/*-homeassistant
      - homeassistant/*-homeassistant
    init: s6
    entrypoint: [/init]
    user: root
    statePaths: [/config]
    source: https://github.com/home-assistant/core (Dockerfile), built on docker-base

  - repositories: [n8nio/n8n]
    user: node
    uid: 1000
    home: /home/node
    slowStart: true
    readsVariables: [N8N_PORT]
    source: https://github.com/n8n-io/n8n (docker/images/n8n), and derio-net/frank (apps/n8n-01)

  - repositories: [crowdsecurity/crowdsec]
    servers: [docker_start.sh, crowdsec]
    statePaths: [/var/lib/crowdsec/data, /etc/crowdsec]
    statelessWith: [DISABLE_LOCAL_API]
    source: https://github.com/crowdsecurity/helm-charts (lapi-deployment.yaml)

  - repositories: [openvino/model_server]
    safeProbes: [/v2/models/MODEL/ready]
    unsafeProbes:
      - {path: /v2/health/ready, probes: [readinessProbe], because: passes with no model loaded}
    source: https://github.com/derio-net/frank (apps/ovms-retrieval)

  - repositories: [cloudflare/cloudflared]
    entrypoint: [cloudflared, --no-autoupdate]
    subcommands: [tunnel, access, proxy-dns]
    source: https://github.com/cloudflare/cloudflared (Dockerfile)

  - repositories: [arp242/goatcounter]
    readsVariables: [GOATCOUNTER_PORT]
    source: https://github.com/derio-net/frank (it crash-looped beside a Service named goatcounter)

  - repositories: [vllm/vllm-openai]
    readsVariables: [VLLM_PORT]
    source: https://github.com/vllm-project/vllm (vllm/envs.py)

  - repositories: [osixia/openldap]
    since: "1.4"
    before: "2"
    readsVariables: [LDAP_PORT]
    source: https://github.com/osixia/container-openldap/issues/457

  # Tools

  - repositories: [alpine, busybox, debian, ubuntu]
    user: root
    source: https://github.com/docker-library/official-images (base images with no USER line)

  - repositories: [prometheus/node-exporter, prom/node-exporter]
    init: other
    source: https://github.com/prometheus/node_exporter (Dockerfile)

  - repositories: [curlimages/curl, curl/curl]
    user: curl_user
    uid: 100
    source: https://github.com/curl/curl-docker/issues/62

  # Withdrawn

  - repositories: [bitnami/*]
    registries: [docker.io]
    withdrawn: true
    replacement: the same name and tag under bitnamilegacy/, which gets no updates
    source: https://github.com/bitnami/containers/issues/83267

  - repositories: [bitnami/sealed-secrets-*, bitnami/minideb]
    withdrawn: false
    source: https://github.com/bitnami/sealed-secrets/issues/1785 (and 1763 for minideb)
