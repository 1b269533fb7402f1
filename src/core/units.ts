export const KIB = 1024;
export const MIB = 1024 * KIB;
export const GIB = 1024 * MIB;

/** The unit of `st_blocks`, whatever the filesystem's own. */
export const BLOCK_BYTES = 512;

export const SECOND_MS = 1000;
export const MINUTE_MS = 60 * SECOND_MS;
export const HOUR_MS = 60 * MINUTE_MS;
export const DAY_MS = 24 * HOUR_MS;

const BYTE_UNITS = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];

/** `1536` → `1.5 KiB`. */
export function bytes(count: number): string {
  let value = count;
  let unit = 0;
  for (; value >= 1023.5 && unit < BYTE_UNITS.length - 1; unit++) value /= KIB;
  return `${value.toFixed(unit === 0 || value >= 99.95 ? 0 : 1)} ${BYTE_UNITS[unit]}`;
}

const TIME_UNITS = [
  ["d", 86_400],
  ["h", 3600],
  ["m", 60],
  ["s", 1],
] as const;

/** The two largest units: `93784` → `1d 2h`. */
export function duration(seconds: number): string {
  let rest = Math.floor(seconds);
  const parts = TIME_UNITS.map(([unit, size]) => {
    const amount = Math.floor(rest / size);
    rest -= amount * size;
    return amount > 0 ? `${amount}${unit}` : "";
  });
  const first = parts.findIndex(Boolean);
  return first < 0
    ? "0s"
    : parts
        .slice(first, first + 2)
        .join(" ")
        .trim();
}

const LIFETIME_MS: Record<string, number> = {
  s: SECOND_MS,
  m: MINUTE_MS,
  h: HOUR_MS,
  d: DAY_MS,
  w: 7 * DAY_MS,
  y: 365 * DAY_MS,
};

/** `12h` or `90d`, as a person types how long something is to last. */
export function parseLifetimeMs(text: string): number | undefined {
  const [, amount, unit = ""] = /^(\d{1,5}) ?([smhdwy])$/.exec(text) ?? [];
  return Number(amount) * (LIFETIME_MS[unit] ?? 0) || undefined;
}

/** `count(2, "file")` → `2 files`. */
export function count(amount: number, singular: string, plural = `${singular}s`): string {
  // Not toLocaleString: its first use loads locale data for some 15 ms.
  return `${String(amount).replace(/\B(?=(\d{3})+$)/g, ",")} ${amount === 1 ? singular : plural}`;
}

/** A moment on the host's clock, as its logs print it: `2027-01-02 13:04:05`. */
export function localTime(moment: Date | string | number): string {
  const date = new Date(moment);
  return new Date(date.getTime() - date.getTimezoneOffset() * MINUTE_MS)
    .toISOString()
    .slice(0, 19)
    .replace("T", " ");
}

export function isoTime(ms: number | undefined): string | undefined {
  return ms === undefined ? undefined : new Date(ms).toISOString();
}
