// Which part of the history a person's words ask about.
import type { Figure } from "../../core/chart.ts";
import { isWithin } from "../../core/paths.ts";
import type { Growth } from "../../history/growth.ts";
import { type About, relevance } from "../about.ts";

const MEMORY = /\b(mem(ory)?|ram|oom|swap\w*|leak\w*|rss)\b/i;
const SPACE = /\b(disks?|space|storage|volumes?|partitions?|drives?|fill\w*|full|capacity)\b/i;
const GROWTH =
  /\b(grow\w*|leak\w*|fill(s|ing)?|creep\w*|climb\w*|ris(es|ing)|increas\w*|shrink\w*|trends?|forecast\w*|eat(s|ing)|(runs?|running|ran) out|how long|lasts? (through|until|the|for|another|over)|will\b.*\b(last|full|enough|hold))\b/i;
const PAST =
  /\b(slow\w*|sluggish|lag\w*|spike[sd]?|peak\w*|froze\w*|freez\w*|hung|stall\w*|unresponsive|overload\w*|load|cpu|busy|earlier|ago|overnight|last night|this morning|yesterday|happened)\b/i;

const FIGURE_WORDS: readonly [RegExp, Figure[]][] = [
  [/\b(cpus?|load|processor|steal)\b/i, ["cpu", "cpuPressure", "steal"]],
  [MEMORY, ["memory", "memoryPressure", "swap"]],
  [/\b(disks?|i\/?o|iowait|reads?|writes?|storage)\b/i, ["diskRead", "diskWrite", "ioPressure", "ioWait"]],
  [/\b(net(work)?|traffic|bandwidth|(up|down)load\w*)\b/i, ["networkIn", "networkOut"]],
  [/\b(temp(erature)?s?|hot|heat|overheat\w*|fans?)\b/i, ["temperature"]],
];

export const asksOfGrowth = ({ text }: About): boolean => GROWTH.test(text);

export const asksOfPast = ({ text }: About): boolean => PAST.test(text);

export const figuresAsked = ({ text }: About): Figure[] =>
  FIGURE_WORDS.flatMap(([words, figures]) => (words.test(text) ? figures : []));

/** The mount points that hold the paths of the question. */
export function disksAsked({ paths, text }: About, mountPoints: readonly string[]): string[] {
  const deepestFirst = mountPoints.toSorted((a, b) => b.length - a.length);
  const named = /(^|\s)\/($|[\s?,.])/.test(text) ? [...paths, "/"] : paths;
  return [
    ...new Set(named.flatMap((path) => deepestFirst.find((mountPoint) => isWithin(path, mountPoint)) ?? [])),
  ];
}

/** Whether the question names this growth, or its kind, or asks what grows and names nothing else. */
export function isAskedGrowth(about: About, { kind, name }: Growth, disks: readonly string[]): boolean {
  const [ofMemory, ofSpace] = [MEMORY.test(about.text), SPACE.test(about.text)];
  if (kind === "disk" && disks.length > 0) return disks.includes(name);
  if (kind === "program" && relevance(about, name) > 0) return true;
  if (ofMemory || ofSpace || disks.length > 0) return kind === "disk" ? ofSpace && !ofMemory : ofMemory;
  return asksOfGrowth(about);
}
