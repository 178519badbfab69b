# Two replicas behind nginx. docs/hosting.md has the command.
x-replica: &replica
  build: ..
  restart: unless-stopped
  mem_limit: 2g
  environment:
    FLOATVIZ_HOST: ${FLOATVIZ_HOST:?set it to the host name that visitors will type}
    FORWARDED_ALLOW_IPS: "*"  # only nginx can reach a replica, so its word on an address is good
    STREAMLIT_SERVER_BASE_URL_PATH: floatviz
    STREAMLIT_SERVER_COOKIE_SECRET: ${FLOATVIZ_SECRET:?set it to a long random string}

services:
  app1: *replica
  app2: *replica
  nginx:
    image: nginxinc/nginx-unprivileged:stable-alpine
    restart: unless-stopped
    # The image allows 1,024 connections for each core, which is too few for a hall of phones.
    command:
      - sh
      - -c
      - >-
        sed 's/worker_connections.*/worker_connections 10240;/' /etc/nginx/nginx.conf > /tmp/nginx.conf
        && exec nginx -c /tmp/nginx.conf -g 'daemon off; worker_rlimit_nofile 10240;'
    ports:
      - "8080:8080"
    volumes:
      - ./nginx.conf:/etc/nginx/conf.d/default.conf:ro
    depends_on:
      app1: { condition: service_healthy }
      app2: { condition: service_healthy }
