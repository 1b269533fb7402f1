import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { createChats } from "../../src/agent/chats.ts";
import type { ChatEvent } from "../../src/agent/conversation.ts";
import type { State } from "../../src/state/state.ts";
import { FAULTS, type Script } from "../support/model-server.ts";
import { echo, eventually, says, testAgent } from "./harness.ts";

async function testChats(script: Script[]) {
  const { agent, gateway, model } = await testAgent(script, { tools: [echo] });
  const errors: unknown[] = [];
  function open(changes: Partial<State> = {}) {
    const chats = createChats({
      state: { ...gateway.state, ...changes },
      agent,
      onError: (error) => errors.push(error),
    });
    onTestFinished(chats.close);
    return chats;
  }
  return { chats: open(), agent, open, state: gateway.state, model, errors };
}

it("keeps a conversation across a restart, and sends its history", async () => {
  const { chats, open, model } = await testChats([{ text: "One." }, { text: "Two." }]);
  const { id } = chats.create();
  await chats.send(id, "First\nquestion");
  await eventually(() => expect(chats.get(id).isRunning).toBe(false));

  const later = open();
  expect(later.list()).toMatchObject([{ id, title: "First question", isRunning: false }]);
  await later.send(id, "Second");
  await eventually(() => expect(later.get(id).turns[1]?.status).toBe("done"));
  expect(model.requests[1]?.messages.slice(1).map(({ content }) => content)).toEqual([
    "First\nquestion",
    "One.",
    "Second",
  ]);
});

it("keeps the attachment of a failed question that is asked again", async () => {
  const { chats, agent, model } = await testChats([FAULTS.tooLarge, { text: "A typo." }]);
  const { id } = chats.create();
  await chats.run(id, agent.newTurn("Find the cause", { attachment: "nginx has failed" }), { agent });
  await chats.send(id, "Find the cause");
  await eventually(() => expect(chats.get(id).turns[1]?.status).toBe("done"));
  expect(model.requests[1]?.messages[1]?.content).toContain("nginx has failed");
});

it("runs on with no listener, and brings a late one up to date", async () => {
  const { chats } = await testChats([{ text: "So far", hang: true }]);
  const { id } = chats.create();
  await chats.send(id, "Go");
  await eventually(() => expect(chats.get(id).turns[0]?.parts).toHaveLength(1));
  await expect(chats.send(id, "Again")).rejects.toMatchObject({ code: "conflict" });

  const events: ChatEvent[] = [];
  chats.subscribe(id, (event) => events.push(event));
  await chats.stop(id);
  expect(events).toMatchObject([
    { type: "snapshot", conversation: { isRunning: true, turns: [{ parts: [{ text: "So far" }] }] } },
    { type: "end", status: "stopped" },
  ]);
});

it("has the steps so far after a crash, and tells a dead process from a live one", async () => {
  const { chats, open, state, model } = await testChats([says("kept"), { hang: true }]);
  const { id } = chats.create();
  await chats.send(id, "Go");
  await eventually(() => expect(model.requests).toHaveLength(2));
  expect(open().get(id)).toMatchObject({
    isRunning: false,
    turns: [{ status: "interrupted", parts: [{ output: "kept" }] }],
  });

  state.write(`chats/${id}`, { ...state.read(`chats/${id}`), pid: process.ppid });
  await expect(open().send(id, "Me too")).rejects.toThrow("another hostlamp process");
});

it("answers even when nothing can be saved", async () => {
  const { open, errors } = await testChats([{ text: "The disk is full." }]);
  const chats = open({
    write() {
      throw new Error("ENOSPC");
    },
  });
  const { id } = chats.create();
  await chats.send(id, "Why?");
  await eventually(() => expect(chats.get(id).turns[0]?.status).toBe("done"));
  expect(chats.list()).toHaveLength(1);
  expect(errors).toHaveLength(1);
});

it("deletes a running conversation for good", async () => {
  const { chats, state } = await testChats([{ hang: true }]);
  const { id } = chats.create();
  await chats.send(id, "Go");
  await chats.delete(id);
  expect(state.list("chats")).toEqual([]);
  expect(chats.list()).toEqual([]);
});

it("refuses bad input, and lists around a damaged record", async () => {
  const { chats, state } = await testChats([]);
  const { id } = chats.create();
  state.write("tokens", { secret: true });
  writeFileSync(join(state.dir, "chats/broken.json"), "{");
  expect(() => chats.get("../tokens")).toThrow("no conversation");
  expect(() => chats.get("broken")).toThrow("damaged");
  await expect(chats.send(id, " \n")).rejects.toThrow("empty");
  await expect(chats.send(id, "x".repeat(100_001))).rejects.toMatchObject({ code: "too_large" });
  expect(chats.list()).toMatchObject([{ id }]);
});
