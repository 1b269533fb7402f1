import { describe, expect, test } from "vitest";
import { describeTool } from "../../src/doors/mcp/server.ts";
import { listTool } from "../../src/gateway/listed-tool.ts";
import { CATALOGUE } from "../../src/tools/catalogue.ts";

const described = (tool, structured = false) => describeTool(listTool(tool, {}, false), structured);

/** A schema and all those below it. */
function* nodes(schema) {
  yield schema;
  for (const child of [
    ...Object.values(schema.properties ?? {}),
    schema.items,
    schema.additionalProperties,
  ]) {
    if (child !== undefined) yield* nodes(child);
  }
}

test("the whole listing suits a small model", () => {
  expect(
    Buffer.byteLength(JSON.stringify({ tools: CATALOGUE.map((tool) => described(tool)) })),
  ).toBeLessThanOrEqual(12_000);
});

test("the public surface changes only on purpose", async () => {
  const listing = JSON.stringify(
    CATALOGUE.map((tool) => described(tool)),
    null,
    2,
  );
  await expect(`${listing}\n`).toMatchFileSnapshot("__snapshots__/tools.json");
});

describe.each(CATALOGUE)("$name", (tool) => {
  const { description, annotations, inputSchema, outputSchema } = described(tool, true);

  test("has a description, and hints that match its access", () => {
    expect(description).toMatch(/^[A-Z].{15,400}\.$/s);
    expect(annotations.readOnlyHint).toBe(tool.access === "read");
  });

  test("has schemas that every client takes", () => {
    for (const root of [inputSchema, outputSchema]) {
      expect(root.type).toBe("object");
      expect(JSON.stringify(root)).not.toMatch(/"(\$schema|\$ref|anyOf|oneOf|allOf)"/);
      for (const node of nodes(root))
        expect(node, JSON.stringify(root)).toHaveProperty("type", expect.any(String));
    }
  });

  test("declares each argument that is a path", () => {
    const pathLike = Object.keys(inputSchema.properties).filter((name) =>
      /^(path|directory|cwd)$/.test(name),
    );
    expect(tool.paths ?? []).toEqual(pathLike);
  });
});
