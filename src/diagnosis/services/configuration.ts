import { basename, dirname, join, resolve } from "node:path";
import { entryAt } from "../../confine/entries.ts";
import { createMasker } from "../../confine/masking/masking.ts";
import { DIAGNOSIS_LIMITS } from "../../core/limits/diagnosis.ts";
import { matchesGlob } from "../../core/paths.ts";
import { pathsIn } from "../about.ts";
import { namesInFolder, readText, statOf } from "../host-files.ts";
import type { Sources } from "../sources.ts";

export interface ConfigFile {
  readonly path: string;
  /** A `unit` file, an `environment` file and a `program`'s own script are read only at a start. */
  readonly kind: "unit" | "environment" | "program" | "settings" | "certificate";
  /** When its content, or the link that leads to it, last changed. */
  readonly changedMs: number;
  readonly uid: number;
  readonly inode: bigint;
  /** Masked, and with comments left empty, so that an index is a line's number less one. None for a certificate. */
  readonly lines: readonly string[];
}

export const needsRestart = ({ kind }: ConfigFile): boolean => kind !== "settings" && kind !== "certificate";

/** A package brought it, and no administrator wrote it. */
export const isPackaged = (path: string): boolean => /^(\/usr)?\/lib\//.test(path);

export interface Configuration {
  readonly files: ConfigFile[];
  /** The other paths that those files name: folders, logs, sockets, certificates. */
  readonly mentioned: string[];
  /** Files that lie beside included ones and are not read, or that are read by mistake, each with the reason. */
  readonly passedOver: string[];
}

/** Where the search for a service's configuration starts. */
export interface Leads {
  /** The names that its files may bear. */
  readonly stems: readonly string[];
  readonly unitFiles: readonly string[];
  /** Words of its command line, and for a container what is bound into it. */
  readonly words: readonly string[];
  readonly cwd?: string;
  /** The paths in a container's files are not the host's. */
  readonly isContainer?: boolean;
}

const SETTINGS = /(\.(conf|cnf|cfg?|ini|ya?ml|toml|json|properties|env)|[_.]config|[a-z]file)$/;
const ENVIRONMENT = /(\.env|^\/etc\/(default|sysconfig)\/[^/]+)$/;
const CERTIFICATE = /\.(crt|pem|cer)$/;
/** Code that a package brought, state, and what every program reads. */
const NOT_ITS_OWN =
  /^\/(usr\/(?!local\/)|s?bin\/|lib|proc\/|sys\/|dev\/|run\/|var\/(run|log|cache|spool)\/|etc\/(init\.d\/|(resolv|nsswitch|ld\.so)\.conf|passwd|group|hosts$|ssl\/certs\/ca-))|\.(log|pid|sock|db|sqlite3?)$/;
