import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { CPU } from "../../src/history/point.ts";
import { createUsageMeter } from "../../src/history/usage.ts";
import { machine } from "../diagnosis/machine.ts";
import { writeTree } from "../support/scratch.ts";

const statOf = (pid: number, name: string, parent: number, ticks: number, childTicks: number) => ({
  [`proc/${pid}/stat`]: `${pid} (${name}) S ${parent} 1 1 0 -1 0 0 0 0 0 ${ticks} 0 ${childTicks} 0 20 0 1 0 5 1000 10 ${"0 ".repeat(28)}\n`,
});

test("a child that ends just after its parent was read does not count for its whole life in the next sample", async () => {
  const { root, gateway } = machine({
    ...statOf(10, "make", 1, 0, 0),
    ...statOf(11, "sh", 10, 100, 0),
    ...statOf(12, "cc", 11, 800, 0),
  });
  const meter = createUsageMeter(gateway.services.host);
  const ofChildren = async () =>
    (await meter.measure(1)).find(([name]) => name === "children of make")?.[CPU];
  await ofChildren();
  for (const pid of [11, 12]) rmSync(join(root, `proc/${pid}`), { recursive: true });
  expect(await ofChildren()).toBeUndefined();
  writeTree(root, statOf(10, "make", 1, 0, 940));
  expect(await ofChildren()).toBe(40);
  writeTree(root, statOf(10, "make", 1, 0, 1000));
  expect(await ofChildren()).toBe(60);
});
