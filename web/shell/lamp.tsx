import type { ReactNode } from "react";

/** The mark: a pendant lamp. */
export function Lamp(): ReactNode {
  return (
    <svg className="lamp" viewBox="0 0 24 24" aria-hidden="true">
      <circle className="lamp-bulb" cx="12" cy="16.5" r="4.5" />
      <path d="M11.2 1h1.6v4.03A10.5 10.5 0 0 1 22.5 15.5v.5h-21v-.5a10.5 10.5 0 0 1 9.7-10.47z" />
    </svg>
  );
}

/** The lamp, large and casting its light, above a page's first words. */
export function LitLamp(): ReactNode {
  return (
    <div className="lit-lamp">
      <Lamp />
    </div>
  );
}
