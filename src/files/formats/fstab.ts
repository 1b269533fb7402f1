// The format of fstab(5), as libmount reads it.
import { decodeOctal } from "../../core/mountinfo.ts";

export interface FstabEntry {
  readonly line: number;
  readonly source: string;
  readonly mountPoint: string;
  readonly type: string;
  readonly options: string[];
}

export interface Fstab {
  readonly entries: FstabEntry[];
  /** Lines that are passed over, so that nothing is mounted for them. */
  readonly problems: { line: number; problem: string }[];
}

const TAG_FOLDERS: Record<string, string> = {
  UUID: "by-uuid",
  LABEL: "by-label",
  PARTUUID: "by-partuuid",
  PARTLABEL: "by-partlabel",
  ID: "by-id",
};

function whyMalformed([, mountPoint = "", type, , ...numbers]: readonly string[]): string | undefined {
  if (!type) return "a line needs a device, a mount point and a type";
  const odd = numbers.slice(0, 2).find((field) => !/^[+-]?\d+$/.test(field));
  if (odd !== undefined) {
    return `"${odd}" stands where a number belongs: options take no blanks, and a blank in a path is written \\040`;
  }
  const isPlaced = mountPoint.startsWith("/") || type === "swap" || mountPoint === "none";
  return isPlaced ? undefined : `the mount point "${mountPoint}" is not an absolute path`;
}

export function parseFstab(text: string): Fstab {
  const fstab: Fstab = { entries: [], problems: [] };
  for (const [index, row] of text.split("\n").entries()) {
    const fields = row.replace(/(^|\s)#.*/s, "").match(/\S+/g) ?? [];
    const hasBareCr = /\r./.test(row);
    if (fields.length === 0 && !hasBareCr) continue;
    const problem = hasBareCr
      ? "its lines end in a bare CR, which mount takes for one line"
      : whyMalformed(fields);
    if (problem) {
      fstab.problems.push({ line: index + 1, problem });
      continue;
    }
    const [source = "", mountPoint = "", type = "", options = "defaults"] = fields.map(decodeOctal);
    fstab.entries.push({
      line: index + 1,
      source,
      mountPoint: mountPoint.replace(/(?<=.)\/+$/, ""),
      type,
      options: options.split(","),
    });
  }
  return fstab;
}

/** Whether the boot goes on without it. */
export function isOptional({ options }: FstabEntry): boolean {
  return options.some((option) => ["nofail", "noauto", "x-systemd.automount"].includes(option));
}

/** The device that a source names, by udev's link for a tag such as `UUID=`. Nothing for a share or a tmpfs. */
export function devicePathOf(source: string): string | undefined {
  const [, tag = "", , value = ""] = /^([A-Z]+)=(["']?)(.*)\2$/s.exec(source) ?? [];
  const folder = TAG_FOLDERS[tag];
  if (!folder) return source.startsWith("/dev/") ? source : undefined;
  const encode = (character: string): string => `\\x${character.charCodeAt(0).toString(16).padStart(2, "0")}`;
  return `/dev/disk/${folder}/${value.replace(/[^\w#+.:=@\u0080-\uffff-]/g, encode)}`;
}
