import { textsOf } from "./s3-xml.ts";

export interface Fault {
  /** `busy` and `down` may pass, `keys` may be mended by new ones, and `lasting` needs a person. */
  is: "busy" | "down" | "keys" | "lasting";
  /** One line. */
  cause: string;
  cure: string;
  waitMs?: number;
}

/** No HoldfastError: an activity is retried until the bucket is back, and fails no session over it. */
export class StoreError extends Error {
  override readonly name = "StoreError";

  constructor(label: string, { cause, cure }: Pick<Fault, "cause" | "cure">) {
    super(`The store ${label} cannot be used: ${cause}.\n  ${cure}`);
  }
}

const EXPIRED = ["ExpiredToken", "TokenRefreshRequired"];
const UNKNOWN_KEYS = ["InvalidToken", "InvalidTokenId", "InvalidAccessKeyId", "SignatureDoesNotMatch"];
/** S3 gives these with status 400, though another try may succeed. */
const PASSING = ["RequestTimeout", "IncompleteBody", "SlowDown"];
/** 409 is for two conditional writes at once. */
const PASSING_STATUSES = [408, 409, 429];

/** What S3's refusal means. `region` is the one that the request was signed for. */
export function faultOfAnswer(
  { status, headers, body }: { status: number; headers: Headers; body: Buffer },
  region: string,
  canRenewKeys: boolean,
): Fault {
  const [code = ""] = textsOf(body, "Code");
  const answered = `it answered ${status} ${code}`.trim();
  if (status >= 500 || PASSING_STATUSES.includes(status) || PASSING.includes(code)) {
    return { is: "busy", cause: answered, cure: "The service is busy or failing. Try again in a few minutes." };
  }
  if (EXPIRED.includes(code)) {
    const cure = canRenewKeys
      ? "Renew them where they come from, such as with: aws sso login"
      : "Keys in AWS_ACCESS_KEY_ID cannot be renewed. Set new ones and start again, or use AWS_PROFILE or a role.";
    return { is: "keys", cause: `its AWS keys have expired (${code})`, cure };
  }
  if (UNKNOWN_KEYS.includes(code)) return { is: "keys", cause: answered, cure: "Check the AWS keys, or AWS_PROFILE." };

  const isMisdirected = status < 400 || /^(AuthorizationHeaderMalformed|IllegalLocationConstraint)/.test(code);
  // A service that has no regions may name one of its own in any answer.
  const actual = isMisdirected || status === 400 ? regionIn(headers, body) : undefined;
  if (actual && actual !== region) {
    const cause = `the bucket is in the region ${actual}, not ${region}`;
    return { is: "lasting", cause, cure: `Set AWS_REGION=${actual}` };
  }
  if (isMisdirected) {
    const cause = `${answered}, so the bucket may be in another region than ${region}`;
    return { is: "lasting", cause, cure: "Check AWS_REGION and AWS_ENDPOINT_URL." };
  }
  const cure =
    code === "RequestTimeTooSkewed" ? "Set this machine's clock." : "Check HOLDFAST_STORE and the AWS_* variables.";
  return { is: "lasting", cause: answered, cure };
}

function regionIn(headers: Headers, body: Buffer): string | undefined {
  const inEndpoint = /\bs3[.-](?:dualstack\.)?([a-z]+(?:-[a-z]+)+-\d+)\./.exec(textsOf(body, "Endpoint")[0] ?? "");
  return headers.get("x-amz-bucket-region") ?? textsOf(body, "Region")[0] ?? inEndpoint?.[1];
}
