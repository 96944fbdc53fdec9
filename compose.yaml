# Two replicas and two job workers on PostgreSQL, behind one port. See docs/operations.md.

x-fitdoctor: &fitdoctor
  build: .
  init: true
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  # A volume and not a tmpfs, so that waiting uploads fill disk and not memory.
  volumes: [/tmp]
  restart: unless-stopped
  stop_grace_period: 30s
  depends_on:
    database:
      condition: service_healthy
  environment:
    FITDOCTOR_DATABASE_URL: postgresql://fitdoctor@database/fitdoctor
    # Apart from the URL, where some characters would need escaping.
    PGPASSWORD: &password ${POSTGRES_PASSWORD:?choose a password for the database}
    FITDOCTOR_API_KEY: ${FITDOCTOR_API_KEY:-}
    # Without a key, a name has to be listed, or another site's page could pass itself off as this service's own.
    FITDOCTOR_ALLOWED_HOSTS: localhost,${FITDOCTOR_ALLOWED_HOSTS:-${FITDOCTOR_API_KEY:+*}}
    FITDOCTOR_CORS_ORIGINS: ${FITDOCTOR_CORS_ORIGINS:-}

services:
  api:
    <<: *fitdoctor
    command: [serve, --no-worker]
    deploy:
      replicas: 2

  worker:
    <<: *fitdoctor
    command: [worker]
    # A worker has no port to probe. If it hangs, the others take over its jobs.
    healthcheck:
      disable: true
    deploy:
      replicas: 2

  balancer:
    image: nginx:stable-alpine
    restart: unless-stopped
    depends_on: [api]
    ports: ["${FITDOCTOR_PUBLISH:-127.0.0.1:8000}:8000"]
    configs:
      - source: balancer
        target: /etc/nginx/conf.d/default.conf

  database:
    image: postgres:17-alpine
    restart: unless-stopped
    environment:
      POSTGRES_USER: fitdoctor
      POSTGRES_PASSWORD: *password
    volumes: ["jobs:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP, as the server that sets up a new database answers on its socket alone.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, fitdoctor]
      interval: 5s
      retries: 20

configs:
  balancer:
    content: |
      map "$$status $$upstream_status" $$failed {
        ~50[024] 1;
      }
      log_format failure escape=json '{"time": "$$time_iso8601", "level": "error", "message": "A replica failed", '
        '"status": $$status, "replicas": "$$upstream_addr", "their_statuses": "$$upstream_status"}';
      map "$$request_method $$status" $$closing {
        "~POST [45]" close;
      }
      server {
        listen 8000;
        # The service logs each request itself, and leaves out the job's id, which a URL would give away.
        # nginx's error log quotes the URL and the referrer at every level, so failures get a line without them.
        error_log /dev/null;
        access_log /dev/stderr failure if=$$failed;
        # The service has its own limits on size and time, and explains them.
        client_max_body_size 0;
        proxy_request_buffering off;
        proxy_read_timeout 1h;
        # nginx hangs up after an upload that was refused midway. Unless it says so, the caller's next request is lost.
        add_header Connection $$closing always;
        # Docker's DNS lists the replicas. A name in a variable is looked up again as they come and go.
        resolver 127.0.0.11 valid=5s ipv6=off;
        set $$replicas api:8000;
        location / {
          proxy_pass http://$$replicas;
          proxy_http_version 1.1;
          proxy_set_header Host $$http_host;
          # A request that cannot connect to one replica goes to the next.
          proxy_connect_timeout 2s;
        }
      }

volumes:
  jobs:
