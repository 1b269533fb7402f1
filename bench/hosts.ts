import { selfProgram } from "../src/config/self-command.ts";
import { startSshd } from "../test/support/sshd.ts";
import type { Bench } from "./bench.ts";

export interface Hosts {
  readonly names: readonly string[];
  readonly sshConfig: string;
  /** Where each host's hostlamp adds its process id. */
  readonly pidFile: string;
  /** The settings that make them a fleet. */
  readonly env: Record<string, string>;
}

/** That many hosts, which are all this machine, behind an sshd on loopback. */
export async function startHosts({ folder, env, onEnd }: Bench, hosts: number): Promise<Hosts> {
  const { sshConfig, stop } = await startSshd(folder);
  onEnd(stop);
  const names = Array.from({ length: hosts }, (_, n) => `host${n}`);
  const pidFile = `${folder}/pids`;
  const command = `echo $$ >> ${pidFile}; PATH='${env.PATH}' exec ${selfProgram().join(" ")}`;
  return {
    names,
    sshConfig,
    pidFile,
    env: { HOSTLAMP_HOSTS: names.join(), HOSTLAMP_SSH_CONFIG: sshConfig, HOSTLAMP_REMOTE_COMMAND: command },
  };
}
