import { onTestFinished } from "vitest";
import type { Overview } from "../../src/diagnosis/report.ts";
import { type As, type Container, startContainer } from "../support/container.ts";

/** A container that ends with the test. */
export async function freshContainer(): Promise<Container> {
  const container = await startContainer();
  onTestFinished(() => container.stop());
  return container;
}

export async function overviewIn(container: Container, as?: As): Promise<Overview> {
  return JSON.parse((await container.run(["hostlamp", "status", "--json"], as)).stdout);
}

/** Other work on the test machine does hold a container up, so pressure is no false alarm. */
export function withoutPressure({ findings }: Overview): Overview["findings"] {
  return findings.filter(({ check }) => !check.endsWith("pressure"));
}
