# The image that each container runs unless its settings name another.
# Each has a version tag that sorts, and a digest where one is known, so Renovate can update it.
# After a change here, write the files that show defaults again:
#   stackctl schema > stack.schema.json
#   stackctl schema --format markdown > docs/settings.md
paperclip: ghcr.io/paperclipai/paperclip:2026.916.1@sha256:a02ac35ac41df911af477422ea0e781cf41d2b2c600c66f0a5ac9d8c63f52c2c
uv: ghcr.io/astral-sh/uv:0.13.7-trixie-slim
restic: docker.io/restic/restic:0.18.1
postgres-exporter: quay.io/prometheuscommunity/postgres-exporter:v0.17.1

# Keep the major versions, because another one cannot open the files of an existing database.
postgres: docker.io/library/postgres:17.6
postgres-bitnami: mirror.gcr.io/bitnamilegacy/postgresql:16.2.0-debian-11-r16

# derio-net/agent-images tags its builds by commit and has no versions. Commits do not sort, so
# Renovate leaves these three alone. They are built together: change them by hand, to one commit.
ruflo-server: ghcr.io/derio-net/ruflo-server:864f1e37347e8cc51bf6cb299c6febead56b1564
ruflo-shell: ghcr.io/derio-net/ruflo-shell:864f1e37347e8cc51bf6cb299c6febead56b1564
paperclip-shell: ghcr.io/derio-net/paperclip-shell:864f1e37347e8cc51bf6cb299c6febead56b1564
