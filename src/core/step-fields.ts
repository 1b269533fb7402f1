interface StepKind {
  readonly actions: readonly string[];
  readonly needed: readonly string[];
  readonly optional: readonly string[];
}

/** What each action of `apply_changes` takes. Its schema has one flat step, for clients that refuse unions, and does not tell. */
export const STEP_KINDS: readonly StepKind[] = [
  { actions: ["edit"], needed: ["path", "old_text", "new_text"], optional: [] },
  { actions: ["write"], needed: ["path", "content"], optional: ["mode", "owner"] },
  { actions: ["move", "link"], needed: ["path", "to"], optional: [] },
  { actions: ["delete"], needed: ["path"], optional: [] },
  { actions: ["mkdir", "permissions"], needed: ["path"], optional: ["mode", "owner"] },
  { actions: ["start", "stop", "restart", "reload", "enable", "disable"], needed: ["name"], optional: [] },
  { actions: ["command"], needed: ["command"], optional: ["cwd"] },
];
