import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test, vi } from "vitest";
import { testUser } from "../support/cli.ts";
import { lacksProgram } from "../support/needs.ts";
import { ANSWER, followChat, giveModel, signIn } from "./chat.ts";
import { type CappedServer, cappedServer, ownerToken, PATIENTLY } from "./server.ts";

const KILLS = 12;
const STEPS_AT_MOST = 300;

test.skipIf(lacksProgram("prlimit"))(
  "kill -9 loses no approval, change, audit entry or chat that was acknowledged",
  async () => {
    const user = testUser();
    await giveModel(user);
    const token = await ownerToken(user);
    let server: CappedServer = await cappedServer(user, token);
    const session = await signIn(user, server);

    const reads: string[] = [];
    const decisions = new Map<
      string,
      { id: string; isApproved?: boolean; isSent?: boolean; isWritten?: boolean }
    >();
    const chats = new Map<string, { question: string; isAnswered?: boolean }>();
    const write = (name: string) => server.send("/tools/write_file", { path: name, content: name });

    async function read(name: string) {
      await server.send("/tools/get_file_content", { path: name });
      reads.push(name);
    }

    async function change(name: string) {
      const known = { id: (await write(name)).json.id };
      decisions.set(name, known);
      expect((await server.send(`/api/approvals/${known.id}`, { decision: "approve" })).status).toBe(200);
      Object.assign(known, { isApproved: true });
      // Every other result is left unfetched until after the kill.
      if (decisions.size % 2) return;
      Object.assign(known, { isSent: true });
      expect((await write(name)).status).toBe(200);
      Object.assign(known, { isWritten: true });
    }

    async function chat(question: string) {
      const { id } = (await server.send("/ui/chats", { question }, session)).json;
      chats.set(id, { question });
      await followChat(server, session, id);
      chats.set(id, { question, isAnswered: true });
    }

    async function repeat(step: (name: string) => Promise<void>, prefix: string, count: number) {
      try {
        for (let index = 0; index < count; index++) await step(`${prefix}-${index}.`);
      } catch (error) {
        if (!/^(ECONN|EPIPE|The connection closed)/.test(error.code ?? error.message)) throw error;
      }
    }

    for (let kill = 0; kill < KILLS; kill++) {
      const working = Promise.all([
        repeat(read, `read-${kill}`, STEPS_AT_MOST),
        repeat(change, `change-${kill}`, 60),
        repeat(chat, `question-${kill}`, STEPS_AT_MOST),
      ]);
      await vi.waitUntil(() => decisions.size > 1 && chats.size > 1, { ...PATIENTLY, interval: 2 });
      await sleep(kill * 7);
      await server.kill();
      await working;
      expect(server.output.stderr).toBe("");
      server = await cappedServer(user, token);

      const audit = (await user.run("audit", "--json", "--limit", "2000")).stdout;
      expect(reads.splice(0).filter((name) => !audit.includes(name))).toEqual([]);
      for (const [name, { id, isApproved, isSent, isWritten }] of decisions) {
        const order = async () => (await server.send(`/api/operations/${id}`, { order: "approve" })).json;
        // A yes whose answer the kill cut off may have been cut short itself, and then says so.
        const { state, failure } = await order();
        if (!isApproved && failure) continue;
        expect([state, failure]).toEqual(["finished", undefined]);
        if (!isSent) expect((await write(name)).json.result).toMatchObject({ kind: "created" });
        expect(readFileSync(join(user.cwd, name), "utf8")).toBe(name);
        // A yes is never good for a second time.
        if (isWritten) expect(audit.match(new RegExp(`"started","approval":"${id}"`, "g"))).toHaveLength(1);
        if (isApproved) expect(audit).toMatch(new RegExp(`"outcome": ?"approved",\\s*"approval": ?"${id}"`));
      }
      for (const [id, { question, isAnswered }] of chats) {
        const saved = await followChat(server, session, id);
        expect(saved).toContain(question);
        if (isAnswered) expect(saved).toContain(ANSWER);
      }
      decisions.clear();
      chats.clear();
    }
  },
);
