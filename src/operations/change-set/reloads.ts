// A file that is put back does nothing until its program reads it again, so a command's reloads are then repeated.

const PROGRAM = /^(sudo (-n )?)?(\/(usr\/)?s?bin\/)?/;
const RELOAD =
  /^(systemctl (daemon-reload|(reload|restart|try-restart|reload-or-restart)( [\w@.:-]+)+)|service [\w@.-]+ (reload|restart)|nginx -s reload|apache2?ctl graceful|nft -f [\w/.-]+|netplan apply|(ufw|networkctl|netfilter-persistent|postfix|nmcli con(nection)?) reload|firewall-cmd --reload|ip6?tables-restore (< ?)?[\w/.-]+|sysctl (--system|-p( [\w/.-]+)?)|exportfs -ra|udevadm control --reload(-rules)?)$/;
const WITHOUT_EFFECT =
  /^((nginx|sshd|apache2?ctl) -t|apache2?ctl configtest|nft -c -f [\w/.-]+|true|sleep \d+)$/;
const QUOTED = /\\.|'[^']*'|"(?:[^"\\]|\\.)*"|(?<!\S)#[^\n]*/gs;
const SILENCING = /[ \t](2>&1|[12&]?> ?\/dev\/null)/g;

export interface Reloads {
  /** The parts of the command that only have a program read its files again. */
  readonly reloads: readonly string[];
  /** It also does something that cannot be taken back. */
  readonly doesMore: boolean;
}

/** A part's programs: one, or those that `||` puts in each other's place. */
const programsIn = (part: string): string[] =>
  part.split("||").map((one) => one.replace(SILENCING, "").trim().replace(/\s+/g, " ").replace(PROGRAM, ""));

const isUndoable = (part: string): boolean =>
  programsIn(part).every((one) => RELOAD.test(one) || WITHOUT_EFFECT.test(one));

export function reloadsIn(command: string): Reloads {
  // The lines of a here-document are text, which could pass for commands.
  const [script = "", document] = command.replace(QUOTED, "?").split("<<");
  const parts = script.split(/&&|[;\n]/).flatMap((part) => part.trim() || []);
  const reloads = parts.filter(
    (part) => isUndoable(part) && programsIn(part).some((one) => RELOAD.test(one)),
  );
  return { reloads, doesMore: document !== undefined || reloads.length === 0 || !parts.every(isUndoable) };
}
