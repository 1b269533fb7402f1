import { basename, dirname, join, relative } from "node:path";
import { isSameInode, targetAt } from "../../../confine/entries.ts";
import type { Forecast } from "../forecast.ts";
import type { Candidate, Finding, Staged, Trial } from "./checker.ts";

const END_OF_PARSING = "hostlamp_end_of_parsing";
const SYNTAX_FAULT =
  /unexpected|not terminated|unknown directive|invalid (number of arguments|parameter|value)|has no opening/;
const INSTALLED = /^\/((usr\/local\/)?etc\/nginx|usr\/local\/nginx\/conf)\/nginx\.conf$/;

function configurationFolder(path: string, { find }: Forecast): string | undefined {
  const folders = [dirname(path), dirname(dirname(path))];
  return (
    folders.find((folder) => path === join(folder, "nginx.conf") || find(join(folder, "nginx.conf"))) ??
    /^.*\/nginx(?=\/)/.exec(path)?.[0]
  );
}

function isDisabledSite(
  { path, realPath }: Candidate,
  root: string,
  { namesIn, locate, find }: Forecast,
): boolean {
  if (basename(dirname(path)) !== "sites-available") return false;
  const isThisSite = (other: string): boolean =>
    locate(other) === realPath || isSameInode(find(other)?.stats, find(realPath)?.stats);
  const enabled = join(root, "sites-enabled");
  return !namesIn(enabled).some((name) => isThisSite(join(enabled, name)));
}

function isAnothers(path: string): boolean {
  return ![0, process.geteuid?.()].includes(Number(targetAt(path)?.uid ?? 0));
}

export function nginxTrials(candidate: Candidate, forecast: Forecast): Trial[] | Finding {
  const { path, before } = candidate;
  const root = configurationFolder(path, forecast);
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
  const isInUse = forecast.find(main) && !isDisabledSite(candidate, root, forecast);
  if (!isInUse) return forecast.find(path) ? [parse(alone, isSyntaxFault)] : [];
  if (path === main && !before) return [parse(whole, isSyntaxFault)];
  return [INSTALLED.test(main) ? test(main, isFatal) : parse(whole, isFatal)];
}
