import fc from "fast-check";
import { expect, test } from "vitest";
import { FLEET_LIMITS } from "../../src/core/limits/fleet.ts";
import { matchesGlob } from "../../src/core/paths.ts";
import { groupReply } from "../../src/fleet/group-reply.ts";
import { parseInventory } from "../../src/fleet/inventory.ts";
import { selectHosts } from "../../src/fleet/select.ts";
import { testGateway } from "../support/gateway.ts";

const HOSTS = [
  { name: "web1", groups: ["web"] },
  { name: "web2", groups: ["web", "edge"] },
  { name: "NAS", groups: [] },
];

test.each([
  ["nas", ["NAS"], false],
  ["local", ["local"], false],
  ["edge", ["web2"], true],
  ["web?, nas, web1", ["web1", "web2", "NAS"], true],
  ["all", ["local", "web1", "web2", "NAS"], true],
])("%s means %j", (pattern, names, isGroup) => {
  expect(selectHosts(pattern, HOSTS)).toEqual({ names, isGroup });
});

test.each(["db", "db*", "-oProxyCommand=x", "root@web1", "web1,"])(
  "%s is not configured, and the refusal says what is",
  (pattern) => {
    expect(() => selectHosts(pattern, HOSTS)).toThrow(
      /Hosts: local, web1, web2, NAS\. Groups: all, web, edge\./,
    );
  },
);

test("globs agree with a regular expression", () => {
  const text = (letters) => fc.string({ unit: fc.constantFrom(...letters), maxLength: 7 });
  const asRegExp = (glob) => new RegExp(`^${glob.replaceAll("?", ".").replaceAll("*", ".*")}$`);
  fc.assert(
    fc.property(
      text("ab"),
      text("ab*?"),
      (name, glob) => matchesGlob(name, glob) === asRegExp(glob).test(name),
    ),
    { numRuns: 2000 },
  );
});

test("the reply of any group is bounded, and counts every host", () => {
  fc.assert(
    fc.property(fc.array(fc.nat(3000), { minLength: 1, maxLength: 300, size: "max" }), (sizes) => {
      const { text, result } = groupReply(
        sizes.map((size, n) => ({
          host: `h${n}`,
          status: "success",
          text: "€ line\n".repeat(size),
          result: {},
        })),
      );
      expect(Buffer.byteLength(text)).toBeLessThan(FLEET_LIMITS.groupReplyBytes + 700);
      expect(text).toMatch(new RegExp(`^${sizes.length} hosts?, worst first.\n== h0\n`));
      expect(result.hosts).toHaveLength(sizes.length);
    }),
    { numRuns: 15 },
  );
});

test("an inventory's ssh variables become options, and what only Ansible can resolve is named", () => {
  const hostvars = {
    a: {
      ansible_host: { __ansible_unsafe: "10.0.0.1" },
      ansible_port: 2222,
      ansible_ssh_common_args: `-o ProxyCommand="ssh -W %h:%p 'my jump'"`,
    },
    b: { ansible_user: "{{ admin }}" },
    c: { ansible_connection: "winrm" },
  };
  const json = JSON.stringify({
    _meta: { hostvars },
    all: { children: ["prod"] },
    prod: { children: ["web"] },
    web: { hosts: ["a", "b", "c"] },
  });
  expect(parseInventory(json, "hostlamp")).toMatchObject([
    {
      name: "a",
      address: "10.0.0.1",
      groups: ["prod", "web"],
      sshOptions: ["-p", "2222", "-o", "ProxyCommand=ssh -W %h:%p 'my jump'"],
    },
    { name: "b", flaw: expect.stringContaining("ansible_user") },
  ]);
});

test("tools gain `host` only when hosts are configured; otherwise naming one is refused", async () => {
  const hasHost = async ({ gateway }) =>
    (await gateway.registry.list()).map((listed) => "host" in listed.inputSchema().properties);
  const alone = testGateway();
  expect(await hasHost(alone)).not.toContain(true);
  expect((await alone.fails("read_uptime", { host: "web1" })).code).toBe("invalid_input");
  expect(await hasHost(testGateway({ config: { hosts: ["web1"] } }))).not.toContain(false);
});

test("a command on this host stands in the way of a bare undo, however the host was spelt", async () => {
  const { succeeds, fails } = testGateway({ config: { hosts: ["web1"] } });
  await succeeds("write_file", { path: "a", content: "x" });
  await succeeds("execute_command", { command: "true", host: "Local" });
  expect((await fails("undo_change")).message).toContain("The last action was a command");
});
