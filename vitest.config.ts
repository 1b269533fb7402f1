import { existsSync } from "node:fs";
import { join } from "node:path";
import { defineConfig } from "vitest/config";
import { BaseSequencer, type TestSpecification } from "vitest/node";

function slowFiles(...names: string[]): string[] {
  const files = names.map((name) => `test/${name}.slow.test.ts`);
  // A file that was renamed would otherwise join the crowd unnoticed.
  const missing = files.find((file) => !existsSync(join(import.meta.dirname, file)));
  if (missing) throw new Error(`vitest.config.ts names ${missing}, which does not exist.`);
  return files;
}

/** Started first, so that none is left to run by itself at the end. */
const LONG = slowFiles(
  "deploy/compose",
  "operations/systemd",
  "install/install",
  "package/installed",
  "changes/fixes",
  "history/month",
  "install/other-processor",
  "steadiness/clients",
  "steadiness/fuzz",
);

/** They judge a container's health. Checks have deadlines, and on a flooded disk a healthy process looks stuck. */
const PAIRED = slowFiles(
  "diagnosis/service-faults",
  "diagnosis/intent",
  "diagnosis/faults",
  "diagnosis/services",
  "history/container",
  "alerts/whole-way",
  "diagnosis/service-control",
  "diagnosis/probe",
  "shell/systemd",
);

const ALONE = slowFiles(
  // They kill or write at chosen instants.
  "changes/appends",
  "changes/kill",
  "changes/killed-sets",
  "files/plain-user",
  // A race needs a core for each side.
  "files/races",
  // They load the machine as far as they can, against deadlines.
  "files/abuse",
  "steadiness/heavy",
  "steadiness/load",
  // They judge a command's priority, or race its watchdog.
  "shell/lifetime",
  "shell/sandbox",
  "shell/saturated",
  // Others would see their broken or full disks.
  "diagnosis/disks",
  "steadiness/full-disk",
  // They judge this machine's own alerts and processes.
  "history/serve",
  "web/alerts",
);

/** Keeps the order of the lists above, ahead of all other files. */
class ListedFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const listed = [...LONG, ...PAIRED];
    const rank = ({ moduleId }: TestSpecification): number => {
      const index = listed.findIndex((file) => moduleId.endsWith(file));
      return index < 0 ? listed.length : index;
    };
    return (await super.sort(files)).sort((one, other) => rank(one) - rank(other));
  }
}

const setupFiles = ["test/support/setup.ts"];

const slow = (
  name: string,
  groupOrder: number,
  maxWorkers: number,
  include: string[],
  exclude: string[] = [],
) => ({
  test: {
    name,
    setupFiles,
    include,
    exclude: [...exclude, "**/node_modules"],
    maxWorkers,
    sequence: { groupOrder },
    testTimeout: 600_000,
    hookTimeout: 600_000,
  },
});

export default defineConfig({
  test: {
    // Most tests wait on child processes, so more workers than cores still gain.
    maxWorkers: 3,
    sequence: { sequencer: ListedFirst },
    projects: [
      {
        test: {
          name: "quick",
          setupFiles,
          include: ["test/**/*.test.ts"],
          exclude: ["**/*.slow.test.ts", "**/node_modules"],
          testTimeout: 30_000,
          hookTimeout: 30_000,
        },
      },
      slow("slow", 1, 3, ["test/**/*.slow.test.ts"], [...PAIRED, ...ALONE]),
      slow("slow-paired", 2, 2, PAIRED),
      slow("slow-alone", 3, 1, ALONE),
    ],
  },
});
