import { isSameSubject, type Mute, type Subject } from "../core/alert.ts";
import type { State } from "../state/state.ts";
import { type Overview, statusOf } from "./report.ts";

/** The findings that a person has asked not to be told of. All of an account's processes share them. */
export interface Mutes {
  /** Those in force. */
  list(): Mute[];
  add(mute: Mute): Promise<void>;
  /** False if it was not muted. */
  remove(subject: Subject): Promise<boolean>;
}

const RECORD = "alerts/mutes";

export function createMutes(state: State): Mutes {
  const read = (): Mute[] =>
    (state.read<{ mutes: Mute[] }>(RECORD)?.mutes ?? []).filter(
      ({ until }) => !until || Date.parse(until) > Date.now(),
    );

  const replace = (subject: Subject, ...added: Mute[]): Promise<boolean> =>
    state.withLock(RECORD, () => {
      const all = read();
      const others = all.filter((mute) => !isSameSubject(mute, subject));
      state.write(RECORD, { mutes: [...others, ...added] });
      return others.length < all.length;
    });

  return {
    list() {
      try {
        return read();
      } catch {
        // A damaged record mutes nothing, and must not stop the overview. The next change of it names the damage.
        return [];
      }
    },
    add: async (mute) => void (await replace(mute, mute)),
    remove: (subject) => replace(subject),
  };
}

/** Moves the muted findings out of those that count. Gives the same overview if none is muted. */
export function setMutedApart(overview: Overview, mutes: readonly Mute[], host?: string): Overview {
  const muted = overview.findings.filter(({ id }) =>
    mutes.some((mute) => isSameSubject(mute, { finding: id, host })),
  );
  if (muted.length === 0) return overview;
  const findings = overview.findings.filter((finding) => !muted.includes(finding));
  const isCut = overview.totalFindings > overview.findings.length;
  return {
    ...overview,
    status: isCut ? overview.status : statusOf(findings),
    findings,
    totalFindings: overview.totalFindings - muted.length,
    muted: [...(overview.muted ?? []), ...muted],
  };
}
