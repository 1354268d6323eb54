const RENEW_AHEAD_MS = 5 * 60_000;
const RENEW_AGAIN_MS = 10_000;

export interface AwsKeys {
  accessKeyId: string;
  secretAccessKey: string;
  sessionToken?: string;
  expiration?: Date;
}

export interface KeySource {
  /** Keys that are good for now. The error says in one line why there are none. */
  get(): Promise<AwsKeys>;
  /** For keys that the service has refused: the next `get` looks anew. Absent where that would find the same. */
  discard?(keys: AwsKeys): void;
}

/** The keys in `env`, or else those that AWS's own tools would find, renewed before they expire. */
export function awsKeys(env: NodeJS.ProcessEnv, region: string): KeySource {
  const { AWS_ACCESS_KEY_ID: accessKeyId, AWS_SECRET_ACCESS_KEY: secretAccessKey } = env;
  if (accessKeyId && secretAccessKey) {
    return { get: async () => ({ accessKeyId, secretAccessKey, sessionToken: env.AWS_SESSION_TOKEN || undefined }) };
  }
  let current: { keys: AwsKeys; renewAt: number } | undefined;
  let renewal: Promise<AwsKeys> | undefined;

  async function renew(): Promise<AwsKeys> {
    try {
      // Loaded only here, since AWS's packages are large.
      const keys = await (await import("./aws-chain.ts")).lookUpKeys(env, region);
      const end = endOf(keys);
      current = { keys, renewAt: end - Math.min(RENEW_AHEAD_MS, (end - Date.now()) / 2) };
    } catch (error) {
      if (!current || endOf(current.keys) <= Date.now()) throw error;
      current.renewAt = Math.min(Date.now() + RENEW_AGAIN_MS, endOf(current.keys));
    }
    return current.keys;
  }

  return {
    async get() {
      if (current && Date.now() < current.renewAt) return current.keys;
      renewal ??= renew().finally(() => {
        renewal = undefined;
      });
      return renewal;
    },
    discard(keys) {
      if (current?.keys === keys) current = undefined;
    },
  };
}

const endOf = ({ expiration }: AwsKeys): number => expiration?.getTime() || Number.POSITIVE_INFINITY;
