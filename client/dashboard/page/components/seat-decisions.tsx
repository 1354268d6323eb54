import type { VNode } from "preact";
import { useRef, useState } from "preact/hooks";
import { type Decision, isStanding, openDecisionsOf } from "../../../../workflows/contract/index.ts";
import type { SessionStatus } from "../../../engine/session-status.ts";
import type { OpenDecision } from "../../api/decisions.ts";
import { DecisionCard } from "./decision-card.tsx";

/**
 * The decisions on a seat's page. A budget and a question can be open beside another decision, so each has a place of
 * its own, and an answer that is being written stays where it is.
 */
export function SeatDecisions({ seat }: { seat: SessionStatus }): VNode {
  const open = openDecisionsOf(seat);
  return (
    <>
      <DecisionSlot seat={seat} open={open.find((decision) => !isStanding(decision))} />
      <DecisionSlot seat={seat} open={open.find(({ reason }) => reason === "budget")} />
      <DecisionSlot seat={seat} open={open.find(({ reason }) => reason === "question")} />
    </>
  );
}

/** Once a card has been closed for this long, nobody is still about to click its buttons. */
const SETTLED_MS = 5000;

/**
 * A decision that is closed elsewhere keeps its place, and a decision that follows at once
 * is shown only on request, so that a click aimed at the first cannot answer the second.
 */
function DecisionSlot({ seat, open }: { seat: SessionStatus; open: Decision | undefined }): VNode | null {
  const { sessionId, kind, agent, resumeDeclared } = seat;
  const slot = useRef<{ decision?: OpenDecision; closedAt?: number; isSettled?: boolean }>({});
  // The status may still list a decision for a moment after its card has gone.
  const [dismissedId, setDismissedId] = useState<string>();

  const shown = slot.current;
  if (shown.decision && !open) {
    shown.closedAt ??= Date.now();
    shown.isSettled = Date.now() - shown.closedAt > SETTLED_MS;
  }
  if (!shown.decision || shown.decision.id === dismissedId || (open && shown.isSettled)) {
    const isNew = open && open.id !== dismissedId;
    slot.current = isNew ? { decision: { ...open, sessionId, kind, agent, resumeDeclared } } : {};
  }

  const { decision } = slot.current;
  if (!decision) return null;
  const hasNext = open !== undefined && open.id !== decision.id;
  return (
    <DecisionCard
      key={decision.id}
      decision={decision}
      isOpen={open?.id === decision.id}
      title="Decision"
      onDecided={({ outcome }) => outcome === "applied" && setDismissedId(decision.id)}
      next={
        <button type="button" class={hasNext ? "primary" : undefined} onClick={() => setDismissedId(decision.id)}>
          {hasNext ? "Show the next question" : "Close"}
        </button>
      }
    />
  );
}
