// Why sudo refuses everyone, or passes over a rule.
import { HOST_LIMITS } from "../../core/limits/host.ts";
import { call, type Fault } from "../check.ts";
import { describeOwnership } from "../follow/permissions.ts";
import { namesInFolder, readText, statOf } from "../host-files.ts";
import type { Look } from "../look.ts";

const SUDOERS = "/etc/sudoers";
const FOLDER = "/etc/sudoers.d";
const SET_UID = 0o4000n;

export async function judgeSudo(look: Look): Promise<Fault[]> {
  const { host, signal } = look;
  const [program, names] = await Promise.all([statOf(look, "/usr/bin/sudo"), namesInFolder(look, FOLDER)]);
  const evidence = names
    .filter((name) => /^[^.].*\./.test(name) && !/\.(bak|old|dpkg-\w+|rpm\w+)$/.test(name))
    .map((name) => `${FOLDER}/${name} is ignored, since its name holds a dot`);
  if (program && (program.uid !== 0n || !(program.mode & SET_UID))) {
    evidence.push(`${describeOwnership("/usr/bin/sudo", program)}, but must be root's, with mode 4755`);
  }

  // visudo quotes what it reads, so it is asked only if tools may read all of that too.
  const paths = [SUDOERS, ...names.map((name) => `${FOLDER}/${name}`)];
  const isOpen = (
    await Promise.all(paths.map((path) => readText(look, path, HOST_LIMITS.smallFileBytes)))
  ).every(Boolean);
  if (isOpen && host.programs.which("visudo")) {
    const { stdout, stderr } = await host.programs.run("visudo", ["--check"], { signal });
    const isComplaint = (line: string): boolean =>
      paths.some((path) => line.replace(/^visudo: /, "").startsWith(path)) &&
      !/parsed OK|bad permissions/.test(line);
    evidence.push(...`${stderr}\n${stdout}`.split("\n").filter(isComplaint).slice(0, HOST_LIMITS.culprits));
  }
  if (evidence.length === 0) return [];
  const next = call("list_directory", { path: FOLDER });
  return [
    {
      id: "login:sudo rules",
      severity: "warning",
      title: "sudo cannot use all of its rules",
      evidence,
      next,
      isAsked: true,
    },
  ];
}
