import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { type Container, lacksContainers, startContainer } from "../support/container.ts";

describe.skipIf(lacksContainers())("all the logs of a service", () => {
  let host: Container;
  const query = (args: object) => host.call("query_logs", args);

  beforeAll(async () => {
    host = await startContainer();
    await host.sh(`
      echo 'server { listen 127.0.0.1:8080; location / { proxy_pass http://127.0.0.1:9; } }' > /etc/nginx/conf.d/shop.conf
      systemctl start nginx
      sleep 1
      node -e 'fetch("http://127.0.0.1:8080/till")'
      sleep 1
      systemctl reload nginx
      echo '{"level":50,"msg":"lid stuck"}' | systemd-cat -t shop
    `);
    await host.until("journalctl -t shop | grep -q stuck");
  });
  afterAll(() => host?.stop());

  test("the journal and its files are merged by time, and each line names its log", async () => {
    expect(await query({ source: "nginx", mode: "lines" })).toMatch(
      /\[journal\] .*Started.*\[error\.log\] .*Connection refused.*\[journal\] .*Reloaded/s,
    );
  });

  test("a filter applies to them all, also once it is down", async () => {
    await host.sh("systemctl stop nginx");
    const text = await query({ source: "nginx.service", level: "error", since: "10m" });
    expect(text).toMatch(/\[access\.log\] 1x error .*GET \/till 502/);
    expect(text).toMatch(/\[error\.log\] 1x error .*Connection refused/);
  });

  test("a protected file is not among them", async () => {
    const text = await host.sh("hostlamp call --protect /var/log/nginx/error.log query_logs --source nginx");
    expect([text.includes("/till 502"), text.includes("Connection refused")]).toEqual([true, false]);
  });

  test("a record within a journal entry has its own level", async () => {
    expect(await query({ source: "shop", level: "error" })).toMatch(/1x error .* shop: lid stuck/);
  });
});
