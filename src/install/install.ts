// Installing on, or removing from, one host: a plan to show, and the function that carries it out.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Readable } from "node:stream";
import { UserError } from "../core/errors.ts";
import { findsCopy } from "../fleet/ssh.ts";
import { type Archive, createArchive } from "./archive.ts";
import { planListing } from "./listing.ts";
import { type Plan, planInstall, planRemoval, type Wishes } from "./plan.ts";
import { checkServiceSettings } from "./service-settings.ts";
import { checkIdle, checkPlace, processorOf, type Survey, takeSurvey } from "./survey.ts";
import { runOn, type Target } from "./target.ts";

/** It is unpacked at once, so speed counts for more than size. */
const GZIP_LEVEL = { here: 0, overSsh: 1 };

export interface Job extends Plan {
  readonly survey: Survey;
  /** Gives what the host had to say. */
  apply(): Promise<string>;
}

async function change(target: Target, args: readonly string[], archive?: Readable): Promise<string> {
  const { exitCode, stdout, stderr } = await runOn(target, args, { archive });
  if (exitCode === 0) return stdout.trim();
  // ssh's own status for a lost connection.
  const lost =
    target.host && exitCode === 255 ? "\nIt has the old copy or the new one. Repeat this to see which." : "";
  throw new UserError("unavailable", `it failed.\n${stderr.trim().split("\n").slice(-15).join("\n")}${lost}`);
}

async function send(target: Target, archive: Archive, flags: readonly string[]): Promise<string> {
  const scratch = mkdtempSync(join(tmpdir(), "hostlamp-install-"));
  try {
    const fetching = { scratch, env: target.config.env, signal: target.signal };
    const packed = await archive.pack(
      "hostlamp",
      fetching,
      target.host ? GZIP_LEVEL.overSsh : GZIP_LEVEL.here,
    );
    return await change(target, ["install", archive.id, ...flags], packed);
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

function ownCommandNote({ host }: Target): string[] {
  if (!host || findsCopy(host.command)) return [];
  return [
    `The fleet will go on running "${host.command}" there. For it to use this copy, take out that setting.`,
  ];
}

async function serviceNotes({ host, config }: Target): Promise<string[]> {
  return host
    ? ["The service there has that host's own settings, and none from here."]
    : checkServiceSettings(config);
}

export async function prepareInstall(target: Target, isNew: boolean, wishes: Wishes): Promise<Job> {
  const survey = await takeSurvey(target);
  const settingsNotes = wishes.wantsService && survey.hasManager ? await serviceNotes(target) : [];
  const archive = await createArchive(processorOf(survey));
  const { steps, notes, needsCopy, serviceFlag } = planInstall(survey, archive, wishes);
  checkPlace(survey, needsCopy);
  const listing = target.host && isNew ? planListing(target.config, target.host.name, "add") : undefined;
  const flags = serviceFlag ? [serviceFlag] : [];
  return {
    survey,
    steps: [...steps, ...(listing?.steps ?? [])],
    notes: [...notes, ...settingsNotes, ...ownCommandNote(target), ...(listing?.notes ?? [])],
    async apply() {
      const said = needsCopy ? await send(target, archive, flags) : await change(target, ["mend", ...flags]);
      listing?.apply();
      return said;
    },
  };
}

export async function prepareRemoval(target: Target, isNew: boolean): Promise<Job> {
  const survey = await takeSurvey(target);
  checkIdle(survey);
  const { steps, notes } = planRemoval(survey);
  // With another installation there, the host goes on answering.
  const isLeaving = target.host && !isNew && !survey.otherCommand && ownCommandNote(target).length === 0;
  const listing = isLeaving ? planListing(target.config, target.host.name, "remove") : undefined;
  return {
    survey,
    steps: [...steps, ...(listing?.steps ?? [])],
    notes: [...notes, ...(listing?.notes ?? [])],
    async apply() {
      const said = steps.length > 0 ? await change(target, ["remove"]) : "";
      listing?.apply();
      return said;
    },
  };
}
