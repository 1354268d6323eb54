/** No id can pass for an option or a path, whatever its app's pattern allows. */
const ANY_TOKEN = /^[A-Za-z0-9][A-Za-z0-9._-]{0,199}$/;

export function isValidToken(id: unknown, idPattern: string): id is string {
  return typeof id === "string" && ANY_TOKEN.test(id) && new RegExp(`^(?:${idPattern})$`).test(id);
}
