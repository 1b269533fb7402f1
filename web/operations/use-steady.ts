import { type RefObject, useEffect, useRef, useState } from "react";

/** About the time in which a person notices a change and holds back a click. */
const STEADY_MS = 500;

/** Where the element is laid out. Scrolling does not count, but a page that shrinks scrolls by itself. */
function placeOf(element: HTMLElement | null): string {
  let [left, top, pageHeight] = [0, 0, 0];
  for (let box = element; box; box = box.offsetParent as HTMLElement | null) {
    left += box.offsetLeft;
    top += box.offsetTop;
    pageHeight += box.scrollHeight;
  }
  return [left, top, pageHeight, document.hidden].join();
}

/** Where an element that sticks to the window is. What goes on in the page below it does not count. */
function placeInWindow(element: HTMLElement | null): string {
  const { left, top } = element?.getBoundingClientRect() ?? {};
  return [left, top, document.hidden].join();
}

export interface Steadiness {
  readonly ref: RefObject<HTMLDivElement | null>;
  readonly isSteady: boolean;
  /** Measures afresh, for the moment of a click. */
  isSteadyNow(): boolean;
}

/** Whether an element has stayed in one place long enough that a click on it was meant for it. */
export function useSteady(isSticky = false): Steadiness {
  const ref = useRef<HTMLDivElement>(null);
  const last = useRef({ place: "", since: 0 });
  const [isSteady, setSteady] = useState(false);

  const [isSteadyNow] = useState(() => (): boolean => {
    const place = (isSticky ? placeInWindow : placeOf)(ref.current);
    if (place !== last.current.place) last.current = { place, since: performance.now() };
    return !document.hidden && performance.now() - last.current.since >= STEADY_MS;
  });

  useEffect(() => {
    const timer = setInterval(() => setSteady(isSteadyNow()), 50);
    return () => clearInterval(timer);
  }, [isSteadyNow]);
  return { ref, isSteady, isSteadyNow };
}
