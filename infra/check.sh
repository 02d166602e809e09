#!/usr/bin/env bash
# Checks the deployment files with their own tools. None needs a Docker engine or a cluster.
# It works on a copy, so that it reads no .env and leaves nothing behind.
set -euo pipefail

here=$(dirname "$0")
copy=$(mktemp -d)
trap 'rm -rf "$copy"' EXIT
cp -R "$here"/{Dockerfile,Caddyfile,compose.yaml,env.example,kubernetes,prometheus} "$copy"
cp "$here"/terraform/*.tf "$copy"
cd "$copy"
sed 's/=$/=example/' env.example >.env

set -x
hadolint Dockerfile
${COMPOSE:-docker compose} --profile monitoring config --quiet
DOMAIN=mail.example.com caddy adapt --config Caddyfile >/dev/null
kubernetes-validate --strict kubernetes/mailpane.yaml
promtool check config --syntax-only prometheus/prometheus.yml
promtool check rules prometheus/alerts.yml
promtool test rules prometheus/alerts.test.yml
terraform fmt -check -diff
terraform init -backend=false -input=false >/dev/null
terraform validate
