/** Holdfast has not answered in time. What it was asked to do goes on. */
export class Overdue extends Error {}

/** The library waits for good where no worker answers. A browser must not: it opens only six connections to a host. */
export function within<T>(limitMs: number, work: Promise<T>, message: string): Promise<T> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => reject(new Overdue(message)), limitMs).unref();
    work.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}
