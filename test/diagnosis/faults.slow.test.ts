import { describe, expect, test } from "vitest";
import { renderOverview } from "../../src/tools/overview/host-overview.ts";
import { lacksContainers } from "../support/container.ts";
import { REPLY_BYTES } from "./cases/case.ts";
import { FAULTS } from "./faults/faults.ts";
import { freshContainer, overviewIn, withoutPressure } from "./inside.ts";

/** The narrow calls that a model makes for these symptoms, in place of the overview. */
const OBVIOUS_CALLS: Record<string, [tool: string, args: object, reply: RegExp]> = {
  "a log fills a disk": ["get_disk_space", {}, /% full. To see what fills it: disk_usage {"path":"\/\w/],
  "several workers spin": ["get_system_load", {}, /encoder \(\d processes.*running/],
  "one process takes nearly all the memory": ["get_memory_usage", {}, /GiB +cachedb \(pid/],
  "a service has been suspended": ["service_status", { name: "nginx" }, /^WARNING: it is suspended/m],
  "a service leaks file descriptors": [
    "service_status",
    { name: "gateway" },
    /^WARNING: it has 25\d open files/m,
  ],
  "a service has reached its limit of tasks": [
    "service_status",
    {},
    /: pool.service \(WARNING: it has 20 tasks/,
  ],
  "a worker is killed for lack of memory, and its service lives on": [
    "service_status",
    { name: "reports" },
    /^WARNING: it ran out of memory .* 1 process$/m,
  ],
};

describe.skipIf(lacksContainers())(
  "the cause is in the overview, or in the one call that it suggests",
  () => {
    test.for(FAULTS.map((fault) => [fault.name, fault] as const))("%s", async ([, fault]) => {
      const container = await freshContainer();
      await fault.plant(container);

      const overview = await overviewIn(container);
      const [first] = withoutPressure(overview);
      if (!first) throw new Error(`Nothing was found:\n${renderOverview(overview)}`);
      const replies = [
        renderOverview({ ...overview, summary: "" }),
        await container.call(first.next.tool, first.next.arguments),
      ];
      if (process.env.SHOW_REPLIES) console.log(replies.join("\n---\n"));
      for (const reply of replies) expect(Buffer.byteLength(reply)).toBeLessThanOrEqual(REPLY_BYTES);
      for (const pattern of fault.cause) expect(replies.join("\n")).toMatch(pattern);

      const [tool, args, reply] = OBVIOUS_CALLS[fault.name] ?? [];
      if (tool && reply)
        await expect.poll(() => container.call(tool, args), { timeout: 30_000 }).toMatch(reply);

      await fault.clear(container);
      if (!fault.lingers) expect(withoutPressure(await overviewIn(container))).toEqual([]);
    });
  },
);

test("each obvious call belongs to a fault", () => {
  expect(FAULTS.map(({ name }) => name)).toEqual(expect.arrayContaining(Object.keys(OBVIOUS_CALLS)));
});
