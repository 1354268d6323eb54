import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { escapeInvisibleChars } from "../../../../activities/platform/index.ts";
import { isStanding, openDecisionsOf, type SessionEvent } from "../../../../workflows/contract/index.ts";
import type { SessionStatus } from "../../../engine/session-status.ts";
import type { Interrupted } from "../../../sessions/interrupt.ts";
import { hasConversation } from "../../../sessions/predicates.ts";
import { hasTeamTotal } from "../../../sessions/team-tree.ts";
import type { Relatives } from "../../api/sessions.ts";
import { Composer, ConversationPane } from "../components/conversation.tsx";
import { ErrorMessage, Facts, Heading, Loaded } from "../components/layout.tsx";
import { SeatDecisions } from "../components/seat-decisions.tsx";
import { Activity, RelativeTime, Status } from "../components/status.tsx";
import { BudgetBar, Descendants, LastNote } from "../components/team.tsx";
import { ChangesPane, Terminal } from "../components/terminal.tsx";
import { useLive, useMutation } from "../state/live.ts";
import { link, type Route, setFilters } from "../state/route.ts";
import { remarkOnSession } from "../text/decisions.ts";
import { describeEvent } from "../text/events.ts";
import { formatCount, formatNumber, formatRelative, formatTime, formatTokenCounts, label } from "../text/format.ts";
import { describeCost, describeTeamCost } from "../text/team.ts";
import { RedirectToFix } from "./fix.tsx";

const PANES = ["conversation", "screen", "changes"] as const;

/** The page of one session. It also shows scan sessions, because they can await a decision. */
export function SeatView({ route }: { route: Route }): VNode {
  const live = useLive<SessionStatus>(`/sessions/${route.id}`);
  const { data: relatives } = useLive<Relatives>(`/sessions/${route.id}/relatives`);
  const current = live.error ? undefined : live.data;
  return (
    <>
      <Heading title={live.data?.name ?? "Seat"} under={live.data?.kind === "scan" ? "runs" : "seats"}>
        {current && <Status of={current.state} />}
        {current && current.activity !== "unknown" && <Activity of={current} />}
        {current?.kind === "seat" && <Controls seat={current} />}
      </Heading>
      {live.error?.code === "not-found" && route.id && <RedirectToFix sessionId={route.id} />}
      <Loaded live={live}>
        {(seat) => (
          <>
            <SeatDecisions seat={seat} />
            <Remark seat={seat} />
            <Facts
              of={{
                Agent: seat.agent,
                Role: seat.role,
                Parent:
                  seat.role &&
                  (relatives?.parentId ? <a href={link(`seats/${relatives.parentId}`)}>{seat.parent}</a> : seat.parent),
                Cost: describeCost(seat),
                "Team cost": hasTeamTotal(seat) && describeTeamCost(seat),
                "Budget for 24 h": seat.budget && <BudgetBar of={seat.budget} />,
                Tokens: seat.usage && formatTokenCounts(seat.usage),
                Queued: formatNumber(seat.queued),
                Restarts: formatNumber(seat.restarts),
                "Last launch": seat.lastLaunch && label(seat.lastLaunch),
                Resumable: seat.resumeDeclared && (seat.resumeTokenPresent ? "Yes" : "No token yet"),
                Snapshot: seat.lastSnapshot && <RelativeTime at={seat.lastSnapshot} />,
                "Forked from": seat.role === null && seat.parent,
                Host: seat.host,
              }}
            />
            {seat.progress && <LastNote of={seat.progress} />}
            <Descendants of={seat.name} seats={relatives?.descendants ?? []} />
            <div class="split">
              <div class="stack">
                {seat.kind === "seat" ? <Panes seat={seat} route={route} /> : <Terminal sessionId={seat.sessionId} />}
              </div>
              <section class="stack">
                <h2>Timeline</h2>
                <Timeline sessionId={seat.sessionId} />
              </section>
            </div>
          </>
        )}
      </Loaded>
    </>
  );
}

