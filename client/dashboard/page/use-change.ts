import { useState } from "preact/hooks";
import { type Fault, request } from "./request.ts";
import { refresh } from "./use-live.ts";

export interface Change<Answer> {
  busy: boolean;
  fault?: Fault;
  /** Gives nothing where it failed, or where the last one is still under way. */
  ask(path: string, body: object): Promise<Answer | undefined>;
}

export function useChange<Answer>(): Change<Answer> {
  const [state, setState] = useState<{ busy: boolean; fault?: Fault }>({ busy: false });
  return {
    ...state,
    async ask(path, body) {
      if (state.busy) return undefined;
      setState({ busy: true });
      try {
        const answer = await request<Answer>(path, body);
        setState({ busy: false });
        return answer;
      } catch (fault) {
        setState({ busy: false, fault: fault as Fault });
        return undefined;
      } finally {
        refresh();
      }
    },
  };
}
