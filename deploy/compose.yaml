# A server, a plant that learns on it, and Prometheus. All ports are published on loopback only. The
# server makes its certificate and tokens on the first start, and the others see only what they need.
name: qbound

x-confined: &confined
  user: "10001:10001"
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped
  logging:
    driver: local

x-certificate: &certificate
  type: volume
  source: data
  target: /credentials/cert.pem
  read_only: true
  volume: {subpath: credentials/cert.pem}

services:
  qbound:
    <<: *confined
    build: ..
    environment:
      QBOUND_HTTP: 0.0.0.0:7341
      QBOUND_TLS_NAME: qbound
    ports: ["127.0.0.1:7340:7340", "127.0.0.1:7341:7341"]
    volumes: ["data:/data"]
    tmpfs: [/tmp]
    mem_limit: 4g

  plant:
    <<: *confined
    build: ..
    # A few transitions every ten seconds, for a day.
    entrypoint: [sh, -ec]
    command:
      - for round in $$(seq 8640); do qbound --wait plant slider --transitions 20; sleep 10; done
    init: true
    restart: on-failure
    healthcheck: {disable: true}
    environment:
      QBOUND_SERVER: qbound:7340
      QBOUND_CLIENT_TLS_CA: /credentials/cert.pem
      QBOUND_CLIENT_TOKEN_FILE: /credentials/read-write.token
    volumes:
      - *certificate
      - <<: *certificate
        target: /credentials/read-write.token
        volume: {subpath: credentials/read-write.token}
    depends_on:
      qbound: {condition: service_healthy}

  prometheus:
    <<: *confined
    image: quay.io/prometheus/prometheus:v3.5.0
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/history
      - --storage.tsdb.retention.time=2d
    ports: ["127.0.0.1:9090:9090"]
    tmpfs: ["/history:uid=10001,size=512m"]
    mem_limit: 1g
    volumes:
      - ./monitoring:/etc/prometheus:ro
      - *certificate
      - <<: *certificate
        target: /credentials/read-only.token
        volume: {subpath: credentials/read-only.token}
    depends_on:
      qbound: {condition: service_healthy}

volumes:
  data:
