import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { packagesOf, readCases, tryCase } from "../diagnosis/cases/case.ts";
import { type Container, lacksContainers, startContainer } from "../support/container.ts";

const CASES = readCases(new URL("fixtures/cases.json", import.meta.url));
const PATIENTLY = { timeout: 60_000, interval: 1000 };
const STATE = "XDG_STATE_HOME=/mnt/state";

describe.skipIf(lacksContainers())("under a real systemd", () => {
  let container: Container;
  beforeAll(async () => {
    container = await startContainer(
      {},
      packagesOf(readCases(new URL("../diagnosis/cases/service-faults.json", import.meta.url))),
    );
  }, 600_000);
  afterAll(() => container?.stop());

  test.for(CASES)("with nothing recorded, the overview names: $name", async (one, { onTestFinished }) => {
    onTestFinished(async () => void (await container.sh(one.clear)));
    const { found, replies } = await tryCase(container, one);
    expect(found, replies.join("\n")).toBe("first");
  });

  describe("with a server that records under MemoryMax=", () => {
    const call = (tool: string, args: object) =>
      container.sh(`${STATE} hostlamp call ${tool} '${JSON.stringify(args)}'`);
    const api = async (path: string, body?: object) =>
      JSON.parse(
        await container.sh(
          `curl -sf -H "Authorization: Bearer $(cat /root/token)" -H 'Content-Type: application/json' ${body ? `-d '${JSON.stringify(body)}'` : ""} '127.0.0.1:8080${path}'`,
        ),
      );

    beforeAll(async () => {
      await container.sh(`
        mkdir /mnt/state; mount -t tmpfs -o size=16m state /mnt/state
        ${STATE} hostlamp token > /root/token
        systemd-run -q --unit=lamp -p MemoryMax=400M -E HOME=/root -E ${STATE} hostlamp serve --no-ui --watch-interval 1`);
      await container.until("ls /mnt/state/hostlamp/history/samples/*");
    }, 120_000);

    test("the memory shown is the machine's", async () => {
      const totals = [
        (await api("/api/vitals")).memoryTotalBytes,
        (await api("/api/history")).memoryTotalBytes,
      ];
      expect(totals).toEqual([2 ** 31, 2 ** 31]);
      expect(JSON.stringify(await api("/tools/host_overview", {}))).toMatch(/memory [\d.]+% of 2.0 GiB/);
    });

    test("a process that spins is named now and afterwards, and so are a script's short-lived children", async () => {
      await container.sh(`
        systemd-run -q --unit=spinner timeout 90 sha256sum /dev/zero
        systemd-run -q --unit=forker timeout 90 sh -c 'while :; do head -c 3M /dev/zero | md5sum > /dev/null; done'`);
      await vi.waitFor(async () => {
        expect(JSON.stringify(await api("/tools/host_overview", {}))).toMatch(/without pause.*sha256sum/);
        expect(JSON.stringify(await api("/tools/list_processes", { sort: "cpu", limit: 3 }))).toContain(
          "sha256sum",
        );
      }, PATIENTLY);
      await container.sh("sleep 4; systemctl stop spinner forker");
      await vi.waitFor(async () => {
        const text = await call("query_history", { since: "5m" });
        expect(text).toMatch(/CPU up to .*By .*sha256sum \(spinner.service\)/);
        expect(text).toContain("children of sh (forker.service)");
      }, PATIENTLY);
      const { marks } = await api("/api/history?since=1h");
      expect(marks).toContainEqual(
        expect.objectContaining({ kind: "service", text: "spinner.service stopped" }),
      );
    }, 180_000);

    test("on a full disk it leaves the reserve alone, and afterwards nothing is missing", async () => {
      const size = () => container.sh("cat /mnt/state/hostlamp/history/samples/* | wc -l");
      await container.sh(
        "head -c $(( $(df --output=avail -B1 /mnt/state | tail -1) - 500000 )) /dev/zero > /mnt/state/filler",
      );
      const [reserve, before] = [await container.sh("ls /mnt/state/hostlamp/spare"), await size()];
      await container.until("journalctl -u lamp | grep -q 'history waits in memory'");
      expect([await container.sh("ls /mnt/state/hostlamp/spare"), await size()]).toEqual([reserve, before]);
      await container.sh("rm /mnt/state/filler");
      await vi.waitFor(async () => expect(Number(await size())).toBeGreaterThan(Number(before)), PATIENTLY);
      expect(await call("query_history", { since: "10m" })).not.toContain("gap");
    }, 120_000);
  });
});
