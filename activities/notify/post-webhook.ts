import { createHmac } from "node:crypto";
import type { Notification } from "../../workflows/contract/notifications.ts";

const LIMIT_S = 15;

export const isWebhookUrl = (text: string): boolean => /^https?:\/\/\S+$/i.test(text) && URL.canParse(text);

/** Says why the receiver did not take it, or nothing where it did. No answer quotes any part of the URL. */
export async function postWebhook(
  address: string,
  key: string | undefined,
  notification: Notification,
): Promise<string | undefined> {
  if (!isWebhookUrl(address)) return "its secret holds no http or https URL";
  const body = JSON.stringify({ ...notification, text: forSlack(notification.text) });
  const url = new URL(address);
  const headers = new Headers({ "Content-Type": "application/json", "User-Agent": "Holdfast" });
  if (key !== undefined)
    headers.set("Holdfast-Signature", `sha256=${createHmac("sha256", key).update(body).digest("hex")}`);
  try {
    // fetch refuses a URL with a login.
    if (url.username || url.password) {
      const login = decodeURIComponent(`${url.username}:${url.password}`);
      headers.set("Authorization", `Basic ${Buffer.from(login).toString("base64")}`);
      Object.assign(url, { username: "", password: "" });
    }
    const signal = AbortSignal.timeout(LIMIT_S * 1000);
    // A redirect that is followed turns into a GET, which would pass for a delivery.
    const response = await fetch(url, { method: "POST", headers, body, signal, redirect: "manual" });
    await response.body?.cancel();
    return response.ok ? undefined : `it answered HTTP ${response.status}`;
  } catch (error) {
    const { name, cause } = error as Error & { cause?: { code?: string } };
    return name === "TimeoutError"
      ? `it gave no answer in ${LIMIT_S} s`
      : `it cannot be reached (${cause?.code ?? name})`;
  }
}

/** To Slack, `<!channel>` in a repository's name would be an order. */
const forSlack = (text: string): string =>
  text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