function Remark({ seat }: { seat: SessionStatus }): VNode | null {
  const { state, until, activity, name } = seat;
  const remark = escapeInvisibleChars(remarkOnSession(seat) ?? "");
  if (until) {
    const wait = `It continues by itself at ${formatTime(until, { seconds: false })} (${formatRelative(until)}).`;
    return <p class="banner held">{`${remark}\n${wait}`.trim()}</p>;
  }
  if (activity === "needs-input" && openDecisionsOf(seat).every(isStanding)) {
    return <p class="banner wait">{`It shows a dialog: see its screen. To answer it, run: holdfast attach ${name}`}</p>;
  }
  const tone = state === "failed" || state === "lost" ? "bad" : seat.wait || seat.heldBy ? "held" : "quiet";
  return remark ? <p class={`banner ${tone}`}>{remark}</p> : null;
}

function Panes({ seat, route }: { seat: SessionStatus; route: Route }): VNode {
  const pane = PANES.find((name) => name === route.filters.pane) ?? (hasConversation(seat) ? "conversation" : "screen");
  return (
    <>
      <fieldset class="tabs" aria-label="Pane">
        {PANES.map((name) => (
          <button key={name} type="button" aria-pressed={name === pane} onClick={() => setFilters({ pane: name })}>
            {label(name)}
          </button>
        ))}
      </fieldset>
      {pane === "conversation" && <ConversationPane seat={seat} />}
      {pane === "screen" && <Terminal sessionId={seat.sessionId} />}
      {pane === "changes" && <ChangesPane sessionId={seat.sessionId} name={seat.name} />}
      <Composer seat={seat} />
    </>
  );
}

type SeatAction = "start" | "stop" | "interrupt";

const ACTION_LABELS: Record<SeatAction, [idle: string, busy: string]> = {
  start: ["Start", "Starting…"],
  stop: ["Stop", "Stopping…"],
  interrupt: ["Interrupt", "Interrupting…"],
};

/** Notes on interrupts that had no effect. A successful one needs none, because the conversation shows it. */
const INTERRUPT_NOTES: Partial<Record<Interrupted["result"], string>> = {
  "no-turn": "No turn was running.",
  ignored: "The agent works on. It ignored the interrupt, and a restart would lose its conversation.",
};

function actionsFor({ state, activity }: SessionStatus): SeatAction[] {
  if (state === "stopped" || state === "failed") return ["start"];
  if (state === "lost") return ["start", "stop"];
  return ["working", "needs-input", "limited"].includes(activity) ? ["interrupt", "stop"] : ["stop"];
}

/** The buttons Start, Stop and Interrupt. The result of a click is shown only until the seat's state changes. */
function Controls({ seat }: { seat: SessionStatus }): VNode {
  const actions = actionsFor(seat);
  return (
    <div class="controls">
      {actions.map((action) => (
        <Control key={`${action} ${seat.state}`} action={action} sessionId={seat.sessionId} />
      ))}
    </div>
  );
}

function Control({ action, sessionId }: { action: SeatAction; sessionId: string }): VNode {
  const { busy, error, submit } = useMutation<Partial<Interrupted>>();
  const [note, setNote] = useState<string>();
  async function perform(): Promise<void> {
    setNote(undefined);
    const response = await submit(`/sessions/${sessionId}/${action}`, {});
    if (response)
      setNote(action === "start" ? "It has been told to start." : response.result && INTERRUPT_NOTES[response.result]);
  }
  return (
    <>
      <button type="button" class={action === "start" ? "primary" : undefined} aria-disabled={busy} onClick={perform}>
        {ACTION_LABELS[action][busy ? 1 : 0]}
      </button>
      {note && <p role="status">{note}</p>}
      <ErrorMessage error={error} />
    </>
  );
}

function Timeline({ sessionId }: { sessionId: string }): VNode {
  return (
    <Loaded live={useLive<SessionEvent[]>(`/sessions/${sessionId}/events`)}>
      {(events) => {
        const earlier = (events.at(-1)?.seq ?? 1) - 1;
        return (
          <div class="timeline">
            <ol>
              {events.map((event) => {
                const { title, tone, details } = describeEvent(event);
                return (
                  <li key={event.seq} class={tone}>
                    <span>{title}</span>
                    <time dateTime={event.at}>{formatTime(event.at)}</time>
                    <small>{escapeInvisibleChars(details)}</small>
                  </li>
                );
              })}
            </ol>
            {earlier > 0 && (
              <small>
                For {formatCount(earlier, "earlier event")}, run <code>holdfast events</code>.
              </small>
            )}
          </div>
        );
      }}
    </Loaded>
  );
}
