import { Download } from "lucide-react";
import { type ReactNode, useCallback, useLayoutEffect, useRef, useState } from "react";
import { formatBytes, visible } from "../lib/format.ts";
import { useResource } from "../lib/use-resource.ts";
import { useWorkspace } from "../shell/workspace.ts";
import { Problem } from "../ui/states.tsx";
import { type OutputRead, readOn } from "./output.ts";

const FOLLOW_MS = 500;
const NEAR_END_PX = 30;

/** The page shows this much of the end. The rest is a download. */
const SHOWN_BYTES = 64 * 1024;

/** The end of what an operation has printed, kept up to date while it runs. */
export function useOutput(id: string, state: string | undefined): OutputRead | undefined {
  const { server } = useWorkspace();
  const last = useRef<OutputRead>(undefined);
  const load = useCallback(async () => {
    last.current = await readOn((offset) => server.output(id, offset), last.current, SHOWN_BYTES);
    return last.current;
  }, [server, id]);
  const isRunning = state === "running";
  // A change of pace loads once more, which fetches the last lines.
  return useResource(
    isRunning || state === "finished" ? load : undefined,
    isRunning ? { everyMs: FOLLOW_MS } : {},
  ).data;
}

export function LiveOutput({
  id,
  output,
  isRunning,
}: {
  id: string;
  output?: OutputRead;
  isRunning: boolean;
}): ReactNode {
  const { server } = useWorkspace();
  const box = useRef<HTMLPreElement>(null);
  const isFollowing = useRef(true);
  const [error, setError] = useState<Error>();
  const text = output?.text;

  useLayoutEffect(() => {
    if (text && isFollowing.current) box.current?.scrollTo(0, box.current.scrollHeight);
  }, [text]);

  async function download(): Promise<void> {
    const whole = await readOn((offset) => server.output(id, offset));
    const href = URL.createObjectURL(new Blob([whole.text], { type: "text/plain" }));
    Object.assign(document.createElement("a"), { href, download: `hostlamp-${id}.log` }).click();
    URL.revokeObjectURL(href);
  }

  return (
    <div className="live-output" data-running={isRunning}>
      <header>
        <h3 className="eyebrow">Output</h3>
        {output?.isCut && (
          <button
            type="button"
            className="text-button"
            onClick={() => download().then(() => setError(undefined), setError)}
          >
            The end of {formatBytes(output.nextOffset)}. <Download /> Download
          </button>
        )}
      </header>
      <pre
        ref={box}
        className="output"
        // biome-ignore lint/a11y/noNoninteractiveTabindex: a box that scrolls must be reachable by keyboard
        tabIndex={0}
        onScroll={({ currentTarget: { scrollHeight, scrollTop, clientHeight } }) => {
          isFollowing.current = scrollHeight - scrollTop - clientHeight < NEAR_END_PX;
        }}
      >
        {text ? visible(text) : <span className="faint">Nothing yet.</span>}
      </pre>
      {error && <Problem message={error.message} />}
    </div>
  );
}
