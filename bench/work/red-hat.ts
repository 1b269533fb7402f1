// Red Hat's linux-mcp-server, in local mode. Both servers run in one container, which has the systemd that they ask.
import { join } from "node:path";
import { type Container, lacksContainers, startContainer } from "../../test/support/container.ts";
import type { Bench, Server, Work } from "../bench.ts";
import { compare } from "../compare.ts";
import { peerPython, QUIET_FASTMCP } from "../servers.ts";

type Call = readonly [tool: string, args: Record<string, unknown>, right: RegExp];

const LOG = "/srv/app.log";
const FIXTURES = `
  mkdir -p /srv/tree && cd /srv/tree
  for n in $(seq 20); do mkdir folder$n; echo "text $n" > file$n; (cd folder$n; seq 50 | xargs touch); done
  seq -f '2026-06-05T10:00:00Z INFO line %g' 10000 > ${LOG}
  # Or nginx would close the silent connection before its turn comes.
  echo 'client_header_timeout 1d;' > /etc/nginx/conf.d/patient.conf
  systemctl start nginx
  systemd-run --quiet bash -c 'exec sleep infinity 3<>/dev/tcp/127.0.0.1/80'
  seq -f 'journal line %g' 100 | systemd-cat
`;

/**
 * Both sides are asked for as many rows. The peer's CPU figures are lifetime averages, which need no wait, so
 * the like work of ours is that with `sort: "memory"`; our default, a sample of use now, is timed as well.
 */
const PAIRS: Record<string, readonly [ours: Call, theirs: Call]> = {
  memory: [
    ["get_memory_usage", {}, /emory: .* total/],
    ["get_memory_information", {}, /total/i],
  ],
  "disk space": [
    ["get_disk_space", {}, /tmpfs/],
    ["get_disk_usage", {}, /tmpfs/],
  ],
  load: [
    ["get_system_load", {}, /oad average/],
    ["get_cpu_information", {}, /load/i],
  ],
  uptime: [
    ["read_uptime", {}, /up /i],
    ["get_system_information", {}, /up /],
  ],
  "processes, ours sampling CPU": [
    ["list_processes", { limit: 50 }, /nginx/],
    ["list_processes", {}, /nginx/],
  ],
  processes: [
    ["list_processes", { sort: "memory", limit: 50 }, /nginx/],
    ["list_processes", {}, /nginx/],
  ],
  "one process": [
    ["list_processes", { pid: 1, sort: "memory" }, /systemd/],
    ["get_process_info", { pid: 1 }, /systemd/],
  ],
  "one process, ours sampling CPU": [
    ["list_processes", { pid: 1 }, /systemd/],
    ["get_process_info", { pid: 1 }, /systemd/],
  ],
  listeners: [
    ["network_status", {}, /nginx/],
    ["get_listening_ports", {}, /nginx/],
  ],
  connections: [
    ["network_status", { view: "connections" }, /established .*sleep/],
    ["get_network_connections", {}, /ESTAB .*sleep/],
  ],
  interfaces: [
    ["network_status", { view: "interfaces" }, /127\.0\.0\.1/],
    ["get_network_interfaces", {}, /127\.0\.0\.1/],
  ],
  services: [
    ["service_status", {}, /nginx/],
    ["list_services", {}, /nginx/],
  ],
  "one service": [
    ["service_status", { name: "nginx" }, /running/],
    ["get_service_status", { service_name: "nginx" }, /running/],
  ],
  "a service's log": [
    ["query_logs", { source: "nginx.service", mode: "lines", limit: 50 }, /Started/],
    ["get_service_logs", { service_name: "nginx", lines: 50 }, /Started/],
  ],
  "the journal": [
    ["query_logs", { source: "journal", mode: "lines", limit: 100 }, /journal line 100/],
    ["get_journal_logs", { last_lines: 100 }, /journal line 100/],
  ],
  "the end of a log": [
    ["get_file_content", { path: LOG, tail: 100 }, /line 10000/],
    ["read_log_file", { log_path: LOG, last_lines: 100 }, /line 10000/],
  ],
  "a small file": [
    ["get_file_content", { path: "/srv/tree/file7" }, /text 7/],
    ["read_file", { path: "/srv/tree/file7" }, /text 7/],
  ],
  "a folder": [
    ["list_directory", { path: "/srv/tree" }, /file20/],
    ["list_files", { path: "/srv/tree" }, /file20/],
  ],
  "folder sizes": [
    ["disk_usage", { path: "/srv/tree", depth: 1 }, /folder\d/],
    ["list_directories", { path: "/srv/tree", order_by: "size" }, /folder\d/],
  ],
};

/** The image has no Python, so ours is lent to it with the peer's packages. */
async function startWithPeer({ native, onEnd }: Bench): Promise<{ container: Container; peer: string[] }> {
  const describe =
    "import sys, sysconfig as c; print(sys.base_prefix, c.get_path('purelib'), c.get_python_version(), c.get_config_var('MULTIARCH'), sep='\\n')";
  const [prefix = "", packages = "", version, arch = ""] = (
    await native(peerPython("red-hat"), "-c", describe)
  ).split("\n");
  const container = await startContainer({ "/opt/python": prefix, "/opt/peer": packages });
  onEnd(container.stop);
  const variables = {
    ...QUIET_FASTMCP,
    PYTHONHOME: "/opt/python",
    PYTHONPATH: "/opt/peer",
    LINUX_MCP_HOST_MODE: "local-only",
    LINUX_MCP_ALLOWED_LOG_PATHS: LOG,
    LD_LIBRARY_PATH: `/usr/lib/${arch}:/opt/python/lib:${join("/opt/python/lib", arch)}`,
  };
  const settings = Object.entries(variables).map(([name, value]) => `${name}=${value}`);
  return { container, peer: [...settings, `/opt/python/bin/python${version}`, "-m", "linux_mcp_server"] };
}

export const work: Work = async (bench) => {
  if (lacksContainers())
    return console.log("linux-mcp-server is left out: that comparison runs in a container.\n");
  const { container, peer } = await startWithPeer(bench);
  await container.sh(FIXTURES);
  const connect = (argv: string[]): Promise<Server> =>
    bench.connectTo({ ...container.commandLine(argv), env: { PATH: process.env.PATH ?? "" } });
  const [hostlamp, redHat] = await Promise.all([connect(["hostlamp", "mcp"]), connect(peer)]);

  for (const [question, [[ourTool, ourArgs, ourAnswer], [tool, args, answer]]] of Object.entries(PAIRS)) {
    await compare({
      work: `${question}, against linux-mcp-server`,
      rounds: 40,
      ours: {
        name: ourTool,
        server: hostlamp,
        run: () => hostlamp(ourTool, ourArgs),
        isRight: (text) => ourAnswer.test(text),
      },
      rivals: [
        {
          name: `its ${tool}`,
          server: redHat,
          target: 2,
          run: () => redHat(tool, { ...args, host: "localhost" }),
          isRight: (text) => answer.test(text),
        },
      ],
    });
  }
};
