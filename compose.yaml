# docker compose up --build, then for a sign-in link: docker compose exec agent hostlamp open
# Settings come from .env; see .env.example and docs/deployment.md.
name: hostlamp

x-hostlamp: &hostlamp
  build: .
  init: true
  restart: unless-stopped
  env_file:
    - path: .env
      required: false
  healthcheck:
    test: ["CMD-SHELL", "curl -fsS --noproxy '*' http://127.0.0.1:$$HOSTLAMP_PORT/healthz"]
    interval: 5s
    start_period: 30s

# A .env may also serve `npm start`. These of its settings would not hold in a container.
x-inside: &inside
  HOSTLAMP_HOST: 0.0.0.0
  HOSTLAMP_OPEN: "false"
  HOSTLAMP_TLS_CERT: ""
  HOSTLAMP_TLS_KEY: ""
  # The tool server needs the model too, for proposed fixes.
  OLLAMA_API_BASE: http://ollama:11434
  LLM_MODEL: ${LLM_MODEL:-qwen3:14b}

services:
  ollama:
    image: ollama/ollama
    init: true
    restart: unless-stopped
    environment:
      OLLAMA_KEEP_ALIVE: 24h
      LLM_MODEL: ${LLM_MODEL:-qwen3:14b}
    # Serves at once, and meanwhile pulls the model if it is one of Ollama's and not yet here.
    entrypoint:
      - /bin/sh
      - -c
      - |
        case "$$LLM_MODEL" in openai/* | anthropic/* | google/* | gemini/*) exec ollama serve ;; esac
        model=$${LLM_MODEL#ollama/}
        model=$${model#ollama_chat/}
        (
          until ollama list >/dev/null 2>&1; do sleep 1; done
          ollama show "$$model" >/dev/null 2>&1 || ollama pull "$$model"
        ) &
        exec ollama serve
    ports:
      - 127.0.0.1:${OLLAMA_PORT:-11434}:11434
    volumes:
      - ollama-data:/root/.ollama
    healthcheck:
      test: ["CMD", "ollama", "list"]
      interval: 10s
      start_period: 60s

  mcp-server:
    <<: *hostlamp
    environment:
      <<: *inside
      HOSTLAMP_PORT: "9000"
      HOSTLAMP_ALLOW_HOST: mcp-server,${HOSTLAMP_ALLOW_HOST:-}
      HOSTLAMP_HINT_COMMAND: docker compose -p ${COMPOSE_PROJECT_NAME} exec mcp-server hostlamp
    ports:
      - 127.0.0.1:${MCP_SERVER_PORT:-9000}:9000
    volumes:
      - .:/workspace
      - server-state:/root/.local/state/hostlamp
      - agent-token:/run/secrets/agent
      # More of the host's paths for the tools. Without :ro, approved changes reach them too.
      # - /var/log:/host/var/log:ro
      # - /srv/app:/srv/app
    security_opt:
      - no-new-privileges:true
      # Under SELinux the alternative is to relabel your folders.
      - label:disable

  agent:
    <<: *hostlamp
    command: ["hostlamp", "serve", "--ui-only"]
    user: agent
    environment:
      <<: *inside
      HOSTLAMP_PORT: "8080"
      HOSTLAMP_PUBLIC_URL: ${HOSTLAMP_PUBLIC_URL:-http://127.0.0.1:${HOSTLAMP_PORT:-8080}}
      HOSTLAMP_HINT_COMMAND: docker compose -p ${COMPOSE_PROJECT_NAME} exec agent hostlamp
      MCP_SERVER_HOST: mcp-server
      MCP_SERVER_PORT: "9000"
      # Left empty, it comes from the agent-token volume, where mcp-server puts the one that it generates.
      HOSTLAMP_TOKEN: ""
    ports:
      - 127.0.0.1:${HOSTLAMP_PORT:-8080}:8080
    volumes:
      - agent-state:/home/agent/.local/state/hostlamp
      - agent-token:/home/agent/.config/hostlamp:ro
    cap_drop: [ALL]
    security_opt:
      - no-new-privileges:true
    depends_on:
      ollama:
        condition: service_healthy
      mcp-server:
        condition: service_healthy

volumes:
  ollama-data:
  server-state:
  agent-state:
  agent-token:
