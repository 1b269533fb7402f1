import "./alerts.css";
import { CircleCheck, Hourglass } from "lucide-react";
import type { ReactNode } from "react";
import { hrefOfHealth } from "../lib/route.ts";
import { Named } from "../ui/panel.tsx";
import { storyOf } from "./alert-row.tsx";
import { useAlerts } from "./use-alerts.ts";

/** Beside an investigation or its card: whether the finding that led to it has cleared. */
export function AlertStatus({ by, id }: { by: "chat" | "operation"; id: string }): ReactNode {
  const { open = [], past = [] } = useAlerts().data ?? {};
  const alert = [...open, ...past].find((one) => one[by] === id);
  if (!alert) return null;
  const { host, finding, title, clearedAt } = alert;
  return (
    <div role="status">
      <a
        className="notice alert-status"
        data-tone={clearedAt ? "good" : "warn"}
        href={hrefOfHealth({ host, finding })}
      >
        {clearedAt ? <CircleCheck /> : <Hourglass />}
        <Named name={`${clearedAt ? "Cleared" : "Not cleared yet"}: ${title}`} facts={[storyOf(alert)]} />
      </a>
    </div>
  );
}
