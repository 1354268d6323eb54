/** Digits choose a view, `/` goes to its search, and `j` and `k` walk its rows. No key changes anything. */
export function onShortcut(event: KeyboardEvent): void {
  const isTyping = event.target instanceof Element && event.target.matches("input, textarea, select");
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
    const at = rows.findIndex((row) => (row.closest("tr, li, article") ?? row).contains(document.activeElement));
    rows[Math.max(0, at + (event.key === "j" ? 1 : -1))]?.focus();
  }
}

const all = (selector: string): HTMLElement[] => [...document.querySelectorAll<HTMLElement>(selector)];
