import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import type { Config } from "../../../config/config.ts";
import { UserError, unlessMissing } from "../../../core/errors.ts";
import { foldName } from "../../../core/nearest.ts";
import { oneLine } from "../../../core/text.ts";

export interface McpClient {
  readonly title: string;
  /** The user-wide file of servers. */
  file(config: Config): string;
  /** The top-level key that holds them. */
  readonly key: string;
  /** Whether its file can name a URL. If not, it starts `hostlamp relay`. */
  readonly takesUrl: boolean;
  /** Whether it can show our questions itself. */
  readonly elicits: boolean;
}

function applicationData({ env, home }: Config): string {
  if (process.platform === "darwin") return join(home, "Library/Application Support");
  return (process.platform === "win32" ? env.APPDATA : env.XDG_CONFIG_HOME) || join(home, ".config");
}

/**
 * Windows gives a packaged (MSIX) app, as from the Microsoft Store, a private copy of its app data. The app sees the
 * ordinary file only while it has none of its own, so making one then would hide the servers in the ordinary file.
 */
function claudeDesktopFile(config: Config): string {
  const name = "Claude/claude_desktop_config.json";
  const ordinary = join(applicationData(config), name);
  if (!config.env.LOCALAPPDATA) return ordinary;
  const packages = join(config.env.LOCALAPPDATA, "Packages");
  const packaged = (unlessMissing(() => readdirSync(packages)) ?? [])
    .filter((folder) => folder.startsWith("Claude_"))
    .map((folder) => join(packages, folder, "LocalCache/Roaming", name));
  return [...packaged, ordinary].find((file) => existsSync(file)) ?? packaged[0] ?? ordinary;
}

const CLIENTS: Record<string, McpClient> = {
  "claude-desktop": {
    title: "Claude Desktop",
    file: claudeDesktopFile,
    key: "mcpServers",
    takesUrl: false,
    elicits: false,
  },
  "claude-code": {
    title: "Claude Code",
    file: ({ env, home }) => join(env.CLAUDE_CONFIG_DIR || home, ".claude.json"),
    key: "mcpServers",
    takesUrl: true,
    elicits: true,
  },
  cursor: {
    title: "Cursor",
    file: ({ home }) => join(home, ".cursor/mcp.json"),
    key: "mcpServers",
    takesUrl: true,
    elicits: true,
  },
  vscode: {
    title: "VS Code",
    file: (config) => join(applicationData(config), "Code/User/mcp.json"),
    key: "servers",
    takesUrl: true,
    elicits: true,
  },
};

export function findClient(name: string): McpClient {
  const found = Object.entries(CLIENTS).find(([known]) => foldName(known) === foldName(name));
  if (found) return found[1];
  throw new UserError(
    "invalid_input",
    `"${oneLine(name)}" is not one of the clients: ${Object.keys(CLIENTS).join(", ")}.`,
  );
}
