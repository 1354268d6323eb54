export interface Gauge {
  name: string;
  help: string;
  samples: [labels: Record<string, string>, value: number][];
}

/** Prometheus's text format. Samples with the same labels are added up. */
export function exposition(gauges: readonly Gauge[]): string {
  const lines = gauges.flatMap(({ name, help, samples }) => {
    const sums = new Map<string, number>();
    for (const [labels, value] of samples) {
      const pairs = Object.entries(labels).map(([label, text]) => `${label}=${JSON.stringify(text)}`);
      const series = `holdfast_${name}{${pairs.join(",")}}`;
      sums.set(series, (sums.get(series) ?? 0) + value);
    }
    return [
      `# HELP holdfast_${name} ${help}`,
      `# TYPE holdfast_${name} gauge`,
      ...[...sums].map((sum) => sum.join(" ")),
    ];
  });
  return `${lines.join("\n")}\n`;
}
