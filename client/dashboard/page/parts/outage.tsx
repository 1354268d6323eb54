import type { VNode } from "preact";
import type { Fault } from "../request.ts";
import { useChange } from "../use-change.ts";
import { Icon } from "./icon.tsx";
import { Refusal } from "./loaded.tsx";

function explain(fault: Fault | undefined): [title: string, text: string] {
  if (!fault)
    return ["Part of the engine is down", "Until it is back, this page may lag, and answers and messages wait."];
  if (fault.code === "engine-not-running") {
    return ["The engine is not running", "Live sandboxes go on, but nothing is restarted, delivered or scheduled."];
  }
  if (fault.code === "gone") {
    return ["The dashboard has stopped", "Your fleet does not depend on it. For a new link, run: holdfast dashboard"];
  }
  return ["Holdfast does not answer", fault.message];
}

export function Outage({ fault, degraded }: { fault?: Fault; degraded?: boolean }): VNode | null {
  const start = useChange();
  if (!fault && !degraded) return null;
  const [title, text] = explain(fault);
  return (
    <div class={`banner ${fault ? "bad" : "wait"}`} role="alert">
      <Icon name="alert" />
      <div>
        <strong>{title}</strong>
        <p>{text}</p>
        <Refusal fault={start.fault} />
      </div>
      {(!fault || fault.code === "engine-not-running") && (
        <button type="button" aria-disabled={start.busy} onClick={() => start.ask("/engine/start", {})}>
          {start.busy ? "Starting…" : "Start the engine"}
        </button>
      )}
    </div>
  );
}
