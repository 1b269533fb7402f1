import { Contrast, LogOut, Moon, Server, Sun } from "lucide-react";
import type { ReactNode } from "react";
import { LOCAL } from "../hosts/use-host.ts";
import { useStored } from "../lib/use-stored.ts";
import { IconButton } from "../ui/controls.tsx";
import { useWorkspace } from "./workspace.ts";

const THEMES = {
  system: { Icon: Contrast, next: "light" },
  light: { Icon: Sun, next: "dark" },
  dark: { Icon: Moon, next: "system" },
};

/** Which host this is, the theme, and the way out. */
export function Account({ onSignOut }: { onSignOut(): void }): ReactNode {
  const { info } = useWorkspace();
  const [theme = "system", setTheme] = useStored("theme");
  const { Icon, next } = THEMES[theme as keyof typeof THEMES] ?? THEMES.system;
  return (
    <div className="account">
      <Server className="faint" />
      <p className="account-host">
        <b className="clipped">{info.data?.hostname}</b>
        <small className="faint clipped">
          {info.data && `v${info.data.version}${info.data.readOnly ? " · read-only" : ""}`}
        </small>
      </p>
      <IconButton label={`Theme: ${theme}. Switch to ${next}`} icon={Icon} onClick={() => setTheme(next)} />
      <IconButton label="Sign out" icon={LogOut} onClick={onSignOut} />
    </div>
  );
}

/** Nothing, unless the server knows other hosts. */
export function HostPicker(): ReactNode {
  const { info, host } = useWorkspace();
  if (!info.data?.hosts.length) return null;
  return (
    <select
      className="input host-picker"
      aria-label="Host in view"
      value={host.remote ?? LOCAL}
      onChange={(event) => host.choose(event.target.value)}
    >
      <option value={LOCAL}>{info.data.hostname} (local)</option>
      {info.data.hosts.map(({ name }) => (
        <option key={name}>{name}</option>
      ))}
    </select>
  );
}
