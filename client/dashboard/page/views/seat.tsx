import type { VNode } from "preact";
import type { SessionStatus } from "../../../index.ts";
import { label, number } from "../format.ts";
import { Answer, reasonOf } from "../parts/answer.tsx";
import { Composer } from "../parts/composer.tsx";
import { Facts, Heading } from "../parts/heading.tsx";
import { Loaded } from "../parts/loaded.tsx";
import { Status } from "../parts/status.tsx";
import { Terminal } from "../parts/terminal.tsx";
import { Timeline } from "../parts/timeline.tsx";
import { When } from "../parts/when.tsx";
import { useLive } from "../use-live.ts";
import { Activity, remarkOn } from "./seats.tsx";

/** One session. A scan's is shown too, since it can await a decision. */
export function Seat({ id }: { id: string }): VNode {
  const live = useLive<SessionStatus>(`/sessions/${id}`);
  const now = live.fault ? undefined : live.data;
  return (
    <>
      <Heading title={live.data?.name ?? "Seat"} under={live.data?.kind === "scan" ? "runs" : "seats"}>
        {now && <Status of={now.state} />}
        {now && now.activity !== "unknown" && <Activity of={now.activity} />}
      </Heading>
      <Loaded live={live}>
        {(seat) => (
          <>
            <Facts
              of={{
                Agent: seat.agent,
                "Last launch": seat.lastLaunch && label(seat.lastLaunch),
                "Resume token": seat.resumeDeclared && (seat.resumeTokenPresent ? "Held" : "Not captured"),
                Snapshot: seat.lastSnapshot && <When at={seat.lastSnapshot} />,
                "Forked from": seat.parent,
                Restarts: number(seat.restarts),
                Queued: number(seat.queued),
                Host: seat.host,
              }}
            />
            {remarkOn(seat) && <p class={`banner ${seat.state === "failed" ? "bad" : "quiet"}`}>{remarkOn(seat)}</p>}
            {seat.decision && (
              <section key={seat.decision.id} class="card decision">
                <p>{reasonOf(seat.decision)}</p>
                <Answer decision={seat.decision} session={seat} />
              </section>
            )}
            <div class="split">
              <div class="stack">
                <Terminal sessionId={id} />
                {seat.kind === "seat" && <Composer seat={seat} />}
              </div>
              <section class="stack">
                <h2>Timeline</h2>
                <Timeline sessionId={id} />
              </section>
            </div>
          </>
        )}
      </Loaded>
    </>
  );
}
