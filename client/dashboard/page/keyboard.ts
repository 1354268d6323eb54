/**
 * Digits choose a view, `/` goes to its search, and `j` and `k` walk its rows. `x` selects a finding, and `s` goes to the
 * form that suppresses it. No key changes the fleet.
 */
export function onShortcut(event: KeyboardEvent): void {
  const isTyping =
    event.target instanceof Element && event.target.matches("input:not([type=checkbox]), textarea, select");
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (isTyping) {
    if (event.key === "Escape") document.querySelector("main")?.focus();
  } else if (/^[1-9]$/.test(event.key)) {
    all("nav a")[Number(event.key) - 1]?.click();
  } else if (event.key === "/") {
    event.preventDefault();
    all("input[type=search], textarea")[0]?.focus();
  } else if (event.key === "j" || event.key === "k") {
    const rows = all("[data-row]");
    const at = rows.findIndex((row) => boxOf(row).contains(document.activeElement));
    // A row's box has the focus where the row above it has gone. The focus is then between two rows.
    const down = rows.some((row) => boxOf(row) === document.activeElement) ? 0 : 1;
    rows[Math.max(0, at + (event.key === "j" ? down : -1))]?.focus();
  } else if (event.key === "x") {
    document.activeElement?.closest(".finding")?.querySelector<HTMLElement>("[type=checkbox]")?.click();
  } else if (event.key === "s") {
    event.preventDefault();
    const row = document.activeElement?.closest(".finding");
    const form = document.querySelector(".selection") ?? row?.querySelector("details");
    if (form instanceof HTMLDetailsElement) form.open = true;
    form?.querySelector<HTMLElement>("input, button")?.focus();
  }
}

const boxOf = (row: Element): Element => row.closest("tr, li, article") ?? row;

const all = (selector: string): HTMLElement[] => [...document.querySelectorAll<HTMLElement>(selector)];
