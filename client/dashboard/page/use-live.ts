import { useEffect, useState } from "preact/hooks";
import { type Answered, type Fault, request } from "./request.ts";

export interface Live<Data> {
  /** The last answer, which stays while another is awaited. After a fault it stays only if it is of this path. */
  data?: Data;
  fault?: Fault;
  /** When `data` came. */
  at?: number;
}

const changes = new EventTarget();

/** Makes everything on the page ask again now. */
export const refresh = (): boolean => changes.dispatchEvent(new Event("refresh"));
document.addEventListener("visibilitychange", () => document.hidden || refresh());

/** Asks for a path again and again, one request at a time. A hidden tab rests, but for what it shows in its title. */
export function useLive<Data>(path: string, { everyMs = 2000, whenHidden = false, once = false } = {}): Live<Data> {
  const [live, setLive] = useState<Live<Data>>({});
  useEffect(() => {
    let [round, timer] = [0, 0];
    let answered: Answered<Data> | undefined;
    async function ask(): Promise<void> {
      const mine = ++round;
      clearTimeout(timer);
      const next: Live<Data> = await request<Data>(path, { last: answered }).then(
        (answer) => {
          answered = answer;
          return { data: answer.data, fault: undefined, at: Date.now() };
        },
        (fault: Fault) => ({ fault, data: answered?.data }),
      );
      if (mine !== round) return;
      setLive((last) => ({ ...last, ...next }));
      if (once && !next.fault) changes.removeEventListener("refresh", ask);
      else if (whenHidden || !document.hidden) timer = window.setTimeout(ask, next.fault ? 2000 : everyMs);
    }
    void ask();
    changes.addEventListener("refresh", ask);
    return () => {
      round++;
      clearTimeout(timer);
      changes.removeEventListener("refresh", ask);
    };
  }, [path, everyMs, whenHidden, once]);
  return live;
}
