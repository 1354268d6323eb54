import { createContext } from "preact";
import { useContext, useEffect, useState } from "preact/hooks";
import { type Fault, request } from "./request.ts";
import { refresh } from "./use-live.ts";

/** Whether the dashboard and the whole engine answer. */
export const IsHealthy = createContext(true);

export interface Change<Answer> {
  busy: boolean;
  /** Why the last one failed. The end of an outage clears it, since it is then no longer so. */
  fault?: Fault;
  /** Gives nothing where it failed, or where the last one is still under way. */
  ask(path: string, body: object): Promise<Answer | undefined>;
}

export function useChange<Answer>(): Change<Answer> {
  const [state, setState] = useState<{ busy: boolean; fault?: Fault }>({ busy: false });
  const isHealthy = useContext(IsHealthy);
  useEffect(() => {
    if (isHealthy) setState((last) => (last.fault ? { busy: false } : last));
  }, [isHealthy]);
  return {
    ...state,
    async ask(path, body) {
      if (state.busy) return undefined;
      setState({ busy: true });
      try {
        const { data } = await request<Answer>(path, { body });
        setState({ busy: false });
        return data;
      } catch (fault) {
        setState({ busy: false, fault: fault as Fault });
        return undefined;
      } finally {
        refresh();
      }
    },
  };
}
