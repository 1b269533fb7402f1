import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { packagePath } from "../../src/core/package.ts";
import { type Container, lacksContainers, startContainer } from "../support/container.ts";
import { connectClient, requestId } from "../support/mcp-clients.ts";

/** A local repository with a package whose second version takes 65 s to configure. */
const FURNISH = `
  for version in 1 2; do
    mkdir -p /srv/build$version/DEBIAN /srv/repo
    printf 'Package: slow\\nVersion: %s\\nArchitecture: all\\nMaintainer: none\\nDescription: slow\\n' $version > /srv/build$version/DEBIAN/control
    printf '#!/bin/sh\\necho migrating; [ %s = 1 ] || sleep 65; echo migrated %s | tee -a /srv/runs\\n' $version $version > /srv/build$version/DEBIAN/postinst
    chmod 755 /srv/build$version/DEBIAN/postinst
    dpkg-deb --build /srv/build$version /srv/repo/slow$version.deb
  done
  cd /srv/repo
  { cat /srv/build2/DEBIAN/control; echo Filename: ./slow2.deb; echo Size: $(stat -c %s slow2.deb); echo SHA256: $(sha256sum < slow2.deb | cut -c-64); } > Packages
  echo 'deb [trusted=yes] file:/srv/repo ./' > /etc/apt/sources.list
  dpkg -i slow1.deb
  apt-get update -qq
  cp /opt/hostlamp/deploy/hostlamp.service /etc/systemd/system/
  systemctl enable --now hostlamp
`;

describe.skipIf(lacksContainers())("under systemd", () => {
  let host: Container;
  const isListening = () => host.until("ss -Hltn sport = 8080 | grep -q 127.0.0.1");
  beforeAll(async () => {
    host = await startContainer({ "/opt/hostlamp/deploy": packagePath("deploy") });
    await host.sh(FURNISH);
    await isListening();
  });
  afterAll(() => host?.stop());

  test("a package upgrade of over a minute takes one yes, and outlives its client's timeout and a restart", async () => {
    const token = (await host.sh("hostlamp token")).trim();
    const { call } = await connectClient(
      host.commandLine([`HOSTLAMP_TOKEN=${token}`, "hostlamp", "relay", "http://127.0.0.1:8080"]),
      { sdk: "v1" },
    );
    const upgrade = { command: "apt-get upgrade -y" };
    const id = requestId((await call("execute_command", upgrade)).text);
    await host.sh(`hostlamp approve ${id} --yes`);
    await expect(call("execute_command", upgrade, { timeout: 2000 })).rejects.toThrow(/timed out/);
    await host.sh("systemctl restart hostlamp");
    await isListening();

    expect((await call("execute_command", upgrade)).text).toMatch(
      new RegExp(`^Still running .* as operation ${id}.*Output so far.*migrating`, "s"),
    );
    let status = "";
    for (let round = 0; round < 5 && !status.includes(": done"); round++)
      status = (await call("operation_status", { id, wait: 25 })).text;
    expect(status).toMatch(/: done\nExit status 0.*migrated 2/s);
    expect(await host.sh("dpkg -s slow | grep -E '^(Status|Version)'; cat /srv/runs")).toBe(
      "Status: install ok installed\nVersion: 2\nmigrated 1\nmigrated 2\n",
    );
    expect((await host.sh("hostlamp audit --outcome approved --json")).trim().split("\n")).toHaveLength(1);
    await host.until("! systemctl list-units --all --no-legend 'hostlamp-operation-*' | grep -q .");
  });
});
