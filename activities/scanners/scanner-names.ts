/** Apart from the scanners, which read files, since the dashboard's page needs their names too. */
export const scannerNames = ["oxlint", "biome", "ruff", "zizmor", "bandit", "trivy"] as const;

export type ScannerName = (typeof scannerNames)[number];

export const isScannerName = (name: string): name is ScannerName => scannerNames.some((known) => known === name);
