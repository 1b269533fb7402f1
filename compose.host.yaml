# Lets the tools observe the Linux host, not just their container. docs/deployment.md says what they then see.
# docker compose -f compose.yaml -f compose.host.yaml up --build
services:
  mcp-server:
    pid: host
    # The host's own init reaps orphans.
    init: false
    uts: host
    cgroup: host
    # On the host's network nothing is published, so both servers bind to loopback themselves.
    network_mode: host
    ports: !reset []
    environment:
      HOSTLAMP_HOST: 127.0.0.1
      HOSTLAMP_PORT: ${MCP_SERVER_PORT:-9000}
      OLLAMA_API_BASE: http://127.0.0.1:${OLLAMA_PORT:-11434}
      # Withdraws run_readonly_command: it never asks, and under /host not every secret is sought.
      HOSTLAMP_LANDLOCK_ABI: "0"
    volumes:
      - /:/host:ro
      - /var/log:/var/log:ro
      - /run/log:/run/log:ro
      - type: bind
        source: /etc/machine-id
        target: /etc/machine-id
        read_only: true
        bind:
          create_host_path: false
      # On Debian and Ubuntu, for the host's packages in place of the image's:
      # - /var/lib/dpkg:/var/lib/dpkg:ro
    # To name the process behind a socket or an open file, and to read the kernel's log.
    cap_add: [SYS_PTRACE, SYSLOG]
    security_opt:
      - apparmor:unconfined

  agent:
    network_mode: host
    ports: !reset []
    environment:
      HOSTLAMP_HOST: 127.0.0.1
      HOSTLAMP_PORT: ${HOSTLAMP_PORT:-8080}
      MCP_SERVER_HOST: 127.0.0.1
      MCP_SERVER_PORT: ${MCP_SERVER_PORT:-9000}
      OLLAMA_API_BASE: http://127.0.0.1:${OLLAMA_PORT:-11434}
