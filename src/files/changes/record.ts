// What is stored of a change: its actions, each written down before it is taken.
import type { Access, Attributes } from "./attributes.ts";
import type { ChangeSummary, CommandStep, ServiceStep } from "./changes.ts";

export interface ContentAction {
  readonly type: "content";
  readonly path: string;
  /** SHA-256 of the content on each side. Absent where there is no file. */
  readonly before?: string;
  readonly after?: string;
  /** The name of the saved copy of what the file held. */
  readonly copy: string;
  /** Of the file before the change. */
  readonly inode?: string;
  readonly attributes?: Attributes;
  /** The name under which the new content waits beside the file. */
  readonly temporary: string;
  readonly isSetting?: boolean;
  /** `after` is what the file held once a later command of the set had ended. */
  readonly isRewritten?: boolean;
}

export interface MoveAction {
  /** A deletion is a move into the trash, and its undoing a move out of it. */
  readonly type: "move" | "trash" | "untrash";
  readonly path: string;
  readonly to: string;
  readonly inode: string;
}

export interface LinkAction {
  readonly type: "link";
  readonly path: string;
  /** What the link says on each side. Absent where there is none. */
  readonly before?: string;
  readonly after?: string;
  readonly temporary: string;
}

export interface PermissionsAction {
  readonly type: "permissions";
  readonly path: string;
  readonly before: Attributes;
  readonly after: Access;
}

export type FileAction =
  | ContentAction
  | MoveAction
  | LinkAction
  | PermissionsAction
  | { readonly type: "mkdir"; readonly path: string }
  | { readonly type: "rmdir"; readonly path: string; readonly attributes: Attributes };

export interface ServiceAction extends ServiceStep {
  readonly type: "service";
  readonly wasRunning: boolean;
  readonly wasEnabled: boolean;
}

export interface CommandAction {
  readonly type: "command";
  /** A command, or a part of one, that only has a program read its files again. */
  readonly reload?: CommandStep;
}

export type Action = FileAction | ServiceAction | CommandAction;

export interface ChangeRecord {
  readonly id: string;
  readonly time: string;
  readonly title?: string;
  readonly undoes?: string;
  readonly actions: readonly Action[];
  /** Nothing follows the last action, so after a crash the change is whole if that one was taken. */
  readonly isComplete?: boolean;
  /** Present once the files have been put back: what the person should know of them. */
  readonly leftovers?: readonly string[];
  /** A systemd unit's file was among them. */
  readonly hadUnits?: boolean;
}

/** Format 1 held one file. */
export type OneFileRecord = Pick<ChangeRecord, "id" | "time" | "undoes"> &
  Omit<ContentAction, "type" | "copy"> & { readonly foldersMade: readonly string[] };

export function upgraded(stored: ChangeRecord | OneFileRecord): ChangeRecord {
  if ("actions" in stored) return stored;
  const { id, time, undoes, foldersMade, path, before, after, inode, attributes, temporary } = stored;
  const actions: Action[] = [
    ...foldersMade.map((folder) => ({ type: "mkdir", path: folder }) as const),
    { type: "content", path, before, after, copy: "before", inode, attributes, temporary },
  ];
  return { id, time, undoes, actions, isComplete: true };
}

export const isFileAction = (action: Action): action is FileAction => "path" in action;

/** The paths that the actions changed, without those in the trash. */
export function pathsOf(actions: readonly Action[]): string[] {
  const paths = actions.filter(isFileAction).flatMap((action) => {
    if (action.type === "move") return [action.path, action.to];
    return action.type === "untrash" ? action.to : action.path;
  });
  return [...new Set(paths)];
}

export const isUnitFile = (path: string): boolean => path.includes("/systemd/system");

function kindOf(action: Action): ChangeSummary["kind"] {
  if (action.type === "mkdir" || action.type === "untrash") return "created";
  if (action.type === "rmdir" || action.type === "trash") return "removed";
  if (action.type !== "content" && action.type !== "link") return "modified";
  if (action.before === undefined) return "created";
  return action.after === undefined ? "removed" : "modified";
}

export function summaryOf({ id, time, title, undoes, actions }: ChangeRecord): ChangeSummary {
  const files = actions.filter(isFileAction);
  const main = files.find(({ type }) => type !== "mkdir" && type !== "rmdir") ?? files[0];
  const path = main ? pathsOf([main])[0] : actions.find((action) => action.type === "service")?.name;
  const set = title !== undefined && { title, paths: pathsOf(files) };
  return { id, time, path: path ?? "", kind: main ? kindOf(main) : "modified", ...set, undoes };
}
