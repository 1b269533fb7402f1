import { closeSync, openSync, statSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { readSpool, writeSpool } from "../../src/operations/spool.ts";
import { scratch } from "../support/scratch.ts";

const PART = 16;

test("output of any length keeps its start and its end in bounded room, and pages give exactly those", () => {
  const path = join(scratch(), "output");
  const chunks = fc.array(fc.uint8Array({ maxLength: 60 }), { maxLength: 8 });
  fc.assert(
    fc.property(chunks, fc.integer({ min: 1, max: 40 }), (written, pageBytes) => {
      const fd = openSync(path, "w+");
      written.forEach(writeSpool(fd, PART));
      closeSync(fd);
      const whole = Buffer.concat(written);
      const pages = [];
      for (let offset = 0; offset < whole.length; ) {
        const page = readSpool(path, offset, pageBytes, PART);
        expect(page.totalBytes).toBe(whole.length);
        expect(page.bytes).toEqual(whole.subarray(page.offset, page.offset + page.bytes.length));
        expect(page.bytes.length).toBeGreaterThan(0);
        pages.push(page.bytes);
        offset = page.offset + page.bytes.length;
      }
      const kept = whole.length > 2 * PART ? [whole.subarray(0, PART), whole.subarray(-PART)] : [whole];
      expect(Buffer.concat(pages)).toEqual(Buffer.concat(kept));
      expect(readSpool(path, -5, 5, PART).bytes).toEqual(whole.subarray(-5));
      expect(statSync(path).size).toBeLessThanOrEqual(2 * PART + 6);
    }),
    { seed: 13, numRuns: 300 },
  );
});
