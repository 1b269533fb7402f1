import { expect, test } from "vitest";
import { TOKENLESS_CALLER } from "../../src/access/policy.ts";
import { fakeHost, statLine } from "./support.ts";

const STRAINED = {
  "proc/loadavg": "9000.00 1.00 1.00 1/100 7\n",
  "proc/meminfo": "MemTotal: 1000000 kB\nMemFree: 1000 kB\nMemAvailable: 1000 kB\n",
  "proc/7/stat": statLine({ pid: 7, name: "payroll", state: "R", pages: 1000 }),
  "proc/7/statm": "2000 1000 0 0 0 0 0\n",
};

test.each(["get_system_load", "get_memory_usage"])(
  "%s names the culprit, but not to a caller without a token",
  async (tool) => {
    const { succeeds, gateway } = fakeHost(STRAINED);
    expect((await succeeds(tool)).text).toContain("payroll (pid 7)");
    const tokenless = await gateway.invoke({ tool, args: {}, caller: TOKENLESS_CALLER });
    expect(tokenless.status).toBe("success");
    expect(JSON.stringify(tokenless)).not.toContain("payroll");
  },
);
