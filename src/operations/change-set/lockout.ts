// The changes that can shut a person out of their own host. A set with one reverts unless the person keeps it.
import type { Step } from "../../files/changes/changes.ts";
import type { Draft } from "../../files/changes/draft.ts";

const FILES = [
  /\/etc\/(ssh|dropbear|pam\.d|security)(\/|$)|\/sshd_config(\.d(\/|$)|$)|\/\.ssh(\/|$)|\/etc\/hosts\.(allow|deny)$/,
  /\/sudoers(\.d(\/|$)|$)|\/doas\.conf$/,
  /\/nftables(\.conf$|\.d|\/)|\/etc\/(ufw|iptables|firewalld|shorewall6?|fail2ban|default\/ufw|sysconfig\/ip6?tables)\b/,
  /\/etc\/(network|netplan|NetworkManager|systemd\/network|sysconfig\/network[^/]*|dhcpcd\.conf|resolv\.conf)(\/|$)/,
  /^\/proc\/sys\/net\/ipv[46]\/conf\//,
];
const SERVICES =
  /^(sshd?|dropbear|nftables|ip6?tables|ufw|firewalld|netfilter-persistent|shorewall6?|fail2ban|network(ing)?|NetworkManager|systemd-networkd|dhcpcd|wpa_supplicant|iwd|tailscaled|wg-quick|openvpn[\w-]*)(@.*)?(\.(service|socket))?(\.d)?$/;
const COMMANDS =
  /(^|[\s;&|(/])(ufw|nft|ip6?tables[\w-]*|firewall-cmd|netplan|nmcli|networkctl|if(up|down)|ip|sshd?\.service|(restart|reload|stop) sshd?)(\s|;|$)/;

/** Ends the title of such a change, if nothing will take it back. */
export const NO_WAY_BACK = "; it could lock you out, and will NOT revert by itself";

/** The `drafts` have the real paths that the file steps change. */
export function couldLockOut(steps: readonly Step[], drafts: readonly Draft[]): boolean {
  const isRiskyPath = (path: string): boolean =>
    FILES.some((pattern) => pattern.test(path)) ||
    (path.includes("/systemd/") && path.split("/").some((name) => name.includes(".") && SERVICES.test(name)));
  const commands = steps.filter((step) => step.action === "command");
  // With nothing but commands there is nothing to revert.
  if (commands.length === steps.length) return false;
  return (
    drafts.some(({ path = "" }) => isRiskyPath(path)) ||
    steps.some((step) =>
      "name" in step ? SERVICES.test(step.name.trim()) : "path" in step && isRiskyPath(step.path),
    ) ||
    commands.some(({ command }) => COMMANDS.test(command))
  );
}
