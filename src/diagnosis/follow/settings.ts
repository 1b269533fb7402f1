import { basename } from "node:path";
import { escapeRegExp } from "../../core/text.ts";
import { DAY_MS, duration, localTime, SECOND_MS } from "../../core/units.ts";
import { readLimits } from "../../host/processes/descriptors.ts";
import { type Configuration, isPackaged, type Setting, settingsOf } from "../services/configuration.ts";
import type { Lead, Trail } from "./lead.ts";

export const CLASH =
  /conflict|duplicate|already (connected|defined|exists|specified)|overrid|redefin|overlap/i;

/** The line of a configuration file that an error points at. */
export function pointedAt(configuration: Configuration, text: string): Setting[] {
  const files = configuration.files.filter(({ path }) => text.includes(basename(path)));
  const file = files.find(({ path }) => text.includes(path)) ?? files[0];
  const after = file && new RegExp(`${escapeRegExp(basename(file.path))}["']?[:(](\\d+)`).exec(text)?.[1];
  const number = Number(after ?? /\bline:? (\d+)/i.exec(text)?.[1]);
  const line = file?.lines[number - 1]?.trim();
  return file && line ? [{ file, number, text: line }] : [];
}

/** The timeouts that share most words with the error, as `proxy_read_timeout` does with "timed out while reading". */
function timeoutsFor(configuration: Configuration, text: string): Setting[] {
  const said = text.toLowerCase().replace(/connection timed out|, client: .*/g, "");
  const shared = ({ text: line }: Setting): number =>
    (/^\W*([\w.-]+)/.exec(line)?.[1] ?? "")
      .split(/[_.-]|(?=[A-Z][a-z])/)
      .filter((part) => part.length > 3 && !/^time/i.test(part) && said.includes(part.toLowerCase())).length;
  const timeouts = settingsOf(
    configuration,
    (line, { kind, path }) => kind !== "program" && !isPackaged(path) && /^\W*[\w.-]*timeout/i.test(line),
  );
  return timeouts.sort((a, b) => shared(b) - shared(a) || b.file.changedMs - a.file.changedMs).slice(0, 1);
}

/** The settings that an error calls by name, such as `max_connections` or `AllowUsers`. */
export function settingsNamed(configuration: Configuration, text: string): Setting[] {
  const names = new Set(text.toLowerCase().match(/\b[a-z]+(?:[_.-][a-z]+)+|\bmax[a-z]+/g) ?? []);
  for (const name of text.match(/\b(?:[A-Z][a-z]+){2,}/g) ?? []) names.add(name.toLowerCase());
  // An error about a limit seldom names it, but the setting holds one of its words.
  const limited = /too (many|large|big|long)|exceed|limit|reached|slots|not enough/i.test(text)
    ? (text.toLowerCase().match(/[a-z]{4,}/g) ?? [])
    : [];
  const about = limited
    .flatMap((word) =>
      /^clients?$/.test(word) && /too many|number of/.test(text) ? ["client", "conn"] : word.slice(0, 4),
    )
    .filter((word) => !/^(clie|serv|requ|host|erro|limi|http)$/.test(word));
  if (/timed? ?out/i.test(text)) return timeoutsFor(configuration, text);
  return settingsOf(configuration, (line, { kind }) => {
    const key = /^\s*([\w.-]+)/.exec(line)?.[1]?.toLowerCase() ?? "";
    return (
      kind !== "program" &&
      (names.has(key) || (/max|limit/.test(key) && about.some((word) => key.includes(word))))
    );
  });
}

/** The settings that hold a value which an error quotes. Where it tells of a clash, there are two. */
export function settingsQuoted(configuration: Configuration, text: string): Setting[] {
  const [, value] = /["'‘`]([\w.:@/-]{4,})["'’`]/.exec(text.replace(/, client: .*/, "")) ?? [];
  return value ? settingsNaming(configuration, value, CLASH.test(text) ? 2 : 1) : [];
}

export function settingsNaming(configuration: Configuration, subject: string, howMany = 1): Setting[] {
  const pattern = new RegExp(`(?<![\\w.-])${escapeRegExp(subject)}(?![\\w.-])`);
  return settingsOf(configuration, (text) => text.includes(subject) && pattern.test(text)).slice(0, howMany);
}

/** The file of its configuration that changed last before an error first came. */
export function changedBefore({ files }: Configuration, firstMs: number): string | undefined {
  const [last] = files
    .filter(({ changedMs }) => changedMs <= firstMs + SECOND_MS && changedMs > firstMs - DAY_MS)
    .sort((a, b) => b.changedMs - a.changedMs);
  return (
    last &&
    `${last.path} was changed at ${localTime(last.changedMs)}, ${duration(Math.max(0, firstMs - last.changedMs) / SECOND_MS)} before`
  );
}

export function followLimit(name: string, setting: string): (trail: Trail) => Lead[] {
  return ({ sources: { host }, service: { pids, found } }) => {
    const tasks = "unit" in found && name === "processes" && found.unit.tasksMax ? found.unit : undefined;
    if (tasks)
      return [
        {
          fact: `It has ${tasks.tasks ?? 0} tasks, with a limit of ${tasks.tasksMax} (TasksMax=)`,
          subject: "TasksMax",
        },
      ];
    const pid = pids.at(-1) ?? 0;
    const soft = readLimits(host, pid).find((limit) => limit.name === name)?.soft;
    const used = name === "open files" ? `, and it has ${host.list(`/proc/${pid}/fd`)?.length ?? 0}` : "";
    return soft === undefined
      ? []
      : [{ fact: `Its limit of ${name} is ${soft} (${setting}=)${used}`, subject: setting }];
  };
}

export function followWatches({ sources: { host } }: Trail): Lead[] {
  const limit = (name: string): string =>
    `fs.inotify.${name} is ${host.read(`/proc/sys/fs/inotify/${name}`)?.trim()}`;
  return [{ fact: `${limit("max_user_watches")}, and ${limit("max_user_instances")}` }];
}
