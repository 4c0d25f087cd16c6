// Keeps how far each view was scrolled. The browser would restore that at once, while a view is still empty.

history.scrollRestoration = "manual";

const scrolled = new Map();
let shown = location.search;

// leave comes once the address has changed, and before the view does.
export function leave() {
  scrolled.set(shown, scrollY);
  shown = location.search;
}

// forget is for a view that a link or a search has opened, which begins at its top.
export function forget() {
  scrolled.delete(shown);
  restore();
}

export const restore = () => scrollTo(0, scrolled.get(shown) ?? 0);