const COMMENT = /^\s*(#|;|\/\/)/;
const INCLUDE =
  /^\s*[!$@.]?(?:include[\w-]*|import|conf-(?:dir|file))\b[\s=:(]+(?:file ?=)?["'<]?([^\s"'<>;,)]+)/i;
const LEFTOVER =
  /^(\.|README)|(~|\.(bak|old|orig|save|disabled|example|sample|dpkg-\w+|ucf-\w+|rpm\w+|load))$/;
const GENERAL_NAMES = /^(\.env|(config|settings|main|master|server)\.\w+)$/;

/** `redis-server.service` gives `redis-server` and `redis`; `sshd` gives `ssh` too. */
export function stemsOf(...names: (string | undefined)[]): string[] {
  const bare = names.flatMap((name) => (name ? basename(name).replace(/(@.*)?\.service$|:$/, "") : []));
  const stems = bare.flatMap((name) => [name, name.replace(/-(server|daemon)$|(?<=\w{3})d$/, "")]);
  return [...new Set(stems)].filter((stem) => /^\w[\w.-]+$/.test(stem));
}

/** By convention: /etc/NAME.conf, or in /etc/NAME the file that bears the name. */
async function conventionalFiles(
  sources: Sources,
  stems: readonly string[],
  inEtc: readonly string[],
): Promise<string[]> {
  const bearsName = (name: string): boolean =>
    SETTINGS.test(name) &&
    stems.some(
      (stem) => name.toLowerCase().replace(SETTINGS, "").replace(/d$/, "") === stem.replace(/d$/, ""),
    );
  const inFolders = stems
    .filter((stem) => inEtc.includes(stem))
    .map(async (stem) => {
      const names = (await namesInFolder(sources, `/etc/${stem}`)).filter(
        (name) => SETTINGS.test(name) || SETTINGS.test(name.toLowerCase()),
      );
      const main = names.filter((name) => bearsName(name) || GENERAL_NAMES.test(name));
      // ssh_config is the client's.
      const ofDaemon = main.filter((name) => /d[._]/.test(name));
      return ([ofDaemon, main].find(({ length }) => length > 0) ?? names).map(
        (name) => `/etc/${stem}/${name}`,
      );
    });
  return [...inEtc.filter(bearsName).map((name) => `/etc/${name}`), ...(await Promise.all(inFolders)).flat()];
}

/** A unit's `Documentation=man:smb.conf(5)` names the file, whose folder may bear another name. */
async function documentedFiles(
  sources: Sources,
  units: readonly ConfigFile[],
  inEtc: readonly string[],
): Promise<string[]> {
  const names = units
    .flatMap(({ lines }) => lines.join(" ").match(/(?<=man:)[\w.-]+(?=\(5\))/g) ?? [])
    .filter((name) => SETTINGS.test(name));
  const candidates = names.flatMap((name) =>
    ["", ...inEtc.filter((folder) => folder[0] === name[0])].map((folder) => join("/etc", folder, name)),
  );
  const found = await Promise.all(
    candidates.map(async (path) => ((await statOf(sources, path)) ? path : [])),
  );
  return found.flat();
}

/** The files that an include names, and those beside them that it does not. */
async function included(
  sources: Sources,
  pattern: string,
): Promise<{ paths: string[]; passedOver: string[] }> {
  const isGlob = /[*?]/.test(basename(pattern));
  const [folder, glob] = isGlob ? [dirname(pattern), basename(pattern)] : [pattern, "*"];
  // A bare * takes an editor's or an administrator's copies too.
  const takesCopy = (name: string): boolean => isGlob && glob === "*" && !/^\.|^README/.test(name);
  const names = (await namesInFolder(sources, folder)).filter(
    (name) => !LEFTOVER.test(name) || takesCopy(name),
  );
  const taken = names.filter((name) => matchesGlob(name, glob));
  const available = folder.replace(/\/sites-enabled$/, "/sites-available");
  const unlinked = available === folder ? [] : await namesInFolder(sources, available);
  return {
    paths: isGlob || names.length > 0 ? taken.map((name) => join(folder, name)) : [pattern],
    passedOver: [
      ...taken
        .filter((name) => LEFTOVER.test(name))
        .map(
          (name) => `${pattern} takes in ${join(folder, name)} too, though its name marks it as a leftover`,
        ),
      ...names
        .filter((name) => !taken.includes(name))
        .map((name) => `${join(folder, name)} is not read: only ${pattern} is included`),
      ...unlinked
        .filter((name) => !names.includes(name) && !/default/.test(name) && !LEFTOVER.test(name))
        .map((name) => `${join(available, name)} is not read: it has no link in ${folder}`),
    ],
  };
}

function kindOf(path: string, text: string): ConfigFile["kind"] {
  if (ENVIRONMENT.test(path)) return "environment";
  return text.startsWith("#!") || /\.(py|[cm]?js|ts|rb|pl|php|sh)$/.test(path) ? "program" : "settings";
}

/** The files that a service reads: those that its unit and command line name, the conventional ones, and all that they include. */
export async function readConfiguration(
  sources: Sources,
  leads: Leads,
  inEtc: readonly string[],
): Promise<Configuration> {
  const { configurationFiles, configurationBytes } = DIAGNOSIS_LIMITS;
  // What was learned from other files is masked in the reply. Only here is it known which file a line is from.
  const masker = createMasker();
  const files: ConfigFile[] = [];
  const [seen, mentioned, passedOver] = [new Set<string>(), new Set<string>(), new Set<string>()];

  /** `base` is the folder against which relative includes count: that of the main file. */
  async function add(path: string, base = dirname(path), known?: ConfigFile["kind"]): Promise<void> {
    if (seen.has(path) || seen.size >= configurationFiles || (!known && NOT_ITS_OWN.test(path))) return;
    seen.add(path);
    const isCertificate = CERTIFICATE.test(path);
    const excerpt = isCertificate ? undefined : await readText(sources, path, configurationBytes);
    const stats = excerpt?.stats ?? (isCertificate ? await statOf(sources, path) : undefined);
    if (!stats) return;
    const text = excerpt?.text ?? "";
    const kind = known ?? (isCertificate ? "certificate" : kindOf(path, text));
    const bare = text
      .split("\n")
      .map((line) => (COMMENT.test(line) ? "" : line.replace(/\s#\s.*/, "").trimEnd()));
    const lines = masker.text(bare.join("\n"), path).split("\n");
    const changedMs = Math.max(
      Number(stats.mtimeMs),
      Number(entryAt(sources.host.locate(path))?.mtimeMs ?? 0),
    );
    files.push({ path, kind, changedMs, uid: Number(stats.uid), inode: stats.ino, lines });
    if (leads.isContainer) return;
    for (const line of lines.filter(Boolean)) {
      const pattern = kind === "settings" ? INCLUDE.exec(line)?.[1] : undefined;
      if (pattern) {
        const found = await included(sources, resolve(base, pattern));
        for (const note of found.passedOver) passedOver.add(note);
        for (const other of found.paths) await add(other, base);
      } else if (line.startsWith("EnvironmentFile=")) {
        await add(line.replace(/^\w+=-?/, ""), base, line.includes("/run/") ? undefined : "environment");
      } else if (line.includes("/")) {
        for (const other of pathsIn(
          line.replace(/\b(unix|append|file|sqlite|hash|btree|lmdb|cdb):\/*(?=\/)/g, " "),
        )) {
          mentioned.add(other);
          if (/^Standard(Output|Error)=/.test(line)) continue;
          if ((SETTINGS.test(other) && !other.startsWith("/var/lib/")) || CERTIFICATE.test(other))
            await add(other);
        }
      }
    }
  }

  // systemd writes a transient unit's file itself.
  for (const path of leads.unitFiles)
    await add(path, undefined, path.includes("/transient/") ? undefined : "unit");
  const cwd = leads.cwd === "/" ? undefined : leads.cwd;
  // What a shell line redirects its output to is no configuration.
  const inputs = leads.words
    .filter((_, index) => !leads.words[index - 1]?.endsWith(">"))
    .map((word) => word.replace(/>\s*\S+/g, " "));
  const named = inputs.flatMap((word) => {
    const isRelative = cwd && /^[\w.][\w./-]*\.\w+$/.test(word);
    return isRelative ? resolve(cwd, word) : pathsIn(word);
  });
  // An argument may be one path with blanks in it, or a title that the process gave itself.
  for (const word of leads.words) {
    const path = /^(?:-[\w-]+=)?(\/.* .*)$/.exec(word)?.[1];
    if (path && (await statOf(sources, path))) named.push(path);
  }
  for (const path of named) {
    mentioned.add(path);
    await add(path);
  }
  // A file that the command line names replaces the conventional one.
  const isNamed = files.some(({ kind, path }) => kind === "settings" && named.includes(path));
  const usual = isNamed || leads.isContainer ? [] : await conventionalFiles(sources, leads.stems, inEtc);
  const documented = isNamed || usual.length > 0 ? [] : await documentedFiles(sources, files, inEtc);
  const folders = leads.isContainer
    ? named
    : [
        cwd,
        ...files.flatMap(({ kind, path }) =>
          kind === "program" && !path.includes("bin/") ? dirname(path) : [],
        ),
      ];
  for (const path of [...usual, ...documented]) await add(path);
  for (const folder of new Set(folders)) {
    if (!folder || NOT_ITS_OWN.test(`${folder}/`)) continue;
    const names = await namesInFolder(sources, folder);
    for (const name of names.filter(
      (name) => GENERAL_NAMES.test(name) || (leads.isContainer && name.endsWith(".conf")),
    )) {
      if (SETTINGS.test(name)) await add(join(folder, name));
    }
  }
  return {
    files,
    mentioned: [...mentioned],
    passedOver: [...passedOver].filter((note) => !files.some(({ path }) => note.startsWith(`${path} `))),
  };
}

export interface Setting {
  readonly file: ConfigFile;
  readonly number: number;
  readonly text: string;
}

export function settingsOf(
  { files }: Configuration,
  isWanted: (text: string, file: ConfigFile) => boolean,
): Setting[] {
  return files.flatMap((file) =>
    file.lines.flatMap((line, index) =>
      line && isWanted(line, file) ? { file, number: index + 1, text: line.trim().replace(/\s+/g, " ") } : [],
    ),
  );
}

/** `/etc/nginx/conf.d/wiki.conf:3: proxy_pass http://127.0.0.1:3001;` */
export function quoteSetting({ file, number, text }: Setting): string {
  return `${file.path}:${number}: ${text}`;
}
