import { escapeRegExp } from "../../core/text.ts";

/**
 * The files that stay closed without being asked. `~` is every user's home, `*` stands for part of one name,
 * and a folder includes all that is below it.
 */
export const SECRETS: Readonly<Record<string, readonly string[]>> = {
  "Password hashes": [
    "/etc/{shadow,gshadow}{,-,~,.*}",
    "/etc/{security/opasswd*,master.passwd}",
    "/var/backups/{shadow,gshadow}*",
    "/var/db/{dslocal,shadow}",
    "/var/lib/{samba/private,sss/db}",
  ],
  "SSH and GnuPG keys": ["/etc/ssh/ssh_host_*key", "/etc/dropbear/*_key", "~/.ssh/*", "~/.gnupg"],
  "TLS and Kerberos keys": [
    "/etc/{ssl,pki/tls,pki/CA}/private",
    "/etc/letsencrypt/{accounts,keys,archive/*/privkey*,live/*/privkey*}",
    "/etc/krb5.keytab",
  ],
  "VPN, Wi-Fi and disk keys": [
    "/etc/{wireguard,ipsec.secrets,ipsec.d/private,ppp/*-secrets,cryptsetup-keys.d}",
    "/etc/{NetworkManager/system-connections,wpa_supplicant/*.conf,wpa_supplicant.conf,hostapd/*.conf}",
    "/run/NetworkManager/system-connections",
    "/var/lib/{iwd,tailscale/tailscaled.state}",
  ],
  "Cloud and cluster credentials": [
    "~/.aws/{credentials,sso/cache,cli/cache}",
    "~/{.azure,.oci,.kube/config,.s3cfg,.boto,.vault-token,.terraformrc,.terraform.d/credentials*}",
    "~/.config/{gcloud,doctl,hcloud,rclone/rclone.conf,sops/age}",
    "/etc/{kubernetes/*.conf,rancher/*/k3s.yaml,rancher/*/rke2.yaml}",
  ],
  "Registry and forge credentials": [
    "~/{.docker/config.json,.npmrc,.pypirc,.cargo/credentials*,.gem/credentials,.git-credentials}",
    "~/.config/{containers/auth.json,gh/hosts.yml,git/credentials}",
    "/run/user/*/containers/auth.json",
    "/etc/apt/auth.conf{,.d}",
  ],
  "Stored passwords": [
    "~/{.netrc,.pgpass,.my.cnf,.mylogin.cnf,.password-store,.Xauthority}",
    "~/{.local/share/keyrings,.local/share/kwalletd,Library/Keychains}",
    "/etc/{mysql/debian.cnf,credstore,credstore.encrypted}",
    "/run/{secrets,credentials}",
    "/var/lib/systemd/credential.secret",
  ],
  "Shell histories": [
    "~/{.*_history,.history,.zhistory,.bash_sessions,.zsh_sessions,.local/share/fish/fish_history}",
  ],
  "Browser and mail profiles": [
    "~/{.mozilla,.thunderbird,snap/firefox,snap/chromium,.var/app/org.mozilla.firefox}",
    "~/.config/{mozilla,google-chrome*,chromium,BraveSoftware,microsoft-edge*,vivaldi,opera}",
    "~/Library/{Safari,Cookies,Application Support/{Firefox,Google/Chrome,BraveSoftware,Microsoft Edge}}",
  ],
  "hostlamp's state and keys": ["~/{.local/state/hostlamp,.config/hostlamp/.env}", "/var/lib/hostlamp"],
  "MCP clients' configurations": [
    "~/{.claude.json*,.claude/.credentials.json,.claude/backups,.mcp.json*,.cursor/mcp.json*,.vscode/mcp.json*}",
    "~/{.config,Library/Application Support}/{Claude/claude_desktop_config.json*,Code*/User/mcp.json*}",
    "~/.vscode-server/data/User/mcp.json*",
    "~/*.hostlamp-backup*",
  ],
  "Kernel memory, and streams that a read would drain": [
    "/proc/{kcore,kmsg}",
    "/sys/kernel/{tracing,debug/tracing}/trace_pipe",
  ],
};

/** In `~/.ssh` a key may have any name, so the table closes everything there but these. */
export const PUBLIC_SSH_FILE =
  /\/\.ssh\/(?:[^/]*\.pub|known_hosts[^/]*|authorized_keys[^/]*|config[^/]*(?:\/[^/]+)?)$/;

/** Too short-lived to list for the kernel's rules; Landlock itself keeps commands from them. */
const PROCESS_MEMORY = /\/proc\/\d+\/(?:task\/\d+\/)?(?:environ|mem)$/;

/** The table as a tree of names, so that expanding it visits only the folders that exist. */
export interface PatternTree {
  readonly names: Map<string, PatternTree>;
  /** Set where the name has a `*`. */
  readonly wildcard?: RegExp;
}

export interface SecretPatterns {
  readonly system: PatternTree;
  readonly home: PatternTree;
  /** True below any folder, not only `/` and the homes: a backup or a container's tree holds the same secrets. */
  matches(path: string): boolean;
}

function expandBraces(pattern: string): string[] {
  const [whole, choices] = /\{([^{}]*)\}/.exec(pattern) ?? [];
  if (whole === undefined || choices === undefined) return [pattern];
  return [...new Set(choices.split(",").flatMap((choice) => expandBraces(pattern.replace(whole, choice))))];
}

function nameSource(name: string): string {
  return name.split("*").map(escapeRegExp).join("[^/]*");
}

function treeSource({ names }: PatternTree): string {
  if (names.size === 0) return "(?:/|$)";
  return `/(?:${[...names].map(([name, below]) => nameSource(name) + treeSource(below)).join("|")})`;
}

export function compileSecrets(): SecretPatterns {
  const system: PatternTree = { names: new Map() };
  const home: PatternTree = { names: new Map() };
  for (const pattern of Object.values(SECRETS).flat().flatMap(expandBraces)) {
    const [start, ...names] = pattern.split("/");
    let tree = start === "~" ? home : system;
    for (const name of names) {
      const wildcard = name.includes("*") ? new RegExp(`^${nameSource(name)}$`) : undefined;
      const below = tree.names.get(name) ?? { names: new Map(), wildcard };
      tree.names.set(name, below);
      tree = below;
    }
  }
  const secret = new RegExp(`${treeSource(system)}|${treeSource(home)}|${PROCESS_MEMORY.source}`);
  return { system, home, matches: (path) => secret.test(path.replace(PUBLIC_SSH_FILE, "")) };
}
