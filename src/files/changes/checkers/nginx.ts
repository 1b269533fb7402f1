import { existsSync, readdirSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { isSameInode, targetAt } from "../../../confine/entries.ts";
import { unlessMissing } from "../../../core/errors.ts";
import type { Candidate, Finding, Staged, Trial } from "./checker.ts";

const END_OF_PARSING = "hostlamp_end_of_parsing";
const SYNTAX_FAULT =
  /unexpected|not terminated|unknown directive|invalid (number of arguments|parameter|value)|has no opening/;
const INSTALLED = /^\/((usr\/local\/)?etc\/nginx|usr\/local\/nginx\/conf)\/nginx\.conf$/;

function configurationFolder(path: string): string | undefined {
  const folders = [dirname(path), dirname(dirname(path))];
  return (
    folders.find((folder) => path === join(folder, "nginx.conf") || existsSync(join(folder, "nginx.conf"))) ??
    /^.*\/nginx(?=\/)/.exec(path)?.[0]
  );
}

function isDisabledSite({ path, realPath }: Candidate, root: string): boolean {
  if (basename(dirname(path)) !== "sites-available") return false;
  const site = targetAt(realPath);
  const enabled = join(root, "sites-enabled");
  const names = unlessMissing(() => readdirSync(enabled)) ?? [];
  return !site || !names.some((name) => isSameInode(targetAt(join(enabled, name)), site));
}

function isAnothers(path: string): boolean {
  return ![0, process.geteuid?.()].includes(Number(targetAt(path)?.uid ?? 0));
}

export function nginxTrials(candidate: Candidate): Trial[] | Finding {
  const { path, before } = candidate;
  const root = configurationFolder(path);
  if (!root) return [];
  const main = join(root, "nginx.conf");
  // nginx loads the modules that a configuration names, so checking someone else's would run their code as us.
  if (!INSTALLED.test(main) && [root, main, path].some(isAnothers))
    return { verdict: "unchecked", message: "it belongs to another account, which should run nginx -t." };
  const parts = new Set([relative(root, path).split("/")[0] as string, "conf.d", "sites-enabled"]);
  const copied = [main, ...[...parts].map((part) => join(root, part))] as const;
  const isFatal = (line: string): boolean => line.includes("[emerg]") && !line.includes(END_OF_PARSING);
  const isSyntaxFault = (line: string): boolean => isFatal(line) && SYNTAX_FAULT.test(line);
  const test = (file: string, isComplaint: Trial["isComplaint"]): Trial => ({
    copied,
    withNeighbours: true,
    args: (staged) => ["-t", "-c", staged(file)],
    isComplaint,
  });

  // A whole test makes the log files and gives nginx's real temporary folders to the configured user.
  // So only the installed configuration gets one; any other is stopped, once parsed, by an unknown directive.
  const parse = (text: (staged: Staged) => string, isComplaint: Trial["isComplaint"]): Trial => {
    const wrapper = join(root, ".hostlamp.conf");
    return {
      ...test(wrapper, isComplaint),
      wrapper: { path: wrapper, text: (staged) => `${text(staged)}\n${END_OF_PARSING};\n` },
    };
  };
  const include = (file: string): string => `include ${JSON.stringify(file)};`;
  const whole = (staged: Staged): string => include(staged(main));
  const alone = (staged: Staged): string =>
    `include modules-enabled/*.conf; events {} http { ${include(staged(path))} }`;

  // What is not in use yet may rely on names and files that come later, so only its syntax counts.
  if (path === main && !before) return [parse(whole, isSyntaxFault)];
  if (!existsSync(main) || isDisabledSite(candidate, root)) return [parse(alone, isSyntaxFault)];
  return [INSTALLED.test(main) ? test(main, isFatal) : parse(whole, isFatal)];
}
