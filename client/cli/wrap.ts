/**
 * Breaks long lines between words, and keeps their indentation. A command that follows a colon is never broken, so that
 * it can be copied. A pipe gets the lines as they are.
 */
export function wrap(text: string, columns: number | undefined = process.stdout.columns): string {
  if (!columns) return text;
  return text.replace(/^( *)(.+)$/gm, (line, margin: string, rest: string) => {
    if (line.length <= columns) return line;
    const lines: string[] = [];
    let current = "";
    for (const word of rest.match(/ *(?:(?<=: +)(?:holdfast|sudo|npm) .*|\S+)/g) ?? []) {
      const fits = current === "" || margin.length + current.length + word.length <= columns;
      if (!fits) lines.push(current);
      current = fits ? current + word : word.trimStart();
    }
    return [...lines, current].map((part) => margin + part).join("\n");
  });
}
